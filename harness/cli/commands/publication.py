"""Commands that write and check a published ledger and its leaderboard."""

from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.auditor_options import EvidenceOption, SiteArgument, WitnessesOption, reporting_refusals
from harness.cli.options import JsonOption, KeyOption, WorkspaceOption
from harness.cli.output import emit, notify


def publish(
    out: Annotated[
        Path, typer.Option("--out", metavar="DIR", description="A new folder, or an earlier publication.")
    ],
    cosignatures: Annotated[
        list[Path] | None,
        typer.Option(
            "--cosignature", metavar="FILE", description="A file that a witness has sent back. Repeatable."
        ),
    ] = None,
    witnesses: Annotated[
        list[str] | None,
        typer.Option(
            "--witness", metavar="URL", description="Ask this C2SP witness to cosign the ledger. Repeatable."
        ),
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the leaderboard and the ledger for anyone to audit."""
    from harness.custody.cosigning import log_keys
    from harness.site.words import count
    from harness.text import excerpt
    from harness.trust.witnesses import cosignatures as lines_of

    audited = harness.publish(
        out, cosignatures=cosignatures or (), witnesses=witnesses or (), workspace=workspace, on_notice=notify
    )
    entries, attestations = audited.checkpoint.size, len(audited.attestations)
    site, names = out / "index.html", [line.name for line in lines_of(audited.note)]
    result = {
        "folder": out,
        "site": site,
        "entries": entries,
        "attestations": attestations,
        "witnesses": names,
        "origin": audited.checkpoint.origin,
        "log_keys": log_keys(audited),
    }
    lines = [f"Published the ledger and {count(attestations, 'attestation')} in {out}."]
    if names:
        lines.append(f"Its checkpoint bears cosignatures in the name of {', '.join(map(excerpt, names))}.")
    emit(as_json, result, "\n".join([*lines, f"The leaderboard is {site}"]))


def audit(
    folder: SiteArgument,
    key: KeyOption,
    since: Annotated[
        Path | None,
        typer.Option(
            "--since",
            metavar="CHECKPOINT",
            description="Check that the ledger has only grown since this saved checkpoint.",
        ),
    ] = None,
    remember: Annotated[
        bool,
        typer.Option(
            "--remember",
            description="Check that it has only grown since your last audit with this option, and remember it.",
        ),
    ] = False,
    witnesses: WitnessesOption = None,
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
    evidence: EvidenceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Replay a published ledger, and check its leaderboard."""
    from harness.custody.listing import listing
    from harness.report.auditing import cosigned_lines
    from harness.report.ledger import listing_text
    from harness.site.build import compared_text
    from harness.trust.caveats import ON_TRUST

    with reporting_refusals(as_json, evidence):
        done = harness.audit(
            folder,
            key=key,
            since=since,
            remember=remember,
            witnesses=witnesses or (),
            includes=includes or (),
            scope=scope,
            rebuild=rebuild,
        )
    found = listing(done.ledger.history, done.ledger.fates, lambda at: done.ledger.attestations[at].result)
    growth = (
        f"The ledger only grew since the checkpoint of {done.since.size} entries."
        if done.since
        else "This is your first audit under this key, so a rollback is not ruled out. Its checkpoint is remembered."
        if remember
        else "A rollback is not ruled out: add --remember each time, or pass a kept checkpoint as --since."
    )
    verdict = (
        "Audit passed: every signature holds, every result has its charge, no budget was exceeded, "
        "and the dates are in order."
    )
    result = {
        "verified": True,
        "checkpoint": done.ledger.checkpoint,
        "since": done.since,
        "witnesses": done.witnessed,
        "ledger": found,
        "on_trust": done.ledger.on_trust,
    }
    lines = [verdict, compared_text(done.compared), growth, *cosigned_lines(done.witnessed)]
    if done.ledger.on_trust:
        lines.append(ON_TRUST)
    if rebuild:
        lines.append(f"The site as this version makes it is {rebuild / 'index.html'}")
    emit(as_json, result | {"compared": done.compared}, lambda: "\n".join([listing_text(found), "", *lines]))
