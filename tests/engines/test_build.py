"""`harness build`, with each builder that it can meet."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.sandbox import builders
from harness.sandbox.base_image import python_base
from harness.sandbox.contents import contents_of
from harness.sandbox.dockerfile import Dockerfile
from harness.sandbox.manifests import platform_of
from support import cli, need, program
from support.images import digest, legacy, tar_of
from support.own_engine import KIND
from support.registry import PASSWORD, USER, registry
from support.second_engine import DOCKER_28, SecondEngine

START = "ARG BASE=python:3.12-slim\nFROM ${BASE}\n"
CHMOD = f'{START}COPY --chmod=0604 . /app/\nCMD ["python3"]\n'


@pytest.fixture(params=["the engine's API", "buildx"])
def build(request, tmp_path, tag, monkeypatch):
    """Build a Dockerfile as a user of Docker Desktop's credential store, whose program is not on PATH."""
    config, folder = tmp_path / "config", tmp_path / "image"
    (config / "cli-plugins").mkdir(parents=True)
    (config / "config.json").write_text(json.dumps({"credsStore": "desktop", "auths": {}}))
    monkeypatch.setenv("DOCKER_CONFIG", str(config))
    if request.param == "buildx":
        program("docker")
        need((DOCKER_28 / "docker-buildx").exists(), "buildx, which .ci/tools unpacks")
        (config / "cli-plugins/docker-buildx").symlink_to(DOCKER_28 / "docker-buildx")
        assert builders.has_buildx()
    else:
        monkeypatch.setattr(builders, "has_buildx", lambda: False)
    folder.mkdir()
    for name, text in {"kept": "k", "ignored": "i", ".dockerignore": "# A comment\nignored\n"}.items():
        (folder / name).write_text(text)

    def build(dockerfile, **options):
        (folder / "Dockerfile").write_text(dockerfile)
        return harness.build(folder, tag, **options)

    return build


def files_in(engine, image):
    with contents_of(engine, image, ()) as contents:
        return {each.name: each.mode & 0o777 for each in contents.walk("/app") if each.isfile()}


@pytest.mark.long
def test_copy_chmod_builds_with_a_credential_store(engine, build):
    built = build(f"# syntax=docker/dockerfile:1\n{CHMOD}")
    found = files_in(engine, built)
    assert found["/app/kept"] == 0o604 and "/app/ignored" not in found
    assert built.builder == ("Buildah" if KIND == "podman" else "BuildKit")


@pytest.mark.long
def test_heredocs_build_or_are_said_to_need_a_newer_docker(engine, build):
    program_text = 'from os import chmod\nopen("/app/made", "w")'
    steps = f'COPY <<EOF /app/make.py\n{program_text}\nEOF\nRUN ["python3", "/app/make.py"]'
    if engine.version()["Version"].startswith("20."):
        with pytest.raises(harness.NotReady, match="from version 23 on"):
            build(f"{START}{steps}\n")
    else:
        built = build(f'# syntax=docker/dockerfile:1\n{START}{steps}\nCMD ["python3"]\n')
        assert "/app/made" in files_in(engine, built)
        assert built.bases == [python_base(engine)]


@pytest.mark.long
def test_a_step_has_no_network_and_its_failure_is_shown(build):
    code = "raise SystemExit('routes: %d.' % len(open('/proc/net/route').readlines()[1:]))"
    with pytest.raises(harness.BadInput, match=r"(?s)did not build on holdout-harness-base:.*routes: 0\."):
        build(f"{CHMOD}RUN {json.dumps(['python3', '-c', code])}\n")


@pytest.mark.long
def test_a_private_base_is_fetched_with_the_credential_store(machine_engine, build, tmp_path, monkeypatch):
    helper = tmp_path / "bin/docker-credential-desktop"
    helper.parent.mkdir()
    monkeypatch.setenv("PATH", str(helper.parent), prepend=":")
    layer = tar_of({"app/": b"", "app/base": b"b"})
    config = {"os": "linux", "architecture": platform_of(os.uname().machine)}
    config["rootfs"] = {"type": "layers", "diff_ids": [digest(layer)]}
    (tmp_path / "base.tar").write_bytes(legacy((json.dumps(config).encode(), [layer])))
    with SecondEngine.docker_28(machine_engine) as second, registry(second, 5000, locked=True) as served:
        monkeypatch.setenv("DOCKER_HOST", second.env["DOCKER_HOST"])
        served.push(f"docker-archive:{tmp_path / 'base.tar'}", "base:1")
        listed, secret = {served.host: USER}, {"Username": USER, "Secret": PASSWORD}
        helper.write_text(
            f"#!/bin/sh\n[ $1 = list ] && echo '{json.dumps(listed)}' || echo '{json.dumps(secret)}'"
        )
        helper.chmod(0o755)
        start, end = f"FROM {served.host}/base:1\nCOPY ", 'kept /app/\nCMD ["none"]\n'
        if not builders.has_buildx():
            with pytest.raises(harness.NotReady, match="`docker pull` first"):
                build(f"{start}--chmod=644 {end}")
        assert files_in(second.api, build(start + end)).keys() == {"/app/base", "/app/kept"}


def test_a_stand_in_base_is_announced_and_the_real_one_is_preferred(engine, tmp_path, tag):
    wanted = f"python:3.12-{tag.partition(':')[2]}"
    (tmp_path / "Dockerfile").write_text(f'ARG BASE={wanted}\nFROM $BASE\nCMD ["python3"]\n')
    done = cli("build", tmp_path, "-t", tag)
    assert f"lacks {wanted}, so the base is {python_base(engine)}" in done.stderr
    engine.tag(python_base(engine), wanted)
    try:
        assert harness.build(tmp_path, tag).bases == [wanted]
    finally:
        engine.remove_image(wanted)


@pytest.mark.parametrize(
    ("text", "bases"),
    [
        ("ARG BASE=a:1\nFROM ${BASE} AS build\nFROM scratch\nCOPY --from=build / /", ["given", "scratch"]),
        ("from --platform=linux/amd64 a:1 as One\r\nFROM one\r\nARG BASE=b", ["a:1"]),
        ('ARG V="3.12"\nARG I=python:$V\nFROM \\\n  $I-${KIND:-slim}', ["python:3.12-slim"]),
        ("FROM a\nCOPY <<EOF /a.py\nfrom b import c\nEOF", ["a"]),
    ],
)
def test_the_bases_are_read_from_the_dockerfile(text, bases):
    assert Dockerfile(text).bases({"BASE": "given"}) == bases


@pytest.mark.parametrize(
    ("line", "needed"),
    [
        ("COPY --chown=1:1 --chmod=755 a b", True),
        ("RUN \\\n --mount=type=cache,target=/c make", True),
        ("RUN <<EOF", True),
        ("RUN python3 <<-'END'", True),
        ("COPY --from=build --chown=1:1 a b", False),
        ('RUN ["python3", "-c", "print(1 <<n)"]', False),
        ("RUN pip install --no-index a", False),
        ("# COPY --chmod=755 a b", False),
    ],
)
def test_what_needs_buildkit(line, needed):
    assert Dockerfile(f"FROM a\n{line}\n").needs_buildkit == needed


WORDS = [
    "FROM ",
    "ARG ",
    "AS ",
    "RUN ",
    "BASE",
    "=",
    "$",
    "{",
    "}",
    ":-",
    "--x ",
    "<<",
    "\\",
    "\n",
    "a ",
    " ",
]


@given(st.lists(st.sampled_from(WORDS)).map("".join), st.binary())
def test_no_dockerfile_or_trace_makes_the_readers_fail(text, trace):
    dockerfile = Dockerfile(text)
    assert all(isinstance(base, str) for base in dockerfile.bases({}))
    assert dockerfile.needs_buildkit or not dockerfile.has_heredoc
    assert all(field in trace for field in builders._fields(trace, 3))
