"""The rules of a ledger, as a replay of its entries. The writer and the auditor run this same code."""

from dataclasses import replace
from itertools import combinations

from harness.errors import BadInput
from harness.text import excerpt, name_key
from harness.trust import chain, entries, rescores
from harness.trust.budgets import Holdout
from harness.trust.bundle import Bundle, unverified
from harness.trust.checkpoint import origin_of
from harness.trust.confirmations import Allowance, Confirmation
from harness.trust.entries import Charge, Entry
from harness.trust.grants import Grants, accept, count_earlier_use, same_line
from harness.trust.keyfile import KeyFile
from harness.trust.merkle import Tree
from harness.trust.policy import comparison_price, price, require_allowed
from harness.trust.rules import require
from harness.trust.runs import Compared, entrant, require_comparable
from harness.trust.runs import Run as Run
from harness.trust.second_runs import SecondRuns
from harness.trust.signing import Signed
from harness.trust.statements import Agreement, Manifest, Party, Status, Submission, Withdrawal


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
        self.comparisons: dict[int, Compared] = {}
        self.second_runs = SecondRuns()
        self.failed_rehearsals: dict[int, entries.Rehearsal] = {}
        self.withdrawn_public: dict[int, Withdrawal] = {}
        """By the position of the public result."""
        self._run_by_attestation: dict[str, Run] = {}
        self._runs_by_account: dict[tuple[str, str], list[Run]] = {}
        self._former: dict[bytes, set[str]] = {}
        self._entered: set[str] = set()
        """The ids of the statements entered under the current key."""
        self._first_comparisons: dict[frozenset[str], Compared] = {}
        self._grants = Grants(self.holdouts)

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
        return origin_of(self.owners[0].signing_key)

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

    def run_attested_as(self, attestation: str) -> Run | None:
        return self._run_by_attestation.get(attestation)

    def rivals(self, name: str, organisation: str, product: str | None) -> list[Run]:
        """The results of which a try would have to beat the best: its entrant's, on the board that it is for."""
        holdout = self.holdout(name)
        board = name, holdout.manifest.edition, "pilot" if holdout.custodian_key else "custodian"
        return [
            run
            for run in self.runs_of(name, organisation)
            if (run.board, run.entrant, run.status) == (board, entrant(organisation, product), "scored")
            and not run.withdrawal
        ]

    def has_result(self, name: str, organisation: str) -> bool:
        """Whether a try by this organisation, for one of its products at least, has a result to beat."""
        products = self.holdout(name).account(organisation).agreement.predicate.products
        return any(self.rivals(name, organisation, product) for product in products or [None])

    def scorings_of(self, run: Run) -> list[Run]:
        """The run in which the image gave these answers, and every rescore of them."""
        runs = self.runs_of(run.charge.holdout, run.charge.terms.organisation)
        return [each for each in runs if each.original is run.original]

    def confirmations_of(self, run: Run) -> list[Signed[Confirmation]]:
        """Its own, and any that dispute another scoring of the same answers: a rescore settles no dispute."""
        others = (each for each in self.scorings_of(run) if each is not run) if run.rescores else ()
        inherited = (signed for each in others for signed in self.second_runs.of(each.attestation))
        return [
            *self.second_runs.of(run.attestation),
            *(each for each in inherited if not each.predicate.stands),
        ]

    def first_comparison_of(self, a: str, b: str) -> Compared | None:
        """The comparison that tested the results with these two ids. A pair is tested once."""
        return self._first_comparisons.get(frozenset((a, b)))

    def apply(self, line: bytes) -> Entry:
        """Take in the next line, or raise. After a failure this object must be thrown away."""
        entry = entries.from_line(line)
        require(
            isinstance(entry, entries.Open) != bool(self.owners), "a ledger opens once, on its first line"
        )
        match entry:
            case entries.Open():
                self.owners.append(chain.open_card(entry.card).party)
            case entries.Rotate():
                outgoing, incoming = chain.open_rotation(entry.rotation)
                require(outgoing == self.owner.signing_key, "only the current key can be rotated")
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
                self._finish(entry)
            case entries.Import():
                self._import(entry, line)
            case entries.Public():
                self.public_runs.append(len(self.tree))
            case entries.Rescore():
                self._rescore(entry, line)
            case entries.Compare():
                self._compare(entry)
            case entries.Allow():
                allowed = Signed(entry.allowance, Allowance, [self.owner.signing_key])
                self.second_runs.allow(self.holdout(allowed.predicate.holdout), allowed)
                self._entered.add(entry.allowance.id)
            case entries.Attempt():
                self.second_runs.attempt(entry, self.owners)
            case entries.Confirm():
                result = unverified(entry.confirmation, Confirmation).predicate.result.id
                self.second_runs.confirm(entry.confirmation, has_result=result in self._run_by_attestation)
            case entries.Withdraw():
                self._withdraw(Signed(entry.withdrawal, Withdrawal, [self.owner.signing_key]))
                self._entered.add(entry.withdrawal.id)
        if isinstance(entry, entries.Attested):
            require(entry.attestation not in self.attestations, "an attestation is entered once")
            self.attestations[entry.attestation] = len(self.tree)
            self._entered.add(entry.attestation)
        self.tree.append(line)
        return entry

    def _seal(self, sealed: Signed[Manifest]) -> None:
        manifest = sealed.predicate
        require(manifest.custodian == self.owner, "a manifest names the ledger's owner")
        if holdout := self.holdouts.get(manifest.name):
            holdout.require_ours()
            before = holdout.manifest
            follows = (manifest.lineage, manifest.revision) == (before.lineage, before.revision + 1)
            require(follows, "a holdout's name keeps its lineage, and revisions count up")
            holdout.manifests.append(sealed)
        else:
            lineages = {holdout.manifest.lineage for holdout in self.holdouts.values()}
            require(
                manifest.revision == 1 and manifest.lineage not in lineages, "a new name has a new lineage"
            )
            self.holdouts[manifest.name] = Holdout([sealed])

    def _agree(self, agreed: Signed[Agreement]) -> None:
        agreement = agreed.predicate
        holdout = self.holdout(agreement.holdout)
        holdout.require_ours()
        require(agreement.lineage == holdout.manifest.lineage, "an agreement names its holdout's lineage")
        require(agreement.number == holdout.next_number(agreement.organisation), "agreements count up")
        if grant := agreement.self_run:
            expected = holdout.next_self_run(agreement.organisation, grant.pilot)
            require(grant == expected, "a grant carries the earlier spend")
        account = holdout.enter(agreed)
        if grant:
            holdout.require_left(account.left, "This grant sets aside")
            holdout.spend(account, account.left)
            # As with the bits, every run number that the grant could use is taken.
            cheapest = agreement.cheapest_run_bits or price(holdout.manifest, "standard", timed=False).bits
            most = (agreement.budget_bits - grant.carried_bits) // cheapest
            account.runs = max(account.runs, grant.carried_runs + most)
            holdout.granted = True
            self._grants.add(holdout.current, agreed)

    def _accept(self, entry: entries.Accept) -> None:
        holdout, account = accept(entry, self.holdouts, self.owners)
        name, organisation = holdout.manifest.name, account.agreement.predicate.organisation
        compared = (each for each in self.comparisons.values() if each.manifest.predicate.name == name)
        count_earlier_use(holdout, account, self.runs_of(name, organisation), compared)

    def _rehearsal(self, entry: entries.Rehearsal) -> None:
        account = self.holdout(entry.holdout).account(entry.organisation)
        # A resumed run is rehearsed again, under the submission that its charge has already used.
        unfinished = (
            run for run in self.runs_of(entry.holdout, entry.organisation) if run.attested_at is None
        )
        resumable = (run.charge.terms.submission for run in unfinished)
        if entry.submission not in {submission.id if submission else None for submission in resumable}:
            require(
                bool(entry.submission) == bool(account.agreement.predicate.team),
                "a rehearsal names a submission if, and only if, its agreement binds the team's key",
            )
            require(entry.submission not in account.used_submissions, "a submission is used once")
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
            best=terms.if_better,
        )
        require(charge == expected, "a charge has the next run number and its level's full cost")
        account = holdout.account(terms.organisation)
        holdout.spend(account, charge.disclosure.bits)
        account.runs += 1
        if terms.submission:
            account.used_submissions.add(terms.submission.id)
        run = Run(
            len(self.tree), line, charge, holdout.current, account.agreement, after_grant=holdout.granted
        )
        asked = terms.submission and unverified(terms.submission, Submission).predicate.if_better
        if terms.if_better or asked:
            run.rivals = self.rivals(charge.holdout, terms.organisation, run.product)
            named = terms.if_better and terms.if_better.attestation
            require(
                named in [rival.attestation for rival in run.rivals] or not (named or run.rivals),
                "a try names a result of its own entrant to beat, if there is one",
            )
        self._add_run(run)

    def _finish(self, entry: entries.Finish) -> None:
        run = self.runs.get(entry.charge)
        require(run and run.attested_at is None, "a result needs an unfinished charge")
        assert run
        self._attest(run, entry.status, entry.attestation)
        if run.status == "not_better":
            holdout = self.holdout(run.charge.holdout)
            account = holdout.account(run.charge.terms.organisation)
            # Once another line of grants has carried the whole charge, it stays spent.
            if same_line(run.agreement.predicate, account.agreement.predicate):
                holdout.spend(account, run.bits - run.charge.disclosure.bits)
                account.not_better += 1

    def _import(self, entry: entries.Import, line: bytes) -> None:
        run = Run(len(self.tree), line, entry.charge, *self._grants.named(entry.agreement))
        self._attest(run, entry.status, entry.attestation)
        account = self._grants.take_run(run)
        if submission := entry.charge.terms.submission:
            require(submission.id not in account.used_submissions, "a submission is used once")
            account.used_submissions.add(submission.id)
        self._add_run(run)

    def _rescore(self, entry: entries.Rescore, line: bytes) -> None:
        earlier = self._run_by_attestation.get(entry.of)
        require(earlier and earlier.status == "scored", "a rescore follows a scored run")
        assert earlier
        holdout, position = self.holdout(earlier.charge.holdout), len(self.tree)
        holdout.require_ours()
        terms, scorings = earlier.charge.terms, self.scorings_of(earlier)
        require(terms.operator == "custodian", "a pilot's result is not rescored")
        require(not earlier.withdrawal, "a withdrawn result is not rescored")
        editions = (run.manifest.predicate.edition for run in scorings)
        require(holdout.manifest.edition not in editions, "a run is scored once on each edition")
        obstacle = rescores.obstacle(earlier.original.manifest.predicate, holdout.manifest)
        require(not obstacle, f"a run is not rescored once {obstacle}")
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
            rescores=earlier,
            rescored_as=None,
            rivals=(),
        )
        for scoring in scorings:
            scoring.rescored_as = position
        self._add_run(run)
        self._attest(run, "scored", entry.attestation)

    def _compare(self, entry: entries.Compare) -> None:
        runs = [run for attestation in entry.results if (run := self.run_attested_as(attestation))]
        require(len(runs) == len(entry.results), "a comparison is of results on a holdout in the ledger")
        require_comparable(runs)
        grant: Signed[Agreement] | None
        if entry.agreement:
            manifest, grant = self._grants.take_comparison(entry, runs)
        else:
            manifest, grant = self.holdout(runs[0].charge.holdout).admit_comparison(runs, entry.date)
        new = {*map(frozenset, combinations(entry.results, 2))} - self._first_comparisons.keys()
        require(
            entry.bits == comparison_price(manifest.predicate, len(new)),
            "a comparison costs the price of the pairs that are new",
        )
        if not entry.agreement:
            self.holdout(manifest.predicate.name).pay_for_comparison(entry.bits)
        compared = Compared(len(self.tree), entry.attestation, runs, entry.bits, entry.date, manifest, grant)
        self.comparisons[compared.position] = compared
        self._first_comparisons |= dict.fromkeys(new, compared)

    def _withdraw(self, withdrawn: Signed[Withdrawal]) -> None:
        attestation = withdrawn.subject.digest.sha256
        require(attestation in self.attestations, "a withdrawal names a result in the ledger")
        require(self.attestations[attestation] not in self.comparisons, "a comparison is not withdrawn")
        if run := self._run_by_attestation.get(attestation):
            require(not run.withdrawal, "a result is withdrawn once")
            require(
                not self.holdout(run.charge.holdout).custodian_key, "only the custodian withdraws a result"
            )
            for scoring in self.scorings_of(run):
                scoring.withdrawal = withdrawn.predicate
        else:
            require(self.attestations[attestation] not in self.withdrawn_public, "a result is withdrawn once")
            self.withdrawn_public[self.attestations[attestation]] = withdrawn.predicate

    def _attest(self, run: Run, status: Status, attestation: str) -> None:
        require(status != "not_better" or run.charge.terms.if_better, "only a try can be not better")
        run.status, run.attested_at, run.attestation = status, len(self.tree), attestation
        self._run_by_attestation[attestation] = run

    def _add_run(self, run: Run) -> None:
        self.runs[run.position] = run
        account = run.charge.holdout, name_key(run.charge.terms.organisation)
        self._runs_by_account.setdefault(account, []).append(run)
