"""Lets a command take a list of options as one typed parameter, which typer cannot do by itself.

    def check(*, limits: LimitOptions, as_json: JsonOption = False) -> None: ...

`LimitOptions` is a dataclass whose fields are typer options. `command(check)` shows typer those fields in
place of `limits`, and builds the dataclass from their values when the command runs.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

from harness.cli.options import UnusedWorkspaceOption


def command(function: Callable[..., None]) -> Callable[..., None]:
    """`function` as typer needs it. It accepts `--workspace` even if it has no use for one."""
    options = list(_flattened(function))
    if not any(option.name == "workspace" for option in options):
        options.append(
            Parameter("workspace", Parameter.KEYWORD_ONLY, default=None, annotation=UnusedWorkspaceOption)
        )

    @wraps(function)
    def flat(**values: object) -> None:
        _call(function, values)

    flat.__signature__ = Signature(options)  # type: ignore[attr-defined]
    flat.__annotations__ = {option.name: option.annotation for option in options}
    return flat


def _flattened(target: Any) -> Iterator[Parameter]:
    """The parameters of a function or dataclass, with each dataclass among them replaced by its own."""
    for parameter in signature(target).parameters.values():
        if _is_list(parameter):
            yield from _flattened(parameter.annotation)
        else:
            yield parameter.replace(kind=Parameter.KEYWORD_ONLY)


def _call(target: Any, values: Mapping[str, object]) -> object:
    arguments = {
        name: _call(parameter.annotation, values) if _is_list(parameter) else values[name]
        for name, parameter in signature(target).parameters.items()
    }
    return target(**arguments)


def _is_list(parameter: Parameter) -> bool:
    return is_dataclass(parameter.annotation)
