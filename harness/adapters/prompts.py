"""Each request as a chat, from the `prompts.py` in its task's folder."""

from functools import cache
from importlib import import_module
from pathlib import Path

from harness import tasks
from harness.tasks.chat import Chat, Json, Prompt


def chat(method: str, params: Json, *, constrain: bool = False) -> Chat:
    if method not in _prompts():
        raise ValueError(f"There is no method called {method}.")
    return _prompts()[method](params, constrain)


@cache
def _prompts() -> dict[str, Prompt]:
    # Not `tasks.NAMES`: images/llm has the tasks' folders without their `__init__.py`, which need pydantic.
    names = sorted(path.parent.name for root in tasks.__path__ for path in Path(root).glob("*/prompts.py"))
    modules = [import_module(f"harness.tasks.{name}.prompts") for name in names]
    return {method: prompt for module in modules for method, prompt in module.PROMPTS.items()}
