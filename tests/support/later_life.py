"""Submissions, rescores and withdrawals, made through the ledger's writer with no command and no container.

Each function takes changes to what it would sign, so that a test can break one rule at a time.
"""

import hashlib
import os
from collections import Counter

import harness
from harness import tasks
from harness.custody.keys import KeySet
from harness.custody.results import enter_result
from harness.disclosure.rescoring import rescore_bits
from harness.trust import entries, policy
from harness.trust.attestation import Attestation
from harness.trust.bundle import Subject, unverified
from harness.trust.statements import Rescoring, Result, Submission, Withdrawal, today
from support import write_jsonl

TERMS = hashlib.sha256(b"The terms").hexdigest()


def image_of(name):
    return Subject.of(name, hashlib.sha256(name.encode()).hexdigest())


def append(workspace, entry):
    with workspace.ledger() as ledger, ledger.write(workspace.keyring()) as writer:
        return writer.append(entry)


def holdout_of(workspace):
    with workspace.ledger() as ledger:
        return ledger.read().holdout("main")


def bind(workspace, org="Acme", team=None, terms=TERMS):
    """Renew the agreement with a team's key bound, and return that team's keys."""
    team, holdout = team or KeySet.generate(f"{org} team"), holdout_of(workspace)
    agreed = holdout.account(org).agreement
    changes = {"number": holdout.next_number(org), "team": team.party, "terms": terms, "date": today()}
    signed = workspace.keyring().sets[-1].sign(agreed.subject, agreed.predicate.model_copy(update=changes))
    append(workspace, entries.Agree(agreement=signed))
    return team


def submit(workspace, team, org="Acme", product="Checker", **changes):
    agreed = holdout_of(workspace).account(org).agreement
    submission = Submission(
        holdout="main",
        lineage=agreed.predicate.lineage,
        organisation=org,
        agreement=agreed.bundle.id,
        terms=agreed.predicate.terms,
        level="standard",
        date=today(),
        nonce=os.urandom(16).hex(),
    )
    return team.sign(image_of(product), submission.model_copy(update=changes))


def next_charge(workspace, submission, org="Acme", product="Checker"):
    holdout = holdout_of(workspace)
    profile = policy.profile_for(holdout.manifest.policy, isolate=False, runtime=None, gpus=None)
    return holdout.next_charge(
        org, "standard", image_of(product), profile, today(), "0", submission=submission
    )


def run_submitted(workspace, submission, counts=(), org="Acme", product="Checker"):
    charge = next_charge(workspace, submission, org, product)
    with workspace.ledger() as ledger, ledger.write(workspace.keyring()) as writer:
        position = writer.append(charge)
        run = writer.history.runs[position]
        release = policy.plan_for(run.manifest.predicate, "standard").release(Counter(dict(counts)))
        return enter_result(writer, run, release)[1]


def fail_rehearsal(workspace, org="Acme", image="broken:1", submission=None):
    image = image_of(image)
    return append(
        workspace,
        entries.Rehearsal(
            holdout="main", organisation=org, image=image, fault="crash", date=today(), submission=submission
        ),
    )


def new_edition(workspace, rows, **rules):
    source = write_jsonl(workspace.path / "edition.jsonl", rows)
    harness.reseal(source, name="main", rules=harness.Rules(**rules) if rules else None, workspace=workspace)
    source.unlink()


def rescored(workspace, earlier, counts=(), *, changed=3, reason="Three labels were wrong.", **changes):
    """What a rescore of the attestation `earlier` says, on the current edition."""
    sealed, before = holdout_of(workspace).current, earlier.result
    manifest = sealed.predicate
    plan = policy.plan_for(manifest, before.disclosure.level)
    release = plan.release(Counter(dict(counts)))
    figures, unranked = policy.derived(tasks.get(manifest.task), release, manifest.policy.gates)
    stated = {
        "of": earlier.id,
        "counts": before.counts,
        "changed": changed,
        "reason": reason,
        "date": today(),
    }
    rescoring = Rescoring(**stated).model_copy(update=changes.pop("rescoring", {}))
    bits = rescore_bits(plan, rescoring.counts, rescoring.changed) + changes.pop("extra_bits", 0)
    with workspace.ledger() as ledger:
        history = ledger.read()
    return before.model_copy(
        update={
            "counts": release,
            "figures": figures,
            "unranked": unranked,
            "disclosure": before.disclosure.model_copy(update={"bits": bits}),
            "manifest": sealed.bundle,
            "rotations": tuple(history.rotations),
            "log_key": history.owner.log_key,
            "rescoring": rescoring,
            **changes,
        }
    )


def rescore(workspace, earlier, counts=(), *, keys=None, image=None, entry=None, **changes):
    """Enter a rescore. Nothing verifies it first, so it is the audit that must refuse a false one."""
    result = rescored(workspace, earlier, counts, **changes)
    bundle = (keys or workspace.keyring().sets[-1]).sign(image or earlier.image, result)
    stated = {"of": earlier.id, "bits": result.disclosure.bits, "date": today(), "attestation": bundle.id}
    with workspace.ledger() as ledger, ledger.write(workspace.keyring()) as writer:
        writer.attest(entries.Rescore(**stated | (entry or {})), bundle.to_bytes())
    return Attestation(unverified(bundle, Result), None)


def withdraw(workspace, attestation, reason="It was another team's image.", keys=None):
    subject = Subject.of("attestation", attestation.id)
    signed = (keys or workspace.keyring().sets[-1]).sign(subject, Withdrawal(reason=reason, date=today()))
    return append(workspace, entries.Withdraw(withdrawal=signed))
