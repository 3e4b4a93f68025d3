"""What `run` and `score` share: the set to score, and the gates and files that follow from a record."""

import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import strftime
from typing import Any

from harness import files, shipped, tasks
from harness.disclosure.release import Count
from harness.errors import BadInput, CheckFailed, HarnessError
from harness.fixtures.columns import Columns
from harness.fixtures.in_memory import Tabular, as_source
from harness.fixtures.read import FixtureSet, read_fixtures
from harness.presentable import Presentable
from harness.public import gates
from harness.public.gates import Gate
from harness.public.junit import MARKER as JUNIT_MARKER
from harness.public.junit import to_xml
from harness.public.record import MARKER, Record
from harness.tasks.base import AnyTask, Score
from harness.text import printable


@dataclass(frozen=True, repr=False)
class Scored(Presentable):
    """A set of answers with its exact figures."""

    record: Record
    """Each fixture with its answer, and where the answers came from."""
    gates: list[Gate]
    """One for each limit that was set on a rate."""

    @property
    def score(self) -> Score:
        """The task's figures, by name."""
        return self.record.score

    @property
    def counts(self) -> dict[str, Count]:
        """The exact counts by which a public run is ranked."""
        return self.record.counts

    @property
    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self.record.summary | {"gates": self.gates}

    def require_gates(self) -> None:
        """Raise GateFailed unless every gate passed."""
        if failed := [gate.message for gate in self.gates if not gate.passed]:
            raise GateFailed(" ".join(failed), self)


class GateFailed(CheckFailed):
    """A rate is over its limit, or was not measured. The files are written, and `scored` has the result."""

    def __init__(self, cause: str, scored: Scored) -> None:
        super().__init__(cause)
        self.scored = scored


def open_set(
    fixtures: files.StrPath | FixtureSet | Tabular | None,
    task: str | None,
    encoding: str | None,
    columns: Columns,
) -> tuple[FixtureSet, str]:
    """`fixtures`, or else the task's public set, and what to call it."""
    wanted = tasks.get(task or tasks.DEFAULT).name
    if fixtures is None:
        return read_fixtures(shipped.public_set(wanted)), f"the public {wanted} set"
    found = (
        fixtures
        if isinstance(fixtures, FixtureSet)
        else read_fixtures(as_source(fixtures, "fixtures"), encoding=encoding, columns=columns)
    )
    if task not in (None, found.task.name):
        raise BadInput(
            f"{found.path} holds {found.task.name} fixtures, not {task} ones.",
            "Give another file, or leave --task out.",
        )
    return found, printable(found.path.name)


class Outputs:
    """The gates and files that the user asked for. A bad limit or path is refused here, before the run."""

    def __init__(
        self,
        task: AnyTask,
        out: files.StrPath | None = None,
        junit: files.StrPath | None = None,
        max_false_pass: str | float | None = None,
        max_false_reject: str | float | None = None,
    ) -> None:
        given = {"false_pass_rate": max_false_pass, "false_reject_rate": max_false_reject}
        self._limits = {name: gates.parse_limit(name, at) for name, at in given.items() if at is not None}
        for figure in self._limits:
            gates.require_applicable(figure, task)
        self._out, self._junit = out, junit
        if out is not None:
            files.check_writable(out, replacing=MARKER)
        if junit is not None:
            files.check_writable(junit, replacing=JUNIT_MARKER)
            if out is not None and os.path.realpath(out) == os.path.realpath(junit):
                raise BadInput("--out and --junit name the same file.", "Give each its own.")

    @property
    def saves_record(self) -> bool:
        return bool(self._out)

    def gates(self, record: Record) -> list[Gate]:
        return [gates.judge(record, figure, limit) for figure, limit in self._limits.items()]

    def write(self, record: Record) -> None:
        if self._out is not None:
            files.save(self._out, record.to_bytes(), replacing=MARKER)
        self._write_junit(record)

    def rescue(self, record: Record) -> Path:
        """Save a stopped run: to `out` if there is one and it works, else here, else among temporary files."""
        data, name = record.to_bytes(), f"harness-run-{strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.json"
        for path in filter(None, (self._out, name)):
            try:
                files.save(path, data, replacing=MARKER)
                break
            except HarnessError:
                continue
        else:
            files.create(path := Path(tempfile.gettempdir()) / name, data, mode=0o600)
        with suppress(HarnessError):  # Overwrite it, or CI would read an earlier run's passing gates.
            self._write_junit(record)
        return Path(path)

    def _write_junit(self, record: Record) -> None:
        if self._junit is not None:
            files.save(self._junit, to_xml(record, self.gates(record)), replacing=JUNIT_MARKER)
