"""Signing, revoking and accepting an organisation's right to runs."""

import datetime
import hashlib
from dataclasses import dataclass
from pathlib import Path

from harness import files, tasks
from harness.custody import holdout_folder, sealed
from harness.custody.keys import encrypt
from harness.custody.ledger import Writer
from harness.custody.workspace import Workspace
from harness.disclosure.release import default_organisation_bits
from harness.errors import BadInput
from harness.text import name_key
from harness.trust import entries
from harness.trust.authority import Authority
from harness.trust.budgets import Account, Holdout
from harness.trust.bundle import Bundle, Subject, decode
from harness.trust.keyfile import KeyFile
from harness.trust.policy import checked_bits, plan_for
from harness.trust.statements import Agreement, Party, today

DEFAULT_TERM = datetime.timedelta(days=365)
_AGREEMENT, _ROTATIONS, _COPY = "agreement.json", "rotations.json", "holdout.age"


@dataclass(frozen=True, slots=True)
class Agreed:
    """An agreement that is in force, and what is left of its budget."""

    agreement: Agreement
    """The terms that the custodian signed."""
    bits_left: int
    """How much of the organisation's budget is unspent."""
    runs_left: int
    """How many runs at the standard level those bits pay for."""


@dataclass(frozen=True, slots=True)
class Pilot:
    """An organisation that runs the holdout on its own machine."""

    party: Party
    package: Path
    """The empty folder that gets its copy of the holdout."""


def agree(
    ws: Workspace,
    holdout: str,
    organisation: str,
    *,
    budget_bits: int | None,
    expires: datetime.date | None,
    pilot: Pilot | None,
) -> Agreed:
    party = pilot.party if pilot else None
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        target = writer.history.holdout(holdout)
        target.require_ours()
        if earlier := target.accounts.get(name_key(organisation)):
            organisation = earlier.agreement.predicate.organisation  # A renewal keeps the first spelling.
        budget = _default_budget(target, earlier, party) if budget_bits is None else checked_bits(budget_bits)
        subject, copy, copy_hmac = target.current.subject, b"", None
        if party:
            copy, copy_hmac = _copy_for(party, ws, writer, target)
            subject = Subject.of(_COPY, hashlib.sha256(copy).hexdigest())
        agreement = Agreement(
            holdout=holdout,
            lineage=target.manifest.lineage,
            organisation=organisation,
            number=target.next_number(organisation),
            budget_bits=budget,
            date=today(),
            expires=expires or today() + DEFAULT_TERM,
            self_run=target.next_self_run(organisation, party) if party else None,
            cheapest_run_bits=target.cheapest_run_bits(organisation, party) if party else None,
            copy_hmac=copy_hmac,
        )
        bundle = writer.owner_keys.sign(subject, agreement)
        writer.append(entries.Agree(agreement=bundle))
        if pilot:
            files.check_writable(pilot.package / _COPY)
    # Write the copy after the commit, so that none exists that the ledger does not record.
    if pilot:
        rotations = b",".join(rotation.to_bytes() for rotation in writer.history.rotations)
        files.create(pilot.package / _COPY, copy)
        files.create(pilot.package / holdout_folder.MANIFEST, target.current.bundle.to_bytes())
        files.create(pilot.package / _ROTATIONS, b"[%b]\n" % rotations)
        files.create(pilot.package / _AGREEMENT, bundle.to_bytes())
    return _agreed(target, organisation)


def revoke(ws: Workspace, holdout: str, org: str) -> None:
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        organisation = writer.history.holdout(holdout).account(org).agreement.predicate.organisation
        writer.append_as_owner(entries.Revoke(holdout=holdout, organisation=organisation, date=today()))


def accept(ws: Workspace, source: Path, custodian_keys: KeyFile) -> Agreed:
    """Check and store the package that `agree` wrote for a pilot."""
    manifest, agreement = (
        Bundle.parse(files.read(source / name)) for name in (holdout_folder.MANIFEST, _AGREEMENT)
    )
    rotations = decode(files.read(source / _ROTATIONS), tuple[Bundle, ...], "list of key rotations")
    authority = Authority(custodian_keys, rotations)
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


def _default_budget(holdout: Holdout, earlier: Account | None, pilot: Party | None) -> int:
    """The standard budget for a first agreement, and the earlier budget for a renewal."""
    if not earlier:
        return default_organisation_bits(holdout.manifest.fixtures, plan_for(holdout.manifest, "standard"))
    terms = earlier.agreement.predicate
    if terms.self_run and terms.self_run.pilot != pilot:
        raise BadInput(
            f"{terms.organisation} runs on its own machine, and moving it to {'other keys' if pilot else 'yours'} "
            f"counts all {earlier.spent} bits granted so far as spent.",
            "Renew with --self-run and the card of the last grant, or give a higher --budget-bits.",
        )
    return terms.budget_bits


def _copy_for(pilot: Party, ws: Workspace, writer: Writer, holdout: Holdout) -> tuple[bytes, str]:
    """The pilot's encrypted copy of the holdout, and the HMAC of its plaintext."""
    manifest, task = holdout.manifest, tasks.get(holdout.manifest.task)
    ciphertext = holdout_folder.locate(ws.holdout_folder(manifest.name), holdout.current)
    fixtures = sealed.open_fixtures(ciphertext, writer.keyring.identities, task)
    plaintext, hmac = sealed.pack_for_pilot(task, fixtures)
    return encrypt(plaintext, [pilot, *manifest.holders]), hmac


def _agreed(holdout: Holdout, organisation: str) -> Agreed:
    account = holdout.account(organisation)
    agreement, left = account.agreement.predicate, account.left
    if agreement.self_run and not holdout.custodian_key:
        left = max(0, agreement.budget_bits - agreement.self_run.carried_bits)
    return Agreed(agreement, left, left // plan_for(holdout.manifest, "standard").bits)
