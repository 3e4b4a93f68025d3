"""Every other command, for every task, at the usual size and ten times it. Flags whatever is superlinear.

A third, small size tells a command's fixed cost from its cost for each item. Growth is the cost of an item
between the usual and the large size, over its cost between the small and the usual: 1 is linear.
"""

import argparse
import csv
import os
import random
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import workload
from timing import HARNESS, Failed, in_turn, measure

import harness

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import enter_run

SIZES = {"verdict": (150, 420), "choice": (150, 10_013), "judged": (150, 718), "ledger": (2, 30)}
"""The small and the usual size: fixtures, or for the ledger, runs."""
SUPERLINEAR = 1.5
NOISE = 0.1  # A difference under this share of a command's time is not taken for a cost.

# {given} is a folder of inputs. A command runs in a scratch folder, where {ws} is a copy of the workspace.
EVALUATE = "evaluate {image} --holdout main --org Benchmark --out new.json --again {ws}"
FOR_EVERY_TASK = {
    "run": "run {image} --fixtures {given}/set.jsonl --out new.json {judge}",
    "run --rerun": "run {image} --fixtures {given}/set.jsonl --rerun {given}/a.json --out new.json {judge}",
    "score": "score {given}/a.jsonl --fixtures {given}/set.jsonl --out new.json",
    "compare": "compare {given}/a.json {given}/b.json",
    "report": "report {given}/a.json --out new.html",
    "fixtures check": "fixtures check {given}/set.jsonl",
    "fixtures check, CSV": "fixtures check {given}/set.csv",
    "fixtures check, workbook": "fixtures check {given}/set.xlsx",
    "fixtures export, CSV": "fixtures export {given}/set.jsonl --out new.csv",
    "fixtures export, workbook": "fixtures export {given}/set.jsonl --out new.xlsx",
    "fixtures split": "fixtures split {given}/set.jsonl --public a.jsonl --holdout b.jsonl",
    "seal": "seal {given}/set.jsonl --name new {judge} {ws}",
    "reseal": "reseal {given}/set.jsonl --name main {ws}",
    "evaluate": EVALUATE,
    "attest": "attest {image} --fixtures {given}/set.jsonl --org Benchmark --out new.json {judge} {ws}",
    "evidence": "evidence --holdout main {ws}",
    "agree --self-run": "agree Pilot --holdout main --self-run {given}/pilot/keys/card.json --out new {ws}",
    "share": "share {given}/pilot/keys/card.json --holdout main {ws}",
    "rotate": "rotate {ws}",
}
REVIEW = {"fixtures review": "fixtures review {given}/sheet.csv --fixtures {given}/set.jsonl --out new.jsonl"}
KEY = "--key {given}/ws/keys/signing.pub"
COMMANDS = {
    "verdict": FOR_EVERY_TASK | REVIEW,
    "choice": FOR_EVERY_TASK | REVIEW,
    "judged": FOR_EVERY_TASK | {"kappa": "kappa {given}/a.json {given}/b.jsonl"},
    "ledger": {
        "evaluate": EVALUATE,
        "agree": "agree Another --holdout main {ws}",
        "revoke": "revoke Benchmark --holdout main {ws}",
        "retire": "retire --holdout main {ws}",
        "ledger": "ledger {ws}",
        "publish": "publish --out new {ws}",
        "audit": "audit {given}/published " + KEY,
        "verify": "verify {given}/result.json " + KEY,
        "report": "report {given}/result.json --out new.html " + KEY,
    },
}
FIXED = (
    "init --no-passphrase",
    "doctor",
    "new new",
    "build {given}/starter --tag holdout-harness-bench:starter",
    "check {image}",
    "demo --out new",
)
# These read a corpus that has one size, and that the repository does not hold.
ON_CORPORA = {
    "generate quran": ("tanzil", "--seed 1"),
    "generate hadith": ("hadith", "--seed 1"),
    "fixtures import": ("islamiceval", "--format islamiceval-2025"),
}
PREDICTIONS = {
    "verdict": lambda rng: {"verdict": rng.choice(("pass", "warn", "fail"))},
    "choice": lambda rng: {"choice": rng.choice("ABCD")},
    "judged": lambda rng: {"score": rng.choice((0, 1, 2)), "hallucination": False},
}


def prepare_task(given, task, size, image):
    source = workload.write_lines(given / "set.jsonl", workload.fixtures(task, size))
    for seed, name in enumerate("ab"):
        rng = random.Random(seed)
        rows = ({"id": f"b{number}", **PREDICTIONS[task](rng)} for number in range(size))
        answers = workload.write_lines(given / f"{name}.jsonl", rows)
        measure(HARNESS, "score", answers, "--fixtures", source, "--out", given / f"{name}.json")
    for kind in ("csv", "xlsx"):
        measure(HARNESS, "fixtures", "export", source, "--out", given / f"set.{kind}")
    label = {"verdict": "expected_verdict", "choice": "correct"}.get(task)
    if label:
        with (given / "sheet.csv").open("w", newline="") as sheet:
            rows = ((row["id"], row[label]) for row in workload.fixtures(task, size))
            csv.writer(sheet).writerows([("id", label), *rows])
    harness.init("Pilot", locked=False, workspace=given / "pilot")
    workspace = workload.workspace(given / "ws", source, judge=image if task == "judged" else None)
    harness.evaluate(image, holdout="main", org=workload.ORG, out=given / "result.json", workspace=workspace)


def prepare_ledger(given, _, runs, image):
    source = workload.write_lines(given / "set.jsonl", workload.fixtures("verdict", 420))
    workspace = workload.workspace(given / "ws", source)
    for number in range(runs - 1):
        if number % 3 == 0:
            org = f"Team {number}"
            harness.agree(org, holdout="main", budget_bits=10_000, workspace=workspace)
        mistakes = dict.fromkeys(("false_pass", "not_failed"), number % 60)
        enter_run(workspace, mistakes, org=org, image=f"verifier:{number}")
    harness.evaluate(image, holdout="main", org=workload.ORG, out=given / "result.json", workspace=workspace)
    measure(HARNESS, "publish", "--out", given / "published", "--workspace", workspace.path)


def timed(template, given, image, group=""):
    with tempfile.TemporaryDirectory(dir=given.parent) as scratch:
        if "{ws}" in template:
            shutil.copytree(given / "ws", Path(scratch, "ws"))
            # Or this copy would know that an earlier copy has gone on, and would sign nothing.
            os.environ["XDG_STATE_HOME"] = str(Path(scratch, "state"))
        template = template.replace("{ws}", "--workspace ws")
        template = template.replace("{judge}", "--judge {image}" if group == "judged" else "")
        words = (word.format(given=given, image=image) for word in template.split())
        return measure(HARNESS, *words, cwd=scratch)


def growth(sizes, values):
    (small, usual, large), (least, middle, most) = sizes, values
    before = max(middle - least, NOISE * middle) / (usual - small)
    return max(most - middle, 0) / (large - usual) / before


def time_group(folder, group, options, image):
    """Print a line for each command, and yield whether it was superlinear."""
    small, usual = SIZES[group]
    usual = options.size if options.size and group != "ledger" else usual
    sizes, inputs = (small, usual, 10 * usual), []
    for size in sizes:
        inputs.append(folder / f"{group}-{size}")
        inputs[-1].mkdir()
        (prepare_ledger if group == "ledger" else prepare_task)(inputs[-1], group, size, image)
    print(
        f"\n| {group} | {usual:,} | {10 * usual:,} | Memory | Growth in time, memory |\n|---|---|---|---|---|"
    )
    for name, template in COMMANDS[group].items():
        if not options.only or name.partition(",")[0] in options.only:
            # A flag must survive a longer second look: the small difference in `growth` is easily noise.
            for repeats in (options.repeats, 2 * options.repeats + 3):
                costs = in_turn(repeats, *(partial(timed, template, at, image, group) for at in inputs))
                time = growth(sizes, [cost.seconds for cost in costs])
                memory = growth(sizes, [cost.megabytes for cost in costs])
                if not (flagged := max(time, memory) > SUPERLINEAR):
                    break
            print(
                f"| `{name}` | {costs[1].seconds:.2f} s | {costs[2].seconds:.2f} s | {costs[2].megabytes:.0f} MB "
                f"| {time:.1f}, {memory:.1f}{' SUPERLINEAR' * flagged} |",
                flush=True,
            )
            yield flagged


def time_fixed(folder, options, image):
    given = folder / "fixed"
    measure(HARNESS, "new", given / "starter")
    print("\n| Of one size | Time | Memory |\n|---|---|---|")
    templates = {template.split()[0]: template for template in FIXED}
    for name, (option, rest) in ON_CORPORA.items():
        if corpus := getattr(options, option):
            link = given / f"{option}{''.join(corpus.suffixes)}"
            link.symlink_to(corpus.resolve())
            templates[name] = f"{name} {{given}}/{link.name} {rest} --out new.jsonl"
    for name, template in templates.items():
        if name in (options.only or [name]):
            [cost] = in_turn(options.repeats, partial(timed, template, given, image))
            print(f"| `{name}` | {cost.seconds:.2f} s | {cost.megabytes:.0f} MB |", flush=True)


def main():
    groups = [*COMMANDS, "fixed"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=groups, default=groups)
    parser.add_argument("--only", nargs="+", metavar="COMMAND", help="such as seal or 'fixtures check'")
    parser.add_argument(
        "--size", type=int, metavar="N", help="in place of each task's usual size; 300 or more"
    )
    parser.add_argument("--repeats", type=int, default=3, metavar="N")
    for name, (option, _) in ON_CORPORA.items():
        parser.add_argument(f"--{option}", type=Path, metavar="PATH", help=f"also time `{name}` on this")
    options = parser.parse_args()
    if options.repeats < 1 or (options.size is not None and options.size < 300):
        parser.error("--repeats must be 1 or more, and --size 300 or more")
    image, flags = workload.image(), []
    for group in options.groups:
        with tempfile.TemporaryDirectory(prefix="harness-bench-") as folder:
            if group == "fixed":
                time_fixed(Path(folder), options, image)
            else:
                flags += time_group(Path(folder), group, options, image)
    return int(any(flags))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failed as failure:
        sys.exit(f"The benchmark failed. {failure}")
