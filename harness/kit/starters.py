"""Starters: a small working verifier in each language, for a team to build on."""

import re
from dataclasses import dataclass
from pathlib import Path
from string import Template

from harness import files, shipped, tasks
from harness.errors import BadInput
from harness.text import excerpt

_STARTERS = shipped.IMAGES / "starters"


@dataclass(frozen=True)
class _Language:
    source: str
    test: str
    dependencies: str


_LANGUAGES = {
    "python": _Language(
        "verifier.py",
        "python3 -m unittest",
        "Put packages in vendor/ with\n`python3 -m pip install --upgrade --target vendor NAME`.",
    ),
    "node": _Language(
        "verifier.mjs", "node --test", "Put packages in node_modules/ with\n`npm install NAME`."
    ),
    "go": _Language("verifier.go", "go test", "Put modules in vendor/ with\n`go mod tidy && go mod vendor`."),
}


@dataclass(frozen=True)
class Starter:
    """What `new` wrote."""

    folder: Path
    """The folder that holds it."""
    source: Path
    """The file that its author edits."""
    files: list[str]
    """Every file written, relative to the folder."""
    tag: str
    """A name for its image, made from the folder's."""


def write_starter(folder: files.StrPath, lang: str, task: str, *, http: bool) -> Starter:
    if not (language := _LANGUAGES.get(lang)):
        raise BadInput(
            f"There is no starter for {excerpt(lang)!r}.", f"Choose from: {', '.join(_LANGUAGES)}."
        )
    if not tasks.get(task).has_starter:
        raise BadInput(
            f"There is no starter for the {task} task.", "Leave --task out, and adapt that starter."
        )
    judged = tasks.get(task).judge
    content = _read(_STARTERS / lang)
    if http and task != tasks.DEFAULT:
        raise BadInput(
            f"The HTTP adapter is written for the {tasks.DEFAULT} task.",
            "Leave --task out, then give its function the name and fields that your task uses.",
        )
    if http:
        content |= _read(_STARTERS / "http" / lang)
    elif task != tasks.DEFAULT:
        content |= {name: data for name, data in _read(_STARTERS / task).items() if name in content}
    tag = (
        "-".join(re.findall("[a-z0-9]+", Path(folder).resolve().name.lower()))[:100].strip("-") or "verifier"
    )
    options = "" if task == tasks.DEFAULT else f" --task {task}"
    readme = Template((_STARTERS / "README.template").read_text(encoding="utf-8")).substitute(
        vars(language),
        tag=tag,
        task=task,
        options=options,
        run_options=options + " --judge JUDGE" * bool(judged),
    )
    content["README.md"] = readme.encode()

    target = files.make_folder(folder)
    if any(path.name != ".git" for path in target.iterdir()):
        raise BadInput(f"{folder} is not empty.", "Name a new folder.")
    for name, data in content.items():
        files.make_folder((target / name).parent)
        files.create(target / name, data)
    return Starter(target, target / language.source, sorted(content), tag)


def _read(folder: Path) -> dict[str, bytes]:
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    # Installing the wheel compiles the starters along with everything else.
    return {str(path): (folder / path).read_bytes() for path in found if "__pycache__" not in path.parts}
