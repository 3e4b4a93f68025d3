"""Timing whole processes, in turn, so that a machine's changing load falls on all of them alike."""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HARNESS = Path(sys.executable).with_name("harness")

# A child's peak memory starts from its parent's, so a parent of a few megabytes does the measuring.
_METER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
os.write(int(sys.argv[1]), f"{time.perf_counter() - began} {usage.ru_maxrss}".encode())
sys.exit(os.waitstatus_to_exitcode(status))
"""
_BYTES_A_UNIT = 1 if sys.platform == "darwin" else 1024


class Failed(Exception):
    pass


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    stdout: bytes


def measure(*command, stdin=os.devnull, cwd=None):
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
            env=environment,
        )
        if done.returncode:
            raise Failed(f"{shlex.join(command)}: {done.stderr.decode(errors='replace').strip()[-600:]}")
        figures.seek(0)
        out.seek(0)
        seconds, peak = map(float, figures.read().split())
        return Cost(seconds, peak * _BYTES_A_UNIT / 1e6, out.read())


def in_turn(repeats, *contenders):
    """Call each contender `repeats` times, changing who goes first. Each one's median cost."""
    costs = [[] for _ in contenders]
    for repeat in range(repeats):
        for step in range(len(contenders)):
            at = (repeat + step) % len(contenders)
            costs[at].append(contenders[at]())
    return [
        Cost(
            statistics.median(cost.seconds for cost in own),
            statistics.median(cost.megabytes for cost in own),
            own[-1].stdout,
        )
        for own in costs
    ]
