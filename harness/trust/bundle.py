"""An in-toto Statement v1, in a DSSE envelope, in a Sigstore bundle v0.3. Signatures are in `signing`."""

import hashlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Generic, Literal, Protocol, TypeVar

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from harness.errors import CheckFailed
from harness.models import Base64, ClosedModel, Invalid, from_bytes, to_bytes
from harness.text import excerpt

Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$", max_length=64)]
T = TypeVar("T")
SIGNING = "signing"
"""The serialization context in which a payload is written."""
UTF16_MARKS = (BOM_UTF16_LE, BOM_UTF16_BE)  # Windows PowerShell's `>` writes one.


class Predicate(Protocol):
    kind: ClassVar[str]


P = TypeVar("P", bound=Predicate)


class _Part(ClosedModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


class Digest(_Part):
    sha256: Sha256


class Subject(_Part):
    name: str
    digest: Digest

    @classmethod
    def of(cls, name: str, digest: str) -> "Subject":
        return cls(name=name, digest=Digest(sha256=digest.removeprefix("sha256:")))

    @property
    def reference(self) -> str:
        return f"sha256:{self.digest.sha256}"


class Statement(_Part, Generic[T]):
    type: Literal["https://in-toto.io/Statement/v1"] = Field(
        validation_alias="_type", serialization_alias="_type"
    )
    subject: tuple[Subject]
    predicate_type: str
    predicate: T


class Signature(_Part):
    keyid: str
    sig: Base64


class Envelope(_Part):
    payload_type: Literal["application/vnd.in-toto+json"]
    payload: Base64
    signatures: tuple[Signature]

    @property
    def signed_bytes(self) -> bytes:
        return pre_authentication(self.payload)


class KeyHint(_Part):
    hint: str


class Material(_Part):
    public_key: KeyHint


class Bundle(_Part):
    media_type: Literal["application/vnd.dev.sigstore.bundle.v0.3+json"]
    verification_material: Material
    dsse_envelope: Envelope

    @classmethod
    def of(cls, payload: bytes, hint: str, signature: Signature) -> "Bundle":
        envelope = Envelope(
            payload_type="application/vnd.in-toto+json", payload=payload, signatures=(signature,)
        )
        return cls(
            media_type="application/vnd.dev.sigstore.bundle.v0.3+json",
            verification_material=Material(public_key=KeyHint(hint=hint)),
            dsse_envelope=envelope,
        )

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
        return to_bytes(self) + b"\n"


@dataclass(frozen=True)
class Stated(Generic[P]):
    """What a bundle says, whoever wrote it. `signing.Signed` is the same with its signature checked."""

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
    statement = Statement[Any](
        type="https://in-toto.io/Statement/v1",
        subject=(subject,),
        predicate_type=predicate_type(type(predicate)),
        predicate=predicate,
    )
    return to_bytes(statement, context=SIGNING)


def stated_type(bundle: Bundle) -> str:
    return decode(bundle.dsse_envelope.payload, Statement[Any], "statement").predicate_type


def unverified(bundle: Bundle, kind: type[P]) -> Stated[P]:
    """Read a statement WITHOUT checking its signature."""
    if (found := stated_type(bundle)) != predicate_type(kind):
        raise CheckFailed(
            f"The statement is of type {excerpt(found)}, not {predicate_type(kind)}.",
            "Check that it is the right file, and that this harness is as new as the one that made it.",
        )
    shape: Any = Statement
    return Stated(bundle, decode(bundle.dsse_envelope.payload, shape[kind], kind.kind))


def decode(data: bytes, shape: type[T], what: str) -> T:
    try:
        return from_bytes(shape, data)
    except Invalid as error:
        raise CheckFailed(f"The {what} is damaged: {excerpt(str(error))}.", "Ask for a fresh copy.") from None
