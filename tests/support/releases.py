"""Runs with chosen mistakes, real evidence and no container, for tries and signed comparisons."""

import hashlib
import itertools

import harness
from harness import tasks
from harness.custody import holdout_folder, results, sealed
from harness.custody.evidence import seal_evidence
from harness.tasks import choice, verdict
from harness.tasks.examples import split_examples
from harness.tasks.judged import grades
from harness.trust import chain, policy
from harness.trust.bundle import Subject
from harness.trust.statements import today
from support import fixture_rows, write_jsonl

_numbers = itertools.count()


def answer(task, fixture, right):
    """The right answer, or the worst."""
    if task.name == "verdict":
        expected = fixture.expected_verdict
        return verdict.Answer(expected if right else verdict.ROWS[expected].worst)
    if task.name == "choice":
        return choice.Answer(fixture.correct if right else "?")
    return grades.Answer(2 if right else 0)


def enter(
    ws, wrong=(), *, org="Acme", product=None, if_better=False, level="standard", finish=True, **options
):
    """Charge and sign a run that gets the fixtures at the places `wrong` wrong, and write it out.

    It returns the file, or with `finish=False` the position of the charge. `void=True` closes the run as void.
    """
    number, wrong = next(_numbers), set(wrong)
    image = options.get("image") or Subject.of(
        product or f"image:{number}", hashlib.sha256(b"%d" % number).hexdigest()
    )
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:
        history = writer.history
        target = history.holdout(options.get("holdout", "main"))
        manifest, task = target.manifest, tasks.get(target.manifest.task)
        profile = policy.profile_for(manifest.policy, isolate=False, runtime=None, gpus=None)
        best = results.best_of(ledger, history.rivals(manifest.name, org, product) if if_better else ())
        charge = target.next_charge(
            org,
            level,
            image,
            profile,
            today(),
            harness.__version__,
            best=best,
            submission=options.get("submission"),
        )
        run = history.runs[writer.append(charge)]
        if not finish:
            return run.position
        ciphertext = holdout_folder.locate(ws.holdout_folder(manifest.name), run.manifest, run.agreement)
        fixtures = sealed.open_fixtures(ciphertext, ws.keyring().identities, task)
        scored, _ = split_examples(task, fixtures, manifest.policy.shots)
        answers = [answer(task, fixture, at not in wrong) for at, fixture in enumerate(scored)]
        counts = policy.plan_for(manifest, level).release(task.tally(scored, answers))
        readers = [*manifest.holders, *chain.operators(manifest, run.agreement.predicate)]
        evidence = options.get("evidence", seal_evidence)(answers, [None] * len(answers), readers)
        position, _ = results.enter_result(
            writer, run, *((None,) if options.get("void") else (counts, evidence))
        )
    harness.export_attestation(position, out=(out := ws.path / f"run-{number}.json"), workspace=ws)
    return out


def default_workspace(folder, **agreement):
    """A holdout of 320, 70 and 30 fixtures, and an agreement with Acme, each with its default budget."""
    ws = harness.Workspace(folder)
    harness.init("Test custodian", locked=False, workspace=ws)
    harness.seal(
        write_jsonl(folder / "plaintext.jsonl", fixture_rows(320, 70, 30)), name="main", workspace=ws
    )
    harness.agree("Acme", holdout="main", workspace=ws, **agreement)
    return ws


def make_pilot(custodian, folder, org="Pilot", **terms):
    pilot = harness.Workspace(folder)
    harness.init(org, locked=False, workspace=pilot)
    renew(custodian, pilot, org, **terms)
    return pilot


def renew(custodian, pilot, org="Pilot", **terms):
    out = custodian.path / f"grant-{next(_numbers)}"
    harness.agree(org, holdout="main", self_run=pilot.card, out=out, workspace=custodian, **terms)
    return harness.accept(out, key=custodian.public_key, workspace=pilot)


def compare(ws, *files):
    return harness.sign_comparison(files, out=ws.path / f"comparison-{next(_numbers)}.json", workspace=ws)


def result_of(file, ws):
    return harness.verify(file, key=ws.public_key).attestation.result


def spent(ws):
    """By the holdout, and by each organisation."""
    [holdout] = harness.list_ledger(workspace=ws).holdouts
    return holdout.spent_bits, *(each.spent_bits for each in holdout.organisations)


def standings(ws):
    return [run.fate.reason or "ranked" for run in harness.list_ledger(workspace=ws).runs]
