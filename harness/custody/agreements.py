"""Signing, revoking and accepting an organisation's right to runs."""

import datetime
import hashlib
from dataclasses import dataclass
from math import comb
from pathlib import Path

from harness import files, tasks
from harness.custody import (
    agreement_folder,
    consequences,
    holdout_folder,
    legal_terms,
    organisations,
    reservations,
    sealed,
)
from harness.custody.agreement_folder import AGREEMENT, COPY, read_rotations
from harness.custody.confirming import Confirm, confirmed_write
from harness.custody.keys import encrypt
from harness.custody.ledger import Writer
from harness.custody.legal_terms import Document
from harness.custody.workspace import Workspace
from harness.errors import BadInput, HarnessError
from harness.text import counted, name_key
from harness.trust import entries
from harness.trust.authority import Authority
from harness.trust.budgets import Account, Holdout, run_bits, tries_for
from harness.trust.bundle import Bundle, Subject
from harness.trust.history import History
from harness.trust.keyfile import KeyFile
from harness.trust.policy import checked_bits, comparison_price
from harness.trust.statements import Agreement, Party, today

DEFAULT_TERM = datetime.timedelta(days=365)


@dataclass(frozen=True, slots=True)
class Agreed:
    """An agreement that is in force, and what is left of its budget."""

    agreement: Agreement
    """The terms that the custodian signed."""
    bits_left: int
    """How much of the organisation's budget is unspent."""
    runs_left: int
    """How many runs at the standard level those bits pay for."""
    runs_used: int
    """How many runs it has had. On the custodian's side, a pilot's runs under this grant are not known."""
    tries_left: int
    """How many tries with `if_better` the same bits pay for, if none but the last is better."""
    comparison_bits: int
    """What it costs to compare a result of each of its products in one signed comparison."""


@dataclass(frozen=True, slots=True)
class Request:
    """What the custodian asked for. Where it is None, a renewal keeps what it had, and the expiry is a year away."""

    holdout: str
    organisation: str
    runs: int | None = None
    budget_bits: int | None = None
    expires: datetime.date | None = None
    team: Party | None = None
    pilot: Party | None = None
    terms: Document | None = None
    products: tuple[str, ...] | None = None
    out: Path | None = None


def agree(ws: Workspace, request: Request, confirm: Confirm) -> Agreed:
    def describe(history: History) -> str:
        ws.keyring().acting_as([history.owner])
        holdout = history.holdout(request.holdout)
        holdout.require_ours()
        organisations.require_distinct(ledger, request.organisation, request.holdout)
        agreement = _draft(holdout, request)
        reservations.require_room_for(holdout, agreement)
        if request.out:
            agreement_folder.require_usable(ws, request.out, agreement)
            _terms_to_send(ws, request, agreement)
        return consequences.of_agreement(holdout, agreement)

    with ws.ledger() as ledger:
        with confirmed_write(ws, ledger, describe, confirm) as writer:
            keys, holdout = writer.owner_keys, writer.history.holdout(request.holdout)
            agreement = _draft(holdout, request)
            subject, copy = holdout.current.subject, None
            if request.pilot:
                copy, copy_hmac = _copy_for(request.pilot, ws, writer, holdout)
                subject = Subject.of(COPY, hashlib.sha256(copy).hexdigest())
                agreement = agreement.model_copy(update={"copy_hmac": copy_hmac})
            bundle = keys.sign(subject, agreement)
            writer.append(entries.Agree(agreement=bundle))
            if request.out:
                files.check_writable(files.make_folder(request.out) / AGREEMENT, replacing=b"")
            if request.terms:
                legal_terms.store(ws, request.terms)
        if request.out:
            terms = _terms_to_send(ws, request, agreement)
            try:
                agreement_folder.write(request.out, writer.history, bundle, terms, copy)
            except HarnessError as error:
                raise type(error)(
                    error.cause,
                    f"{error.next_step} The agreement is in force: the same command writes its folder.",
                ) from None
    return _agreed(writer.history, holdout, agreement.organisation)


def _draft(holdout: Holdout, request: Request) -> Agreement:
    organisation, pilot, team = request.organisation, request.pilot, request.team
    terms, products = request.terms.sha256 if request.terms else None, request.products
    if account := holdout.accounts.get(name_key(organisation)):
        earlier = account.agreement.predicate
        organisation, terms = earlier.organisation, terms or earlier.terms
        team = None if pilot else team or earlier.team
        # A submission that is on its way has the earlier spelling.
        spelt = {name_key(name): name for name in earlier.products or ()}
        products = tuple(
            spelt.get(name_key(name), name) for name in (spelt if products is None else products)
        )
    if request.out and not (team or pilot):
        raise BadInput(
            f"--out writes a folder for a team or a pilot, and {organisation} has no key in its agreement.",
            "Give its card.json with --card, or with --self-run if it will run on its own machine.",
        )
    return Agreement(
        holdout=holdout.manifest.name,
        lineage=holdout.manifest.lineage,
        organisation=organisation,
        number=holdout.next_number(organisation),
        budget_bits=_budget(holdout, account, request),
        date=today(),
        expires=request.expires or today() + DEFAULT_TERM,
        self_run=holdout.next_self_run(organisation, pilot) if pilot else None,
        cheapest_run_bits=holdout.cheapest_run_bits(organisation, pilot) if pilot else None,
        team=team,
        terms=terms,
        products=products or None,
    )


def _budget(holdout: Holdout, account: Account | None, request: Request) -> int:
    if request.budget_bits is not None:
        return checked_bits(request.budget_bits)
    if request.runs is None:
        return _default_budget(holdout, account, request.pilot)
    # The runs that were used keep the prices that they had.
    bits, runs = reservations.used_before(holdout, request.organisation, request.pilot)
    if request.runs < runs:
        raise BadInput(
            f"{request.organisation} has used or been granted {counted(runs, 'run')}, and --runs counts those too.",
            f"Give --runs {runs + request.runs} for {request.runs} more, or --runs {runs} for no more.",
        )
    return checked_bits(bits + (request.runs - runs) * run_bits(holdout.manifest))


def _terms_to_send(ws: Workspace, request: Request, agreement: Agreement) -> Document | None:
    if request.terms or not agreement.terms:
        return request.terms
    if document := legal_terms.stored(ws, agreement.terms):
        return document
    raise BadInput(
        f"This workspace has no copy of the terms agreed with {agreement.organisation}, "
        f"whose SHA-256 is {agreement.terms}.",
        "Give the document again with --terms.",
    )


def revoke(ws: Workspace, name: str, org: str, confirm: Confirm) -> None:
    def describe(history: History) -> str:
        ws.keyring().acting_as([history.owner])
        holdout = history.holdout(name)
        holdout.require_custodian()
        account = holdout.account(org)
        return "" if account.revoked else consequences.of_revocation(holdout, account)

    with ws.ledger() as ledger, confirmed_write(ws, ledger, describe, confirm) as writer:
        account = writer.history.holdout(name).account(org)
        if not account.revoked:
            organisation = account.agreement.predicate.organisation
            writer.append_as_owner(entries.Revoke(holdout=name, organisation=organisation, date=today()))


def accept(ws: Workspace, source: Path, custodian_keys: KeyFile) -> Agreed:
    """Check and store the package that `agree` wrote for a pilot."""
    manifest, agreement = (
        Bundle.parse(files.read(source / name)) for name in (holdout_folder.MANIFEST, AGREEMENT)
    )
    rotations = read_rotations(source)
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
            source / COPY, sha256, agreed.predicate.copy_hmac or described.predicate.plaintext_hmac
        )
        sealed.open_plaintext(copy, writer.keyring.identities)
        with files.reading(copy.path) as stream:
            holdout_folder.store(ws.holdout_folder(name), stream.read(), sha256)
    holdout = writer.history.holdout(name)
    holdout_folder.tidy(ws.holdout_folder(name), holdout)
    return _agreed(writer.history, holdout, agreed.predicate.organisation)


def _default_budget(holdout: Holdout, earlier: Account | None, pilot: Party | None) -> int:
    """The standard budget for a first agreement, and the earlier budget for a renewal."""
    if not earlier:
        return reservations.default_bits(holdout.manifest)
    terms = earlier.agreement.predicate
    if terms.self_run and terms.self_run.pilot != pilot:
        raise BadInput(
            f"{terms.organisation} runs on its own machine, and moving it to {'other keys' if pilot else 'yours'} "
            f"counts all {earlier.spent} bits granted so far as spent.",
            "Renew with --self-run and the card of the last grant, or give a higher --runs or --budget-bits.",
        )
    return terms.budget_bits


def _copy_for(pilot: Party, ws: Workspace, writer: Writer, holdout: Holdout) -> tuple[bytes, str]:
    """The pilot's encrypted copy of the holdout, and the HMAC of its plaintext."""
    manifest, task = holdout.manifest, tasks.get(holdout.manifest.task)
    ciphertext = holdout_folder.locate(ws.holdout_folder(manifest.name), holdout.current)
    fixtures = sealed.open_fixtures(ciphertext, writer.keyring.identities, task)
    plaintext, hmac = sealed.pack_for_pilot(task, fixtures)
    return encrypt(plaintext, [pilot, *manifest.holders]), hmac


def _agreed(history: History, holdout: Holdout, organisation: str) -> Agreed:
    account = holdout.account(organisation)
    agreement, left, used = account.agreement.predicate, account.left, account.runs
    if (grant := agreement.self_run) and not holdout.custodian_key:
        left, used = max(0, agreement.budget_bits - grant.carried_bits), grant.carried_runs
    manifest = holdout.manifest
    tries = tries_for(manifest, left, has_best=history.has_result(manifest.name, organisation))
    comparing = comparison_price(manifest, comb(len(agreement.products or ()), 2))
    return Agreed(agreement, left, left // run_bits(manifest), used, tries, comparing)
