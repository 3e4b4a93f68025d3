"""How these vectors were made: `PYTHONPATH=tests python tests/vectors/comparisons-and-tries/generate.py NEW_FOLDER`.

The committed vectors are never made again: they stand for files that users already hold.
"""

import copy
import datetime
import json
import shutil
import sys
import tempfile
from pathlib import Path

import harness
from harness import published
from harness.models import to_builtins
from harness.trust import signing
from harness.trust.bundle import Bundle, Subject
from harness.trust.statements import Submission, today
from support import write_jsonl
from support.corrections import choice_rows, judged_rows, with_any_judge
from support.releases import compare, default_workspace, enter, make_pilot

FAR = datetime.date(2999, 1, 1)
LEFT_OUT = object()


def statement(file):
    return json.loads(Bundle.parse(file.read_bytes()).dsse_envelope.payload)


def predicate(file):
    return statement(file)["predicate"]


def edited(file, changes, signer):
    """The file's statement with some dotted paths changed, signed by the first keys of a workspace."""
    whole = statement(file)
    for path, value in changes.items():
        *parents, last = (int(step) if step.isdigit() else step for step in path.split("."))
        node = whole if path.startswith("subject") else whole["predicate"]
        for parent in parents:
            node = node[parent]
        if value is LEFT_OUT:
            del node[last]
        else:
            node[last] = copy.deepcopy(value)
    return signing.sign_payload(signer.keyring().sets[0].signing_key, json.dumps(whole).encode()).to_bytes()


def submission(team, agreement, image, **fields):
    asked = Submission(
        holdout="main",
        lineage=predicate(agreement)["lineage"],
        organisation="Team",
        agreement=Bundle.parse(agreement.read_bytes()).id,
        terms=None,
        level="standard",
        date=today(),
        nonce="0" * 32,
        **fields,
    )
    return team.keyring().sets[0].sign(image, asked)


def make_good(scratch):
    ws = default_workspace(scratch / "custodian", products=["Alpha", "Beta", "Gamma"], runs=8, expires=FAR)
    good = {}
    alpha = good["product"] = enter(ws, range(4), product="Alpha")
    beta, gamma = enter(ws, range(32), product="Beta"), enter(ws, range(2, 36), product="Gamma")
    good["comparison"] = compare(ws, beta, alpha).file
    good["comparison-with-a-repeat"] = compare(ws, alpha, beta, gamma).file
    good["comparison-of-repeats-alone"] = compare(ws, gamma, alpha).file
    good["try-not-better"] = enter(ws, range(26), product="Beta", if_better=True)
    good["try-better"] = enter(ws, range(25), product="Beta", if_better=True)
    good["try-void"] = enter(ws, product="Beta", if_better=True, void=True)
    one_band = good["run-after-a-try"] = enter(ws, range(26), product="Gamma")

    harness.agree("Solo", holdout="main", runs=5, expires=FAR, workspace=ws)
    enter(ws, range(320, 390), org="Solo", level="detailed")
    good["try-first-to-pass-the-gates"] = enter(ws, [*range(90), 320, 321], org="Solo", if_better=True)
    good["try-better-in-detail"] = enter(
        ws, [*range(9), 320, 321], org="Solo", if_better=True, level="detailed"
    )

    team = harness.Workspace(scratch / "team")
    card = harness.init("Team", locked=False, workspace=team).card
    harness.agree("Team", holdout="main", expires=FAR, workspace=ws)
    enter(ws, range(9), org="Team")
    harness.agree("Team", holdout="main", card=card, out=scratch / "for-team", expires=FAR, workspace=ws)
    image, agreement = Subject.of("Checker", "c" * 64), scratch / "for-team" / "agreement.json"
    asked = submission(team, agreement, image, if_better=True)
    good["try-submitted"] = enter(ws, range(9), org="Team", if_better=True, image=image, submission=asked)

    pilot = make_pilot(ws, scratch / "pilot", products=["A", "B"], expires=FAR)
    vendors = [enter(pilot, range(n), org="Pilot", product=name) for n, name in ((3, "A"), (40, "B"))]
    good["comparison-by-a-pilot"] = compare(pilot, *vendors).file
    good["try-by-a-pilot"] = enter(pilot, range(3), org="Pilot", product="A", if_better=True)
    for file in (*vendors, good["comparison-by-a-pilot"], good["try-by-a-pilot"]):
        harness.import_attestation(file, workspace=ws)

    # In two groups of 100, two bands in all are not enough, and three are.
    sets = {
        "choice": choice_rows({"a": 100, "b": 100}),
        "judged": judged_rows({"0": 300, "1": 100, "2": 100})[300:],
    }
    for name, rows in sets.items():
        with with_any_judge():
            rules = harness.Rules(judge="judge:1" if name == "judged" else None)
            harness.seal(write_jsonl(scratch / f"{name}.jsonl", rows), name=name, rules=rules, workspace=ws)
        harness.agree("Solo", holdout=name, runs=4, expires=FAR, workspace=ws)
        first, good[f"try-not-better-{name}"], good[f"try-better-{name}"] = (
            enter(ws, [*range(a), *range(100, 100 + b)], org="Solo", holdout=name, if_better=True)
            for a, b in ((36, 36), (30, 30), (25, 30))
        )
        good[f"comparison-{name}"] = compare(ws, good[f"try-better-{name}"], first).file

    others = {
        "one band": predicate(one_band),
        "plain request": to_builtins(submission(team, agreement, image)),
    }
    return ws, pilot, team, good, others


def make_bad(ws, pilot, team, good, others):
    """By name: the step that refuses it, words of the message, the good file, the changes and the signer."""
    pair, three, piloted = good["comparison"], good["comparison-with-a-repeat"], good["comparison-by-a-pilot"]
    missed, better = good["try-not-better"], good["try-better"]
    scored = {name: predicate(better)[name] for name in ("counts", "figures")}
    near = {name: others["one band"][name] for name in ("counts", "figures")}
    a_band_nearer = {"if_better.counts.wrong/a": {"low": 26, "high": 30, "of": 100}}
    fewer_rejects = {
        f"if_better.counts.{name}": {"low": 0, "high": 0, "of": 70} for name in ("false_reject", "not_passed")
    }
    return {
        "comparison-unknown-field": (1, "unknown field", pair, {"p": 0.001}, ws),
        "comparison-unknown-finding": (1, "damaged", pair, {"pairs.0.findings.false_pass": "0.003"}, ws),
        "comparison-of-one-result": (1, "damaged", pair, {"results.1": LEFT_OUT, "pairs": [], "bits": 0}, ws),
        "comparison-by-a-team": (4, "not signed", pair, {}, team),
        "comparison-by-a-pilot-without-its-grant": (4, "not signed", piloted, {"agreement": LEFT_OUT}, pilot),
        "comparison-by-the-custodian-under-a-grant": (4, "not signed", piloted, {}, ws),
        "comparison-under-a-teams-agreement": (
            4,
            "no pilot's grant",
            pair,
            {"agreement": predicate(better)["agreement"]},
            ws,
        ),
        "comparison-passed-off-as-the-custodians": (
            4,
            "who operated",
            piloted,
            {"operator": "custodian"},
            pilot,
        ),
        "comparison-other-holdout": (5, "misstates its holdout", pair, {"holdout": "choice"}, ws),
        "comparison-other-subject": (
            5,
            "misstates its holdout",
            pair,
            {"subject.0.digest.sha256": "0" * 64},
            ws,
        ),
        "comparison-by-a-pilot-of-another": (
            5,
            "another organisation",
            piloted,
            {"results.1.organisation": "Acme"},
            pilot,
        ),
        "comparison-dated-before-its-edition": (6, "date", pair, {"date": "2001-01-01"}, ws),
        "comparison-after-its-grant": (6, "date", piloted, {"date": "2999-01-02"}, pilot),
        "comparison-too-cheap": (7, "wrong cost", pair, {"bits": 3}, ws),
        "comparison-charged-for-a-repeat": (7, "wrong cost", three, {"bits": 10}, ws),
        "comparison-result-twice": (8, "twice", pair, {"results.1": predicate(pair)["results"][0]}, ws),
        "comparison-pair-left-out": (8, "each pair", three, {"pairs.0": LEFT_OUT}, ws),
        "comparison-pair-turned-round": (8, "each pair", pair, {"pairs.0.a": 1, "pairs.0.b": 0}, ws),
        "comparison-measure-added": (8, "other measures", pair, {"pairs.0.findings.missed": "better"}, ws),
        "comparison-measure-left-out": (
            8,
            "other measures",
            pair,
            {"pairs.0.findings.false_reject": LEFT_OUT},
            ws,
        ),
        "comparison-uncorrected": (9, "not corrected", three, {"pairs.1.among": 1}, ws),
        "product-not-named": (6, "not among them", good["product"], {"subject.0.name": "Delta"}, ws),
        "product-spelt-otherwise": (6, "spells", good["product"], {"subject.0.name": "ALPHA"}, ws),
        "try-not-asked-for": (
            6,
            "not for a try",
            good["try-submitted"],
            {"submission": others["plain request"]},
            ws,
        ),
        "try-nothing-to-beat": (7, "no result to beat", missed, {"if_better": LEFT_OUT}, ws),
        "try-not-better-too-cheap": (7, "wrong cost", missed, {"disclosure.bits": 5}, ws),
        "try-better-at-the-ordinary-price": (7, "wrong cost", better, {"disclosure.bits": 27}, ws),
        "try-void-at-the-cheap-price": (7, "wrong cost", good["try-void"], {"disclosure.bits": 6}, ws),
        "try-with-no-deadline": (7, "wrong cost", missed, {"disclosure.deadline_s": None}, ws),
        "try-one-too-many-allowed": (
            7,
            "beyond",
            missed,
            {"runs_allowed": predicate(missed)["runs_allowed"] + 1},
            ws,
        ),
        "try-more-cheap-runs-than-runs": (7, "beyond", missed, {"earlier_not_better": 4}, ws),
        "try-earlier-tries-left-out": (
            7,
            "beyond",
            better,
            {"earlier_not_better": LEFT_OUT},
            ws,
        ),
        "try-not-better-with-counts": (8, "yet has figures", missed, scored, ws),
        "try-not-better-but-ranked": (8, "yet has figures", missed, {"unranked": None}, ws),
        "try-impossible-best": (
            8,
            "no level can release",
            better,
            {"if_better.counts.false_pass.low": 32},
            ws,
        ),
        "try-one-band-better": (8, "not clearly better", better, near, ws),
        "try-worse-on-the-other-measure": (
            8,
            "not clearly better",
            good["try-better-in-detail"],
            fewer_rejects,
            ws,
        ),
        "try-two-bands-over-two-groups": (
            8,
            "not clearly better",
            good["try-better-choice"],
            a_band_nearer,
            ws,
        ),
    }


def main(root):
    with tempfile.TemporaryDirectory() as scratch:
        made = make_good(Path(scratch))
        ws, good = made[0], made[3]
        root.mkdir(exist_ok=True)
        index = []
        for name, file in good.items():
            for ending in ("", ".tlog-proof"):
                shutil.copy(f"{file}{ending}", root / f"good-{name}.json{ending}")
            index.append({"file": f"good-{name}.json", "valid": True, "step": None, "cause": None})
        for name, (step, cause, file, changes, signer) in make_bad(*made).items():
            (root / f"bad-{name}.json").write_bytes(edited(file, changes, signer))
            index.append({"file": f"bad-{name}.json", "valid": False, "step": step, "cause": cause})
        wrong_proof = root / "bad-comparison-with-another-proof.json"
        shutil.copy(good["comparison"], wrong_proof)
        shutil.copy(f"{good['comparison-with-a-repeat']}.tlog-proof", f"{wrong_proof}.tlog-proof")
        index.append(
            {"file": wrong_proof.name, "valid": False, "step": 10, "cause": "for another attestation"}
        )
        (root / "vectors.json").write_text(json.dumps({"version": 1, "vectors": index}, indent=1) + "\n")
        shutil.copy(ws.public_key, root / "signing.pub")
        with ws.ledger() as ledger:
            published.write(root / "ledger", ledger.publication())
        (root / "ledger" / published.GIT_ATTRIBUTES).unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
