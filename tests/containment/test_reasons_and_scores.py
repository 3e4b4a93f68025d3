"""On a holdout, a reply's `reason` and `score` are not even parsed."""

import re

from harness.evaluation import progress
from harness.public.transcript import Transcript
from harness.runner import session
from harness.runner.pool import Pool

ORDERS = ["[reason]", *(f"[malformed {kind}]" for kind in ("types", "huge", "text", "deep"))]
SCORE = b"0.123456789"


def observe(rig, monkeypatch):
    """The signed result, all that was saved before its encryption, and the replies that were parsed for a reason."""
    saved, parsed, real = [], [], session.explanation_in
    monkeypatch.setattr(progress.Progress, "save", lambda _, data: saved.append(data))
    monkeypatch.setattr("harness.custody.evidence.encrypt", lambda data, _: saved.append(data) or data)
    monkeypatch.setattr(session, "explanation_in", lambda result: parsed.append(result) or real(result))
    result = rig.seal(*ORDERS).evaluate()
    return result, b"\n".join(saved), parsed


def test_neither_is_kept_and_a_malformed_one_changes_nothing(rig, monkeypatch, capfd):
    result, saved, parsed = observe(rig, monkeypatch)
    said = b"".join(rig.tap.heard.values())
    assert "reason" in rig.routes_in(said) and SCORE in said, "the verifier did not even try"
    assert parsed == []
    assert rig.routes_in(saved + "".join(capfd.readouterr()).encode()) == set() and SCORE not in saved
    assert len(re.findall(rb'\[\{"verdict":"fail"\}', saved)) >= 30
    assert result.counts["not_failed"].high == 0


def test_with_a_listener_both_would_be_saved(rig, monkeypatch):
    monkeypatch.setattr(Pool, "listener", property(lambda _: Transcript(), lambda *_: None), False)
    _, saved, _ = observe(rig, monkeypatch)
    assert rig.routes_in(saved) == {"reason"} and SCORE in saved
