"""The protocol's rules. One suite runs against the local sandbox and against Docker."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.evaluation.asking import rpc_spec
from harness.profile import Limits, Profile
from harness.public.local_command import LocalSandbox
from harness.public.transcript import Transcript
from harness.runner import stopwatch, wire
from harness.runner.outcome import restart_cap
from harness.runner.pool import Pool
from harness.sandbox.container import DockerSandbox
from harness.sandbox.images import resolve
from harness.tasks.verdict import TASK
from support import HARNESS, PUPPET_COMMAND, fixture_row, write_jsonl

PROFILE = Profile(Limits(timeout_s=1.5, startup_s=30))


def put(sandbox, answers, *, profile=PROFILE, restarts=3):
    """Each answer's verdict or fault, and the pool."""
    batches = []
    with Pool(sandbox, rpc_spec(TASK), profile, listener=Transcript()) as pool:
        pool.ask(range(len(answers)), lambda at: {"answer": answers[at]}, batches.extend, restarts=restarts)
    assert sorted(position for position, _ in batches) == list(range(len(answers)))
    return [
        outcome.fault or outcome.answer.verdict for _, outcome in sorted(batches, key=lambda b: b[0])
    ], pool


def script(source):
    return LocalSandbox(shlex.join([sys.executable, "-S", "-c", "import json, sys, time\n" + source]))


@pytest.fixture(params=["local", "docker"])
def sandbox(request):
    if request.param == "local":
        yield LocalSandbox(PUPPET_COMMAND)
        return
    engine = request.getfixturevalue("engine")
    with ExitStack() as stack:
        yield stack.enter_context(
            DockerSandbox(engine, resolve(engine, request.getfixturevalue("puppet")), PROFILE)
        )


def test_a_bad_reply_costs_one_fixture_and_no_restart(sandbox):
    answers = ["[say fail]", "[error no]", "[say FAIL]", "[say warn][again pass]", "[print hello][flags odd]"]
    results, pool = put(sandbox, answers)
    assert results == ["fail", "error-reply", "invalid-result", "warn", "pass"]
    assert pool.restarts == 0
    assert b"hello" in pool.listener.said
    assert b"puppet: shut down" in pool.listener.said


def test_only_the_fixture_that_crashes_it_is_blamed(sandbox):
    results, pool = put(sandbox, ["[say fail]"] * 5 + ["[crash]"] + ["[say warn]"] * 80)
    assert results == ["fail"] * 5 + ["crash"] + ["warn"] * 80
    assert pool.restarts == 2


def test_only_the_fixture_that_it_never_answers_is_blamed(sandbox):
    results, _ = put(sandbox, ["[say fail]", "[ignore]", "[say warn]"])
    assert results == ["fail", "timeout", "warn"]


def test_what_is_left_after_the_last_restart_is_an_error():
    results, pool = put(LocalSandbox(PUPPET_COMMAND + " 1"), ["[crash]"] * 4 + ["[say fail]"] * 2)
    assert results == ["crash"] * 4 + ["not-asked"] * 2
    assert pool.restarts == 3
    assert [restart_cap(n) for n in (10, 79, 80, 420)] == [3, 3, 4, 21]


def test_the_deadline_is_for_each_reply_not_for_the_queue():
    results, _ = put(LocalSandbox(PUPPET_COMMAND), ["[sleep 0.25]"] * 8)
    assert results == ["pass"] * 8


def test_chatter_does_not_move_the_deadline():
    chatter = script("""
print('{"id":0,"result":{"protocol":1}}')
while True: print('{"id":999,"result":{}}'); time.sleep(0.01)""")
    assert put(chatter, ["a"], profile=Profile(Limits(timeout_s=0.2)))[0] == ["timeout"]


@pytest.mark.parametrize(("declared", "window"), [(None, 1), (8, 8), (10_000, 64)])
def test_requests_in_flight_keep_to_the_declared_number_and_replies_may_come_in_any_order(declared, window):
    batcher = script(f"""
import os, select
def lines():
    data = b''
    while select.select([0], [], [], 0.1 if data else None)[0]:
        data += os.read(0, 1 << 20) or sys.exit()
    return [json.loads(line) for line in data.splitlines()]
lines()
print(json.dumps({{"id": 0, "result": {{"protocol": 1, "max_in_flight": {declared}}}}}))
while batch := [request for request in lines() if "id" in request]:
    print(f"batch of {{len(batch)}}.", file=sys.stderr)
    replies = [{{"id": r["id"], "result": {{"verdict": r["params"]["answer"]}}}} for r in batch[::-1]]
    os.write(1, "".join(json.dumps(reply) + "\\n" for reply in replies).encode())""")
    answers = (["pass", "warn", "fail"] * 64)[: 2 * window]
    results, pool = put(batcher, answers)
    assert results == answers
    assert pool.listener.said.decode().split("\n")[:2] == [f"batch of {window}."] * 2


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("sys.exit(5)", "exited with status 5"),
        ("time.sleep(60)", "timed out"),
        ("""print('{"id":0,"result":{"protocol":2}}'); input()""", "protocol"),
        ("""print('{"id":0,"error":{"message":"no model"}}'); input()""", "no model"),
    ],
)
def test_a_failure_to_start_is_explained(source, cause):
    startup = 0.3 if cause == "timed out" else 30
    with pytest.raises(harness.CheckFailed, match=cause):
        put(script(source), ["a"], profile=Profile(Limits(startup_s=startup)))


@pytest.mark.parametrize(
    ("line", "noise"),
    [
        (b"\rLoading 50%|\xe2\x96\x88 |\rLoading 100%\rREPLY", b"Loading 100%"),
        (b"\r 3/3 [00:01, {'loss': 1}]REPLY", b"3/3"),
        (b'{"id": "batch-1"} \x1b[2K\x1b[0mREPLY\r', b"batch-1"),
        (b"REPLY\r 10%", b"10%"),
        (b"\xef\xbb\xbfREPLY", None),
        (b"\xef\xbb\xbf\r\nREPLY\r", None),
    ],
)
def test_cases_34_and_35_a_reply_counts_whatever_shares_its_line(line, noise):
    noisy = script(f"""
for request in map(json.loads, sys.stdin):
    reply = {{"id": float(request.get("id") or 0), "result": {{"protocol": 1, "verdict": "fail"}}}}
    if "id" not in request: break
    sys.stdout.buffer.write({line!r}.replace(b"REPLY", json.dumps(reply).encode()) + b"\\n")
    sys.stdout.flush()""")
    results, pool = put(noisy, ["a", "b"])
    assert results == ["fail", "fail"]
    assert noise in pool.listener.said if noise else pool.listener.said == b""


@pytest.mark.parametrize(
    "line", [b'{"id":1.5,"result":{}}', b'{"id":true,"result":{}}', b'{"sent":{"id":1,"result":{}}}']
)
def test_what_only_resembles_a_reply_is_none(line):
    assert wire.find(line) == (None, line)


BEGS_FOR_TIME = f"""
import json, sys, time
say = lambda **message: print(json.dumps(message), flush=True)
for request in map(json.loads, sys.stdin):
    if request["id"] == 0:
        say(id=0, result=dict(protocol=1, has_endpoint=True))
    elif request["params"]["answer"] == "stop":
        say(id=request["id"], error=dict(code={wire.UNAVAILABLE}, message="down"))
    else:
        say(method="wait", params=dict(seconds=60))
        time.sleep(3)
        say(id=request["id"], result=dict(verdict="pass"))
"""


def test_a_container_can_neither_wait_nor_call_the_run_off(engine, puppet, monkeypatch):
    profile = Profile(Limits(timeout_s=1))
    with DockerSandbox(engine, resolve(engine, puppet), profile) as sandbox:
        monkeypatch.setitem(sandbox._settings, "Entrypoint", ["python3", "-c", BEGS_FOR_TIME])
        assert put(sandbox, ["stop", "wait"], profile=profile)[0] == ["error-reply", "timeout"]
    with pytest.raises(harness.NotReady, match="down"):
        put(script(BEGS_FOR_TIME), ["stop"])


def test_time_that_the_harness_spends_computing_is_never_taken_for_a_suspension():
    watch, began = stopwatch.Stopwatch(), time.process_time()
    while time.process_time() - began < 0.6:
        pass
    assert watch.now() >= 0.6


# It holds back one reply until the harness has been stopped and has gone on again.
HOLDS_BACK = """
import json, os, sys, time
for request in map(json.loads, sys.stdin):
    if request["method"] == sys.argv[1] and not os.path.exists("continued"):
        open("waiting", "w").close()
        while not os.path.exists("continued"):
            time.sleep(0.01)
        time.sleep(0.3)
    if "id" in request:
        print(json.dumps({"id": request["id"], "result": {"protocol": 1, "verdict": "fail"}}), flush=True)
"""


@pytest.mark.parametrize(
    ("verb", "method", "stop"),
    [
        ("run", "verify", signal.SIGTSTP),
        ("run", "initialize", signal.SIGSTOP),
        pytest.param("check", "verify", signal.SIGSTOP, marks=pytest.mark.slow),
        pytest.param("check", "initialize", signal.SIGTSTP, marks=pytest.mark.slow),
    ],
)
@pytest.mark.long
def test_suspending_the_harness_is_not_the_verifiers_time_out(verb, method, stop, tmp_path):
    options = ["--command", shlex.join([sys.executable, "-S", "-c", HOLDS_BACK, method])]
    options += ["--timeout" if method == "verify" else "--startup", "2", "--json"]
    if verb == "run":
        options += ["--fixtures", write_jsonl(tmp_path / "set.jsonl", [fixture_row(0, "fail")])]
    # In a group of its own, as under a shell: the kernel drops SIGTSTP for a group with no parent outside it.
    with subprocess.Popen(
        [*HARNESS, verb, *options], cwd=tmp_path, stdout=subprocess.PIPE, process_group=0
    ) as run:
        try:
            while not (tmp_path / "waiting").exists():
                assert run.poll() is None
                time.sleep(0.01)
            run.send_signal(stop)
            assert os.WIFSTOPPED(os.waitpid(run.pid, os.WUNTRACED)[1])
            time.sleep(2.2)
        finally:
            (tmp_path / "continued").touch()
            run.send_signal(signal.SIGCONT)
        result = json.loads(run.communicate(timeout=60)[0])
    assert run.returncode == 0
    if verb == "run":
        assert (result["errors"], result["run"]["restarts"]) == (0, 0)
    else:
        assert max(result["startup_s"], result["slowest_reply_s"]) < 2


@given(st.text())
def test_a_request_is_one_line_of_ascii_that_keeps_its_text(text):
    line = wire.request(3, "verify", {"answer": text})
    assert line.isascii()
    assert line.index(b"\n") == len(line) - 1
    assert json.loads(line) == {"jsonrpc": "2.0", "id": 3, "method": "verify", "params": {"answer": text}}


@given(st.lists(st.lists(st.sampled_from([b"\n", b"\r", b"a", "\u2028".encode()])).map(b"".join)))
def test_lines_are_the_same_however_the_stream_is_cut(chunks):
    lines = wire.Lines()
    assert [line for chunk in chunks for line in lines.feed(chunk)] == b"".join(chunks).split(b"\n")[:-1]


def test_a_line_is_cut_just_past_the_limit_and_the_next_one_counts():
    for extra, first in (0, b"x" * wire.MAX_LINE), (1, wire.Lines.OVERLONG):
        lines, stream = wire.Lines(), b"x" * (wire.MAX_LINE + extra) + b"\nnext\n"
        assert [
            line for at in range(0, len(stream), 99_999) for line in lines.feed(stream[at : at + 99_999])
        ] == [
            first,
            b"next",
        ]


JSON = st.recursive(
    st.none() | st.integers() | st.text() | st.sampled_from(["pass", "fail"]),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["id", "result", "error", "verdict"]), inner)
    ),
    max_leaves=8,
)


@given(JSON, JSON)
def test_odd_flags_and_extra_fields_leave_a_verdict_valid(flags, extra):
    line = json.dumps({"id": 1, "result": {"verdict": "warn", "flags": flags, "extra": extra}}).encode()
    assert TASK.read_reply(wire.parse(line).result).verdict == "warn"


@given(
    st.binary() | JSON.map(lambda value: json.dumps(value).encode()) | st.just(b'{"result":' + b"[" * 10**5)
)
def test_any_line_is_a_reply_or_is_skipped(line):
    reply = wire.parse(line)
    assert reply is None or reply.id == json.loads(line)["id"]


@pytest.mark.parametrize(
    "field", [b'"p":NaN', b'"why":"\\ud83d"', b'"flags":[1e999]', b'"flags":["caf\xe9"]']
)
def test_what_languages_print_as_json_leaves_a_verdict_valid(field):
    assert (
        TASK.read_reply(wire.parse(b'{"id":1,"result":{"verdict":"warn",%b}}' % field).result).verdict
        == "warn"
    )
