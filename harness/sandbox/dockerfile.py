"""What `build` needs to know of a Dockerfile. The engine is what really parses it."""

import re

_INSTRUCTION = re.compile(r"^[ \t]*(ARG|FROM)[ \t]+(.*)", re.I | re.M)
_VARIABLE = re.compile(r"\$(?:\{(\w+)(?::-([^}]*))?\}|(\w+))")
_BUILDKIT_FLAG = re.compile(
    r"^[ \t]*(?:COPY|ADD|RUN)[ \t]+(?:--\S+[ \t]+)*--(?!(?:from|chown)=)\w", re.I | re.M
)
_HEREDOC = re.compile(
    r"""^[ \t]*(?:COPY|ADD|RUN)[ \t](?![ \t]*\[).*(?<=[ \t\d])<<-?["']?[A-Za-z_]""", re.I | re.M
)
_STANDARD_SYNTAX = re.compile(
    r"\A#[ \t]*syntax[ \t]*=[ \t]*((?:docker\.io/)?docker/dockerfile:1[.\d]*)[ \t]*\n(?!#[ \t]*escape)", re.I
)


class Dockerfile:
    def __init__(self, text: str) -> None:
        self._text = re.sub(r"\\[ \t]*\n", "", text.replace("\r\n", "\n"))

    @property
    def has_heredoc(self) -> bool:
        return bool(_HEREDOC.search(self._text))

    @property
    def needs_buildkit(self) -> bool:
        """The classic builder refuses BuildKit's flags, and can run a heredoc as an empty command."""
        return self.has_heredoc or bool(_BUILDKIT_FLAG.search(self._text))

    @property
    def standard_syntax(self) -> str | None:
        """The image that its first line names, if that is Docker's own stable parser."""
        found = _STANDARD_SYNTAX.match(self._text)
        return found[1] if found else None

    def arguments(self, given: dict[str, str]) -> dict[str, str]:
        """The values of the ARGs before the first FROM, which are those that a FROM can use."""
        values: dict[str, str] = {}
        for instruction, rest in _INSTRUCTION.findall(self._text):
            if instruction.upper() == "FROM":
                break
            for name, _, default in (word.partition("=") for word in rest.split()):
                values[name] = given.get(name, _expanded(default.strip("\"'"), values))
        return values

    def bases(self, given: dict[str, str]) -> list[str]:
        """The images that its stages start from, in order."""
        values, bases = self.arguments(given), []
        stages: set[str] = set()
        for instruction, rest in _INSTRUCTION.findall(self._text):
            words = [word for word in rest.split() if not word.startswith("--")]
            # A line of Python in a heredoc, such as `from a import b`, has another shape.
            if instruction.upper() == "FROM" and (len(words) == 1 or [*words, "", ""][1].upper() == "AS"):
                if (image := _expanded(words[0], values)).lower() not in stages:
                    bases.append(image)
                stages.update(word.lower() for word in words[2:])
        return list(dict.fromkeys(bases))


def _expanded(text: str, values: dict[str, str]) -> str:
    return _VARIABLE.sub(lambda found: values.get(found[1] or found[3]) or found[2] or "", text)
