"""The commands of a holdout's later life, through the command line and Python, at the usual size and ten times it.

The usual size is 420 fixtures and a ledger of 30 runs. Each command gets a fresh copy of its inputs. Each figure
is a whole process, less its wait for a fixed moment.
"""

import argparse
import csv
import os
import random
import shlex
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import workload
from timing import Failed, in_turn, measure_harness, measure_python

import harness
from support import enter_run

FIXTURES, RUNS = 420, 30
KEY = "ws/keys/signing.pub"
# Each runs in a copy of the folder that `prepare` fills. HARNESS_WORKSPACE is `ws`.
COMMANDS = {
    "seal, two files": (
        "seal new-1.jsonl new-2.jsonl --name new",
        "seal(['new-1.jsonl', 'new-2.jsonl'], name='new')",
    ),
    "reseal --add": ("reseal --add new-1.jsonl --name main", "reseal(add=['new-1.jsonl'], name='main')"),
    "agree --card": (
        "agree Other --holdout main --runs 2 --card other/keys/card.json --out out",
        "agree('Other', holdout='main', runs=2, card='other/keys/card.json', out='out')",
    ),
    "submit": (
        "submit {image} --agreement agreement --product New --out out --workspace team",
        "submit('{image}', agreement='agreement', product='New', out='out', workspace='team')",
    ),
    "evaluate FOLDER": ("evaluate inbox --out out", "evaluate_folder('inbox', out='out')"),
    "evaluate --if-better": (
        "evaluate {image} --holdout main --org Benchmark --if-better --again --out out",
        "evaluate('{image}', holdout='main', org='Benchmark', if_better=True, again=True, out='out')",
    ),
    "evaluate --confirm": (
        "evaluate {image} --confirm a.json --out out --workspace partner",
        "confirm_result('{image}', result='a.json', out='out', workspace='partner')",
    ),
    "compare, signed results": (
        f"compare a.json b.json --key {KEY}",
        f"compare('a.json', 'b.json', key='{KEY}')",
    ),
    "compare --sign": (
        "compare a.json b.json --sign --out out",
        "sign_comparison(['a.json', 'b.json'], out='out')",
    ),
    "report, signed results": (
        f"report a.json b.json --key {KEY} --out out.html",
        f"write_report('a.json', 'b.json', key='{KEY}', out='out.html')",
    ),
    "fixtures export --holdout": (
        "fixtures export --holdout main --out out.csv",
        "export_holdout(holdout='main', out='out.csv')",
    ),
    "fixtures check --difference": (
        "fixtures check set.jsonl --difference 3% --error-rate 10%",
        "check_fixtures('set.jsonl', difference=0.03, error_rate=0.1)",
    ),
    "rescore": (
        "rescore --holdout main --reason Labels --workspace corrected",
        "rescore(holdout='main', reason='Labels', workspace='corrected')",
    ),
    "ledger withdraw": (
        "ledger withdraw {entry} --reason Mistake",
        "withdraw_result({entry}, reason='Mistake')",
    ),
    "backup": ("backup --out out", "backup(out='out')"),
    "restore": (
        "restore backup --site site --workspace out",
        "restore('backup', site='site', workspace='out')",
    ),
    "passphrase": ("passphrase", "change_passphrase()"),
    "rotate --to": ("rotate --to other/keys/card.json", "rotate(to='other/keys/card.json')"),
    "doctor": ("doctor", "doctor()"),
    "verify, with gates and a ledger": (
        f"verify a.json --key {KEY} --ledger site --org Benchmark --max-age 1 --max-false-pass 100%",
        f"verify('a.json', key='{KEY}', ledger='site', org='Benchmark', max_age=1, max_false_pass='100%')",
    ),
    "audit --remember": (
        f"audit site --key {KEY} --remember",
        f"audit('site', key='{KEY}', remember=True)",
    ),
    "witness": (
        f"witness site --key {KEY} --out out --workspace other",
        f"witness('site', key='{KEY}', out='out', workspace='other')",
    ),
    "publish --cosignature": (
        "publish --out site --cosignature site.cosig",
        "publish(out='site', cosignatures=['site.cosig'])",
    ),
    "run --model": (
        "run {image} --fixtures set.jsonl --model {image}",
        "run('{image}', fixtures='set.jsonl', model='{image}')",
    ),
    "sample": ("sample judged.json --out out.csv", "sample_answers('judged.json', 'out.csv')"),
    "generate fiqh": ("generate fiqh fiqh.csv --out out.jsonl", "generate_fiqh('fiqh.csv', out='out.jsonl')"),
}
# The keys have no passphrase, which would add the same two seconds to most rows. A backup always has one.
ENVIRONMENT = {
    "HARNESS_WORKSPACE": "ws",
    "HARNESS_PASSPHRASE": "for the backup",
    "HARNESS_NEW_PASSPHRASE": "the new one, and long",
}


def prepare(given, times, image):
    """Fill the folder, and return the ledger entry of a result."""
    size = FIXTURES * times
    rows = list(workload.fixtures("verdict", size + size // 2))
    for name, part in ("set", rows[:size]), ("new-1", rows[size::2]), ("new-2", rows[size + 1 :: 2]):
        workload.write_lines(given / f"{name}.jsonl", part)
    ws = workload.workspace(given / "ws", given / "set.jsonl")
    cards = {
        name: harness.init(name, locked=False, workspace=given / name).card
        for name in ("team", "partner", "other")
    }
    harness.share(cards["partner"], holdout="main", out=given / "allowance", workspace=ws)
    harness.accept(given / "allowance", key=ws.public_key, workspace=given / "partner")
    for number in range(RUNS * times - 2):
        if number % 3 == 0:
            org = f"Team {number}"
            harness.agree(org, holdout="main", budget_bits=10_000, workspace=ws)
        enter_run(ws, dict.fromkeys(("false_pass", "not_failed"), number % 60), org=org, image=f"v:{number}")
    harness.agree("Rival", holdout="main", budget_bits=10_000, workspace=ws)
    for org, name in (workload.ORG, "a.json"), ("Rival", "b.json"):
        harness.evaluate(image, holdout="main", org=org, out=given / name, workspace=ws)
    harness.agree("Sender", holdout="main", card=cards["team"], out=given / "agreement", workspace=ws)
    harness.submit(
        image,
        agreement=given / "agreement",
        product="Checker",
        out=given / "inbox/a",
        workspace=given / "team",
    )
    harness.backup(
        out=given / "backup",
        workspace=harness.Workspace(ws.path, passphrase=ENVIRONMENT["HARNESS_PASSPHRASE"]),
    )
    harness.publish(out=given / "site", workspace=ws)
    harness.init("Witness", locked=False, workspace=given / "witness")
    harness.witness(given / "site", key=ws.public_key, out=given / "site.cosig", workspace=given / "witness")
    shutil.copytree(ws.path, given / "corrected")
    rows[0]["expected_verdict"] = "warn" if rows[0]["expected_verdict"] == "fail" else "fail"
    corrected = workload.write_lines(given / "corrected.jsonl", rows[:size])
    harness.reseal(corrected, name="main", workspace=given / "corrected")
    prepare_public(given, times, image)
    with ws.ledger() as ledger:
        return max(ledger.read().runs)


def prepare_public(given, times, image):
    judged = workload.write_lines(given / "judged.jsonl", workload.fixtures("judged", 718 * times))
    measure_harness("run", image, "--fixtures", judged, "--judge", image, "--out", given / "judged.json")
    rng, rulings = random.Random(1), ("Obligatory", "Recommended", "Permitted", "Disliked", "Forbidden")
    topics = (row["context"] for row in workload.fixtures("verdict", 1200 * times))
    with (given / "fiqh.csv").open("w", newline="", encoding="utf-8") as table:
        rows = ([topic, *rng.choices(rulings, k=4)] for topic in topics)
        csv.writer(table).writerows([("topic", "hanafi", "maliki", "shafii", "hanbali"), *rows])


def timed(through, text, given, values):
    with tempfile.TemporaryDirectory(dir=given.parent) as scratch:
        for path in given.iterdir():
            if path.name.removesuffix(".tlog-proof") in f"ws {text}":
                (shutil.copytree if path.is_dir() else shutil.copy)(path, Path(scratch, path.name))
        # Or this copy would know that an earlier copy has gone on, and would sign nothing.
        options = {"cwd": scratch, "env": ENVIRONMENT | {"XDG_STATE_HOME": f"{scratch}/state"}}
        text = text.format(**values)
        return (
            measure_python(text, **options)
            if through == "python"
            else measure_harness(*shlex.split(text), **options)
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="COMMAND", help="the start of a row's name; default: all")
    parser.add_argument("--repeats", type=int, default=1, metavar="N")
    parser.add_argument("--cpu", action="store_true", help="give the harness's CPU time, for a busy machine")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="harness-bench-") as folder:
        os.environ["XDG_STATE_HOME"] = f"{folder}/state"
        image, sizes = workload.image(), []
        for times in (1, 10):
            (given := Path(folder, str(times))).mkdir()
            sizes.append((given, {"image": image, "entry": prepare(given, times, image)}))
        print(
            "| Command | Usual | Ten times | From Python | Ten times | Memory at ten times |\n|---|---|---|---|---|---|"
        )
        for name, texts in COMMANDS.items():
            if not options.only or name.startswith(tuple(options.only)):
                ways = zip(("command line", "python"), texts, strict=True)
                costs = in_turn(
                    options.repeats, *(partial(timed, *way, *size) for way in ways for size in sizes)
                )
                cells = (f"{cost.cpu if options.cpu else cost.working:.2f} s" for cost in costs)
                print(f"| `{name}` | {' | '.join(cells)} | {costs[1].megabytes:.0f} MB |", flush=True)


if __name__ == "__main__":
    try:
        main()
    except Failed as failure:
        sys.exit(f"The benchmark failed. {failure}")
