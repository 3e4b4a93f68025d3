"""The commands that write and replay a published ledger."""

from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.common import JsonOption, KeyOption, WorkspaceOption, emit, fail
from harness.errors import CheckFailed

app = typer.Typer()


@app.command()
def publish(
    out: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="A new folder, or an earlier publication.")
    ],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the ledger, its checkpoint and the attestations for anyone to audit."""
    audited = harness.publish(out, workspace=workspace)
    entries, attestations = audited.checkpoint.size, len(audited.attestations)
    result = {"folder": out, "entries": entries, "attestations": attestations}
    emit(as_json, result, f"Published {entries} entries and {attestations} attestations in {out}.")


@app.command()
def audit(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder written by `harness publish`.")],
    key: KeyOption,
    since: Annotated[
        Path | None,
        typer.Option("--since", metavar="CHECKPOINT", help="Prove that the ledger only grew since."),
    ] = None,
    includes: Annotated[
        list[Path] | None,
        typer.Option("--includes", metavar="FILE", help="An attestation that must be in it."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Replay a published ledger: signatures, budgets and every charge."""
    from harness.api.ledger import listing
    from harness.report.ledger import listing_text

    try:
        done = harness.audit(folder, key=key, since=since, includes=includes or ())
    except CheckFailed as error:
        fail(error, verified=False)
    found = listing(done.ledger.history)
    growth = (
        f"The ledger only grew since the checkpoint of {done.since.size} entries."
        if done.since
        else "A rollback is not ruled out: keep the checkpoint file, and pass it as --since next time."
    )
    verdict = "Audit passed: every signature holds, every result has its charge, and no budget was exceeded."
    result = {"verified": True, "checkpoint": done.ledger.checkpoint, "since": done.since, "ledger": found}
    emit(as_json, result, lambda: f"{listing_text(found)}\n\n{verdict}\n{growth}")
