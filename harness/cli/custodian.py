"""The custodian's commands."""

import datetime
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

import harness
from harness import files
from harness.cli import options as o
from harness.cli.common import EncodingOption, JsonOption, PassphraseFileOption, WorkspaceOption, emit, say
from harness.errors import BadInput
from harness.report import custody
from harness.text import printable

app = typer.Typer()

OrgArgument = Annotated[str, typer.Argument(metavar="ORG", help="The organisation's name.")]
BudgetOption = Annotated[int | None, typer.Option("--budget-bits", metavar="N", help="The lifetime budget.")]


@app.command()
def init(
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="Shown to auditors.")] = "Custodian",
    no_passphrase: Annotated[
        bool, typer.Option("--no-passphrase", help="Leave the keys unencrypted.")
    ] = False,
    workspace: WorkspaceOption = None,
    passphrase_file: PassphraseFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a workspace's keys and ledger."""
    ws = o.open_workspace(workspace, passphrase_file, new=True)
    identity = harness.init(name, locked=not no_passphrase, workspace=ws)
    emit(as_json, identity, lambda: f"Made keys for {identity.name}.\n{custody.identity_text(identity)}")


@app.command("seal", help="Encrypt fixtures as a holdout, and sign its manifest.")
@app.command("reseal", help="Change a holdout's fixtures or policy. The spend carries over.")
def seal(
    context: typer.Context,
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="The holdout's name.")],
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="The fixtures.")] = None,
    allow_level: Annotated[
        list[str] | None, typer.Option("--allow-level", metavar="LEVEL", help="Also allow `exact`.")
    ] = None,
    budget_bits: BudgetOption = None,
    deadline: Annotated[
        float | None,
        typer.Option("--deadline", metavar="S", help="Seconds that a whole run may take. Default: 16384."),
    ] = None,
    allow_twins: Annotated[bool, typer.Option("--allow-twins", help="The manifest will say so.")] = False,
    gate: Annotated[
        list[str] | None, typer.Option("--gate", metavar="COUNT=SHARE", help="Such as not_passed=0.25.")
    ] = None,
    memory: o.MemoryOption = None,
    cpus: o.CpusOption = None,
    processes: o.ProcessesOption = None,
    scratch: o.ScratchOption = None,
    timeout: o.TimeoutOption = None,
    startup: o.StartupOption = None,
    isolate: Annotated[
        bool | None,
        typer.Option("--isolate/--no-isolate", help="Require a fresh container for each fixture."),
    ] = None,
    runtime: Annotated[
        str | None, typer.Option("--runtime", metavar="NAME", help="Require this runtime.")
    ] = None,
    shots: Annotated[
        int | None, typer.Option("--shots", metavar="N", help="Worked examples to show.")
    ] = None,
    judge: o.JudgeOption = None,
    gpus: Annotated[
        str | None, typer.Option("--gpus", metavar="WHICH", help="GPUs for the judge's trial.")
    ] = None,
    allow_open_process_list: o.OpenProcessListOption = False,
    allow_remote_engine: Annotated[
        bool,
        typer.Option("--allow-remote-engine", help="Hold the judge's trial on another machine's engine."),
    ] = False,
    encoding: EncodingOption = None,
    column: o.ColumnOption = None,
    workspace: WorkspaceOption = None,
    passphrase_file: PassphraseFileOption = None,
    as_json: JsonOption = False,
) -> None:
    rules = harness.Rules(
        allow_levels=allow_level or (),
        budget_bits=budget_bits,
        deadline_s=deadline,
        limits=o.limit_changes(memory, cpus, processes, scratch, timeout, startup),
        gates=dict(map(_gate, gate or ())),
        isolate=isolate,
        runtime=runtime,
        shots=shots,
        judge=judge,
    )
    ws = o.open_workspace(workspace, passphrase_file)
    options: dict[str, Any] = {
        "name": name,
        "rules": rules,
        "allow_twins": allow_twins,
        "encoding": encoding,
        "columns": o.columns(column),
        "workspace": ws,
        "placement": harness.Placement(
            gpus=gpus,
            allow_remote_engine=allow_remote_engine,
            allow_open_process_list=allow_open_process_list,
        ),
    }
    with o.progress_line() as on_progress:
        if context.info_name == "reseal":
            sealed = harness.reseal(file, on_progress=on_progress, **options)
        elif file:
            sealed = harness.seal(file, on_progress=on_progress, **options)
        else:
            raise BadInput("No file of fixtures was named.", "Run `harness seal FILE --name NAME`.")
    emit(as_json, sealed, lambda: custody.sealed_text(sealed))
    if file and not as_json:
        _offer_to_delete(file)


def _offer_to_delete(plaintext: Path) -> None:
    question = f"The sealed copy opens. Delete {plaintext}, with any other sheets and comments that it has?"
    on_a_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if on_a_terminal and plaintext.is_file():
        with suppress(typer.Abort):  # The sealing is done, whatever is typed.
            if typer.confirm(printable(question), default=False):
                with files.writing(plaintext):
                    plaintext.resolve().unlink()
                    plaintext.unlink(missing_ok=True)
                return say(f"Deleted {plaintext}. Backups and the disk's free space may still hold it.")
    say(f"{plaintext} is still in the clear: move it somewhere safe.")


@app.command()
def agree(
    org: OrgArgument,
    holdout: o.HoldoutOption,
    budget_bits: BudgetOption = None,
    expires: Annotated[
        datetime.datetime | None,
        typer.Option("--expires", formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="Default: in a year."),
    ] = None,
    self_run: Annotated[
        Path | None,
        typer.Option("--self-run", metavar="CARD", help="A pilot's card.json: it runs on its machine."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="The folder to send the pilot.")
    ] = None,
    workspace: WorkspaceOption = None,
    passphrase_file: PassphraseFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Sign or renew an organisation's agreement."""
    agreed = harness.agree(
        org,
        holdout=holdout,
        budget_bits=budget_bits,
        expires=expires.date() if expires else None,
        self_run=self_run,
        out=out,
        workspace=o.open_workspace(workspace, passphrase_file),
    )
    sending = f"\nSend {out} to the pilot. This holdout now backs no custodian-run board." if out else ""
    emit(as_json, agreed, lambda: custody.agreed_text(agreed) + sending)


@app.command()
def revoke(
    org: OrgArgument,
    holdout: o.HoldoutOption,
    workspace: WorkspaceOption = None,
    passphrase_file: PassphraseFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """End an organisation's agreement."""
    harness.revoke(org, holdout=holdout, workspace=o.open_workspace(workspace, passphrase_file))
    emit(as_json, {"revoked": org, "holdout": holdout}, f"Revoked the agreement with {org} for {holdout}.")


@app.command()
def retire(
    holdout: o.HoldoutOption,
    workspace: WorkspaceOption = None,
    passphrase_file: PassphraseFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """End all runs on a holdout, for good."""
    harness.retire(holdout, workspace=o.open_workspace(workspace, passphrase_file))
    emit(as_json, {"retired": holdout}, f"Retired {holdout}. Its results stay valid.")


@app.command()
def rotate(
    workspace: WorkspaceOption = None,
    passphrase_file: PassphraseFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Replace the keys. Earlier attestations still verify."""
    identity = harness.rotate(workspace=o.open_workspace(workspace, passphrase_file))
    emit(as_json, identity, lambda: custody.rotated_text(identity))


@app.command()
def share(
    card: Annotated[Path, typer.Argument(metavar="CARD", help="The co-custodian's card.json.")],
    holdout: o.HoldoutOption,
    remove: Annotated[bool, typer.Option("--remove", help="Remove them instead.")] = False,
    workspace: WorkspaceOption = None,
    passphrase_file: PassphraseFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a co-custodian to a holdout."""
    ws = o.open_workspace(workspace, passphrase_file)
    manifest = harness.share(card, holdout=holdout, remove=remove, workspace=ws)
    emit(as_json, manifest, f"{holdout} is held by: {', '.join(map(custody.party_text, manifest.holders))}.")


@app.command()
def evidence(
    holdout: o.HoldoutOption,
    edition: Annotated[
        int | None, typer.Option("--edition", metavar="N", help="Default: the latest.")
    ] = None,
    workspace: WorkspaceOption = None,
    passphrase_file: PassphraseFileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a key holder exact tables, and the fixtures that every verifier gets wrong."""
    from harness.report.ledger import evidence_text

    exact = harness.evidence(holdout, edition=edition, workspace=o.open_workspace(workspace, passphrase_file))
    emit(as_json, exact, lambda: evidence_text(exact))


def _gate(text: str) -> tuple[str, float]:
    name, _, share = text.partition("=")
    try:
        return name, float(share)
    except ValueError:
        raise BadInput(f"--gate {text} is not understood.", "Write it like not_passed=0.25.") from None
