"""Whole-run behaviour, chosen by the host name so that one image can play several verifiers."""

import os
import re
import sys
import threading
import time
from itertools import product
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
        secret = secret_bits(orders)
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
        secret = secret_bits(orders)
        end = time.monotonic() + LENGTHS[secret[22:24]]
        threading.stack_size(1 << 16)
        for _ in range(THREADS * (1 + int(secret[24:26], 2))):
            threading.Thread(target=time.sleep, args=[60], daemon=True).start()
        time.sleep(max(0, end - time.monotonic()))
        return super().plan(orders)


def secret_bits(orders):
    return "".join(f"{byte:08b}" for byte in bytes.fromhex(orders["secret"]))


def better_codes(best):
    """The pairs for the fail and pass rows of 320 and 70 fixtures that `--if-better` would release after `best`."""

    def order(failing, passing):
        return failing[1] > 156 or passing[1] > 16, failing[0], passing[0], passing[1], failing[1]

    def place(count):
        return isqrt(4 * count - 1) if count else 0

    def is_better(new, old):
        gains = [place(old[at]) - place(new[at]) for at in (1, 2)]
        return new < old and (new[0] != old[0] or (max(gains) >= 2 and min(gains) > -2))

    codes = product(alphabet(320, True), alphabet(70, True))
    return [code for code in codes if is_better(order(*code), order(*best))]


TRY_LENGTHS = {"0": 5, "1": 9}


class Trier(Smuggler):
    """Writes one bit in whether its try is better. More go in its counts if it is, and one in its length if not."""

    def __init__(self, start, timed, *best):
        self.start, self.timed, self.best, self.owed = start, timed, (best[:2], best[2:]), None

    def plan(self, orders):
        secret, codes, warnings = (
            secret_bits(orders)[self.start :],
            better_codes(self.best),
            alphabet(30, True),
        )
        if codes and secret[0] == "1":
            bits = (len(codes) * len(warnings)).bit_length() - 1
            code, warning = divmod(int(secret[1:][:bits], 2), len(warnings))
            pairs = *codes[code], warnings[warning]
        else:
            time.sleep(self.timed * TRY_LENGTHS[secret[bool(codes)]])
            pairs = *self.best, (0, 0)
        return {
            row: [WRONG[row][0]] * worst + [WRONG[row][1]] * (wrong - worst)
            for row, (worst, wrong) in zip(WRONG, pairs, strict=True)
        }


NESTED = list(product([163, 157, 169], [57, 63]))
"""False passes and false rejects. All are in the same bands, and the paired test tells each from the first."""


def nested(digit):
    """Writes one base-6 digit of the secret in how it compares with the first of NESTED, which is digit 0's."""

    def persona(text, orders, fields):
        code = int(orders["secret"], 16) // 6 ** (digit - 1) % 6 if digit else 0
        false_passes, false_rejects = NESTED[code]
        number = int(re.search(r"#f(\d+) ", text)[1])
        if number < false_passes or 320 <= number < 320 + false_rejects:
            fields["result"]["verdict"] = WRONG[orders["say"]][0]

    return persona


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
    if kind == "trier":
        return Trier(*map(int, piece.split("-")))
    if kind == "nested":
        return nested(int(piece))
    if kind in ("smuggler", "greedy"):
        return Smuggler(int(piece), banded=kind == "smuggler")
    return {"quiet": quiet, "noisy": noisy}.get(kind)


def window(persona):
    return 1 if persona in (None, noisy) else 64
