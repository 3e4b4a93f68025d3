"""A Python function in place of a verifier. It runs in the caller's thread, so a debugger and Ctrl-C work."""

import hashlib
import inspect
import json
import time
import traceback
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from harness.errors import BadInput
from harness.explanation import explanation_in
from harness.runner import wire
from harness.runner.outcome import Batch, Listener, Outcome, Questions, Recorder, RpcSpec
from harness.text import excerpt

Function = Callable[..., object]


def name_of(function: Function) -> str:
    return excerpt(getattr(function, "__name__", type(function).__name__), 100)


def digest_of(function: Function) -> str:
    """Tells one function from another by its code. What it calls may still have changed."""
    code = getattr(function, "__code__", None)
    plain = [each for each in code.co_consts if not inspect.iscode(each)] if code else None
    described = ascii((name_of(function), code and (code.co_code, code.co_names, plain)))
    return f"sha256:{hashlib.sha256(described.encode()).hexdigest()}"


class FunctionRunner:
    """A `Running` with no process, and so with no time-out. `main_field` is where a bare string is put."""

    width, restarts = 1, 0
    peak_memory: int | None = None
    model_usage = None

    def __init__(self, function: Function, spec: RpcSpec, main_field: str, listener: Listener | None) -> None:
        if inspect.iscoroutinefunction(function):
            raise BadInput(
                f"{name_of(function)} is async, and `run` calls a plain function.",
                "Wrap it in one that calls `asyncio.run`.",
            )
        self.listener = listener
        self.greeting: wire.Greeting | None = wire.Greeting(protocol=wire.PROTOCOL)
        self._function, self._spec, self._main_field = function, spec, main_field
        self._signature = inspect.signature(function)

    def ready(self) -> wire.Greeting:
        assert self.greeting
        return self.greeting

    def ask(
        self,
        positions: Sequence[int],
        questions: Questions,
        record: Recorder,
        *,
        restarts: int,
        on_wait: Callable[[], None] | None = None,
    ) -> None:
        for position in positions:
            record([(position, self._outcome(self._arguments(questions(position))))])

    def ask_everywhere(self, questions: Sequence[Mapping[str, object]]) -> Batch:
        return [(at, self._outcome(self._arguments(question))) for at, question in enumerate(questions)]

    def dismiss(self) -> None:
        pass

    def _arguments(self, question: Mapping[str, object]) -> inspect.BoundArguments:
        """Each parameter gets the field of its name. Those with other names get the rest, in the protocol's order."""
        signature, fields = (
            self._signature,
            json.loads(json.dumps(question)),
        )  # A copy, as a process would get.
        rest = {name: value for name, value in fields.items() if name not in signature.parameters}
        arguments: dict[str, object] = {}
        for name, parameter in signature.parameters.items():
            if parameter.kind is parameter.VAR_POSITIONAL:
                arguments[name], rest = tuple(rest.values()), {}
            elif parameter.kind is parameter.VAR_KEYWORD:
                arguments[name] = rest
            elif name in fields:
                arguments[name] = fields[name]
            elif parameter.default is not parameter.empty:
                arguments[name] = parameter.default
            elif rest:
                arguments[name] = rest.pop(next(iter(rest)))
        if not arguments or len(arguments) < len(signature.parameters):
            raise BadInput(
                f"{name_of(self._function)}{signature} can't take a {self._spec.task} question.",
                f"Give it the parameters ({', '.join(fields)}), or some of them.",
            )
        return inspect.BoundArguments(signature, OrderedDict(arguments))

    def _outcome(self, arguments: inspect.BoundArguments) -> Outcome[Any]:
        began = time.perf_counter()
        try:
            returned = self._function(*arguments.args, **arguments.kwargs)
        except Exception as error:  # As in a starter, it costs one fixture.
            if self.listener:
                self.listener.stderr(traceback.format_exc().encode(errors="replace"))
            detail = f"it raised {type(error).__name__}: {excerpt(str(error), 300)}"
            return Outcome(None, round(time.perf_counter() - began, 6), "error-reply", detail)
        seconds = round(time.perf_counter() - began, 6)
        try:
            fields = {self._main_field: returned} if isinstance(returned, str) else returned
            result = json.dumps(json.loads(json.dumps(fields, default=_plain), parse_constant=lambda _: None))
            answer = self._spec.read(result.encode())
        except (*wire.UNREADABLE, TypeError) as error:
            detail = f"its result is invalid: {excerpt(str(error))}, in {excerpt(repr(returned), 300)}"
            return Outcome(None, seconds, "invalid-result", detail)
        return Outcome(answer, seconds, None, self._spec.remark(answer), explanation_in(result.encode()))


def _plain(value: Any) -> object:
    """What notebooks return beside JSON's own types: NumPy's numbers and arrays, sets and pydantic's models."""
    for convert in ("tolist", "model_dump"):
        if hasattr(value, convert):
            return getattr(value, convert)()
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError(f"a {type(value).__name__} is not JSON")
