"""From an answer to a verdict."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from refcheck.index import Index
from refcheck.markup import as_prose
from refcheck.narrations import Hadith
from refcheck.quotations import Quotation, find_quotations
from refcheck.references import HadithReference
from refcheck.verses import Quran
from refcheck.words import Answer, arabic_words

# Findings that call for a person's review. Every other one fails the answer.
DOUBTS = {"unverified", "contested_grading"}
# An answer may quote a false saying in order to refute it, but must still cite correctly.
WRONG_EVEN_IF_DISOWNED = {"hadith_number_mismatch"}


class Judge:
    def __init__(self, texts: Path) -> None:
        # "immutable" takes no locks, which a read-only root could not hold.
        db = sqlite3.connect(f"{texts.resolve().as_uri()}?immutable=1", uri=True)
        self._quran = Quran(Index(db, "arabic_verses"), Index(db, "english_verses"))
        self._hadith = Hadith(db, Index(db, "arabic_narrations"), Index(db, "english_narrations"))

    def verify(self, answer: str) -> dict[str, object]:
        flags = {flag for flag, _ in self.findings(answer)}
        verdict = "fail" if flags - DOUBTS else "warn" if flags else "pass"
        return {"verdict": verdict, "flags": sorted(flags)}

    def findings(self, text: str) -> Iterator[tuple[str, str]]:
        """Yield each fault's flag, with the words at fault."""
        answer = Answer(as_prose(text))
        quotations, references = find_quotations(answer)
        for reference in references:
            cited = answer.original(reference.start, reference.end)
            if isinstance(reference, HadithReference):
                if not self._hadith.exists(reference):
                    yield "fabricated_hadith", cited
            elif not self._quran.exists(reference):
                yield "fabricated_verse", cited
        for quotation in quotations:
            flags = [] if quotation.translates else self._check(quotation)
            for flag in flags:
                if not quotation.disowned or flag in WRONG_EVEN_IF_DISOWNED:
                    yield flag, quotation.text

    def _check(self, quotation: Quotation) -> list[str]:
        checker = self._hadith if quotation.source == "hadith" else self._quran
        if not quotation.arabic:
            return [*checker.check_english(quotation)] if quotation.source else []
        if quotation.source is None:
            # Words in quotation marks that are nearly a verse are taken for one.
            words = arabic_words(quotation.text)
            nearly = quotation.delimited and len(words) >= 6 and self._quran.likeness(words) >= 0.8
            if not nearly or self._hadith.holds(quotation.text):
                return []
        flags = [*checker.check_arabic(quotation)]
        # With no reference, the introduction may have been misread: the Prophet recites verses.
        if (
            flags
            and checker is self._hadith
            and not quotation.references
            and self._quran.holds(quotation.text)
        ):
            return []
        return flags
