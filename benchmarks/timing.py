"""Timing whole processes, in turn, so that a machine's changing load falls on all of them alike."""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

HARNESS = Path(sys.executable).with_name("harness")
BARE_RUN = ("docker", "run", "--rm", "-i", "--network", "none", "--log-driver", "none")

# A child's peak memory starts from its parent's, so a parent of a few megabytes does the measuring.
_METER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
os.write(int(sys.argv[1]), f"{time.perf_counter() - began} {usage.ru_maxrss}".encode())
sys.exit(os.waitstatus_to_exitcode(status))
"""
# The command line, with a stopwatch on its waits for a fixed moment. It changes nothing that the command does.
_TIMING_THE_WAIT = """
import sys, time
from harness.evaluation.run_clock import Clock
def timed(clock, wait=Clock.wait_for_moment, waits=open(sys.argv.pop(1), "w", buffering=1)):
    began = time.perf_counter()
    moment = wait(clock)
    print(time.perf_counter() - began, file=waits)
    return moment
Clock.wait_for_moment = timed
from harness.cli import main
main()
"""
_BYTES_A_UNIT = 1 if sys.platform == "darwin" else 1024


class Failed(Exception):
    pass


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    stdout: bytes
    waited: float = 0.0
    """The part of `seconds` that was spent waiting for a fixed moment."""

    @property
    def working(self):
        return self.seconds - self.waited


def measure(*command, stdin=os.devnull, cwd=None, env=None):
    command = [str(word) for word in command]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HARNESS_")}
    with open(stdin, "rb") as source, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as figures:
        done = subprocess.run(
            [sys.executable, "-S", "-c", _METER, str(figures.fileno()), *command],
            stdin=source,
            stdout=out,
            stderr=subprocess.PIPE,
            pass_fds=[figures.fileno()],
            cwd=cwd,
            env=environment | (env or {}),
        )
        if done.returncode:
            raise Failed(f"{shlex.join(command)}: {done.stderr.decode(errors='replace').strip()[-600:]}")
        figures.seek(0)
        out.seek(0)
        seconds, peak = map(float, figures.read().split())
        return Cost(seconds, peak * _BYTES_A_UNIT / 1e6, out.read())


def measure_harness(*arguments, **options):
    with tempfile.NamedTemporaryFile("r") as waits:
        cost = measure(sys.executable, "-P", "-c", _TIMING_THE_WAIT, waits.name, *arguments, **options)
        return replace(cost, waited=sum(map(float, waits)))


def in_turn(repeats, *contenders):
    """Call each contender `repeats` times, changing who goes first. Each one's median cost."""
    costs = [[] for _ in contenders]
    for repeat in range(repeats):
        for step in range(len(contenders)):
            at = (repeat + step) % len(contenders)
            costs[at].append(contenders[at]())
    return [_median(own) for own in costs]


def _median(costs):
    seconds, working, megabytes = (
        statistics.median(getattr(cost, name) for cost in costs)
        for name in ("seconds", "working", "megabytes")
    )
    return Cost(seconds, megabytes, costs[-1].stdout, seconds - working)
