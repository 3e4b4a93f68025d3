"""Time `publish` and `audit`, as whole processes, on a ledger of made-up results.

python benchmarks/leaderboard.py [--results 1000 10000] [--runs-each 1] [--keep DIR]
"""

import argparse
import hashlib
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage

import harness
from harness.custody.results import enter_result
from harness.trust import entries, policy
from harness.trust.bundle import Subject
from harness.trust.statements import today


def fill(folder: Path, results: int, runs_each: int) -> harness.Workspace:
    """One board. The counts are drawn at random, and signed and entered as real ones are."""
    workspace, draw = harness.Workspace(folder, keys=folder / "keys"), random.Random(0)
    harness.init("Benchmark", locked=False, workspace=workspace)
    verdicts = ["fail"] * 320 + ["pass"] * 70 + ["warn"] * 30
    rows = ({"answer": draw.randbytes(60).hex(" ", 4), "expected_verdict": each} for each in verdicts)
    source = folder / "made-up.jsonl"
    source.write_text("\n".join(map(json.dumps, rows)))
    harness.seal(source, name="main", rules=harness.Rules(budget_bits=10**9), workspace=workspace)
    terms = harness.agree("First", holdout="main", budget_bits=100 * runs_each, workspace=workspace).agreement
    with workspace.ledger() as ledger, ledger.write(workspace.keyring()) as writer:
        holdout = writer.history.holdout("main")
        plan = policy.plan_for(holdout.manifest, "standard")
        profile = policy.profile_for(holdout.manifest.policy, isolate=False, runtime=None, gpus=None)
        for number in range(results):
            org = f"Made-up entry {number // runs_each}"
            if number % runs_each == 0:
                agreement = writer.owner_keys.sign(
                    holdout.current.subject, terms.model_copy(update={"organisation": org})
                )
                writer.append(entries.Agree(agreement=agreement))
            image = Subject.of(f"made-up:{number}", hashlib.sha256(b"%d" % number).hexdigest())
            charge = holdout.next_charge(org, "standard", image, profile, today(), harness.__version__)
            passes, rejects = draw.randrange(140), draw.randrange(14)
            tally = Counter(false_pass=passes, not_failed=passes + draw.randrange(30))
            tally.update(false_reject=rejects, not_passed=rejects + draw.randrange(6))
            enter_result(writer, writer.history.runs[writer.append(charge)], plan.release(tally))
    return workspace


def timed(*arguments: object) -> tuple[float, float]:
    """Seconds on the clock, and seconds of processor time."""
    start, before = time.perf_counter(), sum(getrusage(RUSAGE_CHILDREN)[:2])
    subprocess.run(
        [sys.executable, "-m", "harness", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL
    )
    return time.perf_counter() - start, sum(getrusage(RUSAGE_CHILDREN)[:2]) - before


def measure(folder: Path, results: int, runs_each: int, repeats: int) -> dict[str, float]:
    workspace = fill(folder, results, runs_each)
    sites = [folder / f"site-{repeat}" for repeat in range(repeats)]
    times = {
        "publish": [timed("publish", "--out", site, "--workspace", folder) for site in sites],
        "audit": [timed("audit", site, "--key", workspace.public_key) for site in sites],
    }
    row = {"results": results}
    for name, pairs in times.items():
        clock, processor = (round(statistics.median(column), 2) for column in zip(*pairs, strict=True))
        row |= {f"{name}_s": clock, f"{name}_cpu_s": processor}
    sizes = [path.stat().st_size for path in sites[0].rglob("*") if path.is_file()]
    [board] = (sites[0] / "boards").iterdir()
    return row | {
        "folder_mb": round(sum(sizes) / 1e6, 1),
        "board_page_mb": round(board.stat().st_size / 1e6, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=int, nargs="+", default=[1000])
    parser.add_argument("--runs-each", type=int, default=1, help="Runs for each organisation.")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="Leave the workspaces and sites in this folder.")
    options = parser.parse_args()
    for results in options.results:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.keep or Path(scratch)) / str(results)
            print(json.dumps(measure(folder, results, options.runs_each, options.repeats)), flush=True)


if __name__ == "__main__":
    main()
