"""The speed targets. Whole processes are timed in turn, and each figure is a ratio of their medians."""

import argparse
import itertools
import json
import os
import platform
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import workload
from real_path import RealPath
from timing import BARE_RUN, HARNESS, Failed, in_turn, measure, measure_harness

from harness.sandbox.engine import connect
from support.second_engine import SecondEngine

HERE = Path(__file__).parent
INSPECT = "0.3.299"
USUAL = 420
TEAMS = 8
STORES = {
    "classic": lambda engine: SecondEngine(engine, {"storage-driver": "overlay2"}),
    "containerd": SecondEngine.docker_28,
}
IMPORTS = {
    "--help": "import typer",
    "verify": "import typer, pydantic.main, cryptography.hazmat.primitives.serialization, "
    "cryptography.hazmat.primitives.asymmetric.ec, cryptography.hazmat.primitives.asymmetric.ed25519",
}
# With the garbage collector out of the way, as the command line has it.
LIBRARIES_OF_EVALUATE = f"import gc; gc.disable(); {IMPORTS['verify']}, docker, pyrage, sqlite3; gc.freeze()"


@cache
def _image_on(_engine, delay):
    return workload.image(delay)


def image(delay=0.0):
    return _image_on(os.environ.get("DOCKER_HOST"), delay)


class Holdout:
    """One size of fixtures: sealed for `evaluate`, in clear for the peer, and as requests for `docker run`."""

    def __init__(self, folder, size):
        folder.mkdir()
        self.size, self._folder, self._numbers = size, folder, itertools.count()
        self.plaintext = workload.write_lines(folder / "set.jsonl", workload.fixtures("verdict", size))
        self.workspace = workload.workspace(folder, self.plaintext)
        self.attestation = None
        self._requests = {
            count: workload.write_requests(folder / f"requests-{count}", size, count) for count in (1, size)
        }

    def evaluate(self, *options, delay=0.0):
        self.attestation = self._folder / f"result-{next(self._numbers)}.json"
        terms = ("--holdout", "main", "--org", workload.ORG, "--out", self.attestation, "--again", "--json")
        return measure_harness("evaluate", image(delay), *terms, *options, cwd=self._folder)

    def bare_run(self, fixtures):
        cost = measure(*BARE_RUN, image(), stdin=self._requests[fixtures])
        if cost.stdout.count(b'"verdict"') != fixtures:
            raise Failed("`docker run` did not answer every request.")
        return cost

    def warm(self, contender):
        """`evaluate` drops the image from memory as it ends, which must not slow whoever comes next."""
        self.bare_run(1)
        return contender()


class Inputs:
    """Each is made when a part first needs it, and serves every engine."""

    def __init__(self, folder, options):
        self.holdout = cache(lambda size: Holdout(folder / str(size), size))
        teams = TEAMS if "inbox" in options.parts else 1
        self.real_path = cache(lambda: RealPath(folder / "real", USUAL, options.archive_mib, teams))


def row(work, ours, other, figure, must, goal=None, *, more_is_better=False):
    """A line of the table. `figure` is a ratio, and `ours` and `other` are what it came from."""
    sign, reaches = ("at least", figure.__ge__) if more_is_better else ("at most", figure.__le__)
    met = "goal" if goal and reaches(goal) else "yes" if reaches(must) else "NO"
    return (work, ours, other, f"{figure:.2f}x", f"{sign} {must:g}x", f"{goal:g}x" if goal else "", met)


def seconds(*costs):
    return [f"{cost.seconds:.3f} s" for cost in costs]


def with_wait(cost):
    return f"{cost.seconds:.3f} s, {cost.waited / cost.seconds:.0%} of it the wait"


def archive(inputs, options):
    real = inputs.real_path()
    ours, bare = in_turn(options.repeats, real.evaluate, partial(real.bare, 1))
    work = f"Locked keys, a {options.archive_mib / 1024:.2g} GiB archive, {USUAL} fixtures"
    yield row(work, with_wait(ours), *seconds(bare), ours.seconds / bare.seconds, 1.15, 1)


def inbox(inputs, _):
    real = inputs.real_path()
    ours, bare = in_turn(1, real.evaluate_inbox, partial(real.bare, TEAMS))
    work = f"An inbox of {TEAMS} such submissions"
    yield row(work, with_wait(ours), *seconds(bare), ours.seconds / bare.seconds, 1.1, 1)


def tag(inputs, options):
    for size in options.sizes:
        sealed = inputs.holdout(size)
        inputs.holdout(USUAL).evaluate()  # Untimed: the harness has met this tag before.
        ours, bare = in_turn(
            options.repeats if size < 50_000 else min(options.repeats, 3),
            partial(sealed.warm, sealed.evaluate),
            partial(sealed.warm, partial(sealed.bare_run, size)),
        )
        work = f"A tag and unlocked keys, {size:,} fixtures, without the wait"
        yield row(work, f"{ours.working:.3f} s", *seconds(bare), ours.working / bare.seconds, 2, 1.5)
        yield row("The same, with it", with_wait(ours), *seconds(bare), ours.seconds / bare.seconds, 3, 2)
        if size == USUAL:
            yield libraries_alone(sealed, options)
        if size == 100_000:
            met = "goal" if ours.megabytes <= 200 else "yes" if ours.megabytes <= 400 else "NO"
            yield "Its peak memory", f"{ours.megabytes:.0f} MB", "", "", "at most 400 MB", "200 MB", met


def libraries_alone(sealed, options):
    """What a program would take that imported the libraries of `evaluate`, ran the image and did nothing else."""
    imports, bare = in_turn(
        options.repeats,
        partial(measure, sys.executable, "-c", LIBRARIES_OF_EVALUATE),
        partial(sealed.warm, partial(sealed.bare_run, sealed.size)),
    )
    least = imports.seconds + bare.seconds
    work = "Only importing the libraries, and then `docker run`"
    return work, f"{least:.3f} s", *seconds(bare), f"{least / bare.seconds:.2f}x", "", "", ""


def against_inspect(inputs, options):
    python = inspect_python()
    for size, must, goal in ((USUAL, 8, 12), (10_013, 40, 70)):
        if size in options.sizes:
            sealed = inputs.holdout(size)
            peer = partial(sealed.warm, partial(measure, python, HERE / "peer.py", image(), sealed.plaintext))
            ours, theirs = in_turn(min(options.repeats, 3) if size == USUAL else 1, sealed.evaluate, peer)
            counts = json.loads(sealed.evaluate("--level", "exact").stdout)["statement"]["predicate"][
                "counts"
            ]
            exact = {name: counts[name]["low"] for name in ("false_pass", "false_reject")}
            if json.loads(theirs.stdout) != exact:
                raise Failed(f"The scores differ: {exact} here, and {theirs.stdout.decode()} in Inspect.")
            work, ratio = f"Inspect AI {INSPECT} / `evaluate`, {size:,}", theirs.seconds / ours.seconds
            yield row(work, *seconds(ours, theirs), ratio, must, goal, more_is_better=True)


def start_up(inputs, options):
    sealed = inputs.holdout(USUAL)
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


def jobs(inputs, options):
    inputs.holdout(USUAL).evaluate("--jobs", 8, delay=0.02)  # Untimed: it builds the image.
    slow = partial(inputs.holdout(USUAL).evaluate, "--jobs", delay=0.02)
    two, one = in_turn(1, partial(slow, 2), partial(slow, 1))
    work = "`--jobs 1` / `--jobs 2`, 20 ms a reply, without the wait"
    yield row(
        work,
        f"{two.working:.3f} s",
        f"{one.working:.3f} s",
        one.working / two.working,
        1.8,
        more_is_better=True,
    )


def isolate(inputs, options):
    sealed, runs = inputs.holdout(options.isolated), 5
    ours, *serial = in_turn(
        1,
        partial(sealed.evaluate, "--isolate"),
        *[partial(sealed.warm, partial(sealed.bare_run, 1))] * runs,
    )
    each, one = ours.working / sealed.size, sum(cost.seconds for cost in serial) / runs
    yield row("`--isolate`, a fixture / one `docker run`", f"{each:.3f} s", f"{one:.3f} s", each / one, 0.5)


ON_EACH_STORE = {"archive": archive, "inbox": inbox, "tag": tag}
PARTS = ON_EACH_STORE | {"inspect": against_inspect, "start": start_up, "jobs": jobs, "isolate": isolate}


@contextmanager
def engine_with(store):
    """A private engine, so that no other image or run takes part. "current" is the one that `docker` uses."""
    if store == "current":
        yield
        return
    with connect() as current, STORES[store](current) as own, patch.dict(os.environ, own.env):
        yield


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
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument(
        "--stores",
        nargs="+",
        choices=[*STORES, "current"],
        default=list(STORES) if os.geteuid() == 0 else ["current"],
        help="private engines, which take root, or the current one",
    )
    parser.add_argument("--sizes", nargs="+", type=int, default=[USUAL, 10_013, 100_000], metavar="N")
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="at most; long runs get fewer")
    parser.add_argument("--archive-mib", type=int, default=1024, metavar="N")
    parser.add_argument("--isolated", type=int, default=120, metavar="N", help="fixtures under --isolate")
    options = parser.parse_args()
    options.parts = options.parts or list(PARTS)
    if options.repeats < 1 or set(options.parts) - set(PARTS):
        parser.error(f"--repeats must be 1 or more, and the parts are {', '.join(PARTS)}")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    missed = False
    with tempfile.TemporaryDirectory(prefix="harness-bench-") as folder:
        os.environ["XDG_STATE_HOME"] = f"{folder}/state"
        inputs = Inputs(Path(folder), options)
        for store in options.stores:
            parts = [name for name in options.parts if name in ON_EACH_STORE or store == options.stores[0]]
            if not parts:
                continue
            with engine_with(store):
                print(
                    f"\nThe {store} store: Docker {connect().version()['Version']}, {connect().info()['Driver']}\n\n"
                    "| Work | Harness | Other | Ratio | Must be | Goal | Met |\n|---|---|---|---|---|---|---|"
                )
                image()  # Built now, so that no part finds the engine empty.
                for name in parts:
                    for cells in PARTS[name](inputs, options):
                        print(f"| {' | '.join(cells)} |", flush=True)
                        missed |= cells[-1] == "NO"
    return int(missed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failed as failure:
        sys.exit(f"The benchmark failed. {failure}")
