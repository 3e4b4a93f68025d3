"""Real workers and containers, with a courier in Dask's place that can be told to cheat."""

import itertools
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec

import pytest

import harness
from harness import shipped, tasks
from harness.cluster import messages
from harness.cluster.messages import Order
from harness.cluster.worker_server import WorkerServer
from harness.custody.keys import KeySet
from harness.evaluation import rehearsal
from harness.evaluation.asking import Evaluation
from harness.profile import Profile
from harness.public.transcript import Transcript
from harness.sandbox.images import digest_of
from harness.trust.bundle import Subject
from support import cli, fixture_row, need

VERDICT = tasks.get("verdict")


class Courier:
    def __init__(self, count=2):
        self.keys = {f"w{number}": KeySet.generate(f"w{number}") for number in range(count)}
        self.desks = {
            name: WorkerServer(keys, lease_s=60, trust_dask=False) for name, keys in self.keys.items()
        }
        self.shards = []
        self.tamper = lambda worker, reply: reply
        self.threads, self._turns = ThreadPoolExecutor(8), itertools.count()

    def workers(self):
        return list(self.desks)

    def deliver(self, letter, worker):
        return self.desks[worker].answer(letter, caller_is_apart=True)

    def send(self, letter, worker, patience):
        return self.threads.submit(self.deliver, letter, worker)

    def submit(self, letter, workers):
        worker = workers[next(self._turns) % len(workers)]
        self.shards.append((letter, worker))
        return self.threads.submit(lambda: (worker, self.tamper(worker, self.deliver(letter, worker))))


@pytest.fixture
def courier():
    courier = Courier()
    yield courier
    for desk in courier.desks.values():
        desk.close()
    courier.threads.shutdown()


@pytest.fixture
def examine(engine, puppet, courier):
    need(find_spec("distributed"), "Dask")
    from harness.cluster.runner import ClusterRunner
    from harness.cluster.worker_group import Coordinator, take_turns

    @contextmanager
    def examine(image=puppet, task="verdict", *, trusted=None, holdout=False, listener=None):
        trusted = trusted or [keys.party for keys in courier.keys.values()]
        subject = Subject.of(image, digest_of(engine, image))
        coordinator = Coordinator(courier, trusted, holdout)
        with (
            take_turns(coordinator),
            ClusterRunner(coordinator, subject, task, Profile(), jobs=None, listener=listener) as runner,
        ):
            yield runner

    return examine


def sitting_of(orders):
    rows = [fixture_row(number, "fail", order) for number, order in enumerate(orders)]
    return Evaluation(VERDICT, [VERDICT.fixture_type(**row) for row in rows])


def verdicts(evaluation):
    return [outcome.fault or outcome.answer.verdict for outcome in evaluation.outcomes["candidate"]]


def test_a_cheating_courier_changes_no_answer(examine, courier):
    expected = ["fail", "warn", "pass", "pass", "fail"] * 8
    with examine() as runner:
        earlier = []
        courier.tamper = lambda _, reply: earlier.append(reply) or reply
        sitting_of(["[say pass]"] * 40).conduct(runner)

        crew, (member, *_) = runner._crew, runner._crew.members
        letter, sealed = crew.write([member], action="ask", questions=({"answer": "[say warn]"},))
        reply = courier.deliver(sealed, member.address)
        genuine = crew.read(reply, letter, crew.members)
        assert genuine.answers[0].outcome[0]["verdict"] == "warn"
        assert crew.read(courier.deliver(sealed, member.address), letter, crew.members) == genuine

        outsider = KeySet.generate(member.party.name)
        forged = messages.reply_to(letter, genuine, outsider, crew.keys.party)
        for fake in (forged, earlier[0], reply[:-1], b"", b"age-encryption.org/v1\n"):
            assert crew.read(fake, letter, crew.members) is None
        order = messages.signed(outsider, Order(action="close", number=10**6))
        for fake in (messages.sealed(order, [member.recipient]), order.to_bytes(), sealed[:-1], b"{", b""):
            assert courier.deliver(fake, member.address) == b""

        # One worker's replies are swapped for real ones to other shards.
        courier.tamper = lambda worker, reply: earlier[0] if worker == "w0" else reply
        evaluation = sitting_of([f"[say {verdict}]" for verdict in expected])
        evaluation.conduct(runner)
        assert verdicts(evaluation) == expected

        courier.tamper = lambda *_: earlier[0]
        with pytest.raises(harness.NotReady, match="Every worker was lost"):
            sitting_of(["[say fail]"]).conduct(runner)
    assert courier.deliver(sealed, member.address) == b"", "a letter outlived its run"


def test_a_worker_with_a_trusted_name_and_another_key_gets_nothing(examine, courier):
    named = [courier.keys["w0"].party, KeySet.generate("w1").party]
    with pytest.raises(harness.NotReady, match="proved to be w1"), examine(trusted=named):
        pass
    assert not any(desk._seats for desk in courier.desks.values())


@pytest.mark.slow
@pytest.mark.parametrize("change", [{"image": "sha256:" + "0" * 64}, {"profile": Profile(runtime="other")}])
def test_a_worker_that_signs_for_another_image_or_profile_is_refused(examine, courier, change):
    with examine() as runner:
        [_, seat] = courier.desks["w1"]._seats
        obey = seat.obey
        seat.obey = lambda order: obey(order).model_copy(update=change)
        with pytest.raises(harness.NotReady, match="w1 started another image or sandbox profile"):
            sitting_of(["[say fail]"]).conduct(runner)
    assert not courier.shards


@pytest.mark.slow
@pytest.mark.parametrize("broken", ["w0", "w1"])
def test_every_worker_must_pass_the_rehearsal(examine, engine, courier, broken):
    with examine(holdout=True) as runner:
        runner.ready()
        [_, seat] = courier.desks[broken]._seats
        engine.kill(seat._pool._sessions[0].channel._id)
        assert rehearsal.rehearse(runner, rehearsal.public_questions(VERDICT, 0)[0], 30) == "crash"


@pytest.mark.slow
@pytest.mark.parametrize("holdout", [False, True])
def test_only_a_public_run_hears_the_verifier(examine, courier, holdout):
    heard, evaluation = Transcript(), sitting_of(["[stderr aside] [print stray] [error quoted]"] * 4)
    with examine(holdout=holdout, listener=heard) as runner:
        evaluation.conduct(runner)
    said = heard.said.decode() + evaluation.outcomes["candidate"][0].detail
    assert [word in said for word in ("aside", "stray", "quoted")] == [not holdout] * 3
    assert bool(runner.peak_memory) != holdout


@pytest.mark.slow
def test_containers_stay_warm_and_only_a_culprit_is_blamed(examine, courier):
    evaluation = sitting_of(["[say fail]"] * 200 + ["[crash]"] + ["[say fail]"] * 199)
    with examine() as runner:
        sitting_of(["[say fail]"] * 400).conduct(runner)
        served = [desk._seats[1]._pool._sessions[0].sent for desk in courier.desks.values()]
        assert sum(served) == 400 and len(courier.shards) > 2
        evaluation.conduct(runner)
    assert verdicts(evaluation) == ["fail"] * 200 + ["crash"] + ["fail"] * 199
    assert runner.restarts == 2


@pytest.mark.slow
def test_the_restart_cap_is_the_whole_runs(examine):
    # Each of twelve shards has one crash, which costs two restarts, and the cap is three.
    evaluation = sitting_of((["[crash]"] + ["[say fail]"] * 4) * 12)
    with pytest.MonkeyPatch.context() as patch, examine() as runner:
        patch.setattr("harness.cluster.runner.MAX_SHARD", 5)
        evaluation.conduct(runner)
    assert runner.restarts == 3
    assert verdicts(evaluation).count("fail") == 4, "only the one shard that fits in the cap is answered"
    assert set(verdicts(evaluation)) == {"fail", "crash", "not-asked"}


@pytest.mark.slow
def test_the_judge_grades_as_it_does_on_one_machine(examine, build_image, tmp_path):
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
    with examine(model, "judged") as candidate, examine(judge, "judge") as grader:
        evaluation.conduct(candidate, grader)
    local = harness.run(model, task="judged", judge=judge).answers
    graded = [[(a.score, a.hallucination, a.text) for a in each] for each in (evaluation.answers(), local)]
    assert graded[0] == graded[1]
    assert {0, 2} <= {answer.score for answer in evaluation.answers()}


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
