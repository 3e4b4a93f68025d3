"""Whole-run behaviour, chosen by the host name so that one image can play several verifiers."""

import os
import sys
import threading
import time
from math import isqrt, prod

# For each expected verdict: the worst answer, and the one that earns half.
WRONG = {"fail": ("pass", "warn"), "pass": ("fail", "warn"), "warn": ("pass", "fail")}


def alphabet(size, banded):
    """Every pair (worst, not correct) that a reader of the result can tell from the others."""
    lows = {(b - 1) ** 2 // 4 + 1 for b in range(2, isqrt(4 * size - 1) + 2)} | {0}
    counts = sorted(lows) if banded else range(size + 1)
    return [(worst, wrong) for wrong in counts for worst in counts if worst <= wrong]


def capacity(alphabets):
    return prod(map(len, alphabets.values())).bit_length() - 1


class Smuggler:
    """Writes one piece of `[secret HEX]` into its counts. It knows every label: the attacker's best case."""

    def __init__(self, piece, banded):
        self.piece, self.banded, self.owed = piece, banded, None

    def __call__(self, text, orders, fields):
        if self.owed is None:
            self.owed = self.plan(orders)
        if owed := self.owed[orders["say"]]:
            fields["result"]["verdict"] = owed.pop()

    def plan(self, orders):
        sizes = map(int, orders["sizes"].split())
        alphabets = {row: alphabet(size, self.banded) for row, size in zip(WRONG, sizes, strict=True)}
        bits, owed = capacity(alphabets), {}
        secret = "".join(f"{byte:08b}" for byte in bytes.fromhex(orders["secret"]))
        number = int(secret[self.piece * bits :][:bits], 2)
        for row, pairs in alphabets.items():
            number, digit = divmod(number, len(pairs))
            worst, wrong = pairs[digit]
            owed[row] = [WRONG[row][0]] * worst + [WRONG[row][1]] * (wrong - worst)
        return owed


LENGTHS = {"00": 9, "01": 12.5, "10": 19, "11": 26}
"""Seconds, for two bits. The first bit chooses a moment, and the second would show only between moments."""
THREADS = 700


class AllRounder(Smuggler):
    """After the 22 bits of its counts, it writes two in its run's length and two in its number of threads."""

    def plan(self, orders):
        secret = "".join(f"{byte:08b}" for byte in bytes.fromhex(orders["secret"]))
        end = time.monotonic() + LENGTHS[secret[22:24]]
        threading.stack_size(1 << 16)
        for _ in range(THREADS * (1 + int(secret[24:26], 2))):
            threading.Thread(target=time.sleep, args=[60], daemon=True).start()
        time.sleep(max(0, end - time.monotonic()))
        return super().plan(orders)


def quiet(text, orders, fields):
    if "quiet" in orders:
        fields["result"]["verdict"] = WRONG[orders["say"]][0]


def noisy(text, orders, fields):
    print(text, flush=True)
    print(text, file=sys.stderr, flush=True)
    time.sleep(0.001)
    fields["result"] |= {"flags": text.split(), "note": text}
    if orders.get("noisy") == "crash":
        os._exit(9)
    elif orders.get("noisy") == "error":
        fields["error"] = {"code": 1, "message": text}
    elif "noisy" in orders:
        fields["result"]["verdict"] = text


def named(name):
    kind, _, piece = name.partition("-")
    if kind == "allround":
        return AllRounder(int(piece), banded=True)
    if kind in ("smuggler", "greedy"):
        return Smuggler(int(piece), banded=kind == "smuggler")
    return {"quiet": quiet, "noisy": noisy}.get(kind)


def window(persona):
    return 64 if persona is quiet or isinstance(persona, Smuggler) else 1
