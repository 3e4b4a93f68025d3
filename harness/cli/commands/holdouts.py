"""Commands that make, change and inspect a holdout."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.confirm import YesOption, confirm
from harness.cli.model_options import ModelLimitOptions
from harness.cli.option_lists import (
    LimitOptions,
    PlacementOptions,
    ReadingOptions,
    WaiverOptions,
    WorkspaceOptions,
)
from harness.cli.options import BudgetOption, HoldoutOption, JsonOption, JudgeOption, ShotsOption
from harness.cli.output import emit, say
from harness.cli.progress import progress_bar
from harness.errors import BadInput
from harness.text import printable


@dataclass(kw_only=True)
class SealingOptions:
    """The options of both `seal` and `reseal`."""

    name: Annotated[str, typer.Option("--name", metavar="NAME", description="The holdout's name.")]
    allow_level: Annotated[
        list[str] | None,
        typer.Option(
            "--allow-level",
            metavar="LEVEL",
            description="Also allow this level of disclosure, such as exact.",
        ),
    ] = None
    organisations: Annotated[
        int | None,
        typer.Option(
            "--organisations",
            metavar="N",
            description="Set the holdout's budget as room for this many organisations. A new holdout has 10.",
        ),
    ] = None
    budget_bits: BudgetOption = None
    deadline: Annotated[
        float | None,
        typer.Option(
            "--deadline", metavar="S", description="Seconds that a whole run may take. Default: 16384."
        ),
    ] = None
    allow_twins: Annotated[
        bool,
        typer.Option(
            "--allow-twins",
            description="Allow near-identical texts with different labels. The manifest will say so.",
        ),
    ] = False
    gate: Annotated[
        list[str] | None,
        typer.Option(
            "--gate",
            metavar="COUNT=SHARE",
            description="Rank no result whose count is above this share, as in not_passed=0.25. Repeatable.",
        ),
    ] = None
    limits: LimitOptions
    isolate: Annotated[
        bool | None,
        typer.Option("--isolate/--no-isolate", description="Require a fresh container for each fixture."),
    ] = None
    runtime: Annotated[
        str | None,
        typer.Option(
            "--runtime", metavar="NAME", description="Require this container runtime, such as runsc."
        ),
    ] = None
    shots: ShotsOption = None
    judge: JudgeOption = None
    model: Annotated[
        str | None,
        typer.Option(
            "--model", metavar="IMAGE", description="Pin a language model's image, for verifiers to ask."
        ),
    ] = None
    no_model: Annotated[bool, typer.Option("--no-model", description="Take the holdout's model away.")] = (
        False
    )
    model_limits: ModelLimitOptions
    gpus: Annotated[
        str | None,
        typer.Option(
            "--gpus", metavar="WHICH", description="The GPUs to use while a judge or model is tested."
        ),
    ] = None
    waivers: WaiverOptions
    reading: ReadingOptions
    keys: WorkspaceOptions

    def rules(self) -> "harness.Rules":
        if self.model and self.no_model:
            raise BadInput("--model and --no-model contradict each other.", "Give one of them.")
        return harness.Rules(
            allow_levels=self.allow_level or (),
            budget_bits=self.budget_bits,
            organisations=self.organisations,
            deadline_s=self.deadline,
            limits=self.limits.changes(),
            gates=dict(map(_gate, self.gate or ())),
            isolate=self.isolate,
            runtime=self.runtime,
            shots=self.shots,
            judge=self.judge,
            model=False if self.no_model else self.model,
            model_limits=self.model_limits.changes(),
        )

    def placement(self) -> "harness.Placement":
        return PlacementOptions(gpus=self.gpus).placement(self.waivers)


def seal(
    *,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE", description="The files of fixtures to encrypt as one holdout."),
    ] = None,
    options: SealingOptions,
    as_json: JsonOption = False,
) -> None:
    """Encrypt fixtures as a holdout, and sign its manifest."""
    _seal_with(harness.seal, files or [], options, as_json)


def reseal(
    *,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE", description="The new fixtures. Default: keep the present ones."),
    ] = None,
    add: Annotated[
        list[Path] | None,
        typer.Option("--add", metavar="FILE", description="Add this file's fixtures. Repeatable."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", description="Show what would change, and change nothing.")
    ] = False,
    options: SealingOptions,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Change a holdout's fixtures or policy. It first shows what will change."""
    function = partial(harness.reseal, add=add, dry_run=dry_run, confirm=partial(confirm, yes=yes))
    _seal_with(function, files or [], options, as_json, added=add or [], ask=not yes)


def _seal_with(
    function: "Callable[..., harness.Sealed]",
    files: Sequence[Path],
    options: SealingOptions,
    as_json: bool,
    *,
    added: Sequence[Path] = (),
    ask: bool = True,
) -> None:
    from harness.report import corrections, custody

    with progress_bar() as on_progress:
        sealed = function(
            files,
            name=options.name,
            rules=options.rules(),
            allow_twins=options.allow_twins,
            encoding=options.reading.encoding,
            columns=options.reading.columns(),
            workspace=options.keys.open(),
            placement=options.placement(),
            on_progress=on_progress,
        )
    if sealed.dry_run and sealed.changes:
        text = corrections.changes_text(sealed.changes)
        return emit(as_json, sealed, f"{text}\nThis was a dry run, so nothing was changed.")
    emit(as_json, sealed, lambda: custody.sealed_text(sealed))
    for file in () if as_json else (*files, *added):
        _offer_to_delete(file, ask=ask)


def _offer_to_delete(plaintext: Path, *, ask: bool) -> None:
    from harness import files

    question = f"The sealed copy opens. Delete {plaintext}, with any other sheets and comments that it has?"
    on_a_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if ask and on_a_terminal and plaintext.is_file():
        with suppress(typer.Abort):  # The holdout is already sealed, so Ctrl-D only means no.
            if typer.confirm(printable(question), default=False):
                with files.writing(plaintext):
                    plaintext.resolve().unlink()
                    plaintext.unlink(missing_ok=True)
                return say(f"Deleted {plaintext}. Backups and the disk's free space may still hold it.")
    say(f"{plaintext} is still in the clear: move it somewhere safe.")


def retire(
    *,
    holdout: HoldoutOption,
    workspace: WorkspaceOptions,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """End all runs on a holdout, for good."""
    harness.retire(holdout, confirm=partial(confirm, yes=yes), workspace=workspace.open())
    emit(as_json, {"retired": holdout}, f"Retired {holdout}. Its results stay valid.")


def share(
    *,
    card: Annotated[Path, typer.Argument(metavar="CARD", description="The co-custodian's card.json.")],
    holdout: HoldoutOption,
    remove: Annotated[
        bool, typer.Option("--remove", description="Remove the co-custodian from the holdout.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            metavar="DIR",
            description="Write them an allowance, to confirm results in their own workspace.",
        ),
    ] = None,
    confirmations: Annotated[
        int | None,
        typer.Option(
            "--confirmations", metavar="N", description="How many runs the allowance has in all. Default: 4."
        ),
    ] = None,
    workspace: WorkspaceOptions,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Add a co-custodian to a holdout, or remove one."""
    from harness.custody.cards import read_card
    from harness.report import custody

    if remove:
        confirm(
            f"This encrypts {holdout} again without {custody.party_text(read_card(card))}, who can then no "
            "longer evaluate on it or open its later revisions. What they have already seen or copied stays theirs.",
            yes=yes,
        )
    ws = workspace.open()
    manifest = harness.share(
        card, holdout=holdout, remove=remove, out=out, confirmations=confirmations, workspace=ws
    )
    text = f"{holdout} is held by: {', '.join(map(custody.party_text, manifest.holders))}."
    if out:
        from harness.custody.allowances import written_in
        from harness.report.second_runs import allowance_text

        text += f"\n{allowance_text(written_in(out))}\nSend them {out}, for `harness accept`."
    emit(as_json, manifest, text)


def evidence(
    *,
    holdout: HoldoutOption,
    edition: Annotated[
        int | None,
        typer.Option(
            "--edition", metavar="N", description="The edition of the holdout to show. Default: the latest."
        ),
    ] = None,
    workspace: WorkspaceOptions,
    as_json: JsonOption = False,
) -> None:
    """Show a key holder the exact results. It also lists the fixtures that every verifier gets wrong."""
    from harness.report.ledger import evidence_text

    exact = harness.evidence(holdout, edition=edition, workspace=workspace.open())
    emit(as_json, exact, lambda: evidence_text(exact))


def _gate(text: str) -> tuple[str, float]:
    name, _, share = text.partition("=")
    try:
        return name, float(share)
    except ValueError:
        raise BadInput(f"--gate {text} is not understood.", "Write it like not_passed=0.25.") from None
