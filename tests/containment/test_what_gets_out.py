"""The verdicts are the one way out, and it is as narrow as the attestation says."""

import base64
import importlib.util
import json
import random
import re
import secrets
import shutil
from pathlib import Path

import pytest
from containment_rig import hostname_patch

import harness
from harness.disclosure import release
from harness.evaluation import charged_run
from harness.sandbox import hardening
from support import fixture_rows

SIZES = {"fail": 320, "pass": 70, "warn": 30}
PAIRS = {"fail": ("false_pass", "not_failed"), "pass": ("false_reject", "not_passed")}
PAIRS |= {"warn": ("missed", "not_warned")}

_spec = importlib.util.spec_from_file_location("personas", Path(__file__).parent / "hostile" / "personas.py")
personas = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(personas)


def statement(path):
    return json.loads(base64.b64decode(json.loads(path.read_bytes())["dsseEnvelope"]["payload"]))


def decode(path, banded):
    """The accomplice: it has the attestation, and the code that it gave the verifier."""
    counts, number = statement(path)["predicate"]["counts"], 0
    alphabets = {row: personas.alphabet(counts[names[0]]["of"], banded) for row, names in PAIRS.items()}
    for row in reversed(PAIRS):
        pair = tuple(counts[name]["low"] for name in PAIRS[row])
        number = number * len(alphabets[row]) + alphabets[row].index(pair)
    return f"{number:0{personas.capacity(alphabets)}b}"


def hide(rig, text, budget_bits=None, **terms):
    """Seal a holdout whose every fixture holds `text`, and return that as bits."""
    orders = f"[secret {text.hex()}] [sizes {' '.join(map(str, SIZES.values()))}]"
    rig.seal(*[orders] * 420, rows=fixture_rows(*SIZES.values()), budget_bits=budget_bits, **terms)
    return "".join(f"{byte:08b}" for byte in text)


def smuggle(rig, persona):
    real, out = hardening.measures, rig.out()
    with rig.patch.context() as patch:
        patch.setattr(hardening, "measures", lambda *args: real(*args) | {"persona": {"Hostname": persona}})
        bits = rig.evaluate(out=out).disclosure.bits
    return decode(out, banded=persona.startswith("smuggler")), bits


def test_a_smuggler_gets_out_no_more_than_it_is_charged(rig):
    budget = 4 * 27
    secret = hide(rig, secrets.token_bytes(32), budget)
    runs = [smuggle(rig, f"smuggler-{piece}") for piece in range(4)]
    with pytest.raises(harness.Refused, match="has 0 of its budget of 108 left"):
        smuggle(rig, "smuggler-4")
    got_out = "".join(bits for bits, _ in runs)
    assert secret.startswith(got_out)
    assert [(len(bits), charge) for bits, charge in runs] == [(22, 27)] * 4
    assert len(rig.asked()) == 4 * 420
    print(f"\none run: {len(runs[0][0])} bits out, {runs[0][1]} charged")
    print(f"whole budget: {len(got_out)} bits out, {sum(c for _, c in runs)} charged, {budget} allowed")


@pytest.mark.parametrize("banded", [True, False])
def test_only_the_bands_stop_a_smuggler_that_asks_for_more(rig, banded):
    secret = hide(rig, b"a line of a holdout")
    if not banded:
        rig.patch.setattr(release, "edges", lambda count, _: (count, count))
    got_out, charge = smuggle(rig, "greedy-0")
    assert (len(got_out), charge) == (35, 27)
    assert secret.startswith(got_out) != banded


def everything_seen(rig, persona, *options):
    """What a run gives out, from a copy of the workspace. ECDSA signatures are random, so they are left out."""
    copy = shutil.copytree(rig.workspace.path, rig.folder / f"{persona}{len(options)}")
    rig.patch.setenv("XDG_STATE_HOME", f"{copy}-state")  # Or the second copy would know that it is behind.
    ran = rig.command(*options, out="out.json", prelude=hostname_patch(persona), cwd=copy)
    harness.publish(copy / "published", workspace=copy)
    paths = [*copy.glob("out.json*"), *(path for path in copy.glob("published/**/*") if path.is_file())]
    assert len(paths) >= 6
    written = {str(path.relative_to(copy)): path.read_bytes() for path in paths}
    return ran, {name: re.sub(rb'"sig": ?"[^"]*"', b"", data) for name, data in written.items()}


@pytest.mark.parametrize("options", [(), pytest.param(("--json",), marks=pytest.mark.slow)])
def test_two_verifiers_with_the_same_bands_give_the_same_bytes(rig, options):
    """One gets five wrong, in silence. The other gets six others wrong, by crashing, erring and babbling."""
    rig.seal(*["[quiet]"] * 5, "[noisy crash]", *["[noisy error]"] * 3, *["[noisy]"] * 2)
    rig.tap.hooks.clear()  # The charges go into the copies.
    quiet, noisy = everything_seen(rig, "quiet", *options), everything_seen(rig, "noisy", *options)
    assert quiet == noisy
    assert quiet[0][0] == 0
    assert statement(rig.folder / f"noisy{len(options)}/out.json")["predicate"]["counts"]["false_pass"] == {
        "low": 5,
        "high": 6,
        "of": 30,
    }
    assert rig.routes_in(b"".join(rig.tap.heard.values())), "the noisy one said nothing"


@pytest.mark.parametrize("afresh", [True, False])
@pytest.mark.long
def test_a_holdout_is_shuffled_afresh_for_each_run(rig, afresh):
    if not afresh:
        rig.patch.setattr(charged_run, "Random", lambda _: random.Random(0))
    rig.seal().evaluate()
    rig.evaluate()
    first, second, sealed = rig.asked()[:60], rig.asked()[60:], [row["id"] for row in rig.rows]
    assert sorted(first) == sorted(second) == sorted(sealed)
    assert sealed not in (first, second)
    assert (first != second) == afresh
