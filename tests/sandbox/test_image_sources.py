"""Images as real tools write them and real registries serve them, on each kind of engine."""

import bz2
import gzip
import json
import lzma
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from unittest.mock import Mock

import pytest
from crafted_archives import Layout, image_of

import harness
from harness.evaluation.run_clock import Clock
from harness.sandbox import cleanup, temporary
from harness.sandbox.compression import zstd
from harness.sandbox.engine import connect
from harness.sandbox.images import archive_content, digest_of, resolve
from harness.sandbox.manifests import platform_of
from harness.sandbox.store import find, image_ids
from support import HARNESS, cli, fixture_row, fixture_rows, make_workspace, program
from support.images import digest, legacy, parts_of, tar_of
from support.registry import PASSWORD, USER, registry
from support.second_engine import DOCKER_28, ENGINES, PODMAN, SecondEngine

pytestmark = pytest.mark.long
KINDS = [
    pytest.param(kind, marks=pytest.mark.xdist_group(f"image-sources-{kind}"))
    for kind in ("docker", "docker-28", "podman")
]
TERMS = {"holdout": "main", "org": "Acme"}


@pytest.fixture(scope="module", params=KINDS)
def second(engine, request):
    with ENGINES[request.param](engine) as second:
        if request.param == "podman":  # Docker trusts its loopback without being told.
            settings = '[[registry]]\nlocation = "127.0.0.1:{}"\ninsecure = true\n'
            (second.folder / ".config/containers/registries.conf").write_text(
                "".join(map(settings.format, (5000, 5001)))
            )
            second.stop()
            second.start()
        yield second


@pytest.fixture
def client(second, monkeypatch, tmp_path):
    """The engine, which each test finds empty, for a user who has not logged in anywhere."""
    monkeypatch.setenv("DOCKER_HOST", second.env["DOCKER_HOST"])
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    (tmp_path / "config.json").write_text("{}")
    with connect() as client:
        yield client
        for image in client.images(quiet=True):
            temporary.keep(client, image)
            client.remove_image(image, force=True)


@pytest.fixture(scope="module")
def open_registry(second):
    with registry(second, 5000) as served:
        yield served


@pytest.fixture(scope="module")
def locked_registry(second):
    with registry(second, 5001, locked=True) as served:
        yield served


@pytest.fixture(scope="module")
def saved(engine, puppet, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "puppet.tar"
    path.write_bytes(legacy(parts_of(b"".join(archive_content(engine, puppet)))))
    yield path
    path.unlink()


@pytest.fixture
def workspace(tmp_path):
    return make_workspace(tmp_path / "custodian")


def fresh(architecture=None):
    here = platform_of(os.uname().machine).removeprefix("linux/")
    return image_of(f"image-{os.urandom(4).hex()}", architecture or here)


def written(path, data):
    path.write_bytes(data)
    return str(path)


def for_two_platforms(ours, theirs=None):
    layout, theirs = Layout(), theirs or fresh("s390x")
    platforms = [
        {name: json.loads(each[0])[name] for name in ("os", "architecture")} for each in (theirs, ours)
    ]
    listed = [layout.manifest(each, platform=at) for each, at in zip((theirs, ours), platforms, strict=True)]
    return tar_of(layout.finish(layout.index(*listed)))


def held(client):
    return sorted(image_ids(client)), cleanup.volumes(client, temporary.IMAGE)


def evaluate(workspace, image, **options):
    out = workspace.path / f"{os.urandom(4).hex()}.json"
    return harness.evaluate(image, **TERMS, out=out, workspace=workspace, **options)


def assert_loads_untagged(client, path, config):
    image = resolve(client, str(path))
    assert image.digest == digest(config) == digest_of(client, image.id), path
    assert not client.inspect_image(image.id)["RepoTags"]
    client.remove_image(image.id)


def test_each_compression_and_several_platforms_load(client, tmp_path):
    config, layers = image = fresh()
    for pack in gzip.compress, bz2.compress, lzma.compress, zstd.compress:
        for data in legacy((config, [pack(layers[0])])), pack(legacy(image)):
            assert_loads_untagged(client, written(tmp_path / "image", data), config)
    assert_loads_untagged(client, written(tmp_path / "image", for_two_platforms(image)), config)


def test_what_skopeo_writes_loads(client, tmp_path):
    image = fresh()
    one, two = written(tmp_path / "one", legacy(image)), written(tmp_path / "two", for_two_platforms(image))
    for number, (*options, source, kind) in enumerate(
        [
            (f"docker-archive:{one}", "docker-archive"),
            (f"docker-archive:{one}", "oci-archive"),
            ("--dest-compress-format=zstd", f"docker-archive:{one}", "oci-archive"),
            ("--all", f"oci-archive:{two}", "oci-archive"),
            ("--all", "--dest-compress-format=zstd", f"oci-archive:{two}", "oci-archive"),
        ]
    ):
        path = tmp_path / f"{number}.tar"
        command = program("skopeo"), "--insecure-policy", "copy", *options, source, f"{kind}:{path}:trusted:1"
        subprocess.run(command, check=True, capture_output=True)
        [config] = {image[0]} if "--all" in options or kind == "docker-archive" else {config_in(path)}
        assert_loads_untagged(client, path, config)


def config_in(path):
    """A tool that converts an image to OCI writes its config again."""
    command = program("skopeo"), "inspect", "--config", "--raw", f"oci-archive:{path}"
    return subprocess.run(command, check=True, capture_output=True).stdout


def test_what_crane_writes_loads(client, open_registry, tmp_path):
    image = fresh()
    reference = open_registry.push(f"docker-archive:{written(tmp_path / 'image', legacy(image))}", "crane")
    for kind in "tarball", "legacy", "oci":
        path = tmp_path / kind
        open_registry.run(program("crane"), "pull", f"--format={kind}", reference, path)
        if path.is_dir():
            subprocess.run(
                ["tar", "-czf", path := path.with_suffix(".tgz"), "-C", tmp_path / kind, "."], check=True
            )
        assert_loads_untagged(client, path, image[0])


@pytest.fixture(scope="module")
def from_builders(engine, tmp_path_factory):
    """Archives from buildx, from `docker save` on each store, and from Podman."""
    folder, here = tmp_path_factory.mktemp("built"), platform_of(os.uname().machine)
    (folder / "file").write_bytes(os.urandom(2000))
    (folder / "Dockerfile").write_text('FROM scratch\nCOPY file /\nCMD ["/file"]\n')
    with SecondEngine.docker_28(engine) as builder:
        settings = os.environ | builder.env | {"DOCKER_CONFIG": str(folder / "config")}
        build = (
            DOCKER_28 / "docker-buildx",
            "build",
            ".",
            "--platform",
            f"linux/s390x,{here}",
            "-t",
            "trusted:1",
        )
        for command in (
            build,
            (DOCKER_28 / "docker", "save", "trusted:1", "-o", "docker-28.tar"),
            (*build, "-o", "type=oci,dest=buildx.tar"),
            (*build, "-o", "type=oci,dest=buildx-zstd.tar,compression=zstd,force-compression=true"),
        ):
            subprocess.run(command, env=settings, cwd=folder, check=True, capture_output=True)
        # A tag of several platforms, too.
        assert resolve(builder.api, "trusted:1").digest == digest_of(builder.api, "trusted:1")
        wanted = digest_of(builder.api, "trusted:1")
        other = resolve(builder.api, "trusted:1", emulated=True, platform="linux/s390x")
        assert other.platform == "linux/s390x" and other.digest != wanted
    classic = resolve(engine, str(folder / "buildx.tar"))
    written(folder / "docker.tar", b"".join(engine.get_image(classic.id)))
    engine.remove_image(classic.id)
    with ENGINES["podman"](engine) as podman:
        podman.api.tag(resolve(podman.api, str(folder / "buildx.tar")).id, "trusted", "1")
        for kind in "docker-archive", "oci-archive":
            save = (
                "--url",
                podman.env["DOCKER_HOST"],
                "save",
                "--format",
                kind,
                "-o",
                f"podman-{kind}.tar",
                "trusted:1",
            )
            subprocess.run([PODMAN / "podman", *save], cwd=folder, check=True, capture_output=True)
    return wanted, folder


def test_what_buildx_docker_and_podman_write_loads(from_builders, client):
    wanted, folder = from_builders
    paths = sorted(folder.glob("*.tar"))
    assert len(paths) == 6
    for path in paths:
        image = resolve(client, str(path))
        assert image.digest == (digest(config_in(path)) if "podman-oci" in path.name else wanted), path
        assert not client.inspect_image(image.id)["RepoTags"]
        client.remove_image(image.id)


def test_an_image_is_exported_and_loaded_once_only(client, tmp_path, monkeypatch):
    image, other = fresh(), fresh()
    list(client.load_image(legacy(other, tags=["mine:1"])))
    path = written(tmp_path / "image.tar", legacy(image))
    first = resolve(client, path), resolve(client, "mine:1")
    for name in "images._export", "loading.load", "images.choose_home":
        monkeypatch.delattr(f"harness.sandbox.{name}")
    assert (resolve(client, path), resolve(client, "mine:1")) == first


def test_an_attested_digest_names_its_image(client, another_machine):
    image, other = fresh(), fresh()
    for each, tag in (image, "wanted:1"), (other, "other:1"):
        list(client.load_image(legacy(each, tags=[tag])))
    assert resolve(client, digest(image[0])).id == client.inspect_image("wanted:1")["Id"]
    another_machine()
    assert digest_of(client, digest(image[0]).removeprefix("sha256:")) == digest(image[0])
    client.remove_image("wanted:1")
    with pytest.raises(harness.BadInput, match="There is no image"):
        resolve(client, digest(image[0]))


def test_a_reference_by_digest_is_pulled_and_a_tag_is_not(client, open_registry, tmp_path):
    image = fresh()
    two = written(tmp_path / "two", for_two_platforms(image))
    reference = open_registry.push(f"oci-archive:{two}", "team/checker", "--all")
    with pytest.raises(harness.BadInput, match="named by its digest"):
        resolve(client, f"{open_registry.host}/team/checker:latest")
    with pytest.raises(harness.BadInput, match=r"could not pull .* `docker push` printed"):
        resolve(client, reference[:-8] + "0" * 8)
    assert not client.images()
    assert resolve(client, reference).digest == digest(image[0])
    assert resolve(client, reference.replace("@", ":1.0@")).digest == digest(image[0])
    assert not any(
        "@" not in name for each in client.images() for name in each["RepoTags"] or () if "<" not in name
    )


@pytest.mark.parametrize("source", ["archive", "registry"])
def test_another_platform_can_be_asked_for(client, open_registry, tmp_path, source):
    """As `submit` does, for the custodian's."""
    theirs = fresh("s390x")
    image = written(tmp_path / "two", for_two_platforms(fresh(), theirs))
    if source == "registry":
        image = open_registry.push(f"oci-archive:{image}", "both", "--all")
    found = resolve(client, image, emulated=True, platform="linux/s390x")
    assert (found.digest, found.platform) == (digest(theirs[0]), "linux/s390x")
    assert resolve(client, found.id, emulated=True).digest == found.digest


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_BYTES", "is larger than"), ("monotonic", "more than an hour")]
)
def test_a_pull_has_limits(client, open_registry, tmp_path, monkeypatch, limit, cause):
    if "Podman" in str(client.version()) and limit == "MAX_BYTES":
        pytest.skip("Podman reports no sizes for a pull this quick")
    layer = tar_of({"weights": os.urandom(40 << 20)})
    config = json.loads(fresh()[0]) | {"rootfs": {"type": "layers", "diff_ids": [digest(layer)]}}
    path = written(tmp_path / "image", legacy((json.dumps(config).encode(), [layer])))
    reference = open_registry.push(f"docker-archive:{path}", "large")
    if limit == "MAX_BYTES":
        monkeypatch.setattr("harness.sandbox.registry.MAX_BYTES", 1000)
    else:
        monkeypatch.setattr("harness.sandbox.registry.time", Mock(monotonic=count(step=4000).__next__))
    with pytest.raises(harness.BadInput, match=cause):
        resolve(client, reference)


def test_a_pull_that_shares_a_layer_in_another_compression_works_or_names_the_cause(
    client, open_registry, tmp_path
):
    config, layers = fresh()
    list(client.load_image(legacy((config + b" ", layers), tags=["base:1"])))
    before, path = held(client), written(tmp_path / "image", legacy((config, layers)))
    reference = open_registry.push(f"docker-archive:{path}", "shares")
    try:
        assert resolve(client, reference, keep=False).digest == digest(config)
    except harness.NotReady as error:
        assert "different compression" in error.cause and "containerd" in str(client.info()["DriverStatus"])
        assert resolve(client, path, keep=False).digest == digest(config)
    temporary.remove_own(client)
    assert held(client) == before


def test_a_registry_that_is_away_is_not_the_images_fault(client, second):
    with registry(second, 5002) as gone:
        pass
    with pytest.raises(harness.NotReady, match=f"can reach {gone.host}"):
        resolve(client, f"{gone.host}/checker@sha256:{'0' * 64}")


def test_the_users_docker_credentials_open_a_registry(client, locked_registry, tmp_path, monkeypatch):
    image = fresh()
    reference = locked_registry.push(
        f"docker-archive:{written(tmp_path / 'image', legacy(image))}", "private"
    )

    def pull():
        with connect() as engine:
            found = resolve(engine, reference)
        client.remove_image(found.id)
        return found.digest

    for _ in "none", "wrong":
        with pytest.raises(harness.BadInput, match=f"docker login {locked_registry.host}"):
            pull()
        locked_registry.login(tmp_path, "wrong")
    locked_registry.login(tmp_path)
    assert pull() == digest(image[0])

    (tmp_path / "config.json").write_text('{"credsStore": "test"}')
    with (
        pytest.raises(harness.NotReady, match=r"credentials .* can't be read"),
        pytest.warns(match="not installed"),
    ):
        pull()
    helper = tmp_path / "docker-credential-test"
    helper.write_text(
        f"#!/bin/sh\ncat >/dev/null\necho '{json.dumps({'Username': USER, 'Secret': PASSWORD})}'\n"
    )
    helper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert pull() == digest(image[0])


def test_an_evaluation_removes_its_image_before_the_moment(
    client, workspace, saved, open_registry, monkeypatch
):
    at_the_moment, wait = [], Clock.wait_for_moment
    monkeypatch.setattr(
        Clock, "wait_for_moment", lambda clock: at_the_moment.append(held(client)) or wait(clock)
    )
    reference = open_registry.push(f"docker-archive:{saved}", "puppet")
    from_archive, pulled = evaluate(workspace, saved), evaluate(workspace, reference, again=True)
    assert from_archive.image.digest == pulled.image.digest
    assert at_the_moment == [([], [])] * 2
    for image in saved, reference:
        with pytest.raises(harness.Refused, match="already has a result"):
            evaluate(workspace, image)
        assert held(client) == ([], [])


def test_an_image_that_cannot_run_is_removed_too(client, workspace, tmp_path):
    for image, cause in (fresh("s390x"), "was built for"), (image_of("none", config={}), "no command"):
        with pytest.raises(harness.BadInput, match=cause):
            evaluate(workspace, written(tmp_path / "image.tar", legacy(image)))
        assert held(client) == ([], [])
    with pytest.raises(harness.HarnessError, match=r"rehearsal|cannot start"):
        evaluate(workspace, written(tmp_path / "image.tar", legacy(fresh())))
    assert held(client) == ([], [])


@pytest.mark.parametrize("pack", [bytes, zstd.compress])
def test_an_image_that_the_engine_had_stays(client, workspace, saved, tmp_path, another_machine, pack):
    """It has no tag, like a judge that `seal` loaded, and this user's harness has not met it."""
    list(client.load_image(saved.read_bytes()))
    before = held(client)
    evaluate(workspace, written(tmp_path / "image.tar", pack(saved.read_bytes())))
    assert held(client) == before


def test_an_image_that_someone_tags_or_runs_meanwhile_stays(client, tmp_path):
    for wanted in (
        (lambda image, _: client.tag(image.id, "mine", "1")),
        (lambda _, path: resolve(client, path)),
    ):
        path = written(tmp_path / "image.tar", legacy(fresh()))
        image = resolve(client, path, keep=False)
        wanted(image, path)
        assert not temporary.remove(client, image.id) and find(client, image.id)
    assert not held(client)[1]


def test_the_image_of_a_killed_evaluation_is_removed(client, saved, tmp_path):
    rows = [*fixture_rows(), fixture_row(1000, "fail", "[sleep 20]")]
    workspace = make_workspace(tmp_path / "custodian", rows)
    command = [*HARNESS, "evaluate", saved, "--holdout", "main", "--org", "Acme", "--out", "result.json"]
    with subprocess.Popen(command, cwd=workspace.path) as run:
        until(lambda: run.poll() is not None or workspace.path.joinpath("ledger/progress").exists())
        assert held(client)[1]
        run.send_signal(signal.SIGKILL)
    until(lambda: held(client) == ([], []) and not cleanup.volumes(client, cleanup.OWNER))


def test_the_next_evaluation_removes_what_a_dead_one_loaded(client, workspace, saved, tmp_path):
    load = "import sys; from harness.sandbox.images import *; resolve(connect(), sys.argv[1], keep=False)"
    subprocess.run([sys.executable, "-c", load, written(tmp_path / "left.tar", legacy(fresh()))], check=True)
    assert all(held(client))
    evaluate(workspace, saved)
    assert held(client) == ([], [])


def test_the_store_can_be_read_while_another_evaluation_removes_its_images(client, tmp_path):
    def load_and_remove():
        with connect() as other:
            for _ in range(30):
                image = resolve(other, written(tmp_path / "passing.tar", legacy(fresh())), keep=False)
                assert temporary.remove(other, image.id)

    seen = set()
    with ThreadPoolExecutor(1) as beside:
        passing = beside.submit(load_and_remove)
        while not passing.done():
            seen.update(image_id for image_id in image_ids(client) if find(client, image_id))
        passing.result()
    assert seen and held(client) == ([], [])


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_submission_may_name_a_registry(client, workspace, saved, locked_registry, tmp_path):
    reference = locked_registry.push(f"docker-archive:{saved}", "acme/checker")
    team, inbox = tmp_path / "team", tmp_path / "inbox"
    card = harness.init("Acme", locked=False, workspace=team).card
    harness.agree("Acme", holdout="main", card=card, out=team / "agreement", workspace=workspace)
    logged_in = {"DOCKER_CONFIG": locked_registry.login(tmp_path / "docker")}
    submit = "submit", reference, "--agreement", "agreement", "--product", "Checker", "--out", inbox / "acme"
    cli(*submit, cwd=team, env=logged_in)
    assert sorted(path.name for path in (inbox / "acme").iterdir()) == ["image.txt", "submission.json"]
    client.remove_image(client.inspect_image(reference)["Id"])

    def told(expected):
        [reply] = harness.evaluate_folder(inbox, out=tmp_path / "replies", workspace=workspace)
        message = (reply.folder / "message.txt").read_text()
        assert reply.status == "damaged" and expected in message and str(tmp_path) not in message
        return reply.error, message

    for_operator, for_team = told("could not be pulled")
    assert "could not pull" in for_operator and locked_registry.host not in for_team
    other = locked_registry.push(f"docker-archive:{written(tmp_path / 'other', legacy(fresh()))}", "other")
    locked_registry.login(tmp_path)
    for line, expected in (
        (other, "does not hold the image"),
        (str(saved), "does not hold a registry reference"),
    ):
        (inbox / "acme/image.txt").write_text(line)
        told(expected)
    (inbox / "acme/image.txt").write_text(f"{reference}\r\n")
    [reply] = harness.evaluate_folder(inbox, out=tmp_path / "replies", workspace=workspace)
    assert (reply.status, held(client)) == ("scored", ([], []))
    assert locked_registry.host.encode() not in workspace.ledger_file.read_bytes()
