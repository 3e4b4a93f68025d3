"""The rules of a ledger, as a replay of its entries. The writer and the auditor run this same code."""

import hashlib
from dataclasses import dataclass, replace

from harness.errors import BadInput, CheckFailed, Refused
from harness.text import excerpt, name_key
from harness.trust import chain, entries, rescores
from harness.trust.budgets import Holdout
from harness.trust.bundle import Bundle
from harness.trust.entries import Charge, Entry
from harness.trust.keyfile import KeyFile
from harness.trust.merkle import Tree
from harness.trust.policy import price, require_allowed
from harness.trust.signing import Signed
from harness.trust.statements import Agreement, Manifest, Party, Status, Withdrawal


@dataclass
class Run:
    """A charge, a result that a pilot handed in, or a rescore."""

    position: int
    line: bytes
    """Its entry, as the ledger has it."""
    charge: Charge
    manifest: Signed[Manifest]
    agreement: Signed[Agreement]
    status: Status = "void"
    attested_at: int | None = None
    """The position of the entry that names its attestation. None while it is unfinished."""
    after_grant: bool = False
    """A pilot already had a copy of the holdout when the image ran."""
    rescores: "Run | None" = None
    """The run on an earlier edition whose answers this one scores again."""
    rescored_as: int | None = None
    """The position of the latest rescore of the same answers, on a later edition than this one's."""
    withdrawal: Withdrawal | None = None

    @property
    def original(self) -> "Run":
        """The run in which the image gave these answers."""
        run = self
        while run.rescores:
            run = run.rescores
        return run


class History:
    """A ledger's state. Each entry's signatures are checked here, and its checkpoints by the caller."""

    def __init__(self) -> None:
        self.tree = Tree()
        self.owners: list[Party] = []
        """The owner's keys, oldest first."""
        self.rotations: list[Bundle] = []
        self.holdouts: dict[str, Holdout] = {}
        self.runs: dict[int, Run] = {}
        self.attestations: dict[str, int] = {}
        """The position of each attestation's entry, by its id."""
        self.public_runs: list[int] = []
        self.failed_rehearsals: dict[int, entries.Rehearsal] = {}
        self.withdrawn_public: dict[int, Withdrawal] = {}
        """By the position of the public result."""
        self._run_by_attestation: dict[str, Run] = {}
        self._runs_by_account: dict[tuple[str, str], list[Run]] = {}
        self._former: dict[bytes, set[str]] = {}
        self._entered: set[str] = set()
        """The ids of the statements entered under the current key."""
        self._grants: dict[str, tuple[Signed[Manifest], Signed[Agreement]]] = {}
        self._imported: dict[tuple[str, str, int], dict[int, int]] = {}

    @property
    def owner(self) -> Party:
        return self.owners[-1]

    @property
    def key_file(self) -> KeyFile:
        """What the owner's signing.pub says."""
        return KeyFile(self.owner.signing_key, dict(self._former))

    @property
    def origin(self) -> str:
        """The ledger's name in checkpoints. It comes from the first key, so it outlasts rotations."""
        return "holdout-harness/" + hashlib.sha256(self.owners[0].signing_key).hexdigest()[:32]

    @property
    def writers(self) -> list[Party]:
        """Who may sign a checkpoint now: the owner, and the co-custodians of the owner's active holdouts."""
        ours = (h for h in self.holdouts.values() if not h.custodian_key and not h.retired)
        # A rotation can be copied into a thief's ledger, so no co-custodian outlasts the key that named them.
        named = (holdout.manifest for holdout in ours if holdout.manifest.custodian == self.owner)
        return [self.owner, *(party for manifest in named for party in manifest.co_custodians)]

    def holdout(self, name: str) -> Holdout:
        if holdout := self.holdouts.get(name):
            return holdout
        known = f"It has: {', '.join(self.holdouts)}." if self.holdouts else "Seal one with `harness seal`."
        raise BadInput(f"This workspace's ledger has no holdout called {excerpt(name)}.", known)

    def runs_of(self, holdout: str, organisation: str) -> list[Run]:
        return list(self._runs_by_account.get((holdout, name_key(organisation)), ()))

    def apply(self, line: bytes) -> Entry:
        """Take in the next line, or raise. After a failure this object must be thrown away."""
        entry = entries.from_line(line)
        _require(
            isinstance(entry, entries.Open) != bool(self.owners), "a ledger opens once, on its first line"
        )
        match entry:
            case entries.Open():
                self.owners.append(chain.open_card(entry.card).party)
            case entries.Rotate():
                outgoing, incoming = chain.open_rotation(entry.rotation)
                _require(outgoing == self.owner.signing_key, "only the current key can be rotated")
                self.owners.append(incoming)
                self.rotations.append(entry.rotation)
                self._former[outgoing], self._entered = self._entered, set()
            case entries.Seal():
                self._seal(Signed(entry.manifest, Manifest, [self.owner.signing_key]))
                self._entered.add(entry.manifest.id)
            case entries.Agree():
                self._agree(Signed(entry.agreement, Agreement, [self.owner.signing_key]))
                self._entered.add(entry.agreement.id)
            case entries.Revoke():
                self.holdout(entry.holdout).revoke(entry.organisation)
            case entries.Retire():
                self.holdout(entry.holdout).require_ours()
                self.holdout(entry.holdout).retired_on = entry.date
            case entries.Accept():
                self._accept(entry)
            case entries.Rehearsal():
                self._rehearsal(entry)
            case entries.Charge():
                self._charge(entry, line)
            case entries.Finish():
                run = self.runs.get(entry.charge)
                _require(run and run.attested_at is None, "a result needs an unfinished charge")
                assert run
                run.status, run.attested_at = entry.status, len(self.tree)
                self._run_by_attestation[entry.attestation] = run
            case entries.Import():
                self._import(entry, line)
            case entries.Public():
                self.public_runs.append(len(self.tree))
            case entries.Rescore():
                self._rescore(entry, line)
            case entries.Withdraw():
                self._withdraw(Signed(entry.withdrawal, Withdrawal, [self.owner.signing_key]))
                self._entered.add(entry.withdrawal.id)
        if isinstance(entry, entries.Attested):
            _require(entry.attestation not in self.attestations, "an attestation is entered once")
            self.attestations[entry.attestation] = len(self.tree)
            self._entered.add(entry.attestation)
        self.tree.append(line)
        return entry

    def _seal(self, sealed: Signed[Manifest]) -> None:
        manifest = sealed.predicate
        _require(manifest.custodian == self.owner, "a manifest names the ledger's owner")
        if holdout := self.holdouts.get(manifest.name):
            holdout.require_ours()
            before = holdout.manifest
            follows = (manifest.lineage, manifest.revision) == (before.lineage, before.revision + 1)
            _require(follows, "a holdout's name keeps its lineage, and revisions count up")
            holdout.manifests.append(sealed)
        else:
            lineages = {holdout.manifest.lineage for holdout in self.holdouts.values()}
            _require(
                manifest.revision == 1 and manifest.lineage not in lineages, "a new name has a new lineage"
            )
            self.holdouts[manifest.name] = Holdout([sealed])

    def _agree(self, agreed: Signed[Agreement]) -> None:
        agreement = agreed.predicate
        holdout = self.holdout(agreement.holdout)
        holdout.require_ours()
        _require(agreement.lineage == holdout.manifest.lineage, "an agreement names its holdout's lineage")
        _require(agreement.number == holdout.next_number(agreement.organisation), "agreements count up")
        if grant := agreement.self_run:
            expected = holdout.next_self_run(agreement.organisation, grant.pilot)
            _require(grant == expected, "a grant carries the earlier spend")
        account = holdout.enter(agreed)
        if grant:
            holdout.require_left(account.left, "This grant sets aside")
            holdout.spend(account, account.left)
            # As with the bits, every run number that the grant could use is taken.
            cheapest = agreement.cheapest_run_bits or price(holdout.manifest, "standard", timed=False).bits
            most = (agreement.budget_bits - grant.carried_bits) // cheapest
            account.runs = max(account.runs, grant.carried_runs + most)
            holdout.granted = True
            self._grants[agreed.bundle.id] = holdout.current, agreed

    def _accept(self, entry: entries.Accept) -> None:
        keys = chain.custodian_keys([entry.custodian_key], entry.rotations)
        sealed, agreed = chain.open_pair(entry.manifest, entry.agreement, keys)
        name, agreement, grant = sealed.predicate.name, agreed.predicate, agreed.predicate.self_run
        if not grant or grant.pilot not in self.owners:
            raise BadInput(
                "The agreement was not made for this workspace's keys.",
                "Send keys/card.json to the custodian, for `harness agree --self-run`.",
            )
        holdout = self.holdouts.setdefault(name, Holdout([sealed], custodian_key=entry.custodian_key))
        others = holdout.accounts.keys() - {name_key(agreement.organisation)}
        if holdout.custodian_key not in keys or holdout.manifest.lineage != agreement.lineage or others:
            raise BadInput(
                f"This workspace has another holdout or organisation for {name}.", "Use a separate workspace."
            )
        if agreement.number < holdout.next_number(agreement.organisation):
            raise BadInput(
                "This agreement, or a later one, was accepted before.", "Go on to `harness evaluate`."
            )
        if holdout.current.bundle.id != sealed.bundle.id:
            holdout.manifests.append(sealed)
        holdout.rotations, holdout.granted = entry.rotations, True
        # Runs under any other line of grants are already inside what this one carries.
        ours = [
            run.charge.disclosure.bits
            for run in self.runs_of(name, agreement.organisation)
            if run.agreement.predicate.self_run
            == grant.model_copy(update={"manifest": run.manifest.bundle.id})
        ]
        account = holdout.enter(agreed)
        holdout.spend(account, grant.carried_bits + sum(ours) - account.spent)
        account.runs = max(account.runs, grant.carried_runs + len(ours))

    def _rehearsal(self, entry: entries.Rehearsal) -> None:
        account = self.holdout(entry.holdout).account(entry.organisation)
        # A resumed run is rehearsed again, under the submission that its charge has already used.
        unfinished = (
            run for run in self.runs_of(entry.holdout, entry.organisation) if run.attested_at is None
        )
        resumable = (run.charge.terms.submission for run in unfinished)
        if entry.submission not in {submission.id if submission else None for submission in resumable}:
            _require(
                bool(entry.submission) == bool(account.agreement.predicate.team),
                "a rehearsal names a submission if, and only if, its agreement binds the team's key",
            )
            _require(entry.submission not in account.used_submissions, "a submission is used once")
            account.used_submissions.update(filter(None, [entry.submission]))
        account.failed_rehearsals += 1
        self.failed_rehearsals[len(self.tree)] = entry

    def _charge(self, charge: Charge, line: bytes) -> None:
        holdout, terms = self.holdout(charge.holdout), charge.terms
        expected = holdout.next_charge(
            terms.organisation,
            charge.disclosure.level,
            charge.image,
            terms.sandbox,
            terms.date,
            terms.harness_version,
            timed=charge.disclosure.deadline_s is not None,
            submission=terms.submission,
        )
        _require(charge == expected, "a charge has the next run number and its level's full cost")
        account = holdout.account(terms.organisation)
        holdout.spend(account, charge.disclosure.bits)
        account.runs += 1
        if terms.submission:
            account.used_submissions.add(terms.submission.id)
        self._add_run(
            Run(len(self.tree), line, charge, holdout.current, account.agreement, after_grant=holdout.granted)
        )

    def _import(self, entry: entries.Import, line: bytes) -> None:
        if entry.agreement not in self._grants:
            raise Refused(
                "This ledger made no such self-run agreement.", "Import into the custodian's workspace."
            )
        sealed, agreed = self._grants[entry.agreement]
        grant, terms = agreed.predicate.self_run, entry.charge.terms
        assert grant
        holdout = self.holdout(sealed.predicate.name)
        account = holdout.account(terms.organisation)
        if agreed.predicate.number <= account.revoked_through:
            raise Refused(
                f"The agreement with {terms.organisation} was revoked.", "Its results are not taken in."
            )
        if holdout.retired_on and terms.date > holdout.retired_on:
            raise Refused(
                f"{sealed.predicate.name} was retired before this run.", "Its result is not taken in."
            )
        series = (sealed.predicate.name, name_key(terms.organisation), grant.carried_runs)
        handed_in = self._imported.setdefault(series, {})
        if terms.run in handed_in:
            raise Refused(
                f"Another result was already handed in as run {terms.run} of {terms.organisation}.",
                "Audit the pilot's ledger: it may have been rolled back.",
            )
        handed_in[terms.run] = entry.charge.disclosure.bits
        within = grant.carried_runs < terms.run <= account.runs
        if not within or grant.carried_bits + sum(handed_in.values()) > account.spent:
            raise Refused(
                f"The results of {terms.organisation} exceed its budget.", "Audit the pilot's ledger."
            )
        if terms.submission:
            _require(terms.submission.id not in account.used_submissions, "a submission is used once")
            account.used_submissions.add(terms.submission.id)
        position = len(self.tree)
        self._add_run(Run(position, line, entry.charge, sealed, agreed, entry.status, position))
        self._run_by_attestation[entry.attestation] = self.runs[position]

    def _rescore(self, entry: entries.Rescore, line: bytes) -> None:
        earlier = self._run_by_attestation.get(entry.of)
        _require(earlier and earlier.status == "scored", "a rescore follows a scored run")
        assert earlier
        holdout, position = self.holdout(earlier.charge.holdout), len(self.tree)
        holdout.require_ours()
        terms, scorings = earlier.charge.terms, self._scorings_of(earlier)
        _require(terms.operator == "custodian", "a pilot's result is not rescored")
        _require(not earlier.withdrawal, "a withdrawn result is not rescored")
        editions = (run.manifest.predicate.edition for run in scorings)
        _require(holdout.manifest.edition not in editions, "a run is scored once on each edition")
        obstacle = rescores.obstacle(earlier.original.manifest.predicate, holdout.manifest)
        _require(not obstacle, f"a run is not rescored once {obstacle}")
        level = earlier.charge.disclosure.level
        require_allowed(holdout.manifest, earlier.agreement.predicate, level, terms.sandbox, terms.date)
        # The bits are the holdout's alone: the team did not ask for the correction.
        holdout.require_left(entry.bits, "This rescore costs")
        holdout.spent += entry.bits
        disclosure = earlier.charge.disclosure.model_copy(update={"bits": entry.bits})
        run = replace(
            earlier,
            position=position,
            line=line,
            charge=earlier.charge.model_copy(update={"disclosure": disclosure}),
            manifest=holdout.current,
            attested_at=position,
            rescores=earlier,
            rescored_as=None,
        )
        for scoring in scorings:
            scoring.rescored_as = position
        self._add_run(run)
        self._run_by_attestation[entry.attestation] = run

    def _withdraw(self, withdrawn: Signed[Withdrawal]) -> None:
        attestation = withdrawn.subject.digest.sha256
        _require(attestation in self.attestations, "a withdrawal names a result in the ledger")
        if run := self._run_by_attestation.get(attestation):
            _require(not run.withdrawal, "a result is withdrawn once")
            _require(
                not self.holdout(run.charge.holdout).custodian_key, "only the custodian withdraws a result"
            )
            for scoring in self._scorings_of(run):
                scoring.withdrawal = withdrawn.predicate
        else:
            _require(
                self.attestations[attestation] not in self.withdrawn_public, "a result is withdrawn once"
            )
            self.withdrawn_public[self.attestations[attestation]] = withdrawn.predicate

    def _scorings_of(self, run: Run) -> list[Run]:
        """The run in which the image gave these answers, and every rescore of them."""
        runs = self.runs_of(run.charge.holdout, run.charge.terms.organisation)
        return [each for each in runs if each.original is run.original]

    def _add_run(self, run: Run) -> None:
        self.runs[run.position] = run
        account = run.charge.holdout, name_key(run.charge.terms.organisation)
        self._runs_by_account.setdefault(account, []).append(run)


def _require(condition: object, rule: str) -> None:
    if not condition:
        raise CheckFailed(f"The entry breaks a rule of the ledger: {rule}.", "Do not rely on this ledger.")
