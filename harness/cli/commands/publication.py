"""Commands that write and check a published ledger and its leaderboard."""

from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.failures import fail
from harness.cli.options import JsonOption, KeyOption, WorkspaceOption
from harness.cli.output import emit, notify
from harness.errors import CheckFailed


def publish(
    out: Annotated[
        Path, typer.Option("--out", metavar="DIR", description="A new folder, or an earlier publication.")
    ],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the leaderboard and the ledger for anyone to audit."""
    from harness.site.words import count

    audited = harness.publish(out, workspace=workspace, on_notice=notify)
    entries, attestations = audited.checkpoint.size, len(audited.attestations)
    site = out / "index.html"
    result = {"folder": out, "site": site, "entries": entries, "attestations": attestations}
    text = (
        f"Published the ledger and {count(attestations, 'attestation')} in {out}.\nThe leaderboard is {site}"
    )
    emit(as_json, result, text)


def audit(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", description="A folder written by `harness publish`.")
    ],
    key: KeyOption,
    since: Annotated[
        Path | None,
        typer.Option(
            "--since",
            metavar="CHECKPOINT",
            description="Check that the ledger has only grown since this saved checkpoint.",
        ),
    ] = None,
    includes: Annotated[
        list[Path] | None,
        typer.Option(
            "--includes", metavar="FILE", description="An attestation that must be in the ledger. Repeatable."
        ),
    ] = None,
    scope: Annotated[
        str,
        typer.Option(
            "--scope",
            metavar="all|data|ledger",
            description="What to check: everything, all but the pages and badges (data), or the ledger alone.",
        ),
    ] = "all",
    rebuild: Annotated[
        Path | None,
        typer.Option(
            "--rebuild",
            metavar="NEW",
            description="Rebuild the site from the audited ledger, in this new folder.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Replay a published ledger, and check its leaderboard."""
    from harness.custody.listing import listing
    from harness.report.ledger import listing_text
    from harness.site.build import compared_text
    from harness.trust.caveats import ON_TRUST

    try:
        done = harness.audit(
            folder, key=key, since=since, includes=includes or (), scope=scope, rebuild=rebuild
        )
    except CheckFailed as error:
        fail(error, as_json, verified=False)
    found = listing(done.ledger.history, done.ledger.fates, lambda at: done.ledger.attestations[at].result)
    growth = (
        f"The ledger only grew since the checkpoint of {done.since.size} entries."
        if done.since
        else "A rollback is not ruled out: keep the checkpoint file, and pass it as --since next time."
    )
    verdict = (
        "Audit passed: every signature holds, every result has its charge, no budget was exceeded, "
        "and the dates are in order."
    )
    result = {
        "verified": True,
        "checkpoint": done.ledger.checkpoint,
        "since": done.since,
        "ledger": found,
        "on_trust": done.ledger.on_trust,
    }
    lines = [verdict, compared_text(done.compared), growth]
    if done.ledger.on_trust:
        lines.append(ON_TRUST)
    if rebuild:
        lines.append(f"The site as this version makes it is {rebuild / 'index.html'}")
    emit(as_json, result | {"compared": done.compared}, lambda: "\n".join([listing_text(found), "", *lines]))
