"""age times itself to choose scrypt's cost. A slow sample must neither weaken a file nor lock its owner out."""

import pyrage
import pytest

import harness
from harness.custody import passphrase_file
from support import ROOT

KEYS = ROOT / "tests/vectors/workspace/keys/identity.age"
PASSPHRASE = "published test passphrase"


def with_work_factor(factor):
    """The released key file, claiming another cost. age refuses a high one before it looks at the rest."""
    locked = KEYS.read_bytes()
    return locked.replace(b" %d\n" % passphrase_file.work_factor(locked), b" %d\n" % factor, 1)


@pytest.mark.parametrize(
    ("chosen", "kept", "left"),
    [([14, 17, 19, 20], 19, 1), ([18, 20], 18, 1), ([15, 17, 12, 16, 14, 20], 17, 1)],
)
def test_a_cheap_choice_is_made_again(monkeypatch, chosen, kept, left):
    chosen = list(chosen)
    monkeypatch.setattr(pyrage.passphrase, "encrypt", lambda *_: with_work_factor(chosen.pop(0)))
    assert (passphrase_file.work_factor(passphrase_file.lock(b"keys", "word")), len(chosen)) == (kept, left)


def test_a_file_that_age_finds_too_dear_is_not_blamed_on_the_passphrase():
    with pytest.raises(harness.NotReady, match="work factor 40, which age finds too slow"):
        passphrase_file.unlock(with_work_factor(40), PASSPHRASE)
    assert passphrase_file.unlock(with_work_factor(2), PASSPHRASE) is None


@pytest.mark.long
def test_one_refusal_as_too_dear_does_not_keep_the_keys_shut(monkeypatch):
    decrypt, given = pyrage.passphrase.decrypt, [with_work_factor(40)]
    monkeypatch.setattr(
        pyrage.passphrase, "decrypt", lambda data, word: decrypt(given.pop() if given else data, word)
    )
    assert b"AGE-SECRET-KEY-1" in passphrase_file.unlock(KEYS.read_bytes(), PASSPHRASE)
