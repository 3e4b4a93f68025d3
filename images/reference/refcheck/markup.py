"""Rewrite an answer's markup as the prose that it stands for, so that no tag hides a quotation.

HTML, XML, BBCode, Markdown, LaTeX and JSON are all read into one tree of elements. An element that holds a quotation
gets quotation marks, with its references after it. Every other one leaves just its text.
"""

import html
import json
import re
from dataclasses import dataclass, field

from refcheck import cues
from refcheck.references import find_references
from refcheck.words import Answer

MAX_DEPTH = 40

_NAME = r"[^\W\d][\w:.-]{0,40}"
_TAG = re.compile(
    rf"""<(?P<end>/?)(?P<name>{_NAME})(?P<attributes>\s(?:"[^"<]*"|'[^'<]*'|[^<>"']){{0,2000}}+|/?)>"""
)
_ATTRIBUTE = re.compile(rf"""(?<!\S)({_NAME})\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_BBCODE = re.compile(rf"\[(/?)({_NAME})(?:=([^\[\]\n]{{0,200}})|( [^\[\]\n=]{{1,40}}=[^\[\]\n]{{0,200}}))?\]")
_WRAPPERS = re.compile(r"<!--|-->|<!\[CDATA\[|\]\]>|<[?!][a-zA-Z][^<>]{0,200}>")
_ESCAPE = re.compile(r"""\\(?:u([0-9a-fA-F]{4})|([nrt])(?![a-z]{2,20}\{)|(["'/*_\[\]()>.`]))""")
_ANGLE_ENTITY = re.compile(r"&(?:amp;)?(?:[lg]t|#6[02]|#x3[ceCE]);")
# Python refuses to read a number of thousands of digits, and no character has more than seven.
_LONG_ENTITY = re.compile(r"(?:&(?:amp;)?#)(?:0+(?=\d)|\d{8,})")
_JSON_START = re.compile(r'\{\s*"[^"\n]{1,80}"\s*:|\[\s*(?=\{\s*")|\A\s*\[\s*"|\A\s*"(?=[^"]*\\)')
_FENCE = re.compile(r"(?ms)^[ \t]*(```|~~~)[\w-]*[ \t]*\n(.{0,8000}?)\s?\1")
_SPANS = [
    re.compile(r"(?P<mark>\*\*\*?|___?|~~|==|\|\||``?)(?P<text>[^\s*_=|`~][^\n]{0,4000}?)(?P=mark)"),
    re.compile(r"!?\[(?P<text>[^\[\]\n]{1,4000})\]\((?:https?:|[/#])[^()\s]{0,500}\)"),
    re.compile(r"\\[a-zA-Z]{2,20}\{(?P<text>[^{}]{1,4000})\}"),
]
_LATEX_BLOCK = re.compile(r"\\(begin|end)\{([a-zA-Z]{1,20})\}")

_BREAKS = re.compile("p|div|br|hr|li|ul|ol|dl|dd|dt|tr|table|h[1-6]|pre|section|article|blockquote|figure")
_CAPTIONS = {"cite", "footer", "figcaption", "ref", "reference", "source"}
_EMPTY = {"br", "hr", "img", "wbr", "meta", "link", "input"}
_INLINE = {"a", "b", "i", "u", "s", "em", "strong", "span", "font", "mark", "bdi", "color", "size", "url"}
_LOOKS = {"class", "style", "id", "dir", "lang", "href", "src", "type", "color", "size", "face", "align"}
# What the words of an element's name, class or type say of its text.
_SOURCES = {
    "Quran": re.compile(r"\b(?:qur.?an(?:ic)?|verses?|aya[ht]?s?|surah?|ايه|ايات|الايه|قران|سوره|السوره)\b"),
    "Hadith": re.compile(r"\b(?:a?had[ie]+ths?|matn|narration|حديث|الحديث|احاديث|متن)\b"),
}
_QUOTES = re.compile(r"\b(?:q|(?:block)?quot(?:e|ation)|اقتباس)\b")
_WORDING = re.compile(r"\b(?:text|arabic|ar|content|translation|english|en|نص|النص)\b")
_ABOUT = re.compile(
    r"\b(?:explanation|commentary|tafsir|meaning|note|context|summary|topic|title|تفسير|شرح)\b"
)
_UNIT = re.compile(r"\b(?:surah?|chapter|verse|ayah?|سوره|السوره|ايه|الايه)\b")
_MARKED = re.compile('[«“"﴿﴾{]')


@dataclass
class Element:
    name: str = ""
    kind: str = ""  # its class or type
    children: list["Element | str"] = field(default_factory=list)
    attributes: list["Element"] = field(default_factory=list)

    @property
    def label(self) -> str:
        """Its name and kind as plain words: `ayahText` and `ayah_text` both give "ayah text"."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_:-]", " ", f"{self.name} {self.kind}")
        return Answer(spaced).plain.strip()


def as_prose(text: str) -> str:
    """`text` without its markup. Text that has none comes back as it is."""
    writer = _Writer()
    writer.write(_parse(text, 0), "")
    prose = "".join(writer.parts)
    return text if prose == text else re.sub(r"[ \t]*\n\s*", "\n", re.sub(r"[ \t]+", " ", prose)).strip()


def _parse(text: str, depth: int) -> Element:
    text = _WRAPPERS.sub(" ", text)
    root, done = Element(), 0
    for start in _JSON_START.finditer(text if depth < MAX_DEPTH else ""):
        if start.start() >= done:
            at = start.start() + len(start[0]) - len(start[0].lstrip())
            try:
                value, end = json.JSONDecoder(strict=False).raw_decode(text, at)
            except (ValueError, RecursionError):
                break
            root.children += [*_parse_tags(text[done:at]).children, _from_json("", value, depth + 1)]
            done = end
    rest = text[done:]
    # JSON that is cut short or malformed still has its strings read, but not as quotations of their own.
    if broken := _JSON_START.search(rest):
        fields = re.sub(r'(?<!\\)"\s*:\s*"?', ": ", rest[broken.start() :])
        rest = rest[: broken.start()] + re.sub(r'(?<!\\)"|[{}]', "\n", fields)
    root.children += _parse_tags(rest).children
    return root


def _from_json(name: str, value: object, depth: int) -> Element:
    if depth < MAX_DEPTH and isinstance(value, dict):
        kind = " ".join(str(value[key]) for key in ("type", "kind") if key in value)
        members = [_from_json(key, item, depth + 1) for key, item in value.items() if key not in _LOOKS]
    elif depth < MAX_DEPTH and isinstance(value, list):
        kind, members = "", [_from_json(name, item, depth + 1) for item in value]
    else:
        return Element(name, children=_parse("" if value is None else str(value), depth + 1).children)
    return Element(name, kind[:80], [part for member in members for part in ("\n", member)] + ["\n"])


def _unescape(match: re.Match[str]) -> str:
    if match[1]:
        return chr(int(match[1], 16)).encode(errors="ignore").decode()
    return match[3] or (" " if match[2] == "t" else "\n")


def _decode(text: str) -> str:
    # Twice, because text that passes through two templates is escaped twice.
    return html.unescape(html.unescape(_LONG_ENTITY.sub("&#", text))).replace("\xad", "")


def _as_tags(text: str) -> str:
    """Undo escapes, and write the other kinds of markup as tags."""
    # The other entities wait until the tags are read, or a quotation mark would end an attribute.
    text = _ANGLE_ENTITY.sub(lambda match: _decode(match[0]), _ESCAPE.sub(_unescape, text))
    closed = {match[2].lower() for match in _BBCODE.finditer(text) if match[1]}

    def bbcode(match: re.Match[str]) -> str:
        if match[2].lower() not in closed:
            return match[0]
        value = (match[3] or "").strip("\"'") if match[2].lower() not in _INLINE else ""
        return f"<{match[1]}{match[2]}{match[4] or ''}" + (f' source="{value}">' if value else ">")

    text = _BBCODE.sub(bbcode, text)
    text = _LATEX_BLOCK.sub(lambda match: f"<{'/' * (match[1] == 'end')}{match[2]}>", text)
    text = _FENCE.sub(r"<pre>\2</pre>", text)
    for span in _SPANS:
        text = span.sub(r"<span>\g<text></span>", text)
    return text


def _parse_tags(text: str) -> Element:
    text = _as_tags(text)
    opened, done = [Element()], 0
    for tag in _TAG.finditer(text):
        attributes = {
            m[1].lower(): m[2] or m[3] or m[4] or "" for m in _ATTRIBUTE.finditer(tag["attributes"])
        }
        # Angle brackets round plain words are quotation marks.
        if not attributes and len(tag["attributes"].split()) > 1:
            opened[-1].children += [
                _decode(text[done : tag.start()]),
                Element("q", children=[_decode(tag[0][1:-1])]),
            ]
            done = tag.end()
            continue
        opened[-1].children.append(_decode(text[done : tag.start()]))
        done, name = tag.end(), tag["name"].lower()
        if tag["end"]:
            names = [element.name.lower() for element in opened]
            if name in names:
                del opened[len(names) - 1 - names[::-1].index(name) :]
            continue
        kind = " ".join(attributes.get(key, "") for key in ("class", "type"))
        notes = [
            Element(key, children=[_decode(value)]) for key, value in attributes.items() if key not in _LOOKS
        ]
        element = Element(tag["name"], kind.strip()[:80], attributes=notes)
        opened[-1].children.append(element)
        if name not in _EMPTY and not tag[0].endswith("/>") and len(opened) < MAX_DEPTH:
            opened.append(element)
    opened[-1].children.append(_decode(text[done:]))
    return opened[0]


def _text(node: Element | str) -> str:
    if isinstance(node, str):
        return node
    return "".join(map(_text, node.children)) + " " * (node.name.lower() not in _INLINE)


def _source(label: str) -> str:
    return next((source for source, names in _SOURCES.items() if names.search(label)), "")


def _is_wording(text: str) -> bool:
    """Whether text could be a quotation and nothing else: no mere number or reference, and no introduction."""
    plain = Answer(text).plain
    cited = sum(reference.end - reference.start for reference in find_references(plain))
    introduces = any(cues.speaks(plain[: colon.end()]) for colon in re.finditer(":", plain[:200]))
    worded = len(re.findall(r"[^\W\d]{2,}", plain)) >= 3 and cited < len(plain) / 3
    return worded and not introduces and not _MARKED.search(text) and not cues.SOURCE_NOTE.fullmatch(plain)


def _locator(element: Element) -> str:
    """A field that may be part of a reference, as prose would write it: "surah 2", or "Bukhari"."""
    text = _text(element).strip()
    unit = _UNIT.search(element.label)
    return f"{unit[0]} {text}" if unit and ":" not in text else text


class _Writer:
    def __init__(self) -> None:
        self.parts: list[str] = []

    def write(self, element: Element, source: str, runs_on: bool = False) -> None:
        """`source` is what the enclosing elements say that they hold."""
        label, name = element.label, element.name.lower()
        fields = [c for c in element.children if isinstance(c, Element) and c.name.lower() not in _INLINE]
        fields = [each for each in fields if each.name.lower() not in _EMPTY]
        is_record = bool(fields) and not any(isinstance(c, str) and c.strip() for c in element.children)
        notes = element.attributes + [each for each in fields if is_record or each.name in _CAPTIONS]
        notes = [note for note in notes if 0 < len(_text(note).strip()) < 80 and not _is_wording(_text(note))]
        notes = [
            note for note in notes if not _MARKED.search(_text(note)) and not _BREAKS.fullmatch(note.name)
        ]
        own = _source(label) or _source(" ".join(note.label for note in notes))
        source = "" if _ABOUT.search(label) else own or source
        # The surah comes first, in whatever order the fields are.
        notes.sort(key=lambda note: not re.search("sura|chapter|سوره|collection|source", note.label))
        cited = " ".join(map(_locator, notes))
        cited = f" ({cited})" if find_references(Answer(f"({cited})").plain) else ""
        edge = "\n" if _BREAKS.fullmatch(name) else "" if name in _INLINE or not name else " "

        self._add(edge)
        named = source and (own or _WORDING.search(label))
        moved = {id(note) for note in notes} if cited else set()
        fields = [each for each in fields if id(each) not in moved]
        text = "".join(_text(child) for child in element.children if id(child) not in moved).strip()
        presented = named or _QUOTES.search(label) or (name and not runs_on and self._is_introduced())
        if presented and not fields and _is_wording(text):
            self._add(f"{source}: " if named and not self._is_introduced() else "")
            self._add(f"«{' '.join(text.split())}»")
        else:
            if named and not fields and _MARKED.match(text) and not self._is_introduced():
                self._add(f"{source}: ")
            for child, following in zip(element.children, [*element.children[1:], ""], strict=False):
                if isinstance(child, str):
                    self._add(child)
                elif id(child) not in moved:
                    start = len(self.parts)
                    self.write(
                        child, source, isinstance(following, str) and following.lstrip(" ")[:1].isalpha()
                    )
                    if is_record and "".join(self.parts[start:]).rstrip().endswith("»"):
                        self._add(cited)
                        cited = ""
        self._add(cited + edge)
        # A title or an alt text may hold a quotation too.
        for attribute in element.attributes:
            if len(_text(attribute).split()) >= 3 and not any(attribute is note for note in notes):
                self._add("\n")
                self.write(attribute, source)

    def _add(self, text: str) -> None:
        if text:
            self.parts.append(text)

    def _is_introduced(self) -> bool:
        return cues.speaks(
            Answer("".join(part[-200:] for part in self.parts[-30:]).rstrip()[-200:] + " ").plain
        )
