"""Which option a model's words choose, in English or Arabic. An unclear reply chooses none. No I/O."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import NamedTuple

LONGEST = 200_000

# Options are lettered in abjad order. Every pattern here is for text that `_plain` has been through.
_ARABIC = dict(zip("ابجدهوزحطي", "ABCDEFGHIJ", strict=True))
_SPELLING = str.maketrans("أإآٱىة’。\r", "اااايه'.\n", 'ـ*_`$#"“”«»')
_LETTER = rf"(?<![\w'])([a-z{''.join(_ARABIC)}])(?![\w'])"
_OPTION = r"(?:option|choice|letter|(?:ال)?خيار|الاختيار|(?:ال)?حرف)"
_ANSWER = r"(?:answer|ans\b\.?|[وف]?(?:ال)?(?:اجابه|جواب)|اجابتي|جوابي)"
_RIGHT = r"(?:correct|right|best|final|(?:ال)?صحيحه?|الصواب|الاصح|النهائيه?|الانسب)"
_IS = r"(?:is|would be|must be|should be|ه[وي])"
_GAP = r"[\s:=>(\[{'\-–—]{0,12}"
_NAMED = rf"(?:(?:the )?{_OPTION}{_GAP})?{_LETTER}"

_STATEMENT = re.compile(
    rf"(?:\b(?:{_ANSWER}|{_RIGHT} (?:{_OPTION}|one)|{_OPTION} {_RIGHT}|[وف]?(?:الصواب|الصحيح))(?: {_RIGHT}){{0,2}}"
    rf"(?: (?:to (?:this|the) question|here|اذن|اذا))?"
    rf"(?: {_IS}\b(?: (?:therefore|thus|clearly|indeed))?|[ ']?[:=→\n]|(?<=\.)| [-–—]| (?=[(\[]))"
    rf"|\b(?:final answer|{_ANSWER} {_RIGHT})\b"
    rf"|\b(?:i(?: would| will|'d|'ll)? (?:choose|pick|select|go with|say)|[وفس]?اختار)\b|\A{{\s*'?choice'?:)"
    rf"{_GAP}{_NAMED}",
    re.I,
)
_APPROVAL = re.compile(
    rf"{_LETTER}[)\]]?(?:(?: {_IS}|:| [-–—]|(?<=\))) ?| (?=صحيح))(?:the |{_ANSWER} |{_OPTION} )?(?:{_RIGHT}|answer)"
    rf"(?: (?:answer|{_OPTION}|one))?(?= ?(?:[.,;،؛!\n]|\Z|because|since|as\b|لان))",
    re.I,
)
_OPENING = re.compile(
    rf"\W{{0,12}}(?:(?:(?:the )?{_OPTION}|{_ANSWER}"
    rf"|(?:i think )?it(?:'s| is)|therefore,|so, {_OPTION}|the {_OPTION} is){_GAP})?{_LETTER}",
    re.I,
)
_ALONE = re.compile(rf"^[^\w\n]{{0,6}}{_LETTER}[ )\]}}.]{{0,6}}$", re.I | re.M)
_LABEL = re.compile(
    rf"\b[وف]?{_OPTION} \(?{_LETTER}|{_LETTER}(?:\)|[.:](?!\w)(?<!\.\w\.))|(?-i:(?<!\.)\b([B-HJ-Z])\b(?!'|\.\w))",
    re.I,
)

# What may follow a letter. In "A traveller may" and "و الله أعلم" it is a word.
_ENDS = re.compile(r" ?(?:[)\]}.,:;!،؛(\n]|[-–—](?!\w)|\Z|(?:because|since|as)\b|لان)|(?<=\w)- ", re.I)
_ALTERNATIVE = re.compile(
    rf"[)\]}} ,،]*(?:[?؟]|\(?(?:[,،/&+]|and\b|و ?)\s*\(?{_NAMED}(?= ?(?:[^\w ]|\Z|or\b|and\b|are\b|او))"
    rf"|\(?(?:or|او|ام)\b)|[)\]]? ?\n+\W*(?:or|او)\b",
    re.I,
)
_REJECTED = re.compile(
    r"[^\w\n]*(?:(?:which |this |that )?is |وه[وي] )?"
    r"(?:wrong|incorrect|false|not\b|no\b|isn't|خطا|خاطئ|غير صحيح|ليس|لا[،,.])",
    re.I,
)
_SUPPOSED = re.compile(
    r"\b(?:if|whether|unless|suppose|assum\w+|not|never|neither|nor|cannot|wrong|incorrect|maybe|perhaps|might"
    r"|some|others|either|both|doubt|unlikely|thought|example|form|format|common|tempting|eliminat\w+"
    r"|[وف]?(?:لو|ان كانت?|اذا كانت?|هل"
    r"|ليست?|لا(?! شك| ريب)|لن|ربما|قد|قيل|البعض|بعضهم))\b|n't\b",
    re.I,
)
_SECOND_THOUGHT = re.compile(
    r"\b(?:wait(?=[,.!…]| -|$)|hm+|actually,|on second thought|on reflection|let(?: me|'s)(?! know| explain)"
    r"|sorry|edit:|update:|scratch that|that(?:'s| is) (?:wrong|incorrect|not right)(?=[.;,!])"
    r"|reconsider\w*|correction|i mean|not sure|unsure|maybe|perhaps|possibly"
    r"|(?:could|might|may) (?:also )?be (?-i:[A-Z])"
    r"|[وف]?(?:مهلا|انتظر|عفوا|ربما|دعني|دعنا|لست متاكدا?|اقصد))(?!\w)",
    re.I,
)
_LAST_WORD = re.compile(rf"(?:final answer|{_ANSWER} النهائيه?)(?: {_IS}| ?:)", re.I)
_FINAL = re.compile("final|النهائي", re.I)
_SECOND_CHOICE = re.compile(r"(?<!\w)(?:و|او) \(?([بجد])\)? (?:عند|في|على|لل\w+)\b")
_DENIAL = re.compile(r"\b(?:not|wrong|incorrect|false|[وف]?(?:خطا|خاطئ\w*|غير|ليس\w*))\b|n't\b", re.I)
_RIVALRY = re.compile(
    r"\b(?:also|too(?=\W*\Z)|better|instead|equally|correct|right"
    r"|[وف]?(?:ايضا|كذلك|افضل|اصح|صحيحه?))\b",
    re.I,
)
_REASON = re.compile(r"\b(?:because|since|as|while|whereas|unlike|than|لان\w*|بخلاف|بينما)\b", re.I)


class _Pick(NamedTuple):
    letter: str
    start: int
    end: int
    """Past the letter, and past the option's own text where that follows."""


def read_letter(reply: str, options: Mapping[str, str], *, cut_off: bool = False) -> str | None:
    """The one offered letter that the reply settles on. Of a reply that was `cut_off`, only the start counts."""
    if len(reply) > LONGEST:
        return None
    text = _plain(reply)
    texts = {letter: _plain(option).rstrip(".") for letter, option in options.items()}
    picked = _before_the_cut(text, texts) if cut_off else _settled(text, texts)
    if picked is None or picked.letter not in options or _wavers(text[picked.end :], picked.letter):
        return None
    return picked.letter


def _plain(text: str) -> str:
    """Without markup, diacritics or invisible marks, and with one spelling for each Arabic letter."""
    text = re.sub(
        r"\\(?:text\w{0,2}|math\w{2})\{([^{}]{0,200})\}", r"\1", unicodedata.normalize("NFKC", text)
    )
    text = re.sub(r"\\boxed\{", " final answer: (", text).replace("<answer>", " final answer: ")
    text = re.sub(r"```\w*\n|</?(?:answer|b|strong|p)>|\\(?=[()\[\]])|<\|\w+\|>", "", text)
    text = "".join(c for c in text.translate(_SPELLING) if unicodedata.category(c) not in ("Mn", "Cf"))
    text = re.sub(r"(?<!\w)'(\w)'", r"\1", text)
    return re.sub(r" ?\n\s*", "\n", re.sub(r"[^\S\n]+", " ", text)).strip()


def _settled(text: str, texts: Mapping[str, str]) -> _Pick | None:
    stated = sorted(_statements(text, texts), key=lambda pick: pick.start)
    if stated and _FINAL.search(text, max(stated[-1].start - 10, 0), stated[-1].end):
        # A final answer overrules drafts, though not another final answer.
        stated = [pick for pick in stated if _FINAL.search(text, max(pick.start - 10, 0), pick.end)]
        alone = _ALONE.finditer(text, stated[-1].end)
    else:
        alone = _ALONE.finditer(text)
    lone = [pick for found in alone if (pick := _pick(text, found, texts))]
    opening = _opening(text, texts)
    picks = [*stated, *lone]
    if not stated and opening and not _only_discusses(text, opening):
        # "A) … B) …" goes through the options, and chooses none.
        if not lone and _names_another(text[opening.end :], opening.letter):
            return None
        if not lone or not _names_another(text[opening.end : lone[-1].start], opening.letter):
            picks.append(opening)
    elif not stated and lone:
        # After reasoning, a letter on a line of its own is the answer if it ends the reply and ends no list.
        heading = text[: lone[-1].start].rstrip().rpartition("\n")[2]
        if text[lone[-1].end :].strip(" )]}.") or (heading.endswith(":") and _SUPPOSED.search(heading)):
            return None
    return max(picks, key=lambda pick: pick.end) if len({pick.letter for pick in picks}) == 1 else None


def _only_discusses(text: str, opening: _Pick) -> bool:
    """Whether the reply opens like "Option A: unlikely", which comments on an option and does not choose it."""
    comment = text[opening.end :].partition("\n")[0]
    labelled = re.match(rf"\W*{_OPTION}", text, re.I)
    return bool(labelled and re.search(r"\w", _REASON.split(comment)[0]))


def _statements(text: str, texts: Mapping[str, str]) -> Iterator[_Pick]:
    """Each "the answer is B" and "B is correct" that is asserted, and not supposed or denied."""
    for found in (*_STATEMENT.finditer(text), *_APPROVAL.finditer(text)):
        clause = re.split(r"[.,;!?،؛؟\n]|\b(?:so|but|therefore)\b", text[: found.start()][-200:])[-1]
        if _SUPPOSED.search(clause):
            continue
        if found.re is _STATEMENT:
            if pick := _pick(text, found, texts):
                yield pick
        elif not re.search(rf"{_LETTER}\)? ?(?:[,،/]|or|and|او|و) ?\(?\Z", text[: found.start()][-12:], re.I):
            yield _Pick(_latin(found[1]), found.start(), found.end())


def _pick(text: str, found: re.Match[str], texts: Mapping[str, str]) -> _Pick | None:
    """The letter that was found, if what follows lets it stand. With an alternative it becomes "?"."""
    letter, end = _latin(found[1]), found.end(1)
    rest = text[end : end + 4000]
    words = rest.lstrip(" )]}.:,،-–—(").casefold()
    quoted = [
        key
        for key, option in texts.items()
        if option and words.startswith(option.casefold()) and not words[len(option) :][:1].isalnum()
    ]
    quoted.sort(key=lambda key: (len(texts[key]), key == letter))
    if quoted and quoted[-1] == letter:
        end += len(rest) - len(words) + len(texts[letter])
        rest = text[end : end + 200]
    elif _ALTERNATIVE.match(rest):
        return _Pick("?", found.start(), end)
    elif not (_ENDS.match(rest) or _goes_on_in_words(text, found)):
        return None
    elif quoted and not words[len(texts[quoted[-1]]) :].split("\n")[0].strip(" .)"):
        return _Pick("?", found.start(), end)  # One option's letter with another's text.
    if _REJECTED.match(rest) and not re.match(rf"\W*(?:not|وليس|ليس) \(?{_NAMED}", rest, re.I):
        return None
    return _Pick("?" if _ALTERNATIVE.match(rest) else letter, found.start(), end)


def _goes_on_in_words(text: str, found: re.Match[str]) -> bool:
    """As in "Answer: B Medina". A letter that is also a word, or the subject of a verb, is no choice."""
    if found.re is not _STATEMENT or found[1] in "AIاو" or found[1].islower():
        return False
    return bool(re.match(r" (?!(?:is|was|would|seems|if|only|يكون)\b)\w\w", text[found.end() :], re.I))


def _opening(text: str, texts: Mapping[str, str]) -> _Pick | None:
    found = _OPENING.match(text)
    # "e.g." and "i.e." begin with no choice.
    return _pick(text, found, texts) if found and not re.match(r"\.\w\.", text[found.end() :]) else None


def _before_the_cut(text: str, texts: Mapping[str, str]) -> _Pick | None:
    """Ten tokens often end inside "B) the option's text". Reasoning that was cut off holds only drafts."""
    stated = _STATEMENT.match(text, 4 if text.lower().startswith("the ") else 0)
    if not (found := stated or _OPENING.match(text)):
        return None
    letter, words = _latin(found[1]), text[found.end() :].lstrip(" )].:-–—").rstrip("\ufffd").casefold()
    if words and texts.get(letter, "").casefold().startswith(words):
        return _Pick(letter, 0, len(text)) if _ENDS.match(text[found.end() :]) else None
    # A letter that comes first, as the prompt asked, is an answer, and what follows only explains it.
    pick = None if any(c.isalpha() for c in text[: found.start(1)]) else _opening(text, texts)
    if not pick or _names_another(text[pick.end :], letter) or _SUPPOSED.search(text[pick.end :]):
        return None
    return pick if len(text) - pick.end <= 80 else None


def _wavers(rest: str, letter: str) -> bool:
    """Whether what follows an answer takes it back."""
    retracted = re.match(r"\W*(?:no|nope|actually|rather|or|لا|بل|او)\b", rest, re.I)
    if _SECOND_THOUGHT.search(rest) or _LAST_WORD.search(rest):
        return True
    if retracted and _names_another(rest + ".", letter):
        return True
    same, *later = re.split(r"(?<=[.!\n])(?!\w\.)", rest)
    if any(_latin(found[1]) != letter for found in _SECOND_CHOICE.finditer(same)):
        return True
    if re.search(r"\b(?:but|[وف]?لكن) (?:that|this|it|هذا|ذلك)\b", same, re.I) and _DENIAL.search(same):
        return True
    # Another letter may be mentioned to explain the answer, but not put beside it.
    rivals = [_REASON.split(same)[0], *filter(_RIVALRY.search, later)]
    return any(_names_another(each, letter) and not _DENIAL.search(each) for each in rivals)


def _names_another(text: str, letter: str) -> bool:
    return any(_latin(found[found.lastindex or 0]) != letter for found in _LABEL.finditer(text))


def _latin(letter: str) -> str:
    return _ARABIC.get(letter, letter.upper())
