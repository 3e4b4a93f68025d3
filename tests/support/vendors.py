"""Verifiers with chosen mistakes, run with real evidence and no container, for tests of choosing among them."""

import hashlib

import harness
from harness.custody.evidence import seal_evidence
from harness.custody.results import enter_result
from harness.tasks.verdict import TASK, Answer
from harness.trust import policy
from harness.trust.bundle import Subject
from harness.trust.statements import Best, today
from support import fixture_rows, make_workspace
from support.corrections import open_edition

ROWS = fixture_rows(160, 70)
MISTAKES = {"Alpha": (range(8), range(0)), "Beta": (range(19), range(2)), "Gamma": (range(60), range(1))}
"""Each one's false passes and false rejects. Bands can't tell Alpha from Beta, and the paired test can."""


def name_products(ws, org, *products):
    harness.agree(org, holdout="main", budget_bits=2000, products=products, workspace=ws)


def answers_with(fixtures, false_passes, false_rejects, warns=False):
    """Mistakes are given by their place among the fixtures that should fail, and among those that should pass."""
    wrong = {f"f{at}": "pass" for at in false_passes} | {f"f{160 + at}": "fail" for at in false_rejects}
    return [Answer("warn" if warns else wrong.get(f.id, f.expected_verdict)) for f in fixtures]


def enter_vendor(ws, name, false_passes=(), false_rejects=(), *, org="Acme", beat=None, warns=False):
    """A signed run, saved as NAME.json. With a result to `beat`, it is a try, saved as NAME-try.json."""
    image = Subject.of(name, hashlib.sha256(repr((name, false_passes)).encode()).hexdigest())
    best = beat and Best(attestation=beat.id, counts=beat.result.counts)
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        target = writer.history.holdout("main")
        manifest, fixtures = target.manifest, open_edition(ws, target.current)
        answers = answers_with(fixtures, false_passes, false_rejects, warns)
        profile = policy.profile_for(manifest.policy, isolate=False, runtime=None, gpus=None)
        charge = target.next_charge(org, "standard", image, profile, today(), harness.__version__, best=best)
        run = writer.history.runs[writer.append(charge)]
        counts = policy.plan_for(manifest, "standard").release(TASK.tally(fixtures, answers))
        evidence = seal_evidence(answers, [None] * len(answers), manifest.holders)
        found = enter_result(writer, run, counts, evidence)[1]
    (ws.path / f"{name}{'-try' * bool(beat)}.json").write_bytes(found.signed.bundle.to_bytes())
    return found


def three_vendors(folder):
    """A workspace in which Acme has run three products, the worst last, and their attestations by name."""
    ws = make_workspace(folder, ROWS)
    name_products(ws, "Acme", *MISTAKES, "Delta")
    return ws, {name: enter_vendor(ws, name, *made) for name, made in MISTAKES.items()}
