"""--jobs, --isolate, --runtime and --gpus."""

from pathlib import Path

import pytest

import harness
from harness.profile import Profile
from harness.sandbox.container import DockerSandbox
from harness.sandbox.images import resolve
from support import cli, cli_json, fixture_row, fixture_rows, make_workspace, program, write_jsonl
from support.second_engine import SecondEngine

EVALUATE = ("--holdout", "main", "--org", "Acme", "--level", "exact", "--out", "result.json")


@pytest.fixture(scope="module")
def witness(build_image):
    return build_image(Path(__file__).parent / "witness")


def flags(image, folder, count, **placement):
    source = write_jsonl(folder / "set.jsonl", fixture_rows(count, 0))
    done = harness.run(image, fixtures=source, placement=harness.Placement(**placement))
    return [answer.flags for answer in done.answers]


def signed(folder):
    return harness.verify(
        folder / "result.json", key=folder / "keys" / "signing.pub"
    ).attestation.statement.predicate


def test_several_jobs_give_the_score_of_one(puppet, tmp_path):
    rows = fixture_rows(120, 90, 40, false_passes=13)
    rows[50:52] = fixture_row(50, "fail", "[error no]"), fixture_row(51, "fail", "[say maybe]")
    source = write_jsonl(tmp_path / "set.jsonl", rows)
    one, three = (harness.run(puppet, fixtures=source, placement=harness.Placement(jobs=n)) for n in (1, 3))
    assert (three.answers, three.score) == (one.answers, one.score)
    assert (one.score["errors"], one.score["confusion"]["fail"]["pass"]) == (2, 13)


def test_isolate_carries_nothing_over_where_jobs_alone_do(witness, tmp_path):
    shared = flags(witness, tmp_path, 40, jobs=2)
    assert len({container for container, *_ in shared}) == 2
    assert [found for _, *found in shared].count(["memory", "tmp", "shm", "ipc"]) == 38

    isolated = flags(witness, tmp_path, 5, jobs=2, isolate=True)
    assert len({container for container, *_ in isolated}) == 5
    assert [found for _, *found in isolated] == [[]] * 5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("required", "options", "carried"), [(True, (), 0), (False, ["--isolate"], 0), (False, (), 30)]
)
def test_a_policy_or_an_operator_can_isolate_and_the_attestation_says(
    witness, tmp_path, required, options, carried
):
    make_workspace(tmp_path, fixture_rows(30, 30), allow_levels=["exact"], isolate=required)
    cli("evaluate", witness, *EVALUATE, *options, cwd=tmp_path, timeout=300)
    result = signed(tmp_path)
    assert result.counts["false_pass"].low == carried
    assert result.sandbox.isolate == (not carried)


@pytest.mark.slow
def test_a_policy_can_require_gvisor(engine, witness, tmp_path):
    workspace = make_workspace(tmp_path, fixture_rows(30, 30, 30), allow_levels=["exact"], runtime="runsc")
    runtimes = {"runsc": {"path": program("runsc"), "runtimeArgs": ["--network=none"]}}
    source = write_jsonl(tmp_path / "set.jsonl", fixture_rows(0, 0, 2))
    with SecondEngine(engine, {"runtimes": runtimes}) as second:
        second.copy_image(witness)
        for options, warned in ((), 2), (("--runtime", "runc"), 0), (("--runtime", "runsc", "--isolate"), 2):
            score = cli_json("run", witness, "--fixtures", source, *options, env=second.env)
            assert score["confusion"]["warn"]["warn"] == warned

        refused = cli(
            "evaluate", witness, *EVALUATE, "--runtime", "runc", cwd=tmp_path, env=second.env, status=4
        )
        assert "runtime runsc" in refused.stderr
        with workspace.ledger() as ledger:
            assert not ledger.read().runs
        cli("evaluate", witness, *EVALUATE, cwd=tmp_path, env=second.env)
    result = signed(tmp_path)
    assert (result.sandbox.runtime, result.counts["not_warned"].high) == ("runsc", 0)


@pytest.mark.parametrize(
    ("gpus", "count", "ids"), [("all", -1, None), ("2", 2, None), ("device=0,GPU-3a", 0, ["0", "GPU-3a"])]
)
def test_gpus_reach_the_engine_as_a_device_request(engine, puppet, gpus, count, ids):
    # The container is made and never started: that would take a GPU.
    with DockerSandbox(engine, resolve(engine, puppet), Profile(gpus=gpus)) as sandbox:
        container = sandbox._create()
        try:
            [request] = engine.inspect_container(container)["HostConfig"]["DeviceRequests"]
        finally:
            sandbox.discard(container)
    assert (request["Capabilities"], request["Count"], request["DeviceIDs"]) == ([["gpu"]], count, ids)


@pytest.mark.slow
def test_the_attestation_records_a_request_for_gpus(engine, puppet, tmp_path, monkeypatch):
    make_workspace(tmp_path, allow_levels=["exact"])
    # The engine offers GPUs if it finds NVIDIA's hook. This one does nothing but note that it was called.
    hook = tmp_path / "bin" / "nvidia-container-runtime-hook"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\necho called >> {tmp_path / 'calls'}\n")
    hook.chmod(0o755)
    monkeypatch.setenv("PATH", str(hook.parent), prepend=":")
    with SecondEngine(engine) as second:
        cli("evaluate", second.copy_image(puppet), *EVALUATE, "--gpus", "all", cwd=tmp_path, env=second.env)
    assert signed(tmp_path).sandbox.gpus == "all"
    assert (tmp_path / "calls").exists()
