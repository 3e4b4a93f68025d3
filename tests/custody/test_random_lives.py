"""Whatever the order of runs, tries, comparisons and renewals, each charge can be signed and the sums hold."""

from collections import Counter
from contextlib import suppress
from random import Random

import pytest

import harness
from harness.custody import results
from harness.trust import policy
from support import fixture_rows, make_workspace
from support.corrections import audited, history, relabelled, reseal
from support.releases import compare, enter, make_pilot, renew

PRODUCTS = ["A", "B"]


class Life:
    """One organisation, which the custodian runs for or which runs as a pilot."""

    def __init__(self, folder, chance, is_pilot):
        self.chance, self.budget, self.files, self.to_hand_in = chance, 100, [], []
        self.custodian = self.ws = make_workspace(folder / "custodian", fixture_rows(60, 40), org="Other")
        if is_pilot:
            self.ws = make_pilot(self.custodian, folder / "pilot", "Acme", products=PRODUCTS, budget_bits=100)
        self.renew()

    def run(self, **options):
        chance = self.chance
        options |= {"level": chance.choice(["standard"] * 3 + ["detailed"]), "void": chance.random() < 0.1}
        with suppress(harness.Refused):
            return enter(
                self.ws,
                range(chance.randrange(30)),
                product=chance.choice(PRODUCTS),
                if_better=chance.random() < 0.8,
                **options,
            )

    def evaluate(self):
        if file := self.run():
            self.files.append(file)
            self.to_hand_in.append(file)

    def interrupt(self):
        self.run(finish=False)

    def resume(self):
        with self.ws.ledger() as ledger, ledger.write(self.ws.keyring()) as writer:
            finished = [
                results.enter_result(writer, run, self._counts(run))[0]
                for run in list(writer.history.runs.values())
                if run.attested_at is None
            ]
        for entry in finished:
            harness.export_attestation(
                entry, out=(out := self.ws.path / f"resumed-{entry}.json"), workspace=self.ws
            )
            self.to_hand_in.append(out)

    def _counts(self, run):
        wrong = Counter(dict.fromkeys(("false_pass", "not_failed"), self.chance.randrange(30)))
        return policy.plan_for(run.manifest.predicate, run.charge.disclosure.level).release(wrong)

    def compare(self):
        with suppress(harness.Refused, harness.BadInput):
            signed = compare(
                self.ws, *self.chance.sample(self.files, min(len(self.files), self.chance.choice([2, 2, 3])))
            )
            self.to_hand_in += [signed.file] * signed.new

    def renew(self):
        self.budget += self.chance.choice([0, 7, 40])
        if self.ws is self.custodian:
            harness.agree(
                "Acme", holdout="main", products=PRODUCTS, budget_bits=self.budget, workspace=self.ws
            )
        else:
            renew(self.custodian, self.ws, "Acme", budget_bits=self.budget)

    def rotate(self):
        harness.rotate(workspace=self.ws)
        self.renew()

    def correct(self):
        rows = relabelled(fixture_rows(self.chance.choice([35, 60, 150]), 40), self.chance.randrange(30))
        reseal(self.custodian, rows, rules={"deadline_s": self.chance.choice([4, 16384])})
        harness.rescore("main", reason="A label.", workspace=self.custodian)
        self.renew()


@pytest.mark.parametrize("is_pilot", [False, True])
@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=pytest.mark.slow if seed else pytest.mark.long) for seed in range(12)]
)
def test_a_random_life(tmp_path, seed, is_pilot):
    life = Life(tmp_path, chance := Random(seed), is_pilot)
    steps = [life.evaluate] * 12 + [life.compare] * 5 + [life.renew] * 3 + [life.interrupt, life.resume] * 2
    for step in chance.choices([*steps, life.correct, life.rotate], k=40):
        step()
    life.resume()
    if is_pilot:
        for file in life.to_hand_in:
            harness.import_attestation(file, workspace=life.custodian)
    ledger = audited(life.custodian)
    charged = sum(
        each.result.disclosure.bits for each in ledger.attestations.values() if not each.result.rescoring
    )
    compared = sum(each.comparison.bits for each in ledger.comparisons.values())
    account = history(life.ws).holdout("main").account("Acme")
    assert charged + compared * is_pilot <= account.spent <= life.budget
    assert is_pilot or charged == account.spent
    ranked = [run.board + run.entrant for at, run in ledger.history.runs.items() if ledger.fates[at].ranked]
    assert len(ranked) == len(set(ranked))
