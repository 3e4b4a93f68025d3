"""JSON Schemas of the stored formats and the wire, from the models: `python -m harness.schemas DIR`."""

import json
import sys
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from harness import files, tasks
from harness.models import adapter
from harness.runner.wire import Greeting
from harness.trust import confirmations, entries, statements
from harness.trust.bundle import Bundle, Statement
from harness.trust.forks import ForkEvidence

_PREDICATES = (
    statements.Card,
    statements.Rotation,
    statements.Manifest,
    statements.Agreement,
    statements.Submission,
    statements.Withdrawal,
    statements.Result,
    confirmations.Allowance,
    confirmations.Confirmation,
    statements.PublicResult,
    statements.Comparison,
)


class _WithoutFieldTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schemas() -> dict[str, str]:
    """Each schema's text, by its file's name."""
    statement: Any = Statement
    shapes: dict[str, Any] = {"bundle": Bundle, "ledger-entry": entries.Line, "initialize-result": Greeting}
    shapes["fork"] = ForkEvidence
    shapes |= {predicate.kind: statement[predicate] for predicate in _PREDICATES}
    for task in tasks.every():
        shapes |= {f"{task.name}-fixture": task.fixture_type, f"{task.name}-answer": task.answer_type}
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.schema.json": json.dumps(
            dialect | adapter(shape).json_schema(schema_generator=_WithoutFieldTitles), indent=1
        )
        + "\n"
        for name, shape in shapes.items()
    }


if __name__ == "__main__":
    for name, text in schemas().items():
        files.replace(files.make_folder(sys.argv[1]) / name, text.encode())
