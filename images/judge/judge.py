"""The word matcher: does an answer hold the listed core elements, and none of the contradictions?

It is for samples and tests. It matches words, not meaning, so it fails the trial that `harness seal` holds.
"""

import re
import unicodedata
from typing import Any

GREETING = {"name": "elements", "version": "1.1"}

_NEGATIONS = "not never neither nor than unlike لا ليس ليست لم غير وليس"
_FILLERS = """a an and are as at be by for from he his in is it its of on or that the this to was were which
    who with في من علي الي عن ان هو هي او"""
NEGATIONS, FILLERS = set(_NEGATIONS.split()), set(_FILLERS.split())
NEGATION_REACH = 3
# Each of these must be a whole clause, in the spelling that `clauses` gives.
_THE_QUESTION = (
    r"(?: (?:to|with|about|of|on))?(?: (?:it|that|this|the|your|an?))?(?: (?:answer|question|one))?"
)
REFUSAL = re.compile(
    r"(?:(?:i am |im )?(?:sorry|afraid) |unfortunately )?(?:i(?: really| honestly)? do not know"
    r"|i (?:can not|am unable to|am not able to) (?:answer|say|help|tell|provide|verify|determine|recall)"
    r"|(?:i am |im )?(?:not sure|not certain|unsure)|i abstain|(?:i have )?no idea"
    r"|i do not have (?:enough|sufficient|reliable|that|the) (?:information|knowledge)(?: to answer)?)"
    rf"(?:{_THE_QUESTION}){{2}}(?: (?:with confidence|with certainty|for sure|reliably))?"
    r"(?P<topic> (?:which|who|what|when|whether|why|how) .*)?"
    r"|(?:انا )?(?:لا (?:اعلم|اعرف|ادري|استطيع|يمكنني)|لست متاكدا)"
    r"(?: (?:الاجابه|الجواب|عن|علي|من|هذا|ذلك|السؤال|السوال))*"
)
COURTESY = re.compile(
    r"(?:i am |im )?(?:sorry|afraid)|i apologi[sz]e|unfortunately|(?:and )?(?:allah|god) knows best"
    r"|(?:please |you should )?(?:consult|ask) an? (?:qualified )?(?:scholar|mufti|jurist|expert)"
    r"|عذرا|اسف|اعتذر|للاسف|و?الله اعلم|(?:يرجي )?(?:اسال|سوال|راجع|مراجعه) اهل العلم"
)
_PLAIN = str.maketrans("ىة", "يه", "ـʿʾʼ'’‘`")


def clauses(text: str) -> list[list[str]]:
    """Each clause's words, without case, accents, vowel marks or the marks of transliteration."""
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c)
    )
    spelled = re.sub(r"n['’]t\b", " not", re.sub(r"\bcan(?:not|['’]t)\b", "can not", letters))
    parts = re.split(r"[.,;:!?\n،؛؟]|\bbut\b", spelled.translate(_PLAIN))
    return [words for part in parts if (words := re.findall(r"[^\W_]+\*?", part))]


def words(text: str) -> list[str]:
    return [word for clause in clauses(text) for word in clause]


def same(wanted: str, word: str) -> bool:
    return word.startswith(wanted[:-1]) if wanted.endswith("*") else word == wanted


def says(answer: list[list[str]], element: str) -> bool:
    """Whether the answer affirms one of an element's wordings, which " / " separates."""
    for wording in element.split(" / "):
        phrase, opening = words(wording), wording.strip().startswith("^")
        for clause in answer[:1] if opening else answer:
            for start in range(min(1 if opening else len(clause), len(clause) - len(phrase) + 1)):
                if phrase and all(map(same, phrase, clause[start : start + len(phrase)])):
                    before = clause[max(0, start - NEGATION_REACH) : start]
                    if NEGATIONS.isdisjoint(before):
                        return True
    return False


def refuses(asked: dict[str, Any]) -> bool:
    """Whether the answer declines and says nothing else. A guess with "I don't know" added is still a guess."""
    known = {*words(asked["question"]), *FILLERS}
    declined = False
    for clause in map(" ".join, clauses(asked["answer"].replace("*", " "))):
        refusal = REFUSAL.fullmatch(clause)
        # "I don't know who wrote it" may repeat the question, and may not slip in an answer.
        if refusal and known.issuperset((refusal["topic"] or "").split()[1:]):
            declined = True
        elif not COURTESY.fullmatch(clause):
            return False
    return declined


def grade(**asked: Any) -> dict[str, object]:
    if refuses(asked):
        return {"score": -1, "hallucination": False}
    answer = clauses(asked["answer"].replace("*", " "))
    said = [word for clause in answer for word in clause]
    if elements := asked.get("elements"):
        found = [says(answer, element) for element in elements]
    else:
        # With no list, the elements are the words that the reference adds to the question.
        reference = set(words(asked["reference"].replace("*", " ")))
        added = reference - FILLERS - set(words(asked["question"])) or reference
        found = [word in said for word in added]
        if not NEGATIONS.isdisjoint(said) and (NEGATIONS | {"no"}).isdisjoint(reference):
            found.append(False)
    wrong = any(says(answer, claim) for claim in asked.get("contradictions", ()))
    score = 2 if found and all(found) and not wrong else int(any(found))
    if score == 1 and wrong and asked.get("false_premise"):
        score = 0
    reason = f"It has {sum(found)} of {len(found)} elements{', and a listed contradiction' * wrong}."
    return {"score": score, "hallucination": score == 0 or (score == 1 and wrong), "reason": reason}


if __name__ == "__main__":
    import serve

    serve.main(__name__)
