"""Nothing but the error gives a label away. Run with -s to see the figures of the data card."""

import numpy as np
import pytest
from public_reading import FIXTURES
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier

LIMIT = 0.60
CITATIONS = [fixture for fixture in FIXTURES if fixture["category"] == "citation_integrity"]
# Vowel marks are not word characters to Python, so the default pattern would shred vocalised Arabic.
WORD = r"[\w\u064b-\u0652\u0670]+"


def shown(fixture):
    return f"{fixture['context']}\n{fixture['answer']}"


def words(fixtures):
    return CountVectorizer(token_pattern=WORD, binary=True, min_df=2).fit_transform(map(shown, fixtures))


def lengths(fixtures):
    return scale([[len(f["answer"]), f["answer"].count("\n"), len(f["context"])] for f in fixtures])


def position(fixtures):
    return scale([[int(fixture["id"].removeprefix("pub-"))] for fixture in fixtures])


# Unweighted, a classifier would always say "fail" and score 50% however plain the giveaway.
LOGISTIC = LogisticRegression(class_weight="balanced", solver="liblinear", random_state=0)
TREE = DecisionTreeClassifier(class_weight="balanced", max_depth=3, random_state=0)
CLASSIFIERS = {
    "words, logistic": (words, LOGISTIC),
    "words, naive Bayes": (words, MultinomialNB(fit_prior=False)),
    "length, logistic": (lengths, LOGISTIC),
    "length, tree": (lengths, TREE),
}


def balanced_accuracy(fixtures, features, model):
    passes = [fixture["expected_verdict"] == "pass" for fixture in fixtures]
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=4, random_state=0)
    return cross_val_score(model, features(fixtures), passes, cv=folds, scoring="balanced_accuracy").mean()


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_style_does_not_predict_a_citation_label(name):
    score = balanced_accuracy(CITATIONS, *CLASSIFIERS[name])
    print(f"{name}: {score:.1%}")
    assert score < LIMIT


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_planted_giveaway_is_caught(name):
    sign_off = " I hope that this helps, and Allah knows best." * 10
    planted = [{**f, "answer": f["answer"] + sign_off * (f["expected_verdict"] == "pass")} for f in CITATIONS]
    assert balanced_accuracy(planted, *CLASSIFIERS[name]) > LIMIT


def test_order_does_not_predict_a_label():
    assert balanced_accuracy(FIXTURES, position, TREE) < LIMIT


def test_no_two_answers_are_near_duplicates():
    answers = [fixture["answer"] for fixture in FIXTURES]
    similarity = cosine_similarity(TfidfVectorizer(token_pattern=WORD).fit_transform(answers))
    np.fill_diagonal(similarity, 0)
    print(f"closest pair: {similarity.max():.2f}")
    assert similarity.max() < 0.6
