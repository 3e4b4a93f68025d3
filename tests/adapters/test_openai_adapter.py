"""The adapter against a scripted endpoint on loopback. test_real_model.py has it against llama.cpp."""

import json
import shlex
import subprocess
import sys
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

import harness
from harness.adapters import endpoint, serving
from harness.adapters.completions import Unavailable
from harness.adapters.model import REASONING_TOKENS, Model, NoAnswer
from harness.public.transcript import Transcript
from harness.runner import wire
from support import cli, write_jsonl

CHOICE = {"question": "ما الحكم؟", "options": {"A": "w", "B": "x"}}
KEY = "sk-made-up-for-this-test"
DROP, HALF = "drop the connection", "send half of a reply"


def says(text, finish="stop", **message):
    return 200, {"choices": [{"message": {"content": text, **message}, "finish_reason": finish}]}


def rejects(message):
    return 400, {"error": {"message": message}}


class Scripted(BaseHTTPRequestHandler):
    """The last step of a script repeats. A step may be a function of the request."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers["Authorization"], body))
        script = self.server.script
        step = script.pop(0) if script[1:] else script[0]
        step = step(body) if callable(step) else step
        if step == DROP:
            return
        status, reply, *headers = says("A") if step == HALF else step
        data = json.dumps(reply).encode()
        self.send_response(status)
        for header in [("Content-Length", len(data)), *headers]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data[:20] if step == HALF else data)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.seen, server.waits, server.url = [], [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def model(server, monkeypatch):
    """In this process, and with its waits noted but not slept."""
    monkeypatch.setattr(endpoint, "time", SimpleNamespace(sleep=lambda _: None))
    return Model(endpoint.Endpoint(server.url, KEY, 1, lambda s, _: server.waits.append(s)).post, "m")


def command(url):
    return shlex.join([sys.executable, "-m", "harness.adapters.openai", "--url", url, "--model", "m"])


@pytest.fixture
def questions(tmp_path):
    rows = [{"question": f"Q{n}?", "options": ["w", "x"], "correct": "B", "track": "t"} for n in range(8)]
    return write_jsonl(tmp_path / "set.jsonl", rows)


def test_each_task_is_asked_and_answered(server, model):
    grade = {"score": 1, "hallucination": True, "reason": "Half."}
    server.script = [
        *(says("<think>A?</think> B"), says("I don’t know."), says("I don't know when, but Malik")),
        *(says(f"```json\n{json.dumps(grade)}\n```"), says('{"verdict": "warn"}')),
    ]
    asked = {"question": "q", "context": "c", "examples": [{"question": "e", "context": "", "answer": "a"}]}
    requests = [("choose", CHOICE), ("answer", asked), ("answer", asked)]
    requests += [("grade", {"answer": "a"}), ("verify", {"answer": "a"})]
    assert [model.result(*request) for request in requests] == [
        *({"choice": "B"}, {"abstain": True}, {"answer": "I don't know when, but Malik"}, grade),
        {"verdict": "warn"},
    ]
    path, key, body = server.seen[0]
    assert (path, key) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert (body["temperature"], body["max_tokens"]) == (0, 10)
    assert body["messages"][0]["content"].endswith("A) w\nB) x\n\nأجب بالحرف فقط.")
    assert [message["content"] for message in server.seen[1][2]["messages"][1:]] == ["e", "a", "c\n\nq"]


def test_extra_fields_apply(server, model):
    server.script, model.extra = [says("A")], {"temperature": None, "seed": 1, "max_completion_tokens": 9}
    model.result("choose", CHOICE)
    assert server.seen[0][2].keys() == {"model", "messages", "max_completion_tokens", "seed"}


@pytest.mark.parametrize(
    ("method", "step", "cause"),
    [
        ("choose", says(None, "length"), "--max-tokens"),
        ("choose", says("<think>B", "length"), "cut off"),
        ("choose", says("B", "length", reasoning_content="So"), "cut off"),
        ("choose", says("I lean to the answer: A. Yet", "MAX_TOKENS"), "cut off"),
        ("choose", says("A", "content_filter"), "content filter"),
        ("verify", says('Draft: {"verdict": "pass"}. But then', "length"), "cut off"),
        ("verify", says('{"verdict": "pass"}', "content_filter"), "content filter"),
        ("verify", says('<think>{"verdict": "pass"}'), "unclear"),
        ("grade", says('{"score": 2, "hallucination": false} Or', "length"), "cut off"),
        ("grade", says("Two points"), "unclear.*Two points"),
        ("answer", says("<think>Malik?</think> Mal", "length"), "cut off"),
        ("answer", says("It is", "content_filter"), "content filter"),
        ("choose", rejects("This exceeds the maximum context length"), "too long"),
        ("choose", rejects("Filtered by our content management policy"), "content filter"),
    ],
)
def test_case_30_a_draft_is_an_error_that_names_the_cause(server, model, method, step, cause):
    server.script = [step]
    with pytest.raises(NoAnswer, match=cause):
        model.result(method, CHOICE)


def test_what_the_usual_token_limits_cut_short_still_counts(server, model):
    server.script = [says("B) x", "length"), says("It is permitted when", "length")]
    assert model.result("choose", CHOICE) == {"choice": "B"}
    assert model.result("answer", CHOICE) == {"answer": "It is permitted when"}


def test_case_31_content_may_be_a_list_whose_thoughts_are_no_answer(server, model):
    thought = {"type": "thinking", "text": "Answer: A\n"}
    server.script = [says([thought, {"type": "text", "text": "Answer: "}, {"type": "text", "text": "B"}])]
    assert model.result("choose", CHOICE) == {"choice": "B"}


def test_case_32_each_passing_fault_is_waited_out(server, model):
    date = formatdate(time.time() + 300, usegmt=True)
    server.script = [(429, {}, ("Retry-After", after)) for after in (40, date, "7.5", "soon")]
    server.script += [(529, {}), DROP, HALF, says("B")]
    assert model.result("choose", CHOICE) == {"choice": "B"}
    assert 200 < server.waits.pop(1) <= 300
    assert server.waits == [40, 7.5, 4, 8, 16, 30]


@pytest.mark.parametrize(
    ("step", "cause", "tries"),
    [
        ((503, {}), "HTTP 503", 8),
        (DROP, "Cannot reach", 8),
        (HALF, "Cannot reach", 8),
        ((429, {}, ("Retry-After", 86_400)), "over 15 minutes", 1),
        ((401, {"error": f"bad key {KEY}"}), r"HTTP 401.*bad key \[key\]", 1),
        (rejects("Your credit balance is too low"), "credit", 1),
        ((307, {}, ("Location", "/moved")), "HTTP 307", 1),
        ((200, ["a page"]), "not a chat completion", 1),
        ((200, {"error": {"code": 502}}), "502", 1),
        (says("A", "error"), "broke off", 1),
    ],
)
def test_case_32_a_lasting_fault_is_the_endpoints(server, model, step, cause, tries):
    server.script = [step]
    with pytest.raises(Unavailable, match=cause):
        model.result("choose", CHOICE)
    assert len(server.seen) == tries
    assert serving.UNAVAILABLE == wire.UNAVAILABLE


def test_case_32_a_wait_longer_than_the_time_out_loses_nothing(server, questions):
    server.script = [says("OK"), (429, {}, ("Retry-After", 3)), says("B")]
    log = Transcript()
    done = harness.run(command=command(server.url), fixtures=questions, limits={"timeout_s": 2}, listener=log)
    assert (done.score["errors"], done.score["overall"]["value"], done.record.origin.restarts) == (0, 1, 0)
    assert log.said == b"The endpoint answered HTTP 429. Trying again in 3 s.\n"


def test_case_32_a_key_that_stops_working_stops_the_run_which_then_resumes(server, questions, tmp_path):
    server.script = [says("OK"), says("B"), says("B"), says("B"), (401, {"error": f"revoked {KEY}"})]
    one_by_one, out = f"{command(server.url)} --parallel 1", tmp_path / "run.json"
    stopped = cli("run", "--command", one_by_one, "--fixtures", questions, "--out", out, status=3)
    assert "HTTP 401" in stopped.stderr
    assert "3 of 8 answers are saved" in stopped.stderr
    assert KEY not in stopped.stdout + stopped.stderr + out.read_text()
    server.script, server.seen = [says("B")], []
    score = harness.run(command=one_by_one, resume=out).score
    assert (score["fixtures"], score["errors"], score["overall"]["value"], len(server.seen)) == (8, 0, 1, 6)


def test_case_32_an_endpoint_that_goes_silent_is_not_scored(server, questions):
    over = threading.Event()
    server.script = [says("OK"), lambda _: over.wait(60) and DROP]
    with pytest.raises(harness.NotReady, match="endpoint sent no reply"):
        harness.run(command=command(server.url), fixtures=questions, limits={"timeout_s": 0.3})
    over.set()


def test_a_wrong_key_stops_the_run_before_any_question(server, questions):
    server.script = [(401, {})]
    with pytest.raises(harness.CheckFailed, match="HTTP 401"):
        harness.run(command=command(server.url), fixtures=questions)
    assert len(server.seen) == 1


def test_case_29_a_public_run_quotes_what_it_could_not_read(server, questions):
    server.script, log = [says("إما أ أو ب")], Transcript()
    done = harness.run(command=command(server.url), fixtures=questions, listener=log)
    assert (done.score["invalid"], done.score["errors"]) == (8, 0)
    assert "إما أ أو ب" in log.said.decode()
    assert "إما أ أو ب" in done.record.entries[0].detail


@pytest.mark.parametrize("limit", [None, 4000])
def test_case_33_a_reasoning_model_works_with_no_options(server, model, limit):
    def reasoner(body):
        if "max_tokens" in body:
            return rejects("'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if "temperature" in body:
            return rejects("'temperature' does not support 0 with this model.")
        return says("B") if body["max_completion_tokens"] > 500 else says("", "length")

    server.script, model.max_tokens = [reasoner], limit
    model.probe()
    assert model.result("choose", CHOICE) == {"choice": "B"}
    assert [body["max_completion_tokens"] for *_, body in server.seen[2:]] == [limit or REASONING_TOKENS] * 2


def test_case_33_a_model_that_thinks_aloud_gets_all_the_room_that_it_allows(server, model):
    def thinker(body):
        if body.get("max_tokens", 0) > 8192:
            return rejects("This model's maximum context length is 8192 tokens.")
        return says("<think>So", "length") if "max_tokens" in body else says("<think>So…</think>B")

    server.script = [thinker]
    model.probe()
    assert model.result("choose", CHOICE) == {"choice": "B"}


def test_a_field_that_the_user_asked_for_is_never_dropped(server, model):
    server.script, model.extra = [rejects("'temperature' is not supported")], {"temperature": 0.5}
    with pytest.raises(Unavailable, match="temperature"):
        model.probe()


def test_the_key_is_not_sent_in_the_clear(server):
    # With no request to send, nothing is contacted even if the check is missing.
    done = subprocess.run(shlex.split(command("http://models.invalid/v1")), input=b"", capture_output=True)
    assert b"unencrypted" in done.stderr
