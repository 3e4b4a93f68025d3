"""ECDSA P-256 over DSSE. A public key is always its DER SubjectPublicKeyInfo."""

import base64
import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from harness.errors import BadInput, CheckFailed
from harness.trust.bundle import (
    UTF16_MARKS,
    Bundle,
    P,
    Predicate,
    Signature,
    Stated,
    Subject,
    payload_of,
    pre_authentication,
    unverified,
)

_ALGORITHM = ec.ECDSA(hashes.SHA256())
_NAMES = {"result": "attestation", "public-result": "attestation"}
"""What messages call a kind of statement."""


def sign(key: ec.EllipticCurvePrivateKey, subject: Subject, predicate: Predicate) -> Bundle:
    return sign_payload(key, payload_of(subject, predicate))


def sign_payload(key: ec.EllipticCurvePrivateKey, payload: bytes) -> Bundle:
    public = spki(key.public_key())
    signature = Signature(keyid=fingerprint(public), sig=key.sign(pre_authentication(payload), _ALGORITHM))
    # Sigstore's specification wants the hint and the key id to be the same.
    return Bundle.of(payload, signature.keyid, signature)


@dataclass(frozen=True, init=False)
class Signed(Stated[P]):
    """A statement whose signature was checked. Making one is the check, so there is no way round it."""

    signer: bytes

    def __init__(self, bundle: Bundle, kind: type[P], keys: Iterable[bytes]) -> None:
        """Raises CheckFailed unless one of `keys` signed the bundle and its statement is of this kind."""
        object.__setattr__(self, "signer", _signer(bundle, keys, _NAMES.get(kind.kind, kind.kind)))
        super().__init__(bundle, unverified(bundle, kind).statement)


def hinted_key(bundle: Bundle, keys: Iterable[bytes]) -> bytes | None:
    """Which of `keys` the bundle claims as its signer. Earlier releases hinted with the key's SHA-256."""
    hint = bundle.verification_material.public_key.hint
    for key in keys:
        with suppress(ValueError, UnsupportedAlgorithm):  # A card may state any bytes as its key.
            if hint in (base64.b64encode(hashlib.sha256(key).digest()).decode(), fingerprint(key)):
                return key
    return None


def _signer(bundle: Bundle, keys: Iterable[bytes], what: str) -> bytes:
    key = hinted_key(bundle, keys)
    if key is None:
        raise CheckFailed(
            f"The {what} was not signed by this key or by one that it vouches for.",
            "Check that you have the right custodian's public key.",
        )
    if not (_is_valid_again if what in _RECURRING else _is_valid)(bundle, key):
        raise CheckFailed(
            f"The {what}'s signature does not match: it was changed after signing.", "Ask for a fresh copy."
        )
    return key


def spki(key: ec.EllipticCurvePublicKey) -> bytes:
    return key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)


def to_pem(key: bytes) -> bytes:
    return _load(key).public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def from_pem(text: bytes, source: str = "The key") -> list[bytes]:
    """Every key in a PEM file. After a rotation, signing.pub holds the former keys too."""
    if text.startswith(UTF16_MARKS):
        raise BadInput(f"{source} was saved again as UTF-16.", "Save it as UTF-8.")
    try:
        blocks = re.findall(rb"-----BEGIN PUBLIC KEY-----([^-]+)-----END PUBLIC KEY-----", text)
        keys = [spki(_load(base64.b64decode(block))) for block in blocks]
    except (ValueError, UnsupportedAlgorithm):
        keys = []
    if not keys:
        raise BadInput(f"{source} is not a P-256 public key in PEM form.", "Use the custodian's signing.pub.")
    return keys


@lru_cache(maxsize=256)
def fingerprint(key: bytes) -> str:
    """As OpenSSH writes it. cosign accepts no other form of key id."""
    point = _load(key).public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    blob = b"".join(len(part).to_bytes(4) + part for part in (b"ecdsa-sha2-nistp256", b"nistp256", point))
    return "SHA256:" + base64.b64encode(hashlib.sha256(blob).digest()).decode().rstrip("=")


def _is_valid(bundle: Bundle, key: bytes) -> bool:
    [signature] = bundle.dsse_envelope.signatures
    try:
        _load(key).verify(signature.sig, bundle.dsse_envelope.signed_bytes, _ALGORITHM)
    except (InvalidSignature, ValueError, UnsupportedAlgorithm):
        return False
    return signature.keyid == fingerprint(key)


# An audit meets these inside every attestation. Nothing else is remembered: a cluster's messages hold fixtures.
_RECURRING = ("manifest", "rotation", "card")
_is_valid_again = lru_cache(maxsize=64)(_is_valid)


@lru_cache(maxsize=256)
def _load(key: bytes) -> ec.EllipticCurvePublicKey:
    loaded = serialization.load_der_public_key(key)
    if not isinstance(loaded, ec.EllipticCurvePublicKey) or not isinstance(loaded.curve, ec.SECP256R1):
        raise ValueError("not a P-256 key")
    return loaded
