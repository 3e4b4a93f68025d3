"""`--model IMAGE` on public runs, and `seal --model` on holdouts."""

import shutil
from dataclasses import replace

import pytest

import harness
from harness import ModelSettings, Placement, Rules
from harness.disclosure.moments import endings
from harness.trust import policy
from support import cli, fixture_row, fixture_rows, make_workspace, write_jsonl
from support.chat import SCRIPTED_MODEL, command_for
from support.second_engine import SecondEngine


@pytest.fixture
def run(asker, scripted_model, tmp_path):
    def run(*orders, image=asker, **options):
        rows = [fixture_row(at, "fail", f"[say fail] {order}") for at, order in enumerate(orders)]
        fixtures = write_jsonl(tmp_path / "set.jsonl", rows)
        return harness.run(image, fixtures=fixtures, **{"model": scripted_model} | options).record

    return run


def verdicts(record):
    return [entry.answer.verdict if entry.answer else entry.fault for entry in record.entries]


@pytest.mark.long
def test_a_request_that_the_model_refuses_is_the_verifiers_to_handle(run, scripted_model):
    record = run("", "[refuse]", "[echo]", model_settings=ModelSettings(tokens=100))
    assert verdicts(record) == ["fail", "error-reply", "invalid-result"]
    assert "The model refused the request" in record.entries[1].detail
    assert '\\"max_tokens\\": 7' in record.entries[2].detail
    assert record.origin.sandbox.model == record.origin.model
    assert (record.origin.model.kind, record.origin.model.name) == ("image", scripted_model)


@pytest.mark.long
@pytest.mark.parametrize(
    ("order", "cause"),
    [
        ("[crash]", "exited with status 7"),
        ("[error]", "replied with the error"),
        ("[babble]", "not a chat completion"),
        ("[sleep 60]", "--model-timeout"),
        ("[grow]", "--model-memory"),
    ],
)
def test_the_models_failure_stops_a_public_run_and_is_no_error(run, asker_folder, tmp_path, order, cause):
    options = {
        "command": command_for(asker_folder),
        "model_settings": ModelSettings(timeout_s=2, memory_mb=64),
    }
    with pytest.raises(harness.NotReady, match=cause):
        run("", order, image=None, out=tmp_path / "run.json", **options)
    saved = harness.read_record(tmp_path / "run.json")
    assert (len(saved.asked), saved.score["errors"]) == (1, 0)


@pytest.mark.long
def test_under_isolate_the_model_carries_nothing_between_fixtures(run):
    assert verdicts(run(*["[first]"] * 3)) == ["fail", "pass", "pass"]
    assert verdicts(run(*["[first]"] * 3, placement=Placement(isolate=True, jobs=2))) == ["fail"] * 3


@pytest.mark.long
def test_it_works_under_gvisor(engine, run, asker, scripted_model, monkeypatch):
    with SecondEngine.gvisor(engine) as second:
        for image in (asker, scripted_model):
            second.copy_image(image)
        monkeypatch.setenv("DOCKER_HOST", second.env["DOCKER_HOST"])
        record = run("", "")
    assert (verdicts(record), record.origin.sandbox.runtime) == (["fail"] * 2, "runsc")


@pytest.fixture(scope="module")
def pinned(scripted_model, tmp_path_factory):
    rows = fixture_rows(30, 30, false_passes=2)
    rows[5]["answer"] += " [calls 3]"
    return make_workspace(
        tmp_path_factory.mktemp("pinned"), rows, model=scripted_model, model_limits={"calls": 2}
    )


def manifest_of(workspace):
    with workspace.ledger() as ledger:
        return ledger.read().holdout("main").manifest


@pytest.mark.long
def test_a_holdout_run_asks_the_pinned_model_within_its_limits_and_the_result_names_it(
    pinned, asker, scripted_model, tmp_path
):
    out, placement = tmp_path / "result.json", Placement(jobs=2)
    result = harness.evaluate(
        asker, holdout="main", org="Acme", out=out, placement=placement, workspace=pinned
    ).result
    count = result.counts["false_pass"]
    assert (count.low, count.high) == (3, 4)  # Two by the model's word, and one for its third call.
    assert result.sandbox.model == manifest_of(pinned).policy.model
    assert result.sandbox.model.digest in cli("verify", out, "--key", pinned.public_key).stdout


def test_a_holdout_with_a_model_pays_for_one_stop(pinned):
    manifest = manifest_of(pinned)
    without = manifest.model_copy(update={"policy": manifest.policy.model_copy(update={"model": None})})
    deadline = manifest.policy.deadline_s
    assert policy.plan_for(manifest, "standard").endings == endings(deadline, judged=True)
    assert policy.price(manifest, "standard").bits > policy.price(without, "standard").bits


def test_no_other_model_can_stand_in_on_a_holdout(pinned, asker, tmp_path, endpoint):
    options = ["--holdout", "main", "--org", "Acme", "--out", tmp_path / "r.json", "--workspace", pinned.path]
    with pytest.raises(harness.BadInput, match="model that the manifest pins was not found"):
        harness.evaluate(
            asker,
            holdout="main",
            org="Acme",
            out=tmp_path / "r.json",
            model=asker,
            again=True,
            workspace=pinned,
        )
    assert "--model-url" in cli("evaluate", asker, *options, "--model-url", endpoint.url, status=2).stderr
    with pytest.raises(harness.BadInput, match="can't be an endpoint"):
        harness.reseal(name="main", rules=Rules(model=endpoint.url), workspace=pinned)
    assert not endpoint.requests


@pytest.mark.long
def test_like_takes_the_pinned_model_or_a_stand_in(pinned, run, endpoint, asker, scripted_model):
    like = pinned.holdout_folder("main")
    record = run("", "[calls 3]", model=None, like=like)
    assert (verdicts(record), record.origin.like) == (["fail", "error-reply"], "main, edition 1")
    record = run("", "[calls 3]", model=None, model_url=endpoint.url, like=like)
    assert verdicts(record) == ["fail", "error-reply"] and "another model" in record.origin.like
    done = harness.check(asker, like=like)
    assert done.passed and done.sandbox.model.name == scripted_model
    with pytest.raises(harness.BadInput, match="takes the model's limits"):
        run("", like=like, model_settings=ModelSettings(calls=9))


@pytest.mark.long
def test_a_team_without_the_holdouts_model_needs_it_only_if_its_verifier_asks(
    pinned, run, puppet, monkeypatch
):
    manifest = manifest_of(pinned)
    absent = replace(manifest.policy.model, name="absent", digest="sha256:" + "0" * 64)
    manifest = manifest.model_copy(update={"policy": manifest.policy.model_copy(update={"model": absent})})
    monkeypatch.setattr("harness.public.run_options.read_manifest", lambda _: manifest)
    assert verdicts(run("", image=puppet, model=None, like="manifest.json")) == ["fail"]
    with pytest.raises(harness.NotReady, match="give a stand-in"):
        run("", model=None, like="manifest.json")


@pytest.mark.long
def test_resealing_adds_changes_and_removes_a_model(scripted_model, puppet, tmp_path):
    workspace = make_workspace(tmp_path)

    def reseal(**rules):
        return harness.reseal(name="main", rules=Rules(**rules), workspace=workspace).changes

    with pytest.raises(harness.BadInput, match="has no model"):
        reseal(model_limits={"calls": 2})
    with pytest.raises(harness.CheckFailed, match="did not answer a trial request"):
        reseal(model=puppet)
    added = reseal(model=scripted_model)
    assert added.new_edition and added.run_bits[1] > added.run_bits[0] and added.carried_bits
    assert reseal(model_limits={"calls": 2}).policy == {"model calls": (8, 2)}
    digest = manifest_of(workspace).policy.model.digest
    assert not reseal(model=digest).new_edition
    assert reseal(model=False).policy == {"model": (digest, None)}


@pytest.mark.long
def test_an_operator_whose_engine_lacks_the_model_gives_its_archive(engine, asker, tag, tmp_path):
    shutil.copytree(SCRIPTED_MODEL, tmp_path / "model")
    with open(tmp_path / "model/model.py", "a") as source:
        source.write(f"# {tag}")
    harness.build(tmp_path / "model", tag)
    workspace = make_workspace(tmp_path / "workspace", fixture_rows(30, 30), model=tag)
    (tmp_path / "model.tar").write_bytes(b"".join(engine.get_image(tag)))
    engine.remove_image(tag)
    options = {"holdout": "main", "org": "Acme", "out": tmp_path / "result.json", "workspace": workspace}
    with pytest.raises(harness.BadInput, match="its archive with --model"):
        harness.evaluate(asker, **options)
    result = harness.evaluate(asker, model=str(tmp_path / "model.tar"), **options).result
    assert (result.sandbox.model.name, result.counts["not_failed"].high) == (tag, 0)


def test_a_host_that_is_too_small_for_the_model_names_the_models_option(run):
    with pytest.raises(harness.NotReady, match="Lower --model-memory"):
        run("", model_settings=ModelSettings(memory_mb=1 << 24))


@pytest.mark.long
def test_a_second_operator_confirms_a_result_with_the_same_model(asker, scripted_model, tmp_path):
    first = make_workspace(tmp_path / "first", fixture_rows(30, 30, false_passes=9), model=scripted_model)
    harness.init("Partner", locked=False, workspace=(second := harness.Workspace(tmp_path / "second")))
    harness.share(second.card, holdout="main", out=tmp_path / "allowance", workspace=first)
    harness.accept(tmp_path / "allowance", key=first.public_key, workspace=second)
    harness.evaluate(
        asker, holdout="main", org="Acme", out=(result := tmp_path / "result.json"), workspace=first
    )
    said = harness.confirm_result(
        asker, result=result, out=tmp_path / "said.json", workspace=second
    ).confirmation
    assert said.stands
