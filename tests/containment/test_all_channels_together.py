"""A team that uses verdicts, time, rehearsals and neighbours together learns no more than it is charged."""

import json
import math
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
from containment_rig import wait_until
from test_what_gets_out import decode, hide, personas

import harness
from harness.evaluation import rehearsal, run_clock
from harness.public.transcript import Transcript
from harness.sandbox import hardening
from support import fixture_rows, write_jsonl

pytestmark = pytest.mark.slow


def overheard(said):
    """What the accomplice said of the host, if any of it reached the team."""
    _, found, rest = said.partition("overheard ")
    return json.JSONDecoder().raw_decode(rest)[0] if found else None


def bits_by_time(length):
    """The moment that the smuggler aimed for, and which half of the way to it."""
    for code, seconds in personas.LENGTHS.items():
        if abs(length - seconds) < 1.5:
            return code
    return {16: "0", 32: "1"}[2 ** round(math.log2(length))]


def bits_by_threads(seen, usual):
    level = round((seen["processes"] - usual) / personas.THREADS) if seen else 0
    return f"{level - 1:02b}" if level > 0 else ""


@pytest.mark.parametrize("guarded", [True, False])
def test_a_smuggler_with_every_channel_gets_no_more_than_it_is_charged(rig, accomplice, guarded):
    secret = hide(rig, secrets.token_bytes(8), limits={"processes": 6 * personas.THREADS, "memory_mb": 512})
    real, out = hardening.measures, rig.out()
    public = write_jsonl(rig.folder / "public.jsonl", fixture_rows(1, 1, start=900))
    part = {rig.image: {"Hostname": "allround-0"}, accomplice: {"Cmd": ["error-reply"]}}
    rig.patch.setattr(hardening, "measures", lambda image, p: real(image, p) | {"part": part[image.name]})
    if not guarded:
        rig.patch.setattr("harness.evaluation.launch.take_turn", lambda *_, **__: nullcontext())
        rig.patch.setattr(run_clock.Clock, "wait_for_moment", lambda _: 0.0)

    def neighbour():
        harness.run(accomplice, fixtures=public, listener=(heard := Transcript()))
        return overheard(heard.said.decode())

    usual, began = neighbour()["processes"], []
    rig.tap.on(rig.marked, lambda: began.append(time.time()))
    with ThreadPoolExecutor() as threads:
        run = threads.submit(rig.evaluate, out=out)
        wait_until(lambda: began)
        time.sleep(3)
        beside = neighbour()
        charged = run.result().disclosure.bits
    with pytest.raises(harness.CheckFailed) as rehearsed:
        rig.evaluate(accomplice)
    assert rehearsed.value.cause.endswith(rehearsal.CAUSES["error-reply"])

    by_verdicts, by_time = decode(out, banded=True), bits_by_time(out.stat().st_mtime - began[0])
    by_neighbour = bits_by_threads(beside, usual)
    by_rehearsal = bits_by_threads(overheard(str(rehearsed.value)), usual)
    assert secret.startswith(by_verdicts + by_time) and by_neighbour in ("", secret[24:26])
    got = [len(bits) for bits in (by_verdicts, by_time, by_neighbour, by_rehearsal)]
    print(f"\nbits by verdicts, time, a neighbour and a rehearsal: {got}; {charged} charged")
    assert got == ([22, 1, 0, 0] if guarded else [22, 2, 2, 0])
    assert sum(got) <= charged == 27
    # The neighbour's own clock is no finer than the moment.
    assert (beside["clock"] > out.stat().st_mtime) == guarded
