"""The `harness` command itself: the list of its commands, and the help that is made from that list."""

from collections.abc import Sequence
from inspect import getdoc
from itertools import groupby
from pkgutil import resolve_name
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from harness.cli.declare import command
from harness.cli.failures import reporting_failures
from harness.cli.invocation import Invocation
from harness.cli.options import WorkspaceOption
from harness.version import VERSION

SECTIONS = {
    "To begin": {"demo": "getting_started.demo", "doctor": "getting_started.doctor"},
    "For verifier teams": {
        "new": "verifiers.new",
        "build": "verifiers.build",
        "check": "verifiers.check",
        "run": "scoring.run",
        "score": "scoring.score",
        "compare": "comparisons.compare",
        "report": "comparisons.report",
        "submit": "submissions.submit",
    },
    "For people who write fixtures": {
        "fixtures": "fixtures.group",
        "generate": "questions.group",
        "sample": "scoring.sample",
        "kappa": "scoring.kappa",
    },
    "For custodians and pilots": {
        "init": "keys.init",
        "seal": "holdouts.seal",
        "agree": "agreements.agree",
        "accept": "agreements.accept",
        "evaluate": "attestations.evaluate",
        "attest": "attestations.attest",
        "ledger": "ledger.group",
        "publish": "publication.publish",
        "evidence": "holdouts.evidence",
        "reseal": "holdouts.reseal",
        "rescore": "corrections.rescore",
        "backup": "backups.backup",
        "restore": "backups.restore",
        "passphrase": "backups.passphrase",
        "share": "holdouts.share",
        "rotate": "keys.rotate",
        "revoke": "agreements.revoke",
        "retire": "holdouts.retire",
        "worker": "cluster.worker",
    },
    "For auditors": {
        "verify": "auditing.verify",
        "audit": "publication.audit",
        "witness": "auditing.witness",
    },
}
"""For each command, its function or its group of subcommands in `harness.cli.commands`."""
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


def _show_version(context: typer.Context, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:  # Parsing is resilient while the shell completes a word.
        print(f"harness {VERSION}")
        raise typer.Exit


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


def application(arguments: Sequence[str] = ()) -> typer.Typer:
    """The whole application or, given the arguments, as much of it as treats them in the same way.

    Otherwise every command would be imported, and typer would build all their options, before any could run.
    """
    app = typer.Typer(
        name="harness",
        cls=_Root,
        callback=_root,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # typer's own tracebacks can print local variables.
    )
    for name in arguments[:1] if arguments and arguments[0] in _SECTION_OF else _SECTION_OF:
        title = _SECTION_OF[name]
        entry = resolve_name("harness.cli.commands." + SECTIONS[title][name].replace(".", ":"))
        if isinstance(entry, typer.Typer):
            app.add_typer(entry, name=name, rich_help_panel=title)
        elif list(arguments) == ["--help"]:
            app.command(name, help=getdoc(entry))(lambda: None)
        else:
            app.command(name, rich_help_panel=title)(command(entry))
    return app
