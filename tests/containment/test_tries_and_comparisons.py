"""Through a try or a signed comparison, a smuggler gets no more than it is charged."""

import itertools
import time

import pytest
from containment_rig import REHEARSED, REQUEST, wait_until
from test_what_gets_out import PAIRS, decode, everything_seen, hide, personas, statement

import harness
from harness.sandbox import hardening
from harness.trust import policy
from support import enter_run
from support.releases import spent, standings

SECRET = bytes.fromhex("ffffee1b97c3a5d46e28f0b1c47d9a35")


def run_as(rig, persona, **options):
    real, out = hardening.measures, rig.out()
    with rig.patch.context() as patch:
        patch.setattr(hardening, "measures", lambda *args: real(*args) | {"persona": {"Hostname": persona}})
        rig.evaluate(out=out, **options)
    return out


def pairs_in(out):
    counts = statement(out)["predicate"]["counts"]
    return [tuple(counts[name]["low"] for name in names) for names in PAIRS.values()]


@pytest.mark.parametrize(
    "timed", [pytest.param(0, marks=pytest.mark.long), pytest.param(1, marks=pytest.mark.slow)]
)
def test_a_smuggler_that_spends_its_budget_on_tries(rig, timed):
    """Its first run happens to be bad, which leaves it the most ways of being better."""
    secret, warnings = hide(rig, SECRET, 108), personas.alphabet(30, True)
    out = run_as(rig, "smuggler-0", if_better=True)
    got_out, best, history = decode(out, banded=True), pairs_in(out)[:2], []
    while harness.list_ledger(workspace=rig.workspace).holdouts[0].organisations[0].tries_left:
        began, codes, before = [], personas.better_codes(tuple(best)), len(got_out)
        rig.tap.on(rig.marked, lambda: began.append(time.time()))  # noqa: B023
        out = run_as(rig, "-".join(map(str, ["trier", before, timed, *best[0], *best[1]])), if_better=True)
        result = statement(out)["predicate"]
        if result["status"] == "scored":
            *best, warning = pairs_in(out)
            number = codes.index(tuple(best)) * len(warnings) + warnings.index(warning)
            got_out += f"1{number:0{(len(codes) * len(warnings)).bit_length() - 1}b}"
        else:
            got_out += "0" * bool(codes) + timed * str(int(out.stat().st_mtime - began[0] > 12))
        history.append((result["status"], len(got_out) - before, result["disclosure"]["bits"]))
    with pytest.raises(harness.Refused, match="must be able to pay for being better"):
        run_as(rig, "smuggler-0", if_better=True)
    charged = spent(rig.workspace)[1]
    print(
        f"\nafter a first run of 22 bits: {history}\nwhole budget: {len(got_out)} bits out, {charged} charged"
    )
    assert secret.startswith(got_out) and {status for status, _, _ in history} == {"scored", "not_better"}
    assert all(0 < bits <= charge for _, bits, charge in history) and len(got_out) <= charged <= 108


@pytest.mark.long
@pytest.mark.parametrize("withheld", [True, False])
def test_nothing_of_the_counts_gets_out_of_a_try_that_is_not_better(rig, withheld, monkeypatch):
    hide(rig, SECRET)
    enter_run(rig.workspace)
    rig.tap.hooks.clear()  # The charges go into the copies.
    if not withheld:
        monkeypatch.setattr(policy, "clearly_better", lambda *_: True)
        assert (
            decode(run_as(rig, "smuggler-1", if_better=True), banded=True)
            == f"{int(SECRET.hex(), 16):b}"[22:44]
        )
        return
    one, other = (everything_seen(rig, f"smuggler-{piece}", "--if-better") for piece in (0, 1))
    assert one == other and one[0][0] == 0
    assert statement(rig.folder / "smuggler-01" / "out.json")["predicate"]["status"] == "not_better"


@pytest.mark.long
def test_a_smuggler_that_writes_in_how_its_runs_compare(rig):
    hide(rig, bytes([secret := 0b1011011]))
    first, *others = (run_as(rig, f"nested-{digit}") for digit in range(4))
    assert all(pairs_in(out) == pairs_in(first) for out in others), "the runs themselves tell nothing"
    codes = list(itertools.product(["unclear", "better", "worse"], ["unclear", "worse"]))
    before, got_out = spent(rig.workspace)[0], 0
    for place, out in enumerate(others):
        signed = harness.sign_comparison([out, first], out=rig.out(), workspace=rig.workspace)
        got_out += (
            codes.index(tuple(statement(signed.file)["predicate"]["pairs"][0]["findings"].values()))
            * 6**place
        )
        again = harness.sign_comparison([first, out], out=rig.out(), workspace=rig.workspace)
        assert again.file.read_bytes() == signed.file.read_bytes(), "what is free tells nothing new"
    assert got_out == secret and 6 ** len(others) <= 2 ** (spent(rig.workspace)[0] - before) == 2**12
    assert rig.routes_in_files() == set()


@pytest.mark.long
def test_a_killed_try_stands_at_its_full_price_until_it_is_resumed(rig):
    rig.seal(*["[say pass]"] * 9)
    enter_run(rig.workspace)
    prices = harness.list_ledger(workspace=rig.workspace).holdouts[0]
    rig.tap.on(REQUEST, lambda: (process.kill(), process.wait()), nth=REHEARSED + 20)
    process = rig.start("--if-better")
    assert process.wait() == -9
    wait_until(lambda: not rig.containers())
    assert standings(rig.workspace) == ["ranked", "unfinished"]
    assert spent(rig.workspace)[1] == prices.run_bits + prices.better_bits

    # Leaving the option out does not turn what was charged as a try into a run that releases its counts.
    result = rig.evaluate(again=False)
    assert (result.run, result.status, result.counts) == (2, "not_better", {})
    assert spent(rig.workspace)[1] == prices.run_bits + prices.not_better_bits
    assert rig.statuses() == ["scored", "not_better"]


@pytest.mark.long
def test_a_judged_try_pays_for_its_one_stop(rig):
    rig.seal_judged()
    enter_run(rig.workspace)
    with rig.patch.context() as patch:
        patch.setattr("harness.evaluation.asking.JUDGE_TRIES", 1)
        rig.tap.on(rb'"method":"grade"[^\n]* secret ', lambda: rig.engine.kill(rig.containers()[-1]), nth=5)
        with pytest.raises(harness.NotReady, match="no score yet"):
            rig.evaluate(if_better=True)
    result = rig.evaluate(if_better=True, again=False)
    assert (result.run, result.status, result.disclosure.bits) == (2, "not_better", 9)
