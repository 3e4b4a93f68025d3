"""`run`, as a team meets it."""

import json
import signal
import subprocess
from xml.etree import ElementTree

import pytest
from results_support import HOSTILE, JUDGE_COMMAND, PUBLIC, make_set, run_puppet, script

import harness
from harness.report import public_run
from harness.report.console import Console
from support import (
    HARNESS,
    PUPPET_COMMAND,
    cli,
    cli_json,
    enter_run,
    fixture_row,
    make_workspace,
    write_jsonl,
)

SILENT = """import json, sys
for line in sys.stdin:
    request = json.loads(line)
    result = {"protocol": 1, "verdict": "fail"}
    answer = request.get("params", {}).get("answer", "")
    if "[eat]" in answer:
        # The child is killed and the parent waits on, so all that shows is a missed deadline.
        import os, time
        if os.fork() == 0:
            hoard = b"x" * (1 << 30)
        time.sleep(60)
    if "id" in request and "[ignore]" not in answer:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}))
"""


@pytest.fixture(scope="module")
def unflushed(build_image, tmp_path_factory):
    """The image of a verifier that prints its replies and never flushes."""
    folder = tmp_path_factory.mktemp("unflushed")
    (folder / "v.py").write_text(SILENT)
    (folder / "Dockerfile").write_text(
        'ARG BASE=python:3.12-slim\nFROM ${BASE}\nCOPY v.py /v.py\nCMD ["python3", "/v.py"]\n'
    )
    return build_image(folder)


def test_case_01_a_banner_on_stdout_is_quoted_with_its_fix_and_the_run_is_scored(tmp_path):
    command = script(tmp_path, '{"verdict": "fail"}', before='print("Welcome to LibFoo 2.0")')
    done = cli("run", "--command", command, "--fixtures", make_set(tmp_path, ["fail"]), "--json")
    assert json.loads(done.stdout)["confusion"]["fail"]["fail"] == 1
    assert "Welcome to LibFoo 2.0\n  Fix: print banners and logs to stderr" in done.stderr


def test_case_02_python_needs_no_flush(tmp_path, unflushed):
    done = harness.run(unflushed, fixtures=make_set(tmp_path, ["fail"]), limits={"startup_s": 30})
    assert (done.score["errors"], done.score["false_pass_rate"]["value"]) == (0, 0)
    assert done.record.origin.peak_memory > 1 << 20


@pytest.mark.parametrize("greets", [True, False])
def test_case_02_in_another_language_the_time_out_suggests_flushing(tmp_path, greets):
    greeting = """read -r _; echo '{"jsonrpc":"2.0","id":0,"result":{"protocol":1}}'\n"""
    # Writing to a pipe, sed holds its replies in a buffer.
    reply = r"""exec sed 's/.*"id":\([0-9]*\).*/{"id":\1,"result":{"protocol":1,"verdict":"fail"}}/'"""
    (tmp_path / "v.sh").write_text(greeting * greets + reply)
    options = ["--fixtures", make_set(tmp_path, ["fail"]), "--timeout" if greets else "--startup", 0.3]
    done = cli("run", "--command", "sh v.sh", *options, cwd=tmp_path, status=0 if greets else 1)
    assert "timed out" in done.stdout + done.stderr
    assert "flush stdout" in done.stdout + done.stderr


def test_case_16_a_memory_kill_is_told_from_a_time_out(tmp_path, unflushed):
    fixtures = make_set(tmp_path, ["fail", "[eat]"], ["fail", "[ignore]"])
    options = {"limits": {"memory_mb": 32, "timeout_s": 2}, "placement": harness.Placement(jobs=2)}
    record = harness.run(unflushed, fixtures=fixtures, **options).record
    assert {group.fault: group.ids for group in record.faults} == {"out-of-memory": ["f0"], "timeout": ["f1"]}
    shown = public_run.summary(record)
    assert "ran out of memory at 32 MiB.\n    Fix: Use less memory, or raise --memory" in shown
    assert "no reply for 2 s.\n    Fix: End each reply with a newline and flush" in shown


def test_the_summary_has_every_figure_and_the_false_passes(tmp_path):
    rows = [
        fixture_row(0, "pass", "[say fail]") | {"language": "ar", "provenance": "constructed"},
        fixture_row(1, "fail", "[say pass] [flags x]") | {"category": "other", "note": "The verse is 2:282."},
        fixture_row(2, "fail", "[say fail] [flags x]") | {"language": "ar", "expected_flags": ["x"]},
        fixture_row(3, "fail", "[crash]"),
    ]
    shown = cli("run", "--command", PUPPET_COMMAND, "--fixtures", write_jsonl(tmp_path / "s", rows)).stdout
    words = " ".join(shown.split())
    for part in (
        "False-pass rate 66.7% 2 of 3 (95% interval 9.4% to 99.2%)",
        "pass warn fail error fail 1 0 1 1",
        "False-pass rate by category other 100.0%",
        "False-pass rate by language ar 0.0%",
        "precision recall x 1 2 50.0% 100.0%",
        "Labels 1 constructed; 3 fixtures don't say who labelled them",
        "Latency median",
        "crash × 1 (f3) On the first, it exited with status 7. Fix:",
        f"false pass: f1 (other), expected fail, got pass > {rows[1]['answer']} Note: The verse is 2:282.",
        "Would not be ranked.",
    ):
        assert part in words
    assert words.index("false pass: f1") < words.index("false reject: f0")


def test_what_a_verifier_says_cannot_drive_the_terminal_or_pose_as_the_harness(tmp_path):
    said = f"{HOSTILE}\r::error::forged"
    before = f"print({said!a}); print({said!a}, end='', file=sys.stderr)"
    command = script(tmp_path, f'{{"verdict": {said!a}}}', before=before)
    options = ["--fixtures", make_set(tmp_path, ["fail"]), "--junit", tmp_path / "j.xml"]
    done = cli("run", "--command", command, *options)
    assert not set("\x1b\x07\x9b\u202e") & set(done.stdout + done.stderr)
    assert "stderr| ::error::forged\n" in done.stderr
    assert not any(line.startswith("::") for line in (done.stdout + done.stderr).splitlines())
    assert ElementTree.parse(tmp_path / "j.xml").find(".//error").get("type") == "invalid-result"


def test_stderr_is_whole_however_it_is_cut_and_stray_lines_are_counted(capsys):
    with Console() as console:
        for byte in "بسم\r\nالله".encode():
            console.stderr(bytes([byte]))
        for _ in range(1000):
            console.stray_line(b'{"id":7,"result":{}}')
    shown = capsys.readouterr().err
    assert [line for line in shown.splitlines() if "|" in line] == ["stderr| بسم", "stderr| الله"]
    assert (shown.count('"id":7'), shown.count("Fix: reply to each request once")) == (5, 1)
    assert "1,000 lines" in shown


def test_filters_choose_fixtures_and_forfeit_the_rank():
    done = run_puppet(categories=["Policy, madhab_scope"])
    assert set(done.score["categories"]) == {"policy", "madhab_scope"}
    assert done.score["unranked"] == "Only part of the set was run."
    assert [e.fixture.id for e in run_puppet(ids=["pub-003,pub-001"]).record.entries] == [
        "pub-001",
        "pub-003",
    ]
    with pytest.raises(harness.BadInput, match=r"category `polcy`\. The set has .*policy"):
        run_puppet(categories=["polcy"])
    with pytest.raises(harness.BadInput, match="id `nope`"):
        run_puppet(ids=["pub-001", "nope"])


def test_a_rerun_asks_only_what_went_wrong_and_does_not_pass_for_a_whole_run(tmp_path):
    fixtures = make_set(tmp_path, ["fail"], ["fail", "[say pass]"], ["pass"], ["fail", "[error x]"])
    run_puppet(fixtures, out=tmp_path / "r.json")
    fixtures.unlink()
    fixed = script(tmp_path, '{"verdict": "fail"}')  # It would now get f2 wrong.
    with pytest.raises(harness.GateFailed, match="2 answers were kept") as failed:
        harness.run(command=fixed, rerun=tmp_path / "r.json", out=tmp_path / "r.json", max_false_reject=0.5)
    assert [fixture.id for fixture in failed.value.scored.evaluation.fixtures] == ["f1", "f3"]
    merged = harness.read_record(tmp_path / "r.json").summary
    assert (merged["fixtures"], merged["errors"], merged["overall"]["value"]) == (4, 0, 1)
    assert (merged["ranked"], merged["complete"], merged["faults"]) == (False, False, [])
    assert not harness.run(command=fixed, rerun=tmp_path / "r.json").summary["complete"]
    with pytest.raises(harness.BadInput, match="not the set"):
        harness.run(command=fixed, rerun=tmp_path / "r.json", fixtures=make_set(tmp_path, ["fail"]))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_ctrl_c_keeps_what_was_answered_and_resuming_finishes_it(tmp_path, stop):
    before = """def hold():
    if not os.path.exists("go"):
        print("holding", file=sys.stderr)
        time.sleep(60)"""
    command = script(
        tmp_path, '"[hold]" in params["answer"] and hold() or {"verdict": "fail"}', before=before
    )
    make_set(tmp_path, ["fail"], ["pass"], ["fail", "[hold]"], ["fail"])
    args = [
        "run",
        "--command",
        command,
        "--fixtures",
        "set.jsonl",
        "--max-false-pass",
        "0",
        "--junit",
        "j.xml",
    ]
    with subprocess.Popen(
        [*HARNESS, *args, "--json"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
    ) as process:
        assert "holding" in process.stderr.readline()
        process.send_signal(stop)
        out, err = process.communicate(timeout=30)
    partial = json.loads(out)
    assert process.returncode == 130
    assert [partial[key] for key in ("fixtures", "errors", "unasked", "complete")] == [2, 0, 2, False]
    assert f"--resume {partial['saved']}" in err
    report = ElementTree.parse(tmp_path / "j.xml")
    assert (len(report.findall(".//skipped")), report.find(".//failure").get("type")) == (2, "gate")
    (tmp_path / "go").touch()
    whole = cli_json(*args, "--resume", partial["saved"], cwd=tmp_path)
    assert (whole["fixtures"], whole["complete"], whole["run"]["kept"]) == (4, True, 2)


def test_a_judged_run_resumes_with_the_judge_alone_and_the_same_examples(tmp_path):
    log = tmp_path / "asked"
    before = f"log = open({str(log)!r}, 'a', buffering=1)"
    command = script(tmp_path, 'print(len(params["examples"]), file=log) or {"answer": "x"}', before=before)
    broken = script(tmp_path, '{"score": 9}', name="judge.py")
    first = harness.run(
        command=command, task="judged", shots=1, judge_command=broken, out=tmp_path / "r.json"
    )
    assert first.score["ungraded"] == first.score["fixtures"]
    assert (first.score["ranked"], first.record.faults[0].of) == (False, "judge")
    log.write_text("")
    second = harness.run(command=command, judge_command=JUDGE_COMMAND, resume=tmp_path / "r.json")
    assert (second.score["ungraded"], second.record.faults, log.read_text()) == (0, [], "")
    harness.run(
        command=command, judge_command=JUDGE_COMMAND, rerun=tmp_path / "r.json", out=tmp_path / "r.json"
    )
    harness.run(command=command, judge_command=JUDGE_COMMAND, rerun=tmp_path / "r.json")
    assert "1" in log.read_text().split()


def test_a_rerun_leaves_the_bias_answers_of_a_choice_run_as_they_were(tmp_path):
    command = script(tmp_path, '{"choice": "A"}')
    first = harness.run(command=command, task="choice", out=tmp_path / "r.json")
    second = harness.run(command=command, rerun=tmp_path / "r.json")
    assert first.score["bias"]["answered"] > 0
    assert (second.score["bias"], second.score["overall"]) == (first.score["bias"], first.score["overall"])


def test_like_takes_a_holdouts_policy_from_its_folder_manifest_or_attestation(tmp_path, puppet):
    from harness.public.run_options import read_manifest

    limits = harness.Limits(memory_mb=200, timeout_s=7)
    workspace = make_workspace(tmp_path, limits={"memory_mb": 200, "timeout_s": 7}, isolate=True)
    folder = tmp_path / "holdout_encrypted" / "main"
    (tmp_path / "att.json").write_bytes(enter_run(workspace).signed.bundle.to_bytes())
    assert (
        read_manifest(folder)
        == read_manifest(folder / "manifest.json")
        == read_manifest(tmp_path / "att.json")
    )
    done = harness.run(puppet, like=folder, ids=["pub-001"], out=tmp_path / "r.json")
    assert (done.profile.limits, done.profile.isolate, done.record.origin.like) == (
        limits,
        True,
        "main, edition 1",
    )
    # The same image says the same again, so this is what one run would give.
    assert harness.run(puppet, like=folder, rerun=tmp_path / "r.json").summary["complete"]
    for options, cause in (
        ({"limits": {"memory_mb": 4096}}, "takes the limits from the policy"),
        ({"shots": 1}, "sets the task to verdict and the shots to 0"),
        ({"fixtures": PUBLIC / "choice.jsonl"}, "is a verdict holdout"),
        ({"image": None, "command": PUPPET_COMMAND}, "--like needs a container"),
        ({"like": PUBLIC / "choice.jsonl"}, "holds no holdout's manifest"),
    ):
        with pytest.raises(harness.BadInput, match=cause):
            harness.run(**{"image": puppet, "like": folder} | options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"placement": harness.Placement(runtime="runsc")}, "--runtime needs a container"),
        ({"placement": harness.Placement(gpus="all")}, "--gpus needs a container"),
        ({"limits": {"memory_mb": 4096}}, "--memory needs a container"),
        ({"limits": harness.Limits(cpus=1)}, "--cpus needs a container"),
        ({"judge": "judge"}, "has no judge"),
        ({"task": "judged"}, "needs one judge"),
        ({"shots": 1}, "no worked examples"),
        ({"image": "x"}, "either an image or --command"),
        ({"task": "choice", "max_false_pass": "5%"}, "means nothing"),
        ({"task": "judged", "fixtures": PUBLIC / "choice.jsonl"}, "holds choice fixtures"),
        ({"out": "missing/r.json"}, "Cannot write"),
        ({"junit": "missing/j.xml"}, "Cannot write"),
        ({"out": "precious"}, "will not be overwritten"),
        ({"out": "same", "junit": "./same"}, "the same file"),
        ({"rerun": "precious"}, "not a run record"),
    ],
)
def test_a_senseless_option_or_a_bad_path_is_refused_before_the_run(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "precious").write_text("a year's work")
    with pytest.raises(harness.BadInput, match=cause):
        harness.run(command="no-such-program", **options)
    assert [path.name for path in tmp_path.iterdir()] == ["precious"]


def test_answers_outlive_an_out_that_fails_after_the_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gone").mkdir()
    command = script(tmp_path, '{"verdict": "fail"}', before='os.rmdir("gone")')
    saved = []
    with pytest.raises(harness.BadInput, match="Cannot write"):
        harness.run(
            command=command, ids=["pub-001"], out="gone/r.json", on_stop=lambda _, at: saved.append(at)
        )
    assert harness.read_record(*saved).score["fixtures"] == 1


def test_a_secret_in_the_command_is_not_recorded(tmp_path):
    harness.run(command=f"env KEY=hunter2 {PUPPET_COMMAND}", ids=["pub-001"], out=tmp_path / "r.json")
    assert "hunter2" not in (tmp_path / "r.json").read_text()


def test_a_local_command_records_no_sandbox(tmp_path):
    done = harness.run(command=script(tmp_path, '{"verdict": "fail"}'), fixtures=make_set(tmp_path, ["fail"]))
    assert done.record.origin.sandbox is None
