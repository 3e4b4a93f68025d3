import base64
import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st

from harness import CheckFailed
from harness.trust import merkle
from harness.trust.checkpoint import Checkpoint, Proof
from support import shared_data


def vectors(name):
    rows = [json.loads(line) for line in shared_data(f"merkle/{name}.jsonl").read_text().splitlines()]
    assert len(rows) == 98
    return [(row, [base64.b64decode(digest) for digest in row["proof"] or ()]) for row in rows]


def raw(text):
    return base64.b64decode(text or "")


@pytest.mark.outside_data
def test_the_inclusion_vectors():
    for row, proof in vectors("inclusion"):
        accepted = merkle.includes(
            raw(row["root"]), row["treeSize"], row["leafIdx"], raw(row["leafHash"]), proof
        )
        assert accepted != row["wantErr"], row


@pytest.mark.outside_data
def test_the_consistency_vectors():
    for row, proof in vectors("consistency"):
        accepted = merkle.extends(raw(row["root1"]), row["size1"], raw(row["root2"]), row["size2"], proof)
        assert accepted != row["wantErr"], row


@given(st.integers(1, 70), st.data())
def test_our_proofs_verify_and_prove_nothing_else(size, data):
    tree = merkle.Tree()
    for number in range(70):
        tree.append(b"%d" % number)
    index, root = data.draw(st.integers(0, size - 1)), tree.root(size)
    inclusion, consistency = tree.inclusion_proof(index, size), tree.consistency_proof(index + 1, size)
    assert merkle.includes(root, size, index, merkle.leaf_hash(b"%d" % index), inclusion)
    assert not merkle.includes(root, size, index, merkle.leaf_hash(b"other"), inclusion)
    assert merkle.extends(tree.root(index + 1), index + 1, root, size, consistency)
    assert not merkle.extends(tree.root(index), index + 1, root, size, consistency)


def test_a_witness_may_add_its_signature_to_a_checkpoint():
    key, head = Ed25519PrivateKey.generate(), Checkpoint("example.org/log", 7, bytes(32))
    note = head.sign(key) + "— witness.example AAAAAAAAAAA=\n".encode()
    assert Checkpoint.verified(note, [key.public_key().public_bytes_raw()]) == head
    with pytest.raises(CheckFailed):
        Checkpoint.verified(note, [Ed25519PrivateKey.generate().public_key().public_bytes_raw()])


@given(st.data())
def test_a_damaged_proof_is_refused_or_still_says_the_same(data):
    key, tree = Ed25519PrivateKey.from_private_bytes(bytes(32)), merkle.Tree()
    for entry in (b"a", b"b", b"c"):
        tree.append(entry)
    head = Checkpoint("example.org/log", 3, tree.root(3))
    text = bytearray(Proof(b"b", 1, tree.inclusion_proof(1, 3), head.sign(key)).to_bytes())
    text[data.draw(st.integers(0, len(text) - 1))] = data.draw(st.integers(0, 255))
    try:
        proof = Proof.parse(bytes(text))
        assert (proof.verified(key.public_key().public_bytes_raw()), proof.entry, proof.index) == (
            head,
            b"b",
            1,
        )
    except CheckFailed:
        pass
