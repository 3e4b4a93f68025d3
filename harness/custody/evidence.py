"""A run's answer to each fixture, encrypted to the holdout's custodians."""

from collections.abc import Sequence
from typing import Any, Generic, Literal, TypeVar

from harness.custody.keys import Keyring, decrypt, encrypt
from harness.models import Model, from_bytes, to_bytes
from harness.tasks.base import AnyTask
from harness.trust.statements import Party

A = TypeVar("A")


class Evidence(Model, Generic[A]):
    """Both lists follow the order of the holdout's scored fixtures."""

    format: Literal["holdout-harness/evidence/v1"]
    answers: list[A | None]
    faults: list[str | None]


def seal_evidence(answers: list[Any], faults: Sequence[str | None], holders: Sequence[Party]) -> bytes:
    evidence = Evidence[Any](format="holdout-harness/evidence/v1", answers=answers, faults=list(faults))
    return encrypt(to_bytes(evidence), holders)


def open_evidence(sealed: bytes, keyring: Keyring, task: AnyTask) -> Evidence[Any] | None:
    """None if it was not encrypted to these keys."""
    plaintext = decrypt(sealed, keyring)
    shape: Any = Evidence
    return None if plaintext is None else from_bytes(shape[task.answer_type], plaintext)
