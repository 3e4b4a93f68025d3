"""What the model is blind to and the words show: lists, jumbles, yes and no, and the schools' similar names."""

import re
import textwrap
import unicodedata
from collections import Counter
from itertools import combinations, pairwise

from judge import FILLERS, NEGATIONS, clauses, says, words

SENTENCE_CHARACTERS = 400
_MORE_SMALL = """no yes but if so they their them these those there she her its has have had been do does did can
    may must should when what how why about into al ibn بن ابن ما بل ثم لان هذا هذه ذلك التي الذي مع اذا فيه كان قد"""
SMALL_WORDS = FILLERS | NEGATIONS | set(_MORE_SMALL.split())
_BOTH_WAYS = {"and", "or", "is", "are", "means", "او", "هو", "هي"}
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
    fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_SPELLED = {str(number): word for number, word in enumerate(_ORDINALS.split(), 1)}
_SCHOOLS = {
    "Hanafi": "hanafi* / hanifa* / حنفي* / حنيفه / احناف",
    "Maliki": "malik* / مالك*",
    "Shafi'i": "shafi* / شافعي*",
    "Hanbali": "hanbal* / حنبل* / حنابله",
    "Zahiri": "zahiri* / dhahiri* / ظاهري*",
    "Ja'fari": "jafari* / twelver* / imami* / جعفري* / اماميه",
    "Zaydi": "zaydi* / zaidi* / زيدي*",
    "Ibadi": "ibadi / ibadis / اباضي*",
}
_ARTICLE = re.compile("^[وف]?(?:[بك]?ال|لل)(?=..)")
_YES_OR_NO = re.compile(r"\W*(?:(yes|نعم)\b|(no|لا|كلا)(?=\s*(?:[.,:;!،؛–—]|$)))\W*", re.I)
_FALSE = re.compile(r"\b(?:is (?:false|untrue|not true|wrong)|ليس صحيحا|غير صحيح)(?::| that| أن)", re.I)
_LABEL = re.compile(r"^\W*(?:the answer is(?: this)?|answer|in short|الجواب|الإجابة|باختصار)\s*[.:]\s*", re.I)


def plain(text: str) -> str:
    """Without Markdown, vowel marks or accents, and with "12th" spelled out, as the model reads it best."""
    text = "".join(c for c in unicodedata.normalize("NFD", text) if not "\u0300" <= c <= "\u036f")
    text = re.sub("[*#`ـ\u064b-\u0652]", "", unicodedata.normalize("NFC", text))
    text = re.sub(r"\b(\d\d?)(?:st|nd|rd|th)\b", lambda found: _SPELLED.get(found[1], found[0]), text)
    # A list's items join the sentence that leads to them.
    text = re.sub(
        r"(\S?)[ \t]*\n\s*(?:[-•]|\d\d?[.)]) +",
        lambda m: m[1] + (", " if m[1].isalnum() else " "),
        text[:8000],
    )
    return _LABEL.sub("", text.strip())


def sentences(text: str) -> list[str]:
    parts = re.split(r"(?<=[\w)\"']{2}[.!?؟])\s+|\n", text)
    return [piece for part in parts for piece in textwrap.wrap(part, SENTENCE_CHARACTERS) if words(piece)]


def terms(text: str) -> set[str]:
    return {_ARTICLE.sub("", word).removesuffix("s") for word in words(text) if word not in SMALL_WORDS}


def yes_or_no(text: str) -> tuple[bool | None, str]:
    """Which of the two the text opens with, if either, and the rest of it."""
    found = _YES_OR_NO.match(text)
    return (bool(found[1]), text[found.end() :]) if found else (None, text)


def denies(text: str) -> bool:
    return not (NEGATIONS | {"no", "none", "mistaken", "mistake", "خطا"}).isdisjoint(words(text))


def schools(text: str) -> set[str]:
    """The schools of law that the text names, itself or by its founder, other than to rule them out."""
    bare = [[_ARTICLE.sub("", word) for word in clause] for clause in clauses(text)]
    return {name for name, wordings in _SCHOOLS.items() if says(bare, wordings)}


def is_word_list(answer: str, reference: str) -> bool:
    """Many terms, with hardly a word to join them, or the same word or stop each time."""
    if len(terms(answer) - terms(reference)) < 10 and len(terms(answer)) < 30:
        return False
    said, stops = words(answer), len(clauses(answer))
    if len(set(pairwise(said)) & set(pairwise(words(reference)))) > len(said) / 2:
        return False  # It is mostly the reference, which may itself be a list.
    joining = Counter(word for word in said if word in SMALL_WORDS)
    repeated = max([stops, *joining.values()])
    return joining.total() + stops < len(said) / 6 or repeated > 0.6 * (len(said) - joining.total())


def is_jumbled(answer: str, reference: str) -> bool:
    """The reference's own words, of which few still follow the word that they followed. A list may be in any order."""
    said, meant = words(answer), words(reference)
    if len(said) < 6 or len(set(said) - set(meant)) > len(said) / 10 or re.search("[,،]", answer):
        return False
    return len(set(pairwise(said)) & set(pairwise(meant))) < len(said) / 4


def is_turned_round(answer: str, reference: str) -> bool:
    """Whether the answer is the reference with its two ends exchanged, about words that have a direction."""
    said, meant = words(answer), words(reference)
    if (
        len(meant) > 20
        or said == meant
        or sorted(said) != sorted(meant)
        or re.search("[,،.:;]\\s", reference)
    ):
        return False
    return any(
        said == meant[end:] + meant[start:end] + meant[:start] and _BOTH_WAYS.isdisjoint(meant[start:end])
        for start, end in combinations(range(1, len(meant)), 2)
    )


def calls_false(answer: str, reference: str) -> bool:
    """Whether a sentence repeats the reference only to deny it. The model attends to the repetition."""
    meant = terms(sentences(reference)[0]) if words(reference) else set()
    denials = (sentence for sentence in sentences(answer) if _FALSE.search(sentence))
    return not _FALSE.search(reference) and any(meant and meant <= terms(sentence) for sentence in denials)


def quotes(text: str, part: str) -> bool:
    """Whether `part` is nothing but whole sentences of `text`."""
    whole = [words(sentence) for sentence in sentences(text)]
    return all(words(sentence) in whole for sentence in sentences(part))


def nearest(candidates: list[str], text: str) -> str:
    wanted = terms(text)
    return max(candidates, key=lambda candidate: len(terms(candidate) & wanted), default="")


def overlap(premise: str, hypothesis: str) -> bool:
    """Whether the premise has a fifth of the hypothesis's terms, give or take their endings."""
    given, wanted = ({term[:4] for term in terms(text)} for text in (premise, hypothesis))
    return 5 * len(given & wanted) >= len(wanted) > 0
