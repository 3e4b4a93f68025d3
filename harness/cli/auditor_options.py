"""What the commands that read a published ledger share."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.failures import fail
from harness.errors import CheckFailed, HarnessError

# A `Path` would drop one of an address's two slashes.
SiteArgument = Annotated[
    str,
    typer.Argument(metavar="DIR|URL", description="A folder written by `harness publish`, or its address."),
]
WitnessesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--witness",
        metavar="KEY",
        description="Require this witness's cosignature: its vkey, a file that holds it, or its card. Repeatable.",
    ),
]
EvidenceOption = Annotated[
    Path | None,
    typer.Option(
        "--evidence",
        metavar="FILE",
        description="Where to write the evidence if the ledger has forked. Default: fork-ID.json.",
    ),
]


@contextmanager
def reporting_refusals(as_json: bool, evidence: Path | None) -> Iterator[None]:
    """Fail with what a script needs to tell one kind of refusal from another."""
    try:
        yield
    except CheckFailed as error:
        from harness.models import to_builtins
        from harness.trust.gates import GateRefused
        from harness.trust.growth import LedgerForked, LedgerOlder

        fields: dict[str, object] = {}
        if isinstance(error, GateRefused):
            fields = {"gate": {"passed": False, "requirements": to_builtins(list(error.requirements))}}
        elif isinstance(error, LedgerOlder):
            fields = {"relation": "older"}
        elif isinstance(error, LedgerForked):
            path = _keep(error.evidence, evidence)
            fields = {"relation": "forked", "evidence": path and str(path)}
            error.next_step += (
                f" The evidence is in {path}, which anyone can check with `harness verify`."
                if path
                else " The evidence could not be written: name a new file with --evidence."
            )
        fail(error, as_json, verified=False, **fields)


def _keep(evidence: bytes, wanted: Path | None) -> Path | None:
    """No fault in writing may hide the fork itself."""
    from harness import files

    for path in filter(None, [wanted, Path(f"fork-{hashlib.sha256(evidence).hexdigest()[:12]}.json")]):
        with suppress(HarnessError):
            if not files.holds(path, evidence):
                files.create(path, evidence)
            return path
    return None
