"""A `passage` is sent only if it was a field when its holdout was sealed."""

import hashlib
import hmac
import json

import pyrage
import pytest

from harness.custody import sealed
from harness.tasks.choice import TASK, ChoiceFixture

ROW = {"id": "1", "question": "q", "options": ("x", "y"), "correct": "A", "track": "t"}


def opened(path, plaintext, mac):
    identity = pyrage.x25519.Identity.generate()
    path.write_bytes(pyrage.encrypt(plaintext, [identity.to_public()]))
    stored = sealed.Ciphertext(path, hashlib.sha256(path.read_bytes()).hexdigest(), mac)
    return sealed.open_fixtures(stored, [identity], TASK)


@pytest.mark.parametrize("own", ["the key is A", None, 7, "x" * 2_000_000], ids=range(4))
def test_an_own_column_of_version_0_1_stays_unsent(tmp_path, own):
    header = {"format": "holdout-harness/holdout/v1", "hmac_key": "AAAA"}
    plaintext = f"{json.dumps(header)}\n{json.dumps({'passage': own} | ROW)}\n".encode()
    mac = hmac.digest(bytes(3), plaintext, "sha256").hex()
    assert opened(tmp_path / "f", plaintext, mac) == [ChoiceFixture(**ROW)]


def test_a_passage_that_is_sealed_now_comes_back(tmp_path):
    fixtures = [ChoiceFixture(**ROW, passage="Once…")]
    assert opened(tmp_path / "f", *sealed.pack(fixtures, {})) == fixtures
