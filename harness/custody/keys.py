"""Private keys, kept in one file that is also an age identity file."""

import base64
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import pyrage
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from harness.custody import passphrase_file
from harness.errors import BadInput
from harness.trust import signing
from harness.trust.bundle import Bundle, Predicate, Subject
from harness.trust.statements import Card, Party

_HEADER = "# holdout-harness private keys v1\n"
_KEY_SET = re.compile(r"# name: (.*)\n# signing-key: (\S+)\n# log-key: (\S+)\n(AGE-SECRET-KEY-1\S+)\n")
_INHERITED = re.compile(r"# inherited\n(AGE-SECRET-KEY-1\S+)\n")


@dataclass(frozen=True, repr=False)
class KeySet:
    name: str
    signing_key: ec.EllipticCurvePrivateKey
    log_key: Ed25519PrivateKey
    identity: pyrage.x25519.Identity

    @classmethod
    def generate(cls, name: str) -> "KeySet":
        signing_key = ec.generate_private_key(ec.SECP256R1())
        return cls(name, signing_key, Ed25519PrivateKey.generate(), pyrage.x25519.Identity.generate())

    @cached_property
    def party(self) -> Party:
        return Party(
            name=self.name,
            signing_key=signing.spki(self.signing_key.public_key()),
            log_key=self.log_key.public_key().public_bytes_raw(),
            recipient=str(self.identity.to_public()),
        )

    def sign(self, subject: Subject, predicate: Predicate) -> Bundle:
        return signing.sign(self.signing_key, subject, predicate)

    def card(self, replaces: Party | None = None) -> Bundle:
        card = Card(party=self.party, replaces=replaces.signing_key if replaces else None)
        return self.sign(key_subject(self.party), card)


@dataclass(frozen=True, repr=False)
class Keyring:
    """Every key set that its owner has had, oldest first. The ledger says which is in use."""

    sets: tuple[KeySet, ...]
    inherited: tuple[pyrage.x25519.Identity, ...] = ()
    """A predecessor's age identities. They open earlier evidence and editions, and sign nothing."""

    @property
    def identities(self) -> list[pyrage.x25519.Identity]:
        return [*(keys.identity for keys in self.sets), *self.inherited]

    def inheriting(self, identities: Iterable[pyrage.x25519.Identity]) -> "Keyring":
        known = set(map(str, self.identities))
        return replace(
            self, inherited=(*self.inherited, *(new for new in identities if str(new) not in known))
        )

    def opens_for(self, parties: Iterable[Party]) -> bool:
        """Whether these keys open what was encrypted to those parties."""
        recipients = {str(identity.to_public()) for identity in self.identities}
        return any(party.recipient in recipients for party in parties)

    def acting_as(self, parties: Iterable[Party]) -> KeySet:
        wanted = list(parties)
        for keys in reversed(self.sets):
            if keys.party in wanted:
                return keys
        raise BadInput(
            f"These are the wrong keys: that takes the keys of {' or '.join(party.name for party in wanted)}.",
            "Restore that keys folder, or name it with --keys or HARNESS_KEYS.",
        )

    def to_bytes(self, passphrase: str | None) -> bytes:
        text = _HEADER
        for keys in self.sets:
            der = keys.signing_key.private_bytes(
                serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
            text += f"# name: {keys.name}\n# signing-key: {base64.b64encode(der).decode()}\n"
            text += (
                f"# log-key: {base64.b64encode(keys.log_key.private_bytes_raw()).decode()}\n{keys.identity}\n"
            )
        text += "".join(f"# inherited\n{identity}\n" for identity in self.inherited)
        return text.encode() if passphrase is None else passphrase_file.lock(text.encode(), passphrase)

    @classmethod
    def from_bytes(cls, data: bytes, passphrase: str | None) -> "Keyring":
        plaintext = data if passphrase is None else passphrase_file.unlock(data, passphrase)
        if plaintext is None:
            raise BadInput("The passphrase is wrong, or the key file is damaged.", "Try again.")
        try:
            text = plaintext.decode()
            sets = tuple(_key_set(*fields) for fields in _KEY_SET.findall(text))
            inherited = tuple(map(pyrage.x25519.Identity.from_str, _INHERITED.findall(text)))
        except (ValueError, pyrage.IdentityError):
            sets = ()
        if not sets or not text.startswith(_HEADER):
            raise BadInput(
                "The private key file is damaged or from a later version.", "Restore it from a backup."
            )
        return cls(sets, inherited)


def key_subject(party: Party) -> Subject:
    return Subject.of("signing.pub", hashlib.sha256(party.signing_key).hexdigest())


def encrypt(plaintext: bytes, parties: Iterable[Party]) -> bytes:
    try:
        recipients = [pyrage.x25519.Recipient.from_str(party.recipient) for party in parties]
    except pyrage.RecipientError:
        raise BadInput("A card's age recipient is not valid.", "Ask for the card again.") from None
    return bytes(pyrage.encrypt(plaintext, recipients))


def decrypt(ciphertext: bytes, keyring: Keyring) -> bytes | None:
    """None if the keys don't open it or it is damaged."""
    try:
        return bytes(pyrage.decrypt(ciphertext, keyring.identities))
    except (pyrage.DecryptError, OSError):
        return None


def _key_set(name: str, signing_key: str, log_key: str, identity: str) -> KeySet:
    private = serialization.load_der_private_key(base64.b64decode(signing_key), None)
    if not isinstance(private, ec.EllipticCurvePrivateKey):
        raise ValueError("not an ECDSA key")
    log = Ed25519PrivateKey.from_private_bytes(base64.b64decode(log_key))
    return KeySet(name, private, log, pyrage.x25519.Identity.from_str(identity))
