"""Real workers and containers, with a direct link in Dask's place that can be told to cheat."""

import base64
import json
import socket
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec

import pyrage
import pytest
from direct_link import DirectLink

import harness
from harness import shipped, tasks
from harness.cluster import messages
from harness.cluster.messages import Order
from harness.custody.keys import KeySet
from harness.evaluation import rehearsal
from harness.evaluation.asking import Evaluation
from harness.profile import Profile
from harness.public.transcript import Transcript
from harness.sandbox.images import digest_of
from harness.trust.bundle import Subject
from support import cli, fixture_row, need

VERDICT = tasks.get("verdict")


@pytest.fixture
def link():
    link = DirectLink()
    yield link
    link.close()


@pytest.fixture
def start_runner(engine, puppet, link):
    need(find_spec("distributed"), "Dask")
    from harness.cluster.runner import ClusterRunner
    from harness.cluster.worker_group import Coordinator, take_turns

    @contextmanager
    def start_runner(image=puppet, task="verdict", *, trusted=None, holdout=False, listener=None):
        trusted = trusted or [keys.party for keys in link.keys.values()]
        subject = Subject.of(image, digest_of(engine, image))
        coordinator = Coordinator(link, trusted, holdout)
        with (
            take_turns(coordinator),
            ClusterRunner(coordinator, subject, task, Profile(), jobs=None, listener=listener) as runner,
        ):
            yield runner

    return start_runner


def evaluation_of(orders):
    rows = [fixture_row(number, "fail", order) for number, order in enumerate(orders)]
    return Evaluation(VERDICT, [VERDICT.fixture_type(**row) for row in rows])


def verdicts(evaluation):
    return [outcome.fault or outcome.answer.verdict for outcome in evaluation.outcomes["candidate"]]


def test_a_cheating_link_changes_no_answer(start_runner, link):
    expected = ["fail", "warn", "pass", "pass", "fail"] * 8
    with start_runner() as runner:
        earlier = []
        link.tamper = lambda _, reply: earlier.append(reply) or reply
        evaluation_of(["[say pass]"] * 40).conduct(runner)

        group, (member, *_) = runner._group, runner._group.members
        message, sealed = group.write([member], action="ask", questions=({"answer": "[say warn]"},))
        reply = link.deliver(sealed, member.address)
        genuine = group.read(reply, message, group.members)
        assert genuine.answers[0].outcome[0]["verdict"] == "warn"
        assert group.read(link.deliver(sealed, member.address), message, group.members) == genuine

        outsider = KeySet.generate(member.party.name)
        forged = messages.reply_to(message, genuine, outsider, group.keys.party)
        for fake in (forged, earlier[0], reply[:-1], b"", b"age-encryption.org/v1\n"):
            assert group.read(fake, message, group.members) is None
        order = messages.signed(outsider, Order(action="close", number=10**6))
        for fake in (messages.sealed(order, [member.recipient]), order.to_bytes(), sealed[:-1], b"{", b""):
            assert link.deliver(fake, member.address) == b""

        # One worker's replies are swapped for real ones to other shards.
        link.tamper = lambda worker, reply: earlier[0] if worker == "w0" else reply
        evaluation = evaluation_of([f"[say {verdict}]" for verdict in expected])
        evaluation.conduct(runner)
        assert verdicts(evaluation) == expected

        link.tamper = lambda *_: earlier[0]
        with pytest.raises(harness.NotReady, match="Every worker was lost"):
            evaluation_of(["[say fail]"]).conduct(runner)
    assert link.deliver(sealed, member.address) == b"", "a message outlived its run"


def test_a_worker_with_a_trusted_name_and_another_key_gets_nothing(start_runner, link):
    named = [link.keys["w0"].party, KeySet.generate("w1").party]
    with pytest.raises(harness.NotReady, match="proved to be w1"), start_runner(trusted=named):
        pass
    assert not any(server._sessions for server in link.servers.values())


@pytest.mark.slow
@pytest.mark.parametrize("change", [{"image": "sha256:" + "0" * 64}, {"profile": Profile(runtime="other")}])
def test_a_worker_that_signs_for_another_image_or_profile_is_refused(start_runner, link, change):
    with start_runner() as runner:
        [_, session] = link.servers["w1"]._sessions
        execute = session.execute
        session.execute = lambda order: execute(order).model_copy(update=change)
        with pytest.raises(harness.NotReady, match="w1 started another image or sandbox profile"):
            evaluation_of(["[say fail]"]).conduct(runner)
    assert not link.shards


@pytest.mark.slow
@pytest.mark.parametrize("broken", ["w0", "w1"])
def test_every_worker_must_pass_the_rehearsal(start_runner, engine, link, broken):
    with start_runner(holdout=True) as runner:
        runner.ready()
        [_, session] = link.servers[broken]._sessions
        engine.kill(session._pool._sessions[0].channel._id)
        assert rehearsal.rehearse(runner, rehearsal.public_questions(VERDICT, 0)[0], 30) == "crash"


@pytest.mark.slow
@pytest.mark.parametrize("holdout", [False, True])
def test_only_a_public_run_hears_the_verifier(start_runner, link, holdout):
    heard, evaluation = Transcript(), evaluation_of(["[stderr aside] [print stray] [error quoted]"] * 4)
    with start_runner(holdout=holdout, listener=heard) as runner:
        evaluation.conduct(runner)
    said = heard.said.decode() + evaluation.outcomes["candidate"][0].detail
    assert [word in said for word in ("aside", "stray", "quoted")] == [not holdout] * 3
    assert bool(runner.peak_memory) != holdout


@pytest.mark.slow
def test_containers_stay_warm_and_only_a_culprit_is_blamed(start_runner, link):
    evaluation = evaluation_of(["[say fail]"] * 200 + ["[crash]"] + ["[say fail]"] * 199)
    with start_runner() as runner:
        evaluation_of(["[say fail]"] * 400).conduct(runner)
        served = [server._sessions[1]._pool._sessions[0].sent for server in link.servers.values()]
        assert sum(served) == 400 and len(link.shards) > 2
        evaluation.conduct(runner)
    assert verdicts(evaluation) == ["fail"] * 200 + ["crash"] + ["fail"] * 199
    assert runner.restarts == 2


@pytest.mark.slow
def test_the_restart_cap_is_the_whole_runs(start_runner):
    # Each of twelve shards has one crash, which costs two restarts, and the cap is three.
    evaluation = evaluation_of((["[crash]"] + ["[say fail]"] * 4) * 12)
    with pytest.MonkeyPatch.context() as patch, start_runner() as runner:
        patch.setattr("harness.cluster.runner.MAX_SHARD", 5)
        evaluation.conduct(runner)
    assert runner.restarts == 3
    assert verdicts(evaluation).count("fail") == 4, "only the one shard that fits in the cap is answered"
    assert set(verdicts(evaluation)) == {"fail", "crash", "not-asked"}


@pytest.mark.slow
def test_the_judge_grades_as_it_does_on_one_machine(start_runner, build_image, tmp_path):
    (tmp_path / "Dockerfile").write_text(
        'ARG BASE=python:3.12-slim\nFROM ${BASE}\nCOPY model.py /\nENTRYPOINT ["python3", "/model.py"]\n'
    )
    public = harness.read_fixtures(shipped.public_set("judged"))
    known = {fixture.question: fixture.reference for fixture in public.fixtures[::2]}
    (tmp_path / "model.py").write_text(
        f"import json, sys\nfor line in sys.stdin:\n    request = json.loads(line)\n    if 'id' in request:\n"
        f"        answer = {known!a}.get(request['params'].get('question'), 'Something else.')\n"
        "        print(json.dumps({'id': request['id'], 'result': {'protocol': 1, 'answer': answer}}))\n"
    )
    model, judge = build_image(tmp_path), build_image(shipped.IMAGES / "judge")
    evaluation = Evaluation(public.task, public.fixtures)
    with start_runner(model, "judged") as candidate, start_runner(judge, "judge") as grader:
        evaluation.conduct(candidate, grader)
    local = harness.run(model, task="judged", judge=judge).answers
    graded = [
        [(a.score, a.hallucination, a.text, a.reason) for a in each] for each in (evaluation.answers(), local)
    ]
    assert graded[0] == graded[1]
    assert {0, 2} <= {answer.score for answer in evaluation.answers()}


@pytest.mark.parametrize("holdout", [False, True])
@pytest.mark.long
def test_only_a_public_run_keeps_the_judges_reason(start_runner, link, build_image, holdout):
    public = harness.read_fixtures(shipped.public_set("judged"))
    request, grades, replies = public.task.judge.rehearsal(public.fixtures[0]), [], []
    with start_runner(build_image(shipped.IMAGES / "judge"), "judge", holdout=holdout) as judge:
        link.tamper = lambda _, reply: replies.append(reply) or reply
        judge.ask([0], lambda _: request, grades.extend, restarts=0)
    [(_, outcome)], [reply] = grades, replies
    sent = pyrage.decrypt(reply, [judge._group.keys.identity])
    statement = base64.b64decode(json.loads(sent)["dsseEnvelope"]["payload"]).decode()
    assert outcome.answer.score == 2
    assert ["It has " in text for text in (outcome.answer.reason, statement)] == [not holdout] * 2


def test_a_worker_is_not_dumpable_and_removes_its_socket(engine, tmp_path):
    harness.init(locked=False, workspace=tmp_path)
    script = (
        "import ctypes, sys, harness\n"
        "def show(_=None): print(ctypes.CDLL(None).prctl(3, 0, 0, 0, 0))\n"
        "show()\nharness.worker(socket='w.sock', on_notice=lambda _: sys.exit(show()))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["1", "0"], done.stderr
    assert not (tmp_path / "w.sock").exists()


def test_a_worker_refuses_a_remote_engine_and_spares_a_file_in_its_sockets_place(engine, tmp_path):
    harness.init(locked=False, workspace=tmp_path)
    (tmp_path / "notes").write_text("kept")
    with socket.create_server(("127.0.0.1", 0)) as remote:
        env = {"DOCKER_HOST": f"tcp://127.0.0.1:{remote.getsockname()[1]}"}
        assert (
            "must be a local socket" in cli("worker", "--socket", "s", cwd=tmp_path, env=env, status=4).stderr
        )
    assert "can't listen" in cli("worker", "--socket", "notes", cwd=tmp_path, status=2).stderr
    assert (tmp_path / "notes").read_text() == "kept"


def test_a_cluster_asked_for_by_halves_is_an_error(monkeypatch):
    with pytest.raises(harness.BadInput, match="Add --cluster"):
        harness.Placement(workers=["card.json"])
    placement = harness.Placement(cluster="tls://127.0.0.1:0")
    with pytest.raises(harness.BadInput, match="not commands"):
        harness.run(command="true", placement=placement)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(harness.NotReady, match=r"pip install 'holdout-harness\[cluster\]'"):
        harness.run("image", placement=placement)
