"""A real scheduler and real workers."""

import base64
import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from loopback_cluster import LoopbackCluster, memory_of, until

import harness
from support import PUPPET, cli, cli_json, fixture_rows, make_workspace, write_jsonl
from support.second_engine import ENGINES, SecondEngine

MARKER = b"zebra-quince-7741-marker"
# Signing alone would leave it in base64, at any of three offsets.
SPELLINGS = [MARKER, *(base64.b64encode(MARKER[skip:])[:24] for skip in range(3))]
TERMS = ("--holdout", "main", "--org", "Acme", "--level", "exact")


def marked_rows(pause):
    """The marker is in every question, and comes back in every answer."""
    rows, marker = fixture_rows(failing=90, passing=60, warning=30, false_passes=17), MARKER.decode()
    return [
        row | {"answer": f"{row['answer']} [flags {marker}] [stderr {marker}] [sleep {pause}]"}
        for row in rows
    ]


def counts(report):
    return report["statement"]["predicate"]["counts"]


def charges(workspace):
    with workspace.ledger() as ledger:
        return len(ledger.read().runs)


def containers(engine, image):
    return engine.containers(all=True, filters={"ancestor": image})


def saved_bytes(workspace):
    return sum(path.stat().st_size for path in workspace.path.glob("ledger/progress/*"))


def marked(chunks):
    return any(spelling in chunk for chunk in chunks for spelling in SPELLINGS)


@pytest.fixture
def own_image(build_image, tmp_path):
    """The puppet with one request in flight, under an id that no other test's containers have."""
    folder = tmp_path / "image"
    folder.mkdir()
    (folder / "puppet.py").write_bytes((PUPPET / "puppet.py").read_bytes())
    (folder / "Dockerfile").write_text((PUPPET / "Dockerfile").read_text() + 'CMD ["1"]\nLABEL for=cluster\n')
    return build_image(folder)


@pytest.mark.long
def test_two_engines_give_the_local_result_lose_a_worker_and_show_dask_nothing(engine, puppet, tmp_path):
    workspace = make_workspace(tmp_path / "ws", marked_rows(0.02), allow_levels=["exact"])
    with ExitStack() as stack, ThreadPoolExecutor() as threads:

        def own_engine(_):
            second = stack.enter_context(SecondEngine(engine))
            second.copy_image(puppet)
            return second

        local = threads.submit(
            cli_json, "evaluate", puppet, *TERMS, "--out", "local.json", cwd=workspace.path
        )
        engines = list(threads.map(own_engine, range(2)))
        cluster = stack.enter_context(LoopbackCluster([second.env for second in engines]))
        local = local.result()

        evaluation = cluster.evaluate_as_documented(workspace, puppet)
        log = workspace.path / "evaluate.log"
        until(lambda: saved_bytes(workspace) or evaluation.poll() is not None, "the charge")
        assert [len(second.api.containers()) for second in engines] == [1, 1], log.read_text()
        worker_log = cluster.folder / "worker-1" / "dask.log"
        until(lambda: "shard-" in worker_log.read_text() or evaluation.poll() is not None, "a shard")
        cluster.dask.pop("worker-1").kill()
        assert evaluation.poll() is None, log.read_text()
        assert cluster.addresses_in_use() == {"127.0.0.1"}

        assert evaluation.wait(120) == 0, log.read_text()
        assert counts(json.loads(log.read_text())) == counts(local)
        assert counts(local)["false_pass"] == {"low": 17, "high": 17, "of": 90}
        harness.verify(workspace.path / "result.json", key=workspace.public_key, image=puppet)
        assert not engines[1].api.containers(all=True)

        assert not marked(path.read_bytes() for path in cluster.folder.rglob("*") if path.is_file())
        for process in cluster.dask.values():
            assert not marked(memory_of(process))
            assert any(b"age-encryption.org/v1" in region for region in memory_of(process))
        assert marked(memory_of(cluster.servers["worker-2"])), "the search can't find what is there"


@pytest.mark.long
def test_workers_with_empty_engines_get_the_image_from_the_coordinator(engine, puppet, tmp_path):
    workspace = make_workspace(tmp_path, fixture_rows(false_passes=3), allow_levels=["exact"])
    with ExitStack() as stack:
        engines = [stack.enter_context(ENGINES[kind](engine)) for kind in ("docker", "docker-28")]
        cluster = stack.enter_context(LoopbackCluster([second.env for second in engines], logging="info"))
        command = "evaluate", puppet, *TERMS, "--out", "result.json", *cluster.options
        assert counts(cli_json(*command, cwd=tmp_path, timeout=300))["false_pass"]["low"] == 3
        assert [second.api.images(all=True) for second in engines] == [[], []]
    harness.verify(tmp_path / "result.json", key=workspace.public_key, image=puppet)


@pytest.mark.long
def test_nothing_that_a_scheduler_says_is_printed(puppet, tmp_path, monkeypatch):
    preload = Path(__file__).with_name("talkative_scheduler.py")
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__PRELOAD", json.dumps([str(preload)]))
    source = write_jsonl(tmp_path / "set.jsonl", fixture_rows(false_passes=3))
    with LoopbackCluster([{}]) as cluster:
        done = cli("run", puppet, "--fixtures", source, "--json", *cluster.options)
        assert (cluster.folder / "scheduler" / "told").exists()
    assert done.stderr == cli("run", puppet, "--fixtures", source, "--json").stderr
    assert json.loads(done.stdout)["confusion"]["fail"]["pass"] == 3


@pytest.mark.slow
def test_refusals_cost_nothing(engine, puppet, own_image, tmp_path):
    workspace = make_workspace(tmp_path / "ws", allow_levels=["exact"])
    stranger = harness.init("worker-1", locked=False, workspace=tmp_path / "stranger").card
    with SecondEngine(engine) as second, LoopbackCluster([{}, second.env], logging="info") as cluster:
        # The second worker has another image under the wanted name.
        second.api.tag(second.copy_image(own_image), *puppet.split(":"))

        def refused(status, *options):
            command = ("evaluate", puppet, *TERMS, "--out", "result.json", *options)
            return cli(*command, cwd=workspace.path, status=status).stderr

        address = ("--cluster", cluster.address)
        in_clear = ("--cluster", cluster.address.replace("tls", "tcp"))
        assert "needs mutual TLS" in refused(4, *in_clear, "--worker", cluster.cards)
        assert "needs a certificate" in refused(2, *address, "--worker", cluster.cards)
        assert "No worker is named" in refused(4, *address, "--tls", cluster.tls)
        assert "proved to be worker-1" in refused(3, *address, "--tls", cluster.tls, "--worker", stranger)

        own = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x -keyout key.pem -out cert.pem"
        subprocess.run(["openssl", *own.split()], cwd=tmp_path, check=True, capture_output=True)
        (tmp_path / "ca.pem").write_bytes((cluster.tls / "ca.pem").read_bytes())
        assert "No connection" in refused(3, *address, "--tls", tmp_path, "--worker", cluster.cards)
        assert charges(workspace) == 0

        # A worker that is not named is passed over.
        refused(0, *address, "--tls", cluster.tls, "--worker", cluster.cards / "worker-1.json")
        assert charges(workspace) == 1

        # The one with another image under that name is sent the right one, and keeps its own.
        refused(0, *cluster.options, "--again", "--out", "both.json")
        assert [each["Id"] for each in second.api.images()] == [second.api.inspect_image(own_image)["Id"]]


@pytest.mark.slow
@pytest.mark.parametrize(("options", "status"), [("", 4), ("--trust-dask", 0)])
def test_a_dask_worker_that_could_read_the_keys_gets_no_holdout(puppet, tmp_path, options, status):
    workspace = make_workspace(tmp_path, allow_levels=["exact"])
    with LoopbackCluster([{}], apart=False, worker_options=options) as cluster:
        cli("evaluate", puppet, *TERMS, "--out", "r.json", *cluster.options, cwd=tmp_path, status=status)
        assert charges(workspace) == (status == 0)
        source = write_jsonl(tmp_path / "public.jsonl", fixture_rows(false_passes=3, start=1000))
        signed = cli_json(
            "attest",
            puppet,
            "--fixtures",
            source,
            "--org",
            "Acme",
            "--out",
            "p.json",
            *cluster.options,
            cwd=tmp_path,
        )
        assert counts(signed)["false_pass"]["low"] == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "lost", ["dask workers", "harness workers", "scheduler", "coordinator", "hung scheduler"]
)
def test_a_lost_cluster_fails_the_run_and_leaves_it_resumable(engine, own_image, tmp_path, lost):
    workspace = make_workspace(tmp_path, marked_rows(0.05), allow_levels=["exact"])
    with LoopbackCluster(worker_options="--lease 8") as cluster:
        evaluation = cluster.evaluate_as_documented(workspace, own_image)
        until(lambda: saved_bytes(workspace) > 1500, "some progress")
        victims = {
            "dask workers": [cluster.dask["worker-1"], cluster.dask["worker-2"]],
            "harness workers": cluster.servers.values(),
            "coordinator": [evaluation],
        }.get(lost, [cluster.dask["scheduler"]])
        for process in victims:
            process.send_signal(signal.SIGSTOP if lost == "hung scheduler" else signal.SIGKILL)
        assert evaluation.wait(300) == (-9 if lost == "coordinator" else 3)
        said = (tmp_path / "evaluate.log").read_bytes()
        assert b"Traceback" not in said and not marked([said])
        until(lambda: not containers(engine, own_image), "the containers' removal")

    asked = []
    result = harness.evaluate(
        own_image,
        holdout="main",
        org="Acme",
        level="exact",
        out=tmp_path / "resumed.json",
        workspace=workspace,
        on_progress=lambda done, _: asked.append(done),
    )
    assert charges(workspace) == 1
    assert asked[0] > 1 and asked[-1] == 180
    assert result.statement.predicate.counts["false_pass"].low == 17


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_hung_harness_worker_is_left_out(puppet, tmp_path, how):
    source = write_jsonl(tmp_path / "set.jsonl", marked_rows(0.03))
    with LoopbackCluster() as cluster:
        done = harness.run(
            puppet,
            fixtures=source,
            placement=cluster.placement(),
            on_progress=lambda *_: cluster.servers["worker-1"].send_signal(how),
        )
    assert done.score["errors"] == 0
    assert done.score["confusion"]["fail"]["pass"] == 17
