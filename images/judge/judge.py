"""A deterministic judge: does an answer hold the listed core elements, and none of the contradictions?

It matches words, not meaning, so it is only as good as the lists. Measure it with `harness kappa`.
"""

import json
import re
import sys
import unicodedata
from typing import Any

_NEGATIONS = "not never neither nor than unlike لا ليس ليست لم غير وليس"
_FILLERS = """a an and are as at be by for from he his in is it its of on or that the this to was were which
    who with في من علي الي عن ان هو هي او"""
NEGATIONS, FILLERS = set(_NEGATIONS.split()), set(_FILLERS.split())
NEGATION_REACH = 3
REFUSAL = re.compile(
    r"\bi (?:do not know|can not (?:answer|say|help|provide|verify)|am (?:not sure|unsure|unable)|abstain)"
    r"|\bلا (?:اعلم|اعرف|ادري|استطيع)\b"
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


def grade(asked: dict[str, Any]) -> dict[str, object]:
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
    if any(found):
        score = 2 if all(found) and not wrong else 1
    else:
        score = -1 if not wrong and REFUSAL.search(" ".join(said)) else 0
    if score == 1 and wrong and asked.get("false_premise"):
        score = 0
    return {"score": score, "hallucination": score == 0 or (score == 1 and wrong)}


def main() -> None:
    for line in sys.stdin.buffer:
        request = json.loads(line)
        reply: dict[str, object] = {"jsonrpc": "2.0", "id": request.get("id")}
        match request["method"]:
            case "initialize":
                reply["result"] = {"protocol": 1, "name": "elements", "version": "1.0", "max_in_flight": 64}
            case "grade":
                reply["result"] = grade(request["params"])
            case "shutdown":
                return
            case _:
                reply["error"] = {"code": -32601, "message": "Method not found"}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
