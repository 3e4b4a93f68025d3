import csv
import json
import os
import re
import shutil
import tracemalloc
from xml.etree import ElementTree

import pytest
import site_rig as rig

import harness
from support import cli, cli_json

pytestmark = pytest.mark.xdist_group("site")


def snapshot(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit(path, old, new):
    text = path.read_bytes()
    assert old.encode() in text
    path.write_bytes(text.replace(old.encode(), new.encode(), 1))


def audit(workspace, **options):
    return harness.audit(workspace.path / "site", key=workspace.public_key, **options)


def test_a_change_to_any_file_of_the_leaderboard_fails_the_audit(small):
    site = small.path / "site"
    names = [
        name
        for name in snapshot(site)
        if name.parts[0] not in ("attestations", "ledger.jsonl", "checkpoint", ".gitattributes")
    ]
    assert audit(small).compared.files == len(names) == 13
    for name in names:
        original = (site / name).read_bytes()
        for damage in (lambda path: path.write_bytes(path.read_bytes() + b"x"), lambda path: path.unlink()):
            damage(site / name)
            with pytest.raises(harness.CheckFailed, match=re.escape(str(name))):
                audit(small)
        (site / name).write_bytes(original)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("leaderboard.json", '"rank":2', '"rank":1'),
        ("leaderboard.json", '"rank":1', '"rank":true'),
        ("leaderboard.json", '"rank":2', '"rank":1,"rank":2'),
        ("leaderboard.json", '"version":2', '"version":1'),
        ("leaderboard.json", '"unranked":null', '"unranked":"Cheated."'),
        ("leaderboard.csv", '"Second","2"', '"Second","1"'),
    ],
)
def test_false_data_fail_in_every_scope_that_reads_them(small, name, old, new):
    edit(small.path / "site" / name, old, new)
    for scope in ("all", "data"):
        with pytest.raises(harness.CheckFailed, match="Do not rely"):
            audit(small, scope=scope)


def test_another_versions_pages_pass_only_when_the_auditor_leaves_them_out(small, tmp_path):
    site = small.path / "site"
    rig.enter(small, "Void", "void")
    harness.publish(site, workspace=small)
    genuine = snapshot(site)
    edit(site / "index.html", "<head>", '<head><meta name="generator" content="holdout-harness 0.0.1">')
    edit(site / "leaderboard.json", "The run is void", "This run was void")
    assert "--scope data" in cli("audit", site, "--key", small.public_key, status=1).stderr
    said = cli(
        "audit", site, "--key", small.public_key, "--scope", "data", "--rebuild", tmp_path / "new"
    ).stdout
    assert "NOT compared: the pages" in said
    assert snapshot(tmp_path / "new") == genuine


def test_a_bare_ledger_passes_only_as_one(small):
    (small.path / "site" / "leaderboard.json").unlink()
    with pytest.raises(harness.CheckFailed, match="--scope ledger"):
        audit(small)
    done = cli_json("audit", small.path / "site", "--key", small.public_key, "--scope", "ledger")
    assert (done["compared"]["scope"], done["compared"]["files"]) == ("ledger", 0)
    with pytest.raises(harness.BadInput, match="scope"):
        audit(small, scope="some")


def test_publishing_again_updates_clears_stale_pages_and_keeps_the_users_files(small, tmp_path):
    site = small.path / "site"
    theirs = {"CNAME": "example.org", "README.md": "About", "assets/logo.png": "PNG"}
    for name, text in theirs.items():
        (site / name).write_text(text)
    shutil.copy(next((site / "results").iterdir()), site / "results" / "000999.html")
    with pytest.raises(harness.CheckFailed, match="000999"):
        audit(small)
    [acme, _] = rig.boards_in(site)[0]["entries"]
    rig.enter(small, "Acme", "void")
    harness.publish(site, workspace=small)
    assert "Void" in (site / acme["badge"]).read_text()
    assert audit(small).compared.not_compared == sorted(theirs)
    assert "README.md" in cli("audit", site, "--key", small.public_key).stdout
    harness.publish(tmp_path / "fresh", workspace=small)
    kept = {(site / name).relative_to(site): text.encode() for name, text in theirs.items()}
    assert snapshot(site) == snapshot(tmp_path / "fresh") | kept


@pytest.mark.parametrize("name", ["index.html", "leaderboard.csv", "results/mine.html", "link"])
def test_nothing_is_written_when_a_users_file_is_in_the_way(small, name):
    site = small.path / "site"
    if name == "link":
        (site / "method.html").rename(small.path / "mine.html")
        (site / "method.html").symlink_to(small.path / "mine.html")
    else:
        (site / name).write_text("Mine")
    before = snapshot(site)
    rig.enter(small, "Acme", rig.counts(3))
    with pytest.raises(harness.BadInput, match="not written by"):
        harness.publish(site, workspace=small)
    assert snapshot(site) == before


def test_names_stay_text_in_the_data_and_the_badges(full):
    with (full.site / "leaderboard.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert len(rows) == sum(len(board["entries"]) for board in full.boards.values())
    assert {row["org"] for row in rows} >= {rig.ARABIC, rig.MARKUP, "'" + rig.FORMULA}
    assert not [cell for row in rows for cell in row.values() if cell.startswith(("=", "+", "-", "@"))]
    for board in full.boards.values():
        for entry in board["entries"]:
            badge = ElementTree.parse(full.site / entry["badge"]).getroot()
            tags = {part.tag.partition("}")[2] for part in badge.iter()}
            assert tags == {"svg", "title", "rect", "path", "g", "text"}
            assert entry["org"][:30] in "".join(badge.itertext())
            assert ("SAMPLE" in "".join(badge.itertext())) == board["sample"] == entry["sample"]


def test_no_file_holds_a_time_of_day_an_outside_address_or_a_dead_link(full):
    for name, content in snapshot(full.site).items():
        text = content.decode().replace("http://www.w3.org/2000/svg", "")
        assert "\u202e" not in text or name.suffix != ".html"
        if name.suffix != ".js":
            assert not re.search(r"\b\d\d:\d\d\b|\b1[78]\d{8}\b", text), name
        assert not re.search(r"https?://(?!in-toto\.io/Statement)", text), name
        for target in re.findall(r'<\w+ [^<>]*(?:href|src)="(?!data:)([^"]+)"', text):
            assert (full.site / name).parent.joinpath(target).is_file(), (name, target)


def test_the_commands_on_a_results_page_work(full, tmp_path):
    site = shutil.copytree(full.site, tmp_path / "site")
    shutil.copy(full.key, site)
    page = (site / full.boards["verdict", "custodian"]["entries"][0]["page"]).read_text()
    commands = re.search(r"<pre>(harness .*?)</pre>", page, re.S)[1].replace("\\\n", "").splitlines()
    assert [
        json.loads(cli(*line.split()[1:], "--json", cwd=site).stdout)["verified"] for line in commands
    ] == [True] * 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("winners.html", b"Acme won"),
        ("2027/Index.HTM", b"Acme won"),
        ("assets/badge.svg", b"<svg/>"),
        ("index.html.gz", b"\x1f\x8b"),
        ("winners.md", b"# Acme won"),
        ("winners", "<HTML>Acme won".encode("utf-16")),
        ("linked", None),
    ],
)
def test_an_added_page_fails_the_audit_wherever_it_lies_and_publish_keeps_it(small, name, content):
    path = small.path / "site" / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content) if content else path.symlink_to(small.path)
    notices = []
    harness.publish(small.path / "site", workspace=small, on_notice=notices.append)
    assert name in notices[0] and path.exists()
    with pytest.raises(harness.CheckFailed, match=f"{name}.* nothing in the ledger calls for it"):
        audit(small)
    assert name in audit(small, scope="data").compared.not_compared


def pad(site, unit, times):
    with (site / "ledger.jsonl").open("ab") as stream:
        stream.write(unit * times)


def add_files(folder, pattern, number):
    for at in range(number):
        (folder / pattern.format(at)).touch()


def replace_with_pipe(path):
    path.unlink()
    os.mkfifo(path)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda site: pad(site, b"\n", 20_000_000), "is empty"),
        (lambda site: pad(site, b"{}\n", 5_000_000), "over the limit"),
        (lambda site: os.truncate(site / "ledger.jsonl", 200 << 20), "longer than 16 MiB"),
        (lambda site: os.truncate(site / "ledger.jsonl", 1 << 30), "over the limit"),
        (lambda site: add_files(site / "attestations", "{}", 200), "more files than"),
        (lambda site: add_files(site, "{}.txt", 200), "holds over"),
        (lambda site: replace_with_pipe(site / "ledger.jsonl"), "not a plain file"),
        (lambda site: replace_with_pipe(next(site.glob("attestations/*.json"))), "not a plain file"),
    ],
)
def test_a_padded_folder_is_refused_in_little_memory(small, monkeypatch, damage, cause):
    monkeypatch.setattr("harness.published.MAX_OTHER_FILES", 100)
    monkeypatch.setattr("harness.published.MAX_ENTRIES", 1000)
    damage(small.path / "site")
    tracemalloc.start()
    try:
        with pytest.raises(harness.HarnessError, match=cause):
            audit(small)
        assert tracemalloc.get_traced_memory()[1] < 64 << 20
    finally:
        tracemalloc.stop()
