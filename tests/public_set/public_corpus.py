"""The Quran and the six collections, searchable by wording. Independent of any verifier in this project."""

import gzip
import json
import re
from collections import defaultdict
from difflib import SequenceMatcher
from functools import cache
from itertools import pairwise
from xml.etree import ElementTree

COLLECTIONS = ("bukhari", "muslim", "abudawud", "tirmidhi", "nasai", "ibnmajah")

# One byte a letter: folding and searching the whole corpus then takes a fraction of a second.
_CODEC = "iso8859_6"
_FOLD = bytes.maketrans("أإآىةؤئ\n".encode(_CODEC), "ااايهوي ".encode(_CODEC))
_LETTERS = "".join(map(chr, [*range(0x621, 0x63B), *range(0x641, 0x64B)])) + " \n"
_DROP = bytes(set(range(256)) - set(_LETTERS.encode(_CODEC)))


def fold(text):
    """Bare words between single spaces, so that `in` matches whole words whatever the vowel marks."""
    return b" %s " % b" ".join(text.encode(_CODEC, "ignore").translate(_FOLD, _DROP).split())


def is_weak(grade):
    return bool(re.search("Daif|Mawdu|Munkar|Batil", grade))


class Corpus:
    """A reference is a pair such as ("quran", "2:255") or ("muslim", "8"), which covers Muslim 8a, 8b..."""

    def __init__(self, quran, hadith):
        self.verses = {}
        self.texts = defaultdict(bytes)
        self.grades = defaultdict(list)
        self.book = {}
        with gzip.open(quran / "quran-simple.txt.gz", "rt", encoding="utf-8") as lines:
            for line in lines:
                if line[0].isdigit():
                    sura, aya, text = line.split("|")
                    self.verses[f"{sura}:{aya}"] = text
                    self.texts["quran", f"{sura}:{aya}"] = fold(text)
        for collection in COLLECTIONS:
            with gzip.open(hadith / f"{collection}.jsonl.gz") as lines:
                for row in map(json.loads, lines):
                    reference = collection, str(row["number"]).partition(".")[0]
                    self.texts[reference] += fold(row["text_ar"] or "")
                    self.grades[reference] += [grade["grade"] for grade in row["grades"]]
                    self.book[reference] = row["book"]
        self.texts = dict(self.texts)
        self.suras = [sura.attrib for sura in ElementTree.parse(quran / "quran-index.xml").iter("sura")]
        self._by_word = defaultdict(list)
        for reference, text in self.texts.items():
            for word in set(text.split()):
                self._by_word[word].append(reference)
        self.places = cache(self._places)

    def _places(self, quotation):
        """Every reference that holds these words: wording recurs, so there is often more than one."""
        words = fold(quotation)
        rarest = min((self._by_word.get(word, ()) for word in words.split()), key=len)
        return {reference for reference in rarest if words in self.texts[reference]}

    def share(self, quotation, reference):
        """The part of a quotation's words that a passage has in the same order, in runs of two or more."""
        words = fold(quotation).split()
        matcher = SequenceMatcher(None, words, self.texts.get(reference, b"").split(), autojunk=False)
        return sum(run.size for run in matcher.get_matching_blocks() if run.size > 1) / len(words)

    def closest(self, quotation, collection):
        """The highest `share` in a collection, which finds the same narration in another wording."""
        words = fold(quotation).split()
        rare = sorted((self._by_word.get(word, ()) for word in set(words)), key=len)[: len(words) // 2 + 1]
        pairs = [b" %s %s " % pair for pair in pairwise(words)]
        candidates = {reference for found in rare for reference in found if reference[0] == collection}
        alike = [r for r in candidates if 3 * sum(pair in self.texts[r] for pair in pairs) >= len(pairs)]
        return max((self.share(quotation, reference) for reference in alike), default=0)
