"""The demo: a public run, a sealed holdout, an attestation and a leaderboard, in a throwaway workspace.

It is a program written against the public API, as a user's would be. So it takes the public names from
`harness` itself, and is the one module below `api/` that calls the public functions.
"""

import json
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import (
    Rules,
    agree,
    attest,
    audit,
    evaluate,
    files,
    init,
    publish,
    run,
    seal,
    shipped,
    tasks,
    verify,
)
from harness.custody import sample
from harness.custody.workspace import Workspace
from harness.errors import CheckFailed, NotReady
from harness.fixtures.read import FixtureSet
from harness.models import to_bytes
from harness.report import custody
from harness.report.attestation import findings, summary
from harness.report.terminal import columns, render
from harness.sandbox.build import build
from harness.sandbox.engine import connect
from harness.site import words
from harness.site.boards import boards_of
from harness.site.build import compared_text
from harness.site.rows import Board
from harness.tasks.base import Score
from harness.trust.bundle import Bundle

IMAGE = "holdout-harness-baseline:demo"
ORG = "Sample: baseline"
HOLDOUT = "sample"
RIVALS = {
    "Sample: keywords": ("suspicious", "keywords"),
    "Sample: no citation": ("no-citation",),
    "Sample: always warn": ("always-warn",),
}
"""The rules of images/demo that each sample entry runs on the holdout, in order."""

Narrator = Callable[[str], None]


@dataclass(frozen=True, slots=True)
class Demo:
    """What `demo` made. With no Docker engine, only `public` and `missing` are set."""

    public: Score
    """The baseline verifier's figures on the public set."""
    missing: str | None = None
    """Why only the public half ran, if so."""
    workspace: Path | None = None
    """The folder that holds everything."""
    attestation: Path | None = None
    """The baseline's attestation on the sample holdout."""
    key: Path | None = None
    """The sample custodian's public key file."""
    tampered_refused: str | None = None
    """Why `verify` refused an edited copy of the attestation."""
    site: Path | None = None
    """The leaderboard's front page."""


def run_demo(out: files.StrPath | None, narrate: Narrator) -> Demo:
    folder = files.make_empty_folder(out) if out else None
    try:
        connect(allow_remote=False).close()
    except NotReady as error:
        narrate("== No Docker engine: running the baseline verifier on the public set as a local command")
        command = shlex.join([sys.executable, str(shipped.IMAGES / "baseline" / "verifier.py")])
        public = _show_public(run(command=command).score, narrate)
        narrate(f"\nThe holdout and the leaderboard were left out: a signed run needs the sandbox.\n{error}")
        return Demo(public, missing=str(error))

    narrate(f"== A team builds its verifier as {IMAGE}, and scores it on the public set")
    built = build(shipped.IMAGES / "baseline", IMAGE)
    public = _show_public(run(built).score, narrate)

    folder = folder or Path(tempfile.mkdtemp(prefix="harness-demo-"))
    ws = Workspace(folder, keys=folder / "keys")
    narrate("\n== A custodian makes keys, seals the sample holdout and signs an agreement")
    init("Sample custodian", locked=False, workspace=ws)
    rules = Rules(gates={"not_failed": 1.0})
    narrate(custody.sealed_text(seal(_sample_set(), name=HOLDOUT, rules=rules, workspace=ws)))
    narrate(
        "No verifier here fails half of the faulty answers, so this policy lifts the gate that asks for that."
    )
    narrate(custody.agreed_text(agree(ORG, holdout=HOLDOUT, workspace=ws)))

    narrate("\n== The custodian evaluates the image in the sandbox, and signs the result")
    attestation = folder / "sample-attestation.json"
    narrate(summary(evaluate(IMAGE, holdout=HOLDOUT, org=ORG, out=attestation, workspace=ws)))

    narrate("\n== An auditor verifies it with the custodian's public key")
    proven = verify(attestation, key=ws.public_key, image=IMAGE)
    narrate(findings(proven.attestation, proven.checkpoint, proven.image))

    narrate("\n== Someone edits the false passes down to zero")
    refusal = _tamper(attestation, folder / "sample-tampered.json", ws.public_key)
    narrate(f"Refused. {refusal}")

    narrate("\n== Some crude sample verifiers enter too, on the holdout and on the public set")
    _enter_rivals(ws, built.bases[0])

    narrate("\n== The custodian publishes the leaderboard, and an auditor recomputes it from the ledger")
    site = folder / "site"
    publish(site, workspace=ws)
    audited = audit(site, key=ws.public_key)
    for board in boards_of(audited.ledger):
        narrate(_board_text(board) + "\n")
    narrate(f"Audit passed. {compared_text(audited.compared)}")

    key = ["--key", str(ws.public_key)]
    narrate(f"\nEverything is in {folder}. Try:")
    narrate("  " + shlex.join(["harness", "verify", str(attestation), *key]))
    narrate("  " + shlex.join(["harness", "audit", str(site), *key]))
    narrate(f"\nOpen the leaderboard in a browser:\n  {(site / 'index.html').resolve().as_uri()}")
    return Demo(public, None, folder, attestation, ws.public_key, refusal, site / "index.html")


def _enter_rivals(ws: Workspace, base: str) -> None:
    out = files.make_folder(ws.path / "results")
    attest(IMAGE, org=ORG, out=out / "baseline-public.json", workspace=ws)
    for org, rules in RIVALS.items():
        agree(org, holdout=HOLDOUT, workspace=ws)
        for rule in rules:
            image = _build_rule(rule, base)
            evaluate(image, holdout=HOLDOUT, org=org, out=out / f"{rule}.json", workspace=ws)
        attest(image, org=org, out=out / f"{rule}-public.json", workspace=ws)


def _build_rule(rule: str, base: str) -> str:
    with tempfile.TemporaryDirectory() as context:
        for name in ("Dockerfile", "serve.py", "verifier.py"):
            shutil.copy(shipped.IMAGES / "demo" / name, context)
        choice = Path(context, "rule.txt")
        choice.write_text(rule)
        choice.chmod(0o644)  # Whatever the umask, the image's user must read it.
        return build(context, f"holdout-harness-{rule}:demo", base=base)


def _board_text(board: Board) -> str:
    task = tasks.get(board.task)
    rows = [
        [
            str(entry.ranks or "unranked"),
            entry.org,
            *(words.rate(task, entry, name).lead for name in task.headline),
        ]
        for entry in board.entries
    ]
    title = words.title(board) + " (SAMPLE)" * board.sample
    header = ["possible ranks", "entry", *(task.title(name).lower() for name in task.headline)]
    return f"{title}\n{columns([header, *rows])}"


def _show_public(score: Score, narrate: Narrator) -> Score:
    narrate(render(tasks.get(score["task"]).views(score)[:2]))
    narrate("\nThe baseline checks only the form of citations, so most faulty answers get past it.")
    return score


def _sample_set() -> FixtureSet:
    fixtures = sample.open_sample()
    lines = list(range(1, len(fixtures) + 1))
    return FixtureSet(tasks.get(sample.TASK), fixtures, shipped.SAMPLE_HOLDOUT, lines, "line", {})


def _tamper(original: Path, copy: Path, key: Path) -> str:
    """Write an edited copy, and return why `verify` refuses it."""
    bundle = Bundle.parse(files.read(original))
    statement = json.loads(bundle.dsse_envelope.payload)
    statement["predicate"]["counts"]["false_pass"] |= {"low": 0, "high": 0}
    edited = bundle.dsse_envelope.model_copy(update={"payload": to_bytes(statement)})
    files.create(copy, bundle.model_copy(update={"dsse_envelope": edited}).to_bytes())
    try:
        verify(copy, key=key)
    except CheckFailed as error:
        return error.cause
    raise CheckFailed("A tampered attestation was accepted.", "Please report this.")
