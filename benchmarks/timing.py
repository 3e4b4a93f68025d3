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
figures = f"{time.perf_counter() - began} {usage.ru_maxrss} {usage.ru_utime + usage.ru_stime}"
os.write(int(sys.argv[1]), figures.encode())
sys.exit(os.waitstatus_to_exitcode(status))
"""
# A stopwatch on the waits for a fixed moment. It changes nothing that the harness does, and imports none of it.
_TIMING_THE_WAIT = """
import sys, time
def timed(seconds, sleep=time.sleep, waits=open(sys.argv.pop(1), "w", buffering=1)):
    sleep(seconds)
    if sys._getframe(1).f_code.co_name == "wait_for_moment":
        print(seconds, file=waits)
time.sleep = timed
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
    cpu: float = 0.0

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
        seconds, peak, cpu = map(float, figures.read().split())
        return Cost(seconds, peak * _BYTES_A_UNIT / 1e6, out.read(), cpu=cpu)


def measure_harness(*arguments, **options):
    """The command line, as the `harness` program runs it."""
    return _measure_code("from harness.cli import main; main()", *arguments, **options)


def measure_python(call, **options):
    """A program that makes one call of the library."""
    return _measure_code(f"import harness; harness.{call}", **options)


def _measure_code(code, *arguments, **options):
    with tempfile.NamedTemporaryFile("r") as waits:
        cost = measure(sys.executable, "-P", "-c", _TIMING_THE_WAIT + code, waits.name, *arguments, **options)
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
    seconds, working, megabytes, cpu = (
        statistics.median(getattr(cost, name) for cost in costs)
        for name in ("seconds", "working", "megabytes", "cpu")
    )
    return Cost(seconds, megabytes, costs[-1].stdout, seconds - working, cpu)
