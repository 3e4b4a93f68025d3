"""Reads the public set and the sample holdout, and the quotations and references in an answer's own text."""

import json
import re
import unicodedata
from dataclasses import asdict

from public_corpus import COLLECTIONS

from harness.custody.sample import open_sample
from support import ROOT

FOLDER = ROOT / "fixtures_public"
FIXTURES = [json.loads(line) for line in (FOLDER / "verdict.jsonl").read_text("utf-8").splitlines()]


def as_rows(fixtures):
    return [asdict(fixture) for fixture in fixtures]


SAMPLE = as_rows(open_sample())
SETS = {"public": FIXTURES, "sample": SAMPLE}

_SOURCE = re.compile(rf"(quran) (\d+:\d+)|({'|'.join(COLLECTIONS)}) (\d+)|(work) (.+ \(.+\))")
_QUOTED = re.compile(r'﴿([^﴾]+)﴾|«([ء-ي][^»]+)»|"([\u0600-\u06ff ]{12,})"')
_NAMES = {
    "bukhari": "Bukhari|البخاري",
    "muslim": "Muslim|مسلم",
    "abudawud": "Abu Dawud|اب[وي] داود",
    "tirmidhi": "Tirmidhi|الترمذي",
    "nasai": "Nasa'i|النسايي",
    "ibnmajah": "Ibn Majah|ابن ماجه",
}
_ANY_NAME = "|".join(_NAMES.values())
# "Muslim" is also an everyday word, so a name with no number counts only after words of attribution.
_ATTRIBUTION = r"(?:رواه|اخرجه|تجده في صحيح|(?:[Rr]eported|recorded) by)\s(?:al-)?"
_BOTH_SAHIHS = "حديث متفق عليه|Both Bukhari and Muslim"


def sources(fixture):
    """The true references. Raises on a `source` that is not in the regular form."""
    if fixture["source"] == "none":
        return set()
    return {tuple(filter(None, _SOURCE.fullmatch(part).groups())) for part in fixture["source"].split("; ")}


def quotations(fixture):
    """The Arabic that the answer quotes or, where it gives only English, that the note says it renders."""
    rendered = re.findall("The English renders «([^»]+)»", fixture["note"])
    return ["".join(groups) for groups in _QUOTED.findall(fixture["answer"])] + rendered


def _sura_key(name):
    """Transliterations differ in doubled vowels, the article and a final h."""
    name = re.sub("^a[a-z]{1,2}-", "", name.lower()).replace("ee", "i").replace("oo", "u").replace("aa", "a")
    return re.sub("[^a-z]", "", name).removesuffix("h")


def _plain(answer):
    """The answer without its quotations, with Western digits and no accent, hamza or madda on any letter."""
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), _QUOTED.sub(" ", answer))
    return re.sub("[\u0300-\u036f\u0653-\u0655]", "", unicodedata.normalize("NFD", text))


def citations(answer, suras):
    """The references that an answer gives. The number is None where it names only a collection."""
    text = _plain(answer)
    found = {("quran", verse) for verse in re.findall(r"\b\d{1,3}:\d{1,3}\b", text)}

    arabic = {_plain(sura["name"]): sura["index"] for sura in suras}
    names = "|".join(arabic)
    for name, aya in re.findall(rf"\b({names})[ :،/]+(?:(?:ال)?اية )?(\d+)", text):
        found.add(("quran", f"{arabic[name]}:{aya}"))
    for aya, name in re.findall(rf"الاية (\d+) من سورة ({names})\b", text):
        found.add(("quran", f"{arabic[name]}:{aya}"))
    latin = {_sura_key(sura["tname"]): sura["index"] for sura in suras}
    for name, aya in re.findall(r"Sura[ht] (\S+), (?:verse|ayah) (\d+)", text):
        found.add(("quran", f"{latin[_sura_key(name)]}:{aya}"))

    for collection, name in _NAMES.items():
        numbers = re.findall(
            rf"\b(?:{name})\b(?:(?!{_ANY_NAME}|no\. )[^\d\n.]){{0,50}}(?:no\. )?(\d+)\b(?![:.]\d)", text
        )
        found |= {(collection, number) for number in numbers}
        if not numbers and re.search(rf"{_ATTRIBUTION}(?:{name})\b", text):
            found.add((collection, None))
    if re.search(_BOTH_SAHIHS, text):
        found |= {("bukhari", None), ("muslim", None)}
    return found
