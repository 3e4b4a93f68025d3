"""The `harness` command itself: the list of its commands, and the help that is made from that list."""

from collections.abc import Callable
from itertools import groupby
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from harness.cli.commands import (
    agreements,
    attestations,
    auditing,
    backups,
    cluster,
    comparisons,
    corrections,
    fixtures,
    getting_started,
    holdouts,
    keys,
    ledger,
    publication,
    questions,
    scoring,
    submissions,
    verifiers,
)
from harness.cli.declare import command
from harness.cli.failures import reporting_failures
from harness.cli.invocation import Invocation
from harness.cli.options import WorkspaceOption
from harness.version import VERSION

SECTIONS: dict[str, dict[str, Callable[..., None] | typer.Typer]] = {
    "To begin": {"demo": getting_started.demo, "doctor": getting_started.doctor},
    "For verifier teams": {
        "new": verifiers.new,
        "build": verifiers.build,
        "check": verifiers.check,
        "run": scoring.run,
        "score": scoring.score,
        "compare": comparisons.compare,
        "report": comparisons.report,
        "submit": submissions.submit,
    },
    "For people who write fixtures": {
        "fixtures": fixtures.group,
        "generate": questions.group,
        "sample": scoring.sample,
        "kappa": scoring.kappa,
    },
    "For custodians and pilots": {
        "init": keys.init,
        "seal": holdouts.seal,
        "agree": agreements.agree,
        "accept": agreements.accept,
        "evaluate": attestations.evaluate,
        "attest": attestations.attest,
        "ledger": ledger.group,
        "publish": publication.publish,
        "evidence": holdouts.evidence,
        "reseal": holdouts.reseal,
        "rescore": corrections.rescore,
        "backup": backups.backup,
        "restore": backups.restore,
        "passphrase": backups.passphrase,
        "share": holdouts.share,
        "rotate": keys.rotate,
        "revoke": agreements.revoke,
        "retire": holdouts.retire,
        "worker": cluster.worker,
    },
    "For auditors": {"verify": auditing.verify, "audit": publication.audit, "witness": auditing.witness},
}
_SECTION_OF = {name: title for title, commands in SECTIONS.items() for name in commands}


class _Root(TyperGroup):
    """Lists the commands in sections, and reports every failure. typer keeps the types marked Any private."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(_SECTION_OF)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        # typer can group commands only in its rich help, which is slow to load.
        width = max(map(len, _SECTION_OF))
        for title, names in groupby(_SECTION_OF, _SECTION_OF.get):
            rows = [(name.ljust(width), self.commands[name].get_short_help_str(limit=200)) for name in names]
            with formatter.section(title):
                formatter.write_dl(rows)

    def make_context(self, info_name: str | None, args: list[str], parent: Any = None, **extra: Any) -> Any:
        invocation = Invocation(arguments=tuple(args))
        with reporting_failures(invocation):
            return super().make_context(info_name, args, parent, obj=invocation, **extra)

    def invoke(self, ctx: Any) -> Any:
        with reporting_failures(ctx.obj):
            return super().invoke(ctx)


app = typer.Typer(
    name="harness",
    cls=_Root,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # typer's own tracebacks can print local variables.
)


def _show_version(context: typer.Context, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:  # Parsing is resilient while the shell completes a word.
        print(f"harness {VERSION}")
        raise typer.Exit


@app.callback()
def _root(
    workspace: WorkspaceOption = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, description="Show the version."),
    ] = False,
) -> None:
    """Evaluate a container on secret data, and sign a result that leaks a bounded number of bits.

    Start with `harness demo`.
    """


for _title, _commands in SECTIONS.items():
    for _name, _entry in _commands.items():
        if isinstance(_entry, typer.Typer):
            app.add_typer(_entry, name=_name, rich_help_panel=_title)
        else:
            app.command(_name, rich_help_panel=_title)(command(_entry))
