"""An organisation's right to runs: `agree`, `revoke`, and a pilot's `accept`."""

import datetime
import hashlib
from dataclasses import dataclass
from pathlib import Path

from harness import files, tasks
from harness.api.custody import read_card
from harness.custody import holdout_folder, sealed
from harness.custody.keys import encrypt
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.disclosure.release import default_organisation_bits
from harness.errors import BadInput
from harness.text import clean_name, name_key
from harness.trust import entries
from harness.trust.authority import Authority
from harness.trust.budgets import Holdout
from harness.trust.bundle import Bundle, Subject, decode
from harness.trust.policy import checked_bits, plan_for
from harness.trust.statements import Agreement, today
from harness.verification import read_keys

DEFAULT_TERM = datetime.timedelta(days=365)
_AGREEMENT, _ROTATIONS, _COPY = "agreement.json", "rotations.json", "holdout.age"


@dataclass(frozen=True, slots=True)
class Agreed:
    agreement: Agreement
    bits_left: int
    runs_left: int
    """At the standard level."""


@guarded
def agree(
    org: str,
    *,
    holdout: str,
    budget_bits: int | None = None,
    expires: datetime.date | None = None,
    self_run: files.StrPath | None = None,
    out: files.StrPath | None = None,
    workspace: Where = None,
) -> Agreed:
    """Sign an agreement. A renewal keeps the spend, and the budget unless a new one is given.

    With `self_run`, a pilot's card, the folder `out` gets a copy of the holdout for that pilot.
    """
    ws, organisation = Workspace.of(workspace), clean_name(org)
    if (self_run is None) != (out is None):
        raise BadInput(
            "--self-run and --out go together.", "Give both for a pilot's own machine, or neither."
        )
    if expires and expires < today():
        raise BadInput(f"The date {expires} is in the past.", "Choose a later one, or use `harness revoke`.")
    pilot = read_card(self_run) if self_run else None
    package = files.make_empty_folder(out) if out else None
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        target = writer.history.holdout(holdout)
        target.require_ours()
        manifest, subject, copy, copy_hmac = target.manifest, target.current.subject, b"", None
        budget = default_organisation_bits(manifest.fixtures, plan_for(manifest, "standard"))
        if earlier := target.accounts.get(name_key(organisation)):
            organisation, budget = (
                earlier.agreement.predicate.organisation,
                earlier.agreement.predicate.budget_bits,
            )
            grant = earlier.agreement.predicate.self_run
            if grant and grant.pilot != pilot and budget_bits is None:
                raise BadInput(
                    f"{organisation} runs on its own machine, and moving it to {'other keys' if pilot else 'yours'} "
                    f"counts all {earlier.spent} bits granted so far as spent.",
                    "Renew with --self-run and the card of the last grant, or give a higher --budget-bits.",
                )
        if pilot:
            task, whole = (
                tasks.get(manifest.task),
                holdout_folder.locate(ws.holdout_folder(holdout), target.current),
            )
            fixtures = sealed.open_fixtures(whole, writer.keyring.identities, task)
            plaintext, copy_hmac = sealed.pack_for_pilot(task, fixtures)
            copy = encrypt(plaintext, [pilot, *manifest.holders])
            subject = Subject.of(_COPY, hashlib.sha256(copy).hexdigest())
        agreement = Agreement(
            holdout=holdout,
            lineage=manifest.lineage,
            organisation=organisation,
            number=target.next_number(organisation),
            budget_bits=budget if budget_bits is None else checked_bits(budget_bits),
            date=today(),
            expires=expires or today() + DEFAULT_TERM,
            self_run=target.next_self_run(organisation, pilot) if pilot else None,
            cheapest_run_bits=target.cheapest_run_bits(organisation, pilot) if pilot else None,
            copy_hmac=copy_hmac,
        )
        bundle = writer.owner_keys.sign(subject, agreement)
        writer.append(entries.Agree(agreement=bundle))
        if package:
            files.check_writable(package / _COPY)
    # Only now: no copy exists that the ledger does not know of.
    if package:
        rotations = b",".join(rotation.to_bytes() for rotation in writer.history.rotations)
        files.create(package / _COPY, copy)
        files.create(package / holdout_folder.MANIFEST, target.current.bundle.to_bytes())
        files.create(package / _ROTATIONS, b"[%b]\n" % rotations)
        files.create(package / _AGREEMENT, bundle.to_bytes())
    return _agreed(target, organisation)


@guarded
def revoke(org: str, *, holdout: str, workspace: Where = None) -> None:
    """Stop an organisation's runs. A copy on a pilot's machine can't be recalled, but its results are refused."""
    ws = Workspace.of(workspace)
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        organisation = writer.history.holdout(holdout).account(org).agreement.predicate.organisation
        writer.append_as_owner(entries.Revoke(holdout=holdout, organisation=organisation, date=today()))


@guarded
def accept(package: files.StrPath, *, key: files.StrPath, workspace: Where = None) -> Agreed:
    """Take in the folder that the custodian's `agree --self-run` wrote, checked against their public key."""
    ws, source = Workspace.of(workspace), Path(package)
    manifest, agreement = (
        Bundle.parse(files.read(source / name)) for name in (holdout_folder.MANIFEST, _AGREEMENT)
    )
    rotations = decode(files.read(source / _ROTATIONS), tuple[Bundle, ...], "list of key rotations")
    authority = Authority(read_keys(key), rotations)
    described, agreed = authority.open_pair(manifest, agreement)
    name, sha256 = described.predicate.name, agreed.subject.digest.sha256
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        writer.append(
            entries.Accept(
                custodian_key=agreed.signer,
                manifest=manifest,
                agreement=agreement,
                rotations=rotations,
            )
        )
        copy = sealed.Ciphertext(
            source / _COPY, sha256, agreed.predicate.copy_hmac or described.predicate.plaintext_hmac
        )
        sealed.open_plaintext(copy, writer.keyring.identities)
        with files.reading(copy.path) as stream:
            holdout_folder.store(ws.holdout_folder(name), stream.read(), sha256)
    holdout = writer.history.holdout(name)
    holdout_folder.tidy(ws.holdout_folder(name), holdout)
    return _agreed(holdout, agreed.predicate.organisation)


def _agreed(holdout: Holdout, organisation: str) -> Agreed:
    account = holdout.account(organisation)
    agreement, left = account.agreement.predicate, account.left
    if agreement.self_run and not holdout.custodian_key:
        left = max(0, agreement.budget_bits - agreement.self_run.carried_bits)
    return Agreed(agreement, left, left // plan_for(holdout.manifest, "standard").bits)
