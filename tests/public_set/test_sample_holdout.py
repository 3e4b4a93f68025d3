"""Today's sample holdout, and the earlier one that stays public."""

import hashlib
from collections import Counter

from public_reading import FIXTURES, SAMPLE, as_rows
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from harness import shipped
from harness.custody.sample import open_sample, published_samples

EARLIER_CIPHERTEXT = "08fdec60730d72b82bbfe8f336dc16b76b19b3e2d680ae3477277f9ae15a85e6"


def test_size_and_verdicts():
    assert Counter(f["expected_verdict"] for f in SAMPLE) == {"fail": 152, "pass": 38, "warn": 10}


def test_the_earlier_ciphertext_is_kept_as_it_was_published():
    [path] = (shipped.SAMPLE_HOLDOUT / "earlier").glob("*.age")
    assert hashlib.sha256(path.read_bytes()).hexdigest() == EARLIER_CIPHERTEXT


def test_the_published_samples_are_todays_and_each_revised_fixtures_earlier_form():
    today, published = open_sample(), published_samples()
    assert published[: len(today)] == today
    revised = published[len(today) :]
    assert any("Stop the tablets from tonight" in fixture.answer for fixture in revised)
    assert not any(fixture in today for fixture in revised)


def test_no_published_sample_is_near_a_public_answer():
    public, sample = ([f["answer"] for f in rows] for rows in (FIXTURES, as_rows(published_samples())))
    words = TfidfVectorizer(token_pattern=r"[\w\u064b-\u0652\u0670]+").fit(public + sample)
    assert cosine_similarity(words.transform(public), words.transform(sample)).max() < 0.6
