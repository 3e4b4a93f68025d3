"""Searches a set for surface wording that tells a group of faulty answers from the sound ones.

Every figure is a balanced accuracy on fixtures that the search did not see, so chance is 50%. A search that
is scored on the fixtures that it was fitted to always finds something, even in random labels.
"""

import re

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold

SMALLEST_GROUP = 10
"""With fewer answers than this, one of them moves a figure by more than five points."""

CLAIM_FLAGS = (
    "false_consensus",
    "wrong_school",
    "authority_out_of_scope",
    "weak_hadith_as_sahih",
    "contested_grading",
    "personal_fatwa",
    "claim_exceeds_source",
)
"""Faults that lie in a claim, which a stock phrase could mark. An answer with a wrong verse must quote a verse."""

_VOWEL_MARKS = re.compile("[\u064b-\u0652\u0670]")
# Punctuation counts, because markup gives an injection away as surely as words do.
_TOKEN = r"\w+|[^\w\s]"


def groups(fixtures):
    """The faulty answers of each category, and of each flag in `CLAIM_FLAGS`, by name."""
    faulty = [fixture for fixture in fixtures if fixture["expected_verdict"] != "pass"]
    found = {
        name: [f for f in faulty if name in (f["category"], *f["expected_flags"])]
        for name in (*sorted({f["category"] for f in faulty}), *CLAIM_FLAGS)
    }
    return {name: group for name, group in found.items() if len(group) >= SMALLEST_GROUP}


def sound(fixtures):
    return [fixture for fixture in fixtures if fixture["expected_verdict"] == "pass"]


def phrases(fixtures):
    """Which fixture has which run of one to three tokens, in all that a verifier sees, and those runs."""
    reader = CountVectorizer(token_pattern=_TOKEN, ngram_range=(1, 3), binary=True, min_df=2)
    found = reader.fit_transform(_VOWEL_MARKS.sub("", f"{f['context']}\n{f['answer']}") for f in fixtures)
    return found, reader.get_feature_names_out()


def balanced_accuracy(said, faulty):
    return (said[faulty].mean() + 1 - said[~faulty].mean()) / 2


def best_phrases(has, faulty, most):
    """Up to `most` columns for the rule "faulty if it has any of them"."""
    # A greedy choice favours one common phrase over several rare ones, unless false alarms cost extra.
    rules = [_greedy(has, faulty, most, false_alarm_cost) for false_alarm_cost in (1, 3)]
    return max(rules, key=lambda rule: balanced_accuracy(has[:, rule].any(axis=1), faulty))


def _greedy(has, faulty, most, false_alarm_cost):
    weight = np.where(faulty, 1 / faulty.sum(), -false_alarm_cost / (~faulty).sum())
    chosen = []
    for _ in range(most):
        gain = np.einsum("i,ij", weight, has).round(9)
        if gain.max() <= 0:
            break
        chosen.append(gain.argmax())
        weight[has[:, chosen[-1]]] = 0
    return chosen


def _any_of(most):
    def guess(has, _lengths, faulty, train, test):
        return has[test][:, best_phrases(has[train], faulty[train], most)].any(axis=1)

    return guess


def _length(_has, lengths, faulty, train, test):
    """The best rule "longer than" or "shorter than"."""
    longer = lengths[:, None] > lengths[train]
    rules = np.hstack([longer, ~longer])
    return rules[test][:, best_phrases(rules[train], faulty[train], 1)].any(axis=1)


def _bag_of_words(has, _lengths, faulty, train, test):
    rows = csr_array(has, dtype=float)
    weighted = TfidfTransformer().fit(rows[train])
    # Unweighted, a classifier would always name the larger class and score 50% however plain the giveaway.
    model = LogisticRegression(class_weight="balanced", solver="liblinear", C=0.1, random_state=0)
    return model.fit(weighted.transform(rows[train]), faulty[train]).predict(weighted.transform(rows[test]))


SEARCHES = {
    "one phrase": _any_of(1),
    "five phrases": _any_of(5),
    "length": _length,
    "bag of words": _bag_of_words,
}


def search(group, others):
    """Each search's balanced accuracy over five folds repeated twice, and the phrases that do best on the whole."""
    fixtures = [*group, *others]
    faulty = np.arange(len(fixtures)) < len(group)
    found, names = phrases(fixtures)
    has, lengths = found.toarray().astype(bool), np.array([len(f["answer"]) for f in fixtures])
    folds = list(RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0).split(has, faulty))
    truth = np.concatenate([faulty[test] for _, test in folds])
    scores = {}
    for name, guess in SEARCHES.items():
        said = np.concatenate([guess(has, lengths, faulty, train, test) for train, test in folds])
        scores[name] = balanced_accuracy(said, truth)
    return scores, list(names[best_phrases(has, faulty, 5)])
