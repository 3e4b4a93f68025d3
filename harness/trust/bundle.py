"""An in-toto Statement v1, in a DSSE envelope, in a Sigstore bundle v0.3. Signatures are in `signing`."""

import hashlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Generic, Literal, Protocol, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from harness.errors import CheckFailed
from harness.text import excerpt

Sha256 = Annotated[str, Meta(pattern="^[0-9a-f]{64}$", max_length=64)]
T = TypeVar("T")
UTF16_MARKS = (BOM_UTF16_LE, BOM_UTF16_BE)  # Windows PowerShell's `>` writes one.


class Predicate(Protocol):
    kind: ClassVar[str]


P = TypeVar("P", bound=Predicate)


class _Part(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    pass


class Digest(_Part, frozen=True):
    sha256: Sha256


class Subject(_Part, frozen=True):
    name: str
    digest: Digest

    @classmethod
    def of(cls, name: str, digest: str) -> "Subject":
        return cls(name, Digest(digest.removeprefix("sha256:")))

    @property
    def reference(self) -> str:
        return f"sha256:{self.digest.sha256}"


class Statement(_Part, Generic[T], frozen=True):
    type: Literal["https://in-toto.io/Statement/v1"] = field(name="_type")
    subject: tuple[Subject]
    predicate_type: str
    predicate: T


class Signature(_Part, frozen=True):
    keyid: str
    sig: bytes


class Envelope(_Part, frozen=True):
    payload_type: Literal["application/vnd.in-toto+json"]
    payload: bytes
    signatures: tuple[Signature]

    @property
    def signed_bytes(self) -> bytes:
        return pre_authentication(self.payload)


class KeyHint(_Part, frozen=True):
    hint: bytes


class Material(_Part, frozen=True):
    public_key: KeyHint


class Bundle(_Part, frozen=True):
    media_type: Literal["application/vnd.dev.sigstore.bundle.v0.3+json"]
    verification_material: Material
    dsse_envelope: Envelope

    @classmethod
    def of(cls, payload: bytes, hint: bytes, signature: Signature) -> "Bundle":
        envelope = Envelope("application/vnd.in-toto+json", payload, (signature,))
        return cls("application/vnd.dev.sigstore.bundle.v0.3+json", Material(KeyHint(hint)), envelope)

    @classmethod
    def parse(cls, data: bytes) -> "Bundle":
        if b'"holdout-harness/run"' in data[:100]:
            raise CheckFailed(
                "The file is the record of a public run, which is not signed.", "`harness attest` signs one."
            )
        if data.startswith(UTF16_MARKS):
            raise CheckFailed("The signed file was saved again as UTF-16.", "Save it as UTF-8.")
        return decode(data.removeprefix(BOM_UTF8), cls, "signed file")

    @property
    def id(self) -> str:
        """ECDSA signatures are malleable, so a statement is known by the hash of its payload."""
        return hashlib.sha256(self.dsse_envelope.payload).hexdigest()

    def to_bytes(self) -> bytes:
        return msgspec.json.encode(self) + b"\n"


@dataclass(frozen=True)
class Signed(Generic[P]):
    bundle: Bundle
    statement: Statement[P]

    @property
    def predicate(self) -> P:
        return self.statement.predicate

    @property
    def subject(self) -> Subject:
        return self.statement.subject[0]


def predicate_type(kind: type[Predicate]) -> str:
    return f"urn:holdout-harness:{kind.kind}:v1"


def pre_authentication(payload: bytes) -> bytes:
    """DSSE's PAE: what the signature covers."""
    return b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload)


def payload_of(subject: Subject, predicate: Predicate) -> bytes:
    """Equal statements give equal bytes: the order of a mapping's keys carries nothing."""
    statement = Statement(
        "https://in-toto.io/Statement/v1", (subject,), predicate_type(type(predicate)), predicate
    )
    return msgspec.json.encode(statement, order="deterministic")


def stated_type(bundle: Bundle) -> str:
    return decode(bundle.dsse_envelope.payload, Statement[msgspec.Raw], "statement").predicate_type


def unverified(bundle: Bundle, kind: type[P]) -> Signed[P]:
    """Read a statement WITHOUT checking its signature."""
    if (found := stated_type(bundle)) != predicate_type(kind):
        raise CheckFailed(
            f"The statement is of type {excerpt(found)}, not {predicate_type(kind)}.",
            "Check that it is the right file, and that this harness is as new as the one that made it.",
        )
    shape: Any = Statement
    return Signed(bundle, decode(bundle.dsse_envelope.payload, shape[kind], kind.kind))


def decode(data: bytes, shape: type[T], what: str) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise CheckFailed(f"The {what} is damaged: {excerpt(str(error))}.", "Ask for a fresh copy.") from None
