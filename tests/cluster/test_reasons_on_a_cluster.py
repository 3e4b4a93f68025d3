"""A worker relays a reply's `reason` and `score` on a public run, and never on a holdout."""

import base64
import json
import shutil

import pyrage
import pytest
from test_cluster_messages import link as link
from test_cluster_messages import start_runner as start_runner

from harness.public.transcript import Transcript
from support import PUPPET

VERIFIER = """import json, sys
for line in sys.stdin:
    result = {"protocol": 1, "verdict": "fail", "reason": "It is misquoted.", "score": 0.123456789}
    print(json.dumps({"id": json.loads(line).get("id"), "result": result}), flush=True)
"""


@pytest.mark.parametrize("holdout", [False, True])
def test_only_a_public_runs_messages_hold_them(start_runner, link, build_image, tmp_path, holdout):
    (tmp_path / "puppet.py").write_text(VERIFIER)
    shutil.copy(PUPPET / "Dockerfile", tmp_path)
    outcomes, replies = [], []
    # Even a coordinator that asks to listen gets nothing from a holdout.
    with start_runner(build_image(tmp_path), holdout=holdout, listener=Transcript()) as runner:
        link.tamper = lambda _, reply: replies.append(reply) or reply
        runner.ask([0], lambda _: {"answer": "An answer."}, outcomes.extend, restarts=0)
    [(_, outcome)] = outcomes
    sent = pyrage.decrypt(replies[0], [runner._group.keys.identity])
    statement = base64.b64decode(json.loads(sent)["dsseEnvelope"]["payload"]).decode()
    assert outcome.answer.verdict == "fail"
    assert outcome.explanation == (None if holdout else ("It is misquoted.", 0.123456789))
    assert ["misquoted" in statement, "0.123456789" in statement] == [not holdout] * 2
