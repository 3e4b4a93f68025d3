"""The speed targets. Whole processes are timed in turn, and each figure is a ratio of their medians."""

import argparse
import itertools
import json
import os
import platform
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import workload
from timing import HARNESS, Failed, in_turn, measure

from harness.sandbox.engine import connect

HERE = Path(__file__).parent
INSPECT = "0.3.299"
USUAL = 420
BARE_RUN = ("docker", "run", "--rm", "-i", "--network", "none", "--log-driver", "none")
IMPORTS = {
    "--help": "import typer",
    "verify": "import typer, pydantic.main, cryptography.hazmat.primitives.serialization, "
    "cryptography.hazmat.primitives.asymmetric.ec, cryptography.hazmat.primitives.asymmetric.ed25519",
}

# The product has no such switch. This shows how much of a run is the wait, and how much is our own work.
NO_WAIT = (
    sys.executable,
    "-c",
    "from harness.evaluation.run_clock import Clock; Clock.wait_for_moment = lambda _: 0.0; "
    "from harness.cli import main; main()",
)

image = cache(workload.image)


class Holdout:
    """One size of fixtures: sealed for `evaluate`, in clear for the peer, and as requests for `docker run`."""

    def __init__(self, folder, size):
        folder.mkdir()
        self.size, self._folder, self._numbers = size, folder, itertools.count()
        self.plaintext = workload.write_lines(folder / "set.jsonl", workload.fixtures("verdict", size))
        self.workspace = workload.workspace(folder, self.plaintext)
        self.attestation = None
        self._requests = {size: self._write_requests(size), 1: self._write_requests(1)}

    def evaluate(self, *options, delay=0.0, wait=True):
        self.attestation = self._folder / f"result-{next(self._numbers)}.json"
        terms = ("--holdout", "main", "--org", workload.ORG, "--out", self.attestation, "--again", "--json")
        return measure(
            *([HARNESS] if wait else NO_WAIT), "evaluate", image(delay), *terms, *options, cwd=self._folder
        )

    def bare_run(self, fixtures):
        cost = measure(*BARE_RUN, image(0.0), stdin=self._requests[fixtures])
        if cost.stdout.count(b'"verdict"') != fixtures:
            raise Failed("`docker run` did not answer every request.")
        return cost

    def _write_requests(self, count):
        asked = (
            {"id": number, "method": "verify", "params": {name: row[name] for name in ("answer", "context")}}
            for number, row in enumerate(itertools.islice(workload.fixtures("verdict", self.size), count), 1)
        )
        greeting = {"id": 0, "method": "initialize", "params": {"protocol": 1, "task": "verdict"}}
        requests = itertools.chain([greeting], asked, [{"method": "shutdown"}])
        lines = ({"jsonrpc": "2.0", **request} for request in requests)
        return workload.write_lines(self._folder / f"requests-{count}", lines, ascii_only=True)


def row(work, ours, other, figure, must, goal=None, *, more_is_better=False):
    """A line of the table. `figure` is a ratio, and `ours` and `other` are what it came from."""
    sign, reaches = ("at least", figure.__ge__) if more_is_better else ("at most", figure.__le__)
    met = "goal" if goal and reaches(goal) else "yes" if reaches(must) else "NO"
    return (work, ours, other, f"{figure:.2f}x", f"{sign} {must:g}x", f"{goal:g}x" if goal else "", met)


def seconds(*costs):
    return [f"{cost.seconds:.3f} s" for cost in costs]


def against_the_limit(holdout, options):
    for size in options.sizes:
        sealed = holdout(size)
        whole, ours, limit = in_turn(
            options.repeats,
            sealed.evaluate,
            partial(sealed.evaluate, wait=False),
            partial(sealed.bare_run, size),
        )
        work = f"`evaluate` / `docker run`, {size:,}"
        yield row(f"{work}, without the wait", *seconds(ours, limit), ours.seconds / limit.seconds, 2, 1.5)
        yield row(f"{work}, with it", *seconds(whole, limit), whole.seconds / limit.seconds, 3, 2)


def against_inspect(holdout, options):
    python = inspect_python()
    for size, must, goal in ((USUAL, 8, 12), (10_013, 40, 70)):
        if size in options.sizes:
            sealed = holdout(size)
            peer = partial(measure, python, HERE / "peer.py", image(0.0), sealed.plaintext)
            ours, theirs = in_turn(min(options.repeats, options.peer_repeats), sealed.evaluate, peer)
            counts = json.loads(sealed.evaluate("--level", "exact").stdout)["statement"]["predicate"][
                "counts"
            ]
            exact = {name: counts[name]["low"] for name in ("false_pass", "false_reject")}
            if json.loads(theirs.stdout) != exact:
                raise Failed(f"The scores differ: {exact} here, and {theirs.stdout.decode()} in Inspect.")
            work, ratio = f"Inspect AI {INSPECT} / `evaluate`, {size:,}", theirs.seconds / ours.seconds
            yield row(work, *seconds(ours, theirs), ratio, must, goal, more_is_better=True)


def memory(holdout, options):
    for size in options.sizes:
        sealed = holdout(size)
        peak, allowed = sealed.evaluate().megabytes, 2 * sealed.plaintext.stat().st_size / 1e6 + 100
        work = f"Peak memory / (2 x plaintext + 100 MB), {size:,}"
        yield row(work, f"{peak:.0f} MB", f"{allowed:.0f} MB", peak / allowed, 1)


def start_up(holdout, options):
    sealed = holdout(USUAL)
    sealed.evaluate()
    for name, arguments in (
        ("--help", ()),
        ("verify", (sealed.attestation, "--key", sealed.workspace.public_key)),
    ):
        ours, imports = in_turn(
            3 * options.repeats,
            partial(measure, HARNESS, name, *arguments),
            partial(measure, sys.executable, "-c", IMPORTS[name]),
        )
        yield row(f"`{name}` / its imports", *seconds(ours, imports), ours.seconds / imports.seconds, 1.5)


def jobs(holdout, options):
    slow = partial(holdout(USUAL).evaluate, "--jobs", delay=0.02, wait=False)
    two, one = in_turn(options.repeats, partial(slow, 2), partial(slow, 1))
    work = "`--jobs 1` / `--jobs 2`, 20 ms a reply"
    yield row(work, *seconds(two, one), one.seconds / two.seconds, 1.8, more_is_better=True)


def isolate(holdout, options):
    sealed, runs = holdout(options.isolated), 5
    ours, *serial = in_turn(
        options.repeats,
        partial(sealed.evaluate, "--isolate", wait=False),
        *[partial(sealed.bare_run, 1)] * runs,
    )
    each, one = ours.seconds / sealed.size, sum(cost.seconds for cost in serial) / runs
    yield row("`--isolate`, a fixture / one `docker run`", f"{each:.3f} s", f"{one:.3f} s", each / one, 0.5)


ROWS = {
    "limit": against_the_limit,
    "inspect": against_inspect,
    "memory": memory,
    "start": start_up,
    "jobs": jobs,
    "isolate": isolate,
}


def inspect_python():
    """Inspect AI has an environment of its own, so that its dependencies don't change ours."""
    folder = HERE.parent / ".tools" / "inspect"
    python = folder / "bin" / "python"
    if not any(folder.glob(f"lib/*/site-packages/inspect_ai-{INSPECT}.dist-info")):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", f"inspect-ai=={INSPECT}"], check=True)
    measure(python, "-c", "import inspect_ai")
    return python


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--sizes", nargs="+", type=int, default=[USUAL, 10_013, 100_000], metavar="N")
    parser.add_argument("--repeats", type=int, default=5, metavar="N")
    parser.add_argument("--peer-repeats", type=int, default=3, metavar="N", help="at most, for Inspect AI")
    parser.add_argument("--isolated", type=int, default=120, metavar="N", help="fixtures under --isolate")
    options = parser.parse_args()
    if min(options.repeats, options.peer_repeats) < 1:
        parser.error("repeats must be 1 or more")
    print(
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, "
        f"Docker {connect().version()['Version']}; medians of {options.repeats}\n\n"
        "| Work | Harness | Other | Ratio | Must be | Goal | Met |\n|---|---|---|---|---|---|---|"
    )
    missed = False
    with tempfile.TemporaryDirectory(prefix="harness-bench-") as folder:

        @cache
        def holdout(size):
            made = Holdout(Path(folder, str(size)), size)
            made.evaluate()  # Untimed, so that caches are as warm for the first contender as for the last.
            return made

        for name in options.rows:
            for cells in ROWS[name](holdout, options):
                print(f"| {' | '.join(cells)} |", flush=True)
                missed |= cells[-1] == "NO"
    return int(missed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failed as failure:
        sys.exit(f"The benchmark failed. {failure}")
