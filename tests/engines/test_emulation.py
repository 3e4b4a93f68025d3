"""Another processor's image: a team may try it where the engine emulates it, and no holdout runs so."""

import json
import os
import subprocess

import pytest

import harness
from harness.custody.received_agreement import read_agreement_folder
from harness.sandbox import platforms, probe_image
from support import cli, cli_json, fixture_rows, make_workspace, program, write_jsonl
from support.images import digest, legacy, tar_of
from support.unusual_engines import OTHER_PLATFORM, Emulating

VERIFIER = """package main
import "runtime"
const Method = "verify"
type Request struct{ Answer string }
func Load() { println("running on", runtime.GOARCH) }
func Respond(request Request) (map[string]string, error) { return map[string]string{"verdict": "pass"}, nil }
"""


def save_image(path, executable, platform):
    layer = tar_of({"verifier": executable})
    config = {
        "os": "linux",
        "architecture": platform.partition("/")[2],
        "config": {"Cmd": ["/verifier"]},
        "rootfs": {"type": "layers", "diff_ids": [digest(layer)]},
    }
    path.write_bytes(legacy((json.dumps(config).encode(), [layer])))
    return path


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    """The Go starter, compiled for the other processor."""
    folder = tmp_path_factory.mktemp("foreign")
    harness.new(folder, lang="go")
    (folder / "verifier.go").write_text(VERIFIER)
    target = {"GOARCH": OTHER_PLATFORM.partition("/")[2], "CGO_ENABLED": "0"}
    subprocess.run(
        [program("go"), "build", "-o", "built", "."], cwd=folder, env=os.environ | target, check=True
    )
    return save_image(folder / "image.tar", (folder / "built").read_bytes(), OTHER_PLATFORM)


@pytest.fixture(scope="module", params=["containerd", "classic"])
def emulating(request, machine_engine):
    classic = {"features": {"containerd-snapshotter": False}, "storage-driver": "overlay2"}
    with Emulating.docker_28(machine_engine, classic if request.param == "classic" else {}) as second:
        yield second.env


@pytest.fixture
def team(tmp_path):
    """A team with an agreement, whose custodian is in the folder `custodian`."""
    card = harness.init("Acme", locked=False, workspace=tmp_path / "team").card
    custodian = make_workspace(tmp_path / "custodian")
    harness.agree("Acme", holdout="main", card=card, out=tmp_path / "team/agreement", workspace=custodian)
    return tmp_path / "team"


SUBMIT = ("--agreement", "agreement", "--product", "Checker", "--out", "out")


@pytest.mark.long
def test_check_and_run_emulate_and_a_holdout_run_does_not(emulating, foreign, tmp_path):
    here = {"env": emulating, "cwd": tmp_path}
    checked = cli("check", foreign, "--json", **here)
    assert "so it is emulated" in checked.stderr
    assert f"running on {OTHER_PLATFORM.partition('/')[2]}" in json.loads(checked.stdout)["log"]
    score = cli_json(
        "run", foreign, "--fixtures", write_jsonl(tmp_path / "set.jsonl", fixture_rows(3, 2)), **here
    )
    assert (score["errors"], score["false_pass_rate"]["count"]) == (0, 3)

    workspace = make_workspace(tmp_path)
    refused = cli(
        "evaluate", foreign, "--holdout", "main", "--org", "Acme", "--out", "result", status=2, **here
    )
    assert "never runs under emulation" in refused.stderr
    with workspace.ledger() as ledger:
        assert not ledger.read().runs


@pytest.mark.parametrize("platform", [OTHER_PLATFORM, "linux/mips64"])
def test_without_an_emulator_the_image_is_refused_and_not_blamed(engine, tmp_path, platform):
    (tmp_path / "trial").write_bytes(probe_image.program(OTHER_PLATFORM))
    (tmp_path / "trial").chmod(0o755)
    if subprocess.run(["sh", "-c", tmp_path / "trial"], capture_output=True).returncode == 0:
        pytest.skip("This machine emulates the other processor.")
    image = save_image(tmp_path / "image.tar", probe_image.program(OTHER_PLATFORM), platform)
    with pytest.raises(
        harness.BadInput, match=f"built for {platform}.*--platform {platforms.of_engine(engine)}"
    ):
        harness.run(str(image))


def test_an_agreements_folder_names_the_custodians_platform(engine, team):
    assert read_agreement_folder(team / "agreement").platform == platforms.of_engine(engine)
    (team / "agreement/platform.txt").write_text("\x1b[2J")
    with pytest.raises(harness.BadInput, match="does not name a platform"):
        read_agreement_folder(team / "agreement")
    (team / "agreement/platform.txt").unlink()
    assert read_agreement_folder(team / "agreement").platform is None


def test_submit_refuses_an_image_that_the_custodian_cannot_run(team, puppet):
    (team / "agreement/platform.txt").write_text(OTHER_PLATFORM)
    refused = cli("submit", puppet, *SUBMIT, cwd=team, status=2)
    assert f"--platform {OTHER_PLATFORM}" in refused.stderr
    assert not (team / "out").exists()


@pytest.mark.long
def test_a_team_submits_the_custodians_platform_under_emulation(emulating, foreign, team):
    (team / "agreement/platform.txt").write_text(OTHER_PLATFORM)
    submitted = cli_json("submit", foreign, *SUBMIT, cwd=team, env=emulating)
    assert submitted["check"]["passed"]
    assert (team / "out/image.tar").read_bytes() == foreign.read_bytes()
