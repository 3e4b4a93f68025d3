"""A Sphinx extension that appends every command and option to reference/commands.md."""

import inspect
import re

import typer

from harness.cli import application

PAGE = "docs/reference/commands"


def as_markdown(text):
    """Help is plain text, apart from code in backticks."""
    parts = re.split(r"(`[^`]*`)", text.replace("\b", ""))
    parts[::2] = [re.sub(r"([\\*_<>\[\]])", r"\\\1", part) for part in parts[::2]]
    return "".join(parts)


def row(name, meaning):
    cells = (f"`{name}`", as_markdown(" ".join(meaning.split())))
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def sections(command, name, parent=None):
    context = typer.Context(command, info_name=name, parent=parent)
    yield f"{'#' * max(2, len(context.command_path.split()))} `{context.command_path}`"
    yield as_markdown(inspect.cleandoc(command.help or ""))
    yield f"```\n{' '.join([context.command_path, *command.collect_usage_pieces(context)])}\n```"
    if records := [record for param in command.params if (record := param.get_help_record(context))]:
        yield "\n".join(["| Argument or option | Meaning |", "|---|---|", *(row(*each) for each in records)])
    if isinstance(command, typer.core.TyperGroup):
        for child_name in command.list_commands(context):
            child = command.get_command(context, child_name)
            if not child.hidden:
                yield from sections(child, child_name, context)


def append_commands(_sphinx, page, source):
    if page == PAGE:
        source[0] += "\n" + "\n\n".join(sections(typer.main.get_command(application()), "harness")) + "\n"


def setup(sphinx):
    sphinx.connect("source-read", append_commands)
    return {"parallel_read_safe": True}
