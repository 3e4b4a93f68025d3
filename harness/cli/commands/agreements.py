"""Commands for the agreements that let an organisation use a holdout."""

import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.confirm import YesOption, confirm
from harness.cli.option_lists import WorkspaceOptions
from harness.cli.options import BudgetOption, HoldoutOption, JsonOption, KeyOption
from harness.cli.output import emit

OrgArgument = Annotated[str, typer.Argument(metavar="ORG", description="The organisation's name.")]


def agree(
    *,
    org: OrgArgument,
    holdout: HoldoutOption,
    runs: Annotated[
        int | None,
        typer.Option(
            "--runs",
            metavar="N",
            description="How many standard runs it may have in all, used ones included.",
        ),
    ] = None,
    budget_bits: BudgetOption = None,
    expires: Annotated[
        datetime.datetime | None,
        typer.Option(
            "--expires",
            formats=["%Y-%m-%d"],
            metavar="YYYY-MM-DD",
            description="The agreement's last day, in UTC. Default: in a year.",
        ),
    ] = None,
    card: Annotated[
        Path | None,
        typer.Option(
            "--card",
            metavar="CARD",
            description="The team's card.json. Only what it signs with `harness submit` can then run.",
        ),
    ] = None,
    terms: Annotated[
        Path | None,
        typer.Option("--terms", metavar="FILE", description="The legal document, to be bound by its hash."),
    ] = None,
    products: Annotated[
        list[str] | None,
        typer.Option(
            "--product",
            metavar="NAME",
            description="A product, such as a vendor's verifier, that gets its own entry. Repeat it for each.",
        ),
    ] = None,
    self_run: Annotated[
        Path | None,
        typer.Option(
            "--self-run",
            metavar="CARD",
            description="Let the pilot with this card.json run the holdout on its own machine.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", description="The folder to write for the team or the pilot."),
    ] = None,
    yes: YesOption = False,
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Sign or renew an organisation's agreement."""
    from harness.report import custody

    agreed = harness.agree(
        org,
        holdout=holdout,
        runs=runs,
        budget_bits=budget_bits,
        expires=expires.date() if expires else None,
        card=card,
        terms=terms,
        products=products or None,
        self_run=self_run,
        out=out,
        confirm=partial(confirm, yes=yes),
        workspace=workspace.open(),
    )
    sending = f"\nSend {out} to the {'pilot' if self_run else 'team'}." if out else ""
    emit(as_json, agreed, lambda: custody.agreed_text(agreed) + sending)


def revoke(
    *,
    org: OrgArgument,
    holdout: HoldoutOption,
    yes: YesOption = False,
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """End an organisation's agreement."""
    harness.revoke(org, holdout=holdout, confirm=partial(confirm, yes=yes), workspace=workspace.open())
    emit(as_json, {"revoked": org, "holdout": holdout}, f"Revoked the agreement with {org} for {holdout}.")


def accept(
    *,
    folder: Annotated[Path, typer.Argument(metavar="DIR", description="The folder that the custodian sent.")],
    key: KeyOption,
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Accept a self-run agreement, as a pilot, or an allowance, as a second operator."""
    from harness.report.custody import agreed_text
    from harness.report.second_runs import allowance_text

    taken = harness.accept(folder, key=key, workspace=workspace.open())
    emit(as_json, taken, agreed_text(taken) if isinstance(taken, harness.Agreed) else allowance_text(taken))
