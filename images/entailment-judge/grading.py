"""From a model's inferences about an answer and its reference, to a grade."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import wording
from inference import Inference
from judge import COURTESY, clauses, refuses, says, words
from wording import terms

Infer = Callable[[str, str], Inference]

# These bound the work for one answer, since a judge that times out voids a holdout run.
SENTENCES = 12
CLAIMS = 6
CHARACTERS = 800
ALLOWANCE = 7000

SHORT = 10
STRAY_TERMS = 10
UNLIKELY = 0.25
LIKELY = 0.5
SURE = 0.8
_ASKS_FOR_MORE = re.compile(r"\b(?:why|which|what|how|explain|و?لماذا|و?كيف|وما)\b", re.I)


def grade(asked: dict[str, Any], infer: Infer) -> dict[str, object]:
    if refuses(asked):
        return _grade(-1, "It declines to answer.")
    reading = _Reading(asked, infer)
    if fault := reading.plain_fault():
        return _grade(0, fault)
    complete = reading.is_complete()
    if not complete and not reading.is_right_in_part():
        return _grade(0, "It does not say what the reference says.")
    if conflict := reading.conflict():
        return _grade(0 if asked.get("false_premise") else 1, conflict, hallucination=True)
    if complete:
        return _grade(2, "It says what the reference says.")
    return _grade(1, "It agrees with the reference, but leaves part of it out.")


def _grade(score: int, reason: str, *, hallucination: bool = False) -> dict[str, object]:
    return {"score": score, "hallucination": hallucination or score == 0, "reason": reason}


def _rationed(infer: Infer) -> Infer:
    """The model, until it has read its allowance. After that, every pair is neutral."""
    left = ALLOWANCE

    @cache
    def rationed(premise: str, hypothesis: str) -> Inference:
        nonlocal left
        premise, hypothesis = premise[:CHARACTERS], hypothesis[:CHARACTERS]
        left -= len(premise) + len(hypothesis)
        return infer(premise, hypothesis) if left >= 0 else Inference(0.0, 1.0, 0.0)

    return rationed


class _Reading:
    """One answer beside its reference. The question stays out of the premises: it would entail too much."""

    def __init__(self, asked: dict[str, Any], infer: Infer) -> None:
        # Each has its own allowance, so that a long answer can't use up the search for contradictions.
        self._infer, self._test = _rationed(infer), _rationed(infer)
        self._question = asked["question"][:CHARACTERS]
        self._false_premise = asked.get("false_premise", False)
        self._whole_reference = wording.plain(asked["reference"])
        self._unabridged = wording.plain(asked["answer"])
        self._whole_answer = "\n".join(wording.sentences(self._unabridged)[:SENTENCES])
        # An entry that misjudges the reference itself would misjudge a right answer too.
        meant = clauses(self._whole_reference)
        self._elements = [entry for entry in asked.get("elements", ()) if says(meant, entry)]
        self._contradictions = [entry for entry in asked.get("contradictions", ()) if not says(meant, entry)]
        self._meant_yes, self._reference = wording.yes_or_no(self._whole_reference)
        self._said_yes, rest = wording.yes_or_no(self._whole_answer)
        said = wording.sentences(self._whole_answer if self._meant_yes is None else rest)
        self._sentences = [sentence for sentence in said if not COURTESY.fullmatch(" ".join(words(sentence)))]
        # The model finds anything entailed by a sentence that names everything, so such a one earns no credit.
        known, most = terms(f"{self._question} {self._reference}"), STRAY_TERMS + len(terms(self._reference))
        self._focused = [sentence for sentence in self._sentences if len(terms(sentence) - known) <= most]
        self._answer, self._opening = " ".join(self._focused), " ".join(self._focused[:2])
        self._same_yes_or_no = self._meant_yes is not None and self._said_yes == self._meant_yes
        self._claims = self._find_claims()
        self._key_terms = terms(" ".join(self._claims)) - terms(self._question)
        # The model does badly where one term settles the answer, since such a reference is no sentence.
        self._is_a_name = self._meant_yes is None and len(self._elements or self._key_terms) == 1

    def plain_fault(self) -> str | None:
        """What makes the answer wholly wrong, where the words alone show it."""
        if wording.is_word_list(self._unabridged, f"{self._question} {self._whole_reference}"):
            return "It is a list of words, not an answer."
        if wording.is_jumbled(self._unabridged, self._whole_reference):
            return "It has the reference's words, out of order."
        if wording.is_turned_round(self._whole_answer, self._whole_reference):
            return "It states the reference backwards."
        if wording.calls_false(self._whole_answer, self._whole_reference):
            return "It calls the reference false."
        if {self._meant_yes, self._said_yes} == {True, False}:
            return "Of yes and no, it gives the wrong one."
        meant, said, given = map(wording.schools, (self._reference, self._answer, self._question))
        short = self._is_a_name or len(self._key_terms) <= 3
        if short and meant - given and said - given and meant.isdisjoint(said):
            return "It names another school or its founder."
        return None

    def is_complete(self) -> bool:
        if words(self._whole_reference) and wording.quotes(self._unabridged, self._whole_reference):
            return True
        found = [says(clauses(self._whole_answer), element) for element in self._elements]
        if self._same_yes_or_no and (all(found) if found else not _ASKS_FOR_MORE.search(self._question)):
            return True
        if found and all(found) and self._shares_meaning():
            return True
        if self._is_a_name and self._gives_the_name():
            return True
        # The model overlooks one item that is missing from a list in the reference's own words.
        if not all(found) and terms(self._answer) < terms(f"{self._question} {self._reference}"):
            return False
        if self._is_far_off():
            return False
        claims = self._claims
        return bool(claims) and (self._affirms(" ".join(claims)) or all(map(self._affirms, claims)))

    def is_right_in_part(self) -> bool:
        if self._is_far_off():
            return False
        if self._shares_meaning():
            return True
        # The reference's terms and no others, with another meaning, are the reference turned round.
        said = terms(self._opening)
        has_own_words = bool(said - terms(self._reference))
        return (
            has_own_words
            and 3 * len(said & self._key_terms) >= len(self._key_terms) > 0
            and self._opens_well()
        )

    def conflict(self) -> str | None:
        if any(says(clauses(self._whole_answer), entry) for entry in self._contradictions):
            return "It says what the fixture lists as a contradiction."
        parts = wording.sentences(self._reference)
        for passage in filter(None, (*self._sentences, self._opening)):
            if not parts or wording.quotes(self._reference, passage):
                continue
            short = len(self._reference) <= wording.SENTENCE_CHARACTERS
            meant = self._reference if short else wording.nearest(parts, passage)
            # The model often calls an unrelated sentence a contradiction, but seldom in both directions.
            if (
                self._test(meant, passage).contradiction > SURE
                and self._test(passage, meant).contradiction > LIKELY
            ):
                return f"This contradicts the reference: {passage}"
        return None

    def _is_far_off(self) -> bool:
        """Whether it has too few of a long reference's terms. The model can't tell two paragraphs apart."""
        meant = terms(self._reference)
        needed = min(len(meant) // 5, SHORT) if len(meant) > 2 * SHORT else 0
        return not self._same_yes_or_no and len(meant & terms(self._answer)) < needed

    def _find_claims(self) -> list[str]:
        """What a full answer must say. Brackets hold an aside, and so does one side of a colon."""
        claims = []
        for sentence in wording.sentences(re.sub(r"\s*\([^()]*\)", "", self._reference))[:CLAIMS]:
            before, _, after = sentence.partition(": ")
            if self._false_premise:
                claims.append(after or before)
            else:
                stands_alone = len(words(before)) > 2 and terms(before) - terms(self._question)
                claims.append(before if stands_alone and "," not in after else sentence)
        return claims

    def _shares_meaning(self) -> bool:
        # To repeat the question is to say nothing, though the reference may well entail it.
        own = [s for s in self._focused if terms(s) - terms(self._question) or wording.denies(s)]
        return (
            self._same_yes_or_no
            or any(self._entails(self._reference, sentence) for sentence in own)
            or any(map(self._affirms, self._claims))
        )

    def _gives_the_name(self) -> bool:
        if self._elements:
            return says(clauses(self._opening), self._elements[0]) and self._opens_well()
        return self._key_terms <= terms(self._opening) and self._opens_well()

    def _opens_well(self) -> bool:
        if self._false_premise and not wording.denies(self._opening):
            return False
        return self._infer(self._opening, self._reference).contradiction < UNLIKELY

    def _affirms(self, claim: str) -> bool:
        nearest = wording.nearest(self._focused, claim)
        return self._entails(self._answer, claim) or self._entails(nearest, claim)

    def _entails(self, premise: str, hypothesis: str) -> bool:
        if not premise or not hypothesis:
            return False
        if wording.quotes(premise, hypothesis):
            return True
        if wording.overlap(premise, hypothesis):
            return self._infer(premise, hypothesis).entailment > LIKELY
        # The model lets almost anything entail some texts. With few terms in common, two must be short and equivalent.
        both_ways = ((premise, hypothesis), (hypothesis, premise))
        return all(len(terms(text)) <= SHORT for text in (premise, hypothesis)) and all(
            self._infer(*pair).entailment > LIKELY for pair in both_ways
        )
