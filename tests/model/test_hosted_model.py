"""`--model-url`: a public run relays a verifier's `chat` requests to an endpoint."""

import json
import time

import pytest

import harness
from harness import ModelSettings
from support import cli, cli_json, fixture_row, make_workspace, write_jsonl
from support.chat import command_for, starter

KEY = "made-up-key-0123456789"


@pytest.fixture
def run(asker_folder, endpoint, tmp_path):
    def run(*orders, folder=asker_folder, settings=None, **options):
        rows = [fixture_row(at, "fail", f"[say fail] {order}") for at, order in enumerate(orders)]
        fixtures = write_jsonl(tmp_path / "set.jsonl", rows)
        options = {"model_url": endpoint.url, "model_settings": ModelSettings(**settings or {})} | options
        return harness.run(command=command_for(folder), fixtures=fixtures, **options).record

    return run


def verdicts(record):
    return [entry.answer.verdict if entry.answer else entry.fault for entry in record.entries]


def test_the_run_reports_its_model_calls_and_tokens(run, endpoint):
    record = run("", "[calls 3]", "[calls 0]")
    assert verdicts(record) == ["fail", "fail", "warn"]
    usage, model = record.origin.model_usage, record.origin.model
    assert (usage.calls, usage.prompt_tokens, usage.completion_tokens) == (4, 80, 8)
    assert (usage.most_calls, usage.most_tokens) == (3, 66)
    assert (model.kind, model.name, model.host) == ("hosted", "served-1", "127.0.0.1")
    assert harness.Record.parse(record.to_bytes()).origin == record.origin
    assert {request["model"] for request in endpoint.requests} == {"wanted"}


def test_the_endpoint_gets_the_key_and_the_verifier_never_does(run, endpoint, monkeypatch, tmp_path):
    monkeypatch.setenv("TEAM_KEY", KEY)
    spy = starter(tmp_path / "spy")
    with open(spy / "verifier.py", "a") as source:
        source.write("def verify(answer, context): chat(answer + repr(os.environ))")
    endpoint.faults = [(400, f"Your key {KEY} may not do that.")]
    record = run("", folder=spy, settings={"key_env": "TEAM_KEY", "name": "chosen"})
    assert endpoint.keys == {f"Bearer {KEY}"}
    assert "Your key [key] may not" in record.entries[0].detail
    assert KEY not in json.dumps(endpoint.requests) + record.to_bytes().decode()
    assert endpoint.requests[0]["model"] == record.origin.model.name == "chosen"


def test_each_fixture_has_its_own_calls_and_saves_none_for_the_next(run, endpoint):
    record = run("[calls 0]", "[calls 3]", "[calls 2]", settings={"calls": 2})
    assert verdicts(record) == ["warn", "error-reply", "fail"]
    assert "at most 2 calls" in record.entries[1].detail
    assert (len(endpoint.requests), record.origin.model_usage.refused) == (4, 1)


def test_a_fixture_that_has_used_its_tokens_is_refused_more(run, endpoint):
    record = run("[calls 2]", "[calls 5]", "x" * 400, settings={"tokens": 70})
    assert verdicts(record) == ["fail", "error-reply", "error-reply"]
    assert record.origin.model_usage.most_tokens <= 70
    assert "xxxx" not in json.dumps(endpoint.requests)


@pytest.mark.long
def test_waiting_for_the_model_is_not_the_verifiers_time_but_its_own_time_still_is(run, endpoint):
    endpoint.faults = [lambda: time.sleep(2.5)]
    record = run("", "[dawdle 30]", limits={"timeout_s": 2})
    assert verdicts(record) == ["fail", "timeout"]
    assert record.entries[0].seconds >= 2.5


def test_a_passing_fault_of_the_endpoint_is_tried_again(run, endpoint):
    endpoint.faults = [(429, "Slow down.")]
    assert verdicts(run("")) == ["fail"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ((401, "No such key."), "HTTP 401"),
        ((400, "The model `wanted` does not exist."), "HTTP 400"),
        ((200, "<html>"), "not a chat completion"),
        (lambda: time.sleep(3), "no reply for 1 s"),
    ],
)
def test_the_endpoints_failure_stops_the_run_and_is_no_error_of_the_verifier(
    run, endpoint, tmp_path, fault, cause
):
    endpoint.faults, out = [None, fault], tmp_path / "run.json"
    with pytest.raises(harness.NotReady, match=cause):
        run("", "", "", out=out, settings={"timeout_s": 1})
    saved = harness.read_record(out)
    assert (len(saved.asked), saved.score["errors"]) == (1, 0)
    assert verdicts(run("", "", "", resume=out, settings={"timeout_s": 1})) == ["fail"] * 3


def test_a_cache_answers_a_later_run_and_keeps_repeated_samples_apart(run, endpoint, tmp_path):
    settings = {"cache": tmp_path / "cache"}
    first = run("[calls 2]", "", settings=settings)
    assert (len(endpoint.requests), first.origin.model_usage.cached) == (3, 0)
    next((tmp_path / "cache").iterdir()).write_text('{"choices": ')
    again = run("[calls 2]", "", settings=settings)
    assert (len(endpoint.requests), again.origin.model_usage.cached) == (4, 2)
    assert (verdicts(again), again.origin.model) == (verdicts(first), first.origin.model)
    assert run("[calls 2]", "", settings=settings | {"name": "other"}).origin.model_usage.cached == 0


def test_several_jobs_each_keep_their_fixtures_limits(run):
    record = run(*["[calls 2]"] * 6, settings={"calls": 2}, placement=harness.Placement(jobs=3))
    assert (verdicts(record), record.origin.model_usage.calls) == (["fail"] * 6, 12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "llm"}, "both --model and --model-url"),
        ({"model_url": None, "settings": {"calls": 2}}, "no model to apply"),
        ({"model_url": "example.invalid/v1"}, "must begin with http"),
        ({"model_url": "http://127.0.0.1:port/v1"}, "must begin with http"),
        ({"model_url": "http://me:secret@127.0.0.1/v1"}, "holds a login"),
        ({"model_url": None, "model": "http://127.0.0.1/v1"}, "with --model-url"),
        ({"settings": {"key_env": "NOT_SET"}}, "is not set"),
        ({"settings": {"calls": 0}}, "out of range"),
        ({"settings": {"memory_mb": 100}}, "for a model's image"),
        ({"placement": harness.Placement(cluster="tls://127.0.0.1:1")}, "reach no endpoint"),
    ],
)
def test_options_that_cannot_apply_are_refused(run, endpoint, options, message):
    with pytest.raises(harness.BadInput, match=message):
        run("", **options)
    assert not endpoint.requests


def test_a_key_is_not_sent_in_the_clear(monkeypatch):
    from harness.public.hosted_model import HostedEndpoint

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(harness.BadInput, match="unencrypted"):
        HostedEndpoint("http://example.invalid/v1", "OPENAI_API_KEY", None, 1)


def test_check_does_not_blame_a_verifier_for_a_model_that_varies(asker_folder, endpoint):
    def changing():
        verdict = ("pass", "fail", "warn")[len(endpoint.requests) % 3]
        return 200, json.dumps({"choices": [{"message": {"content": verdict}}]})

    endpoint.faults = [changing] * 500
    settings = ModelSettings(tokens=2000)
    done = harness.check(command=command_for(asker_folder), model_url=endpoint.url, model_settings=settings)
    assert done.passed and done.model_usage.most_calls == 1
    assert [each.name for each in done.checks if each.status == "warn"] == ["large"]


def test_check_says_what_a_verifier_without_its_model_needs(asker_folder):
    [failed] = [
        each for each in harness.check(command=command_for(asker_folder)).checks if each.status == "fail"
    ]
    assert "--model IMAGE or --model-url URL" in failed.fix


@pytest.mark.long
def test_attest_signs_that_a_hosted_model_was_used(asker, endpoint, tmp_path):
    workspace, out = make_workspace(tmp_path / "workspace"), tmp_path / "public.json"
    rows = [fixture_row(1000 + at, "fail") for at in range(3)]
    options = ["--fixtures", write_jsonl(tmp_path / "set.jsonl", rows), "--workspace", workspace.path]
    url = f"{endpoint.url}?key=in-the-address"
    signed = cli_json("attest", asker, "--org", "Acme", "--out", out, "--model-url", url, *options)[
        "statement"
    ]
    model = signed["predicate"]["sandbox"]["model"]
    assert (model["kind"], model["host"], model["name"]) == ("hosted", "127.0.0.1", "served-1")
    assert "in-the-address" not in json.dumps(signed)
    assert "hosted at 127.0.0.1" in cli("verify", out, "--key", workspace.public_key).stdout
    with pytest.raises(harness.BadInput, match="cache"):
        harness.attest(
            asker, org="Acme", out=out, model_url=url, model_settings=ModelSettings(cache=tmp_path)
        )
