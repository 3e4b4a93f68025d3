"""The `verify` command."""

from collections.abc import Sequence
from fractions import Fraction

from harness import files, verification
from harness.errors import BadInput
from harness.trust import forks
from harness.trust.forks import Fork
from harness.trust.gates import Gate
from harness.verification import Verification


def verify(
    file: files.StrPath,
    *,
    key: files.StrPath,
    image: files.StrPath | None = None,
    ledger: files.StrPath | None = None,
    witnesses: Sequence[files.StrPath] = (),
    org: str | None = None,
    holdout: str | None = None,
    operator: str | None = None,
    require_ranked: bool = False,
    require_confirmed: bool = False,
    max_false_pass: str | float | None = None,
    max_false_reject: str | float | None = None,
    max_age: int | None = None,
    allow_sample: bool = False,
    allow_public: bool = False,
) -> Verification:
    """Check one attestation with the custodian's public key.

    Any argument from `org` on makes this a gate. A gate also refuses what has no rates, what a second operator
    found not to stand, a sample, a public set's or a pilot's result unless it was asked for and, with `ledger`,
    a result that is not current.

    Args:
        file: A result, a signed comparison or a confirmation. A ledger proof that lies beside it is checked too.
        key: The custodian's `signing.pub`.
        image: A tag, a digest or an archive, which must be the image that was evaluated.
        ledger: A published folder or its address. It is audited and must hold the result, and the
            attestation's `fate` then says what has become of it.
        witnesses: Each must have cosigned the ledger or, with no ledger, the proof beside the file. A witness is
            named by its vkey, a file that holds it, or its card.
        org: The organisation whose result it must be.
        holdout: The name of the holdout that it must be on.
        operator: Who must have run it: "custodian", "pilot", a key's fingerprint, or a custodian's name.
        require_ranked: It must be ranked. With no ledger, its counts must qualify it for a rank.
        require_confirmed: A second operator must have run the image and found that the result stands.
        max_false_pass: The highest rate allowed, such as 0.1 or "10%". The band's worse edge is judged.
        max_false_reject: Likewise.
        max_age: How many days ago it may have been run, at most.
        allow_sample: Let a result on a sample holdout through the gate.
        allow_public: Let a result on a public set through the gate.

    Returns:
        What was proven.

    Raises:
        GateRefused: The file is genuine, and does not meet the gate. The error lists each requirement.
        LedgerOlder: The ledger ends before the file's proof.
        LedgerForked: The ledger and the file's proof are of two histories. The error holds the evidence.
        CheckFailed: A step of verification failed. The three above are kinds of this.
    """
    if max_age is not None and max_age < 0:
        raise BadInput(f"--max-age {max_age} is negative.", "Give a number of days.")
    gate = Gate(
        org=org,
        holdout=holdout,
        operator=operator,
        ranked=require_ranked,
        confirmed=require_confirmed,
        max_rates=_limits(false_pass=max_false_pass, false_reject=max_false_reject),
        max_age=max_age,
        allow_sample=allow_sample,
        allow_public=allow_public,
    )
    keys, required = verification.read_keys(key), verification.read_witnesses(witnesses)
    found = verification.verify_file(file, keys)
    if ledger is not None:
        found = verification.find_in_ledger(found, file, ledger, keys, required)
    elif required:
        found = verification.find_witnessed(found, file, keys, required)
    if gate != Gate():
        found = verification.apply_gate(found, gate)
    return found if image is None else verification.match_image(found, str(image))


def verify_fork(file: files.StrPath, *, key: files.StrPath) -> Fork:
    """Check evidence that a ledger has forked. It needs neither of the two ledgers.

    Args:
        file: The evidence, as `audit`, `verify` or `witness` found it.
        key: The custodian's `signing.pub`.

    Returns:
        The two checkpoints, and who signed each.

    Raises:
        CheckFailed: The file proves no fork.
    """
    return forks.verify_evidence(files.read(file), verification.read_keys(key))


def _limits(**rates: str | float | None) -> dict[str, Fraction]:
    if not (given := {name: limit for name, limit in rates.items() if limit is not None}):
        return {}
    from harness.public.gates import parse_limit  # It is slow to load, and most checks have no limit.

    return {name: parse_limit(name, limit) for name, limit in given.items()}
