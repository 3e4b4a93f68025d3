"""Building only the command that was asked for. typer would build every option of every command first."""

from copy import copy
from inspect import getdoc

import typer
from typer.models import CommandInfo


def narrowed(app: typer.Typer, arguments: list[str]) -> typer.Typer:
    """An application that treats these arguments as `app` does."""
    part, name = copy(app), arguments[0] if arguments else None
    if arguments == ["--help"]:
        part.registered_commands = list(map(_without_options, app.registered_commands))
        return part
    part.registered_commands = [command for command in app.registered_commands if command.name == name]
    part.registered_groups = [group for group in app.registered_groups if group.name == name]
    return part if part.registered_commands or part.registered_groups else app


def _without_options(command: CommandInfo) -> CommandInfo:
    listed = copy(command)
    listed.callback, listed.help = lambda: None, command.help or getdoc(command.callback)
    return listed
