"""Ways to answer a multiple-choice question without knowing its subject. Nothing here comes from the generators."""

import re
from collections import Counter
from difflib import SequenceMatcher
from random import Random


def tokens(text):
    return re.findall(r"\w+", text.translate(str.maketrans("أإآى", "اااي")))


def pieces(text, n):
    return {word[at : at + n] for word in tokens(text) for at in range(len(word) - n + 1)}


def measures(questions, frequency):
    """For each question, each option's measures by name. `frequency` counts the words of the source text."""
    offered = Counter(option for q in questions for option in q["options"])

    def of(q, at, option):
        others = [other for other in q["options"] if other != option]
        own, asked = tokens(option), q["question"]
        return {
            "position": at,
            "length": len(option),
            "words": len(own),
            "order": sorted(q["options"], key=lambda o: (len(o) * o.isdigit(), o)).index(option),
            "times offered": offered[option],
            "word frequency": sum(frequency[word] for word in own) / len(own),
            "rarest word": min(frequency[word] for word in own),
            "odd length": abs(len(option) - sum(map(len, others)) / len(others)),
            "like the others": sum(SequenceMatcher(None, option, other).quick_ratio() for other in others),
            "words of the others": max(len({*own} & {*tokens(other)}) for other in others),
            "words of the question": len({*own} & {*tokens(asked)}),
            "letter pairs of the question": len(pieces(option, 2) & pieces(asked, 2)),
            "letter triples of the question": len(pieces(option, 3) & pieces(asked, 3)),
        }

    return [[of(q, at, option) for at, option in enumerate(q["options"])] for q in questions]


def key(question):
    return "ABCD".index(question["correct"])


def lead(questions, scores):
    """Points above chance of picking the option that scores highest. A tie shares the credit."""
    credits = (
        (row[key(q)] == max(row)) / row.count(max(row)) - 1 / len(row)
        for q, row in zip(questions, scores, strict=True)
    )
    return 100 * sum(credits) / len(questions)


def fixed_rules(questions, frequency):
    """The lead of each rule that needs no answers, and of always giving the one best answer."""
    table = measures(questions, frequency)
    leads = {
        f"{end} {name}": lead(questions, [[sign * option[name] for option in row] for row in table])
        for name in table[0][0]
        for end, sign in (("most", 1), ("least", -1))
    }
    for place in range(len(table[0])):
        leads[f"letter {place}"] = lead(questions, [[at == place for at in range(len(r))] for r in table])
    for label, _ in Counter(q["options"][key(q)] for q in questions).most_common(6):
        leads[f"always {label}"] = lead(questions, [[o == label for o in q["options"]] for q in questions])
    return leads


def learned_rules(questions, frequency, splits=3):
    """The lead of models that learn from half of the answers and are scored on the other half.

    They see the options' words and measures, and of the question only its length and any number in it.
    """
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    rows, owners, right = [], [], []
    for number, (q, row) in enumerate(zip(questions, measures(questions, frequency), strict=True)):
        size = len(q["question"].split()) // 8
        asked = [int(digits).bit_length() for digits in re.findall(r"\d+", q["question"])]
        for at, (option, own) in enumerate(zip(q["options"], row, strict=True)):
            ranks = [f"{name} {sum(other[name] < own[name] for other in row)}" for name in own]
            rows.append(dict.fromkeys([*ranks, *tokens(option), f"{option} {size} {asked}"], 1))
            owners.append(number)
            right.append(at == key(q))
    matrix = DictVectorizer().fit_transform(rows)
    matrix.indices, matrix.indptr = matrix.indices.astype("int32"), matrix.indptr.astype("int32")
    leads = Counter()
    for split in range(splits):
        half = set(Random(split).sample(range(len(questions)), len(questions) // 2))
        for seen in (half, set(range(len(questions))) - half):
            train = [at for at, owner in enumerate(owners) if owner in seen]
            model = LogisticRegression(solver="liblinear").fit(matrix[train], [right[at] for at in train])
            odds = iter(model.decision_function(matrix))
            scores = [[next(odds) for _ in q["options"]] for q in questions]
            unseen = [number for number in range(len(questions)) if number not in seen]
            leads["learned"] += lead([questions[n] for n in unseen], [scores[n] for n in unseen]) / splits / 2
    return dict(leads)
