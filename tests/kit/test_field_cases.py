"""What verifiers meet in the sandbox, on the real engine."""

import hashlib
import sysconfig
from pathlib import Path

import pytest

import harness
from support import cli, fixture_row, make_workspace, need, write_jsonl

# It passes an answer only if that has the digest which the context holds.
INTACT = """
import hashlib
def verify(answer, context):
    intact = hashlib.sha256(answer.encode()).hexdigest() == context
    return {"verdict": "pass" if intact else "fail", "echo": answer}
"""
# The same with no starter around it, as most people would write it. Its reply is not escaped.
PLAIN = f"""{INTACT}
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "shutdown":
        break
    result = verify(**request["params"]) if request["id"] else {{"protocol": 1, "max_in_flight": 64}}
    reply = json.dumps({{"jsonrpc": "2.0", "id": request["id"], "result": result}}, ensure_ascii=False)
    sys.stdout.buffer.write(reply.encode() + b"\\n")
"""
LOADS_MODEL = """
import tempfile
from pathlib import Path
weights = (Path.home() / ".cache/huggingface/hub/model.bin").read_text()
with tempfile.TemporaryFile() as scratch:
    scratch.write(b"x")
def verify(answer, context): return {"verdict": "pass", "flags": [weights]}
"""
VERSE = "قُلْ هُوَ ٱللَّهُ أَحَدٌ"  # Quran 112:1


def answers_to(image, texts, tmp_path):
    rows = [
        fixture_row(at, "pass") | {"answer": text, "context": hashlib.sha256(text.encode()).hexdigest()}
        for at, text in enumerate(texts)
    ]
    return harness.run(image, fixtures=write_jsonl(tmp_path / "set.jsonl", rows)).answers


def verdicts(image, texts, tmp_path):
    return [answer and answer.verdict for answer in answers_to(image, texts, tmp_path)]


def flags(image, tmp_path):
    [answer] = answers_to(image, ["anything"], tmp_path)
    return list(answer.flags)


def cache_in(home, uid=0):
    folders = [home, f"{home}/.cache", f"{home}/.cache/huggingface", f"{home}/.cache/huggingface/hub"]
    return {f"{folder}/": (b"", 0o755, uid) for folder in folders} | {
        f"{folders[-1]}/model.bin": (b"weights", 0o644, uid)
    }


def test_case_03_large_requests_and_replies_do_not_deadlock(make_image, tmp_path):
    texts = [f"{VERSE} {at} " * 4500 + "." for at in range(20)]  # All in flight at once.
    assert len(texts[0].encode()) > 200 * 1024
    assert verdicts(make_image({"app/": b""}, ["python3", "-c", PLAIN]), texts, tmp_path) == ["pass"] * 20


def test_case_06_arabic_arrives_intact_under_the_c_locale(make_image, tmp_path):
    ascii_only = ["LANG=C", "LC_ALL=C", "PYTHONUTF8=0", "PYTHONCOERCECLOCALE=0"]
    source = f"import sys; assert sys.stdin.encoding == 'ascii'\n{PLAIN}"
    assert verdicts(
        make_image({"app/": b""}, ["python3", "-c", source], Env=ascii_only), [VERSE], tmp_path
    ) == ["pass"]


def test_case_07_a_line_separator_stays_inside_its_record_and_message(make_image, tmp_path):
    texts = ["one\u2028two", "three\u2029four\x85five"]
    assert verdicts(make_image({"app/": b""}, ["python3", "-c", PLAIN]), texts, tmp_path) == ["pass", "pass"]
    assert "\u2028" in (tmp_path / "set.jsonl").read_text()


def test_case_09_another_processor_is_refused_before_any_charge(engine, starter_image, tmp_path):
    here = engine.version()["Arch"]
    image, workspace = starter_image(INTACT, architecture="s390x"), make_workspace(tmp_path)
    done = cli(
        "evaluate", image, "--holdout", "main", "--org", "Acme", "--out", "a.json", cwd=tmp_path, status=2
    )
    assert f"--platform linux/{here}" in done.stderr
    with workspace.ledger() as ledger:
        assert not ledger.read().runs


@pytest.mark.parametrize(
    ("entries", "settings"),
    [
        pytest.param(cache_in("opt"), {"Env": ["HOME=/opt"]}, id="HOME is set"),
        pytest.param(cache_in("root"), {"history": "COPY dir:1 in /root/.cache"}, id="copied into /root"),
        pytest.param(
            cache_in("home/app", 1000) | {"etc/passwd": b"app:x:1000:1000::/home/app:/bin/sh\n"},
            {"User": "app"},
            id="downloaded by the image's user",
        ),
    ],
)
@pytest.mark.long
def test_case_12_a_baked_model_cache_loads(starter_image, entries, settings):
    done = harness.check(starter_image(LOADS_MODEL, entries, **settings))
    assert done.passed, done


def test_case_12_a_home_with_no_cache_gives_way_to_a_writable_one(starter_image, tmp_path):
    source = """
from pathlib import Path
(Path.home() / ".cache/fonts").mkdir(parents=True)
def verify(answer, context): return {"verdict": "pass", "flags": [str(Path.home())]}
"""
    entries = {"etc/passwd": b"app:x:1000:1000::/home/app:/bin/sh\n", "home/app/.cache/pip/wheel": b"x"}
    assert flags(starter_image(source, entries, User="app"), tmp_path) == ["/tmp"]


def test_case_13_the_user_has_a_name_and_a_home_without_a_passwd_entry(starter_image, tmp_path):
    source = """
import getpass, pathlib, pwd
assert not pwd.getpwall()
def verify(answer, context): return {"verdict": "pass", "flags": [getpass.getuser(), str(pathlib.Path.home())]}
"""
    assert flags(starter_image(source), tmp_path) == ["verifier", "/tmp"]


def test_case_14_a_native_library_unpacked_into_tmp_loads(starter_image, tmp_path):
    native = need(
        next(Path(sysconfig.get_config_var("DESTSHARED")).glob("_queue.*.so"), None), "an extension module"
    )
    source = """
import ctypes, shutil
library = ctypes.CDLL(shutil.copy("/app/packed.bin", "/tmp/native.so"))
def verify(answer, context): return {"verdict": "pass", "flags": [library.PyInit__queue.__name__]}
"""
    assert flags(starter_image(source, {"app/packed.bin": native.read_bytes()}), tmp_path) == [
        "PyInit__queue"
    ]
