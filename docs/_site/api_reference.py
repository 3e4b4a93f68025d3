"""A Sphinx extension that appends every name in `harness.__all__` to reference/api.md."""

import inspect
import re

from sphinx.ext.napoleon import GoogleDocstring

import harness

PAGE = "docs/reference/api"
HEADINGS = {"function": "Functions", "class": "Options and results", "exception": "Errors", "data": "Aliases"}


def kind_of(value):
    if inspect.isclass(value):
        return "exception" if issubclass(value, Exception) else "class"
    return "function" if inspect.isfunction(value) else "data"


def append_names(_sphinx, page, source):
    if page != PAGE:
        return
    for kind, heading in HEADINGS.items():
        if names := [name for name in harness.__all__ if kind_of(getattr(harness, name)) == kind]:
            directives = "\n".join(f".. auto{kind}:: harness.{name}" for name in names)
            source[0] += f"\n## {heading}\n\n```{{eval-rst}}\n{directives}\n```\n"


def read_sections(_sphinx, kind, _name, _value, _options, lines):
    """Read `Args:` and the like. Not on a field, where napoleon takes what precedes a colon for its type."""
    if kind in ("function", "method", "class", "exception"):
        lines[:] = GoogleDocstring(lines).lines()


def end_code_spans(_sphinx, _kind, _name, _value, _options, lines):
    """In reStructuredText, a letter may follow a closing backtick only after an escaped space."""
    lines[:] = [re.sub(r"(?<!\S)(`[^`\s]+`)(?=\w)", r"\1\\ ", line) for line in lines]


def setup(sphinx):
    sphinx.connect("source-read", append_names)
    sphinx.connect("autodoc-process-docstring", read_sections)
    sphinx.connect("autodoc-process-docstring", end_code_spans)
    return {"parallel_read_safe": True}
