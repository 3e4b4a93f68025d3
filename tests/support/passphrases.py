"""A quick stand-in for scrypt."""

import pyrage
import pytest


@pytest.fixture
def quick_passphrases(monkeypatch):
    """age spends a second on each use of a passphrase. This stands in for that; the slow tests use the real one."""
    header = b"age-encryption.org/v1\n-> scrypt %b 18\n%b\n--- %b\n" % (b"s" * 22, b"k" * 43, b"m" * 43)
    keys = {}

    def key(passphrase):
        return keys.setdefault(passphrase, pyrage.x25519.Identity.generate())

    for passphrase in ("old", "new", "theirs"):  # Made now, so that a forked child has the same.
        key(passphrase)
    monkeypatch.setattr(
        pyrage.passphrase,
        "encrypt",
        lambda data, word: header + pyrage.encrypt(data, [key(word).to_public()]),
    )
    monkeypatch.setattr(
        pyrage.passphrase, "decrypt", lambda data, word: pyrage.decrypt(data[len(header) :], [key(word)])
    )
