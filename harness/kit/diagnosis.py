"""Checking that this machine is fit to run a holdout: its engine, that engine's host and the workspace."""

from dataclasses import dataclass

from harness.custody.workspace import Workspace
from harness.kit.engine_checks import check_engine
from harness.kit.findings import Finding
from harness.kit.workspace_checks import check_workspace


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """What `doctor` found."""

    ready: bool
    """No check failed. A warning is not a failure."""
    checks: list[Finding]
    """The findings on the engine, its host and the workspace, in that order."""


def diagnose(ws: Workspace) -> Diagnosis:
    checks = [*check_engine(), *check_workspace(ws)]
    return Diagnosis(all(check.status != "fail" for check in checks), checks)
