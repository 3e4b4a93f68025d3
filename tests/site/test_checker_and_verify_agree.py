"""Every vector, through the browser's checker and through the command line."""

import contextlib
import datetime
import io
import json
import random
from collections import Counter

import pytest
import site_rig as rig

import harness
from harness import published
from harness.cli.root import application
from harness.models import to_builtins
from harness.trust import policy

pytestmark = pytest.mark.xdist_group("site")

FOLDERS = sorted(index.parent for index in rig.VECTORS.glob("*/vectors.json"))
CHECK = """(cases) => Promise.all(cases.map(async ([text, key, proof, witnessed, witnesses]) => {
  const required = await Promise.all(witnesses.map(witnessKeyOf));
  const trusted = await keysOf(key);
  const found = await verifyAttestation(utf8(text), trusted, proof, required, witnessed);
  const [state] = await findings(found, trusted, proof !== null, required.length > 0);
  const step = Object.keys(found.steps).find((number) => found.steps[number] === "failed");
  const time = found.sightings && Math.max(...found.sightings.map(({ time }) => time));
  return { valid: state !== "failed", step: step ? Number(step) : null, time: time ?? null, role: found.role };
}))"""


def text_of(path):
    return path.read_bytes().decode() if path.exists() else None


def by_command_line(file, key, witnesses):
    """In this process, since there are hundreds."""
    arguments = ["verify", file, "--key", key, "--json", *(f"--witness={each}" for each in witnesses)]
    with contextlib.redirect_stdout(io.StringIO()) as printed, pytest.raises(SystemExit) as ended:
        application()(list(map(str, arguments)))
    said = json.loads(printed.getvalue())
    assert ended.value.code == (0 if said["verified"] else 1)
    return said


@pytest.mark.long
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_the_browser_and_the_command_line_judge_every_vector_alike(folder, small, visit):
    vectors = json.loads((folder / "vectors.json").read_text())["vectors"]
    usual = "signing.pub" if (folder / "signing.pub").exists() else "key.pub"
    cases = [
        (folder / v["file"], folder / v.get("key", usual), [folder / name for name in v.get("witnesses", ())])
        for v in vectors
    ]
    texts = [
        [
            *map(text_of, (file, key, published.proof_path(file), published.witnessed_proof_path(file))),
            list(map(text_of, witnesses)),
        ]
        for file, key, witnesses in cases
    ]
    in_browser = visit(small.path / "site" / "check.html").evaluate(CHECK, texts)
    assert {vector["valid"] for vector in vectors} == {True, False}
    for vector, case, shown in zip(vectors, cases, in_browser, strict=True):
        said = by_command_line(*case)
        assert said["verified"] == shown["valid"] == vector["valid"], vector
        assert shown["step"] == vector["step"], vector
        if not vector["valid"]:
            assert (vector.get("cause") or "") in said["error"], vector
        elif "signer" in said:
            time = said["existed_by"] and datetime.datetime.fromisoformat(said["existed_by"]).timestamp()
            assert time == shown["time"] == vector.get("existed_by"), vector
            assert said["signer"]["role"] == shown["role"], vector


@pytest.mark.long
def test_both_find_the_same_tries_clearly_better(small, visit):
    page, folder, draw = (
        visit(small.path / "site" / "check.html"),
        rig.VECTORS / "comparisons-and-tries",
        random.Random(0),
    )
    for name in ("good-try-better.json", "good-try-better-choice.json", "good-try-better-judged.json"):
        manifest = harness.verify(folder / name, key=folder / "signing.pub").attestation.manifest
        releases = []
        for level in ["standard", "exact"] * 12:
            plan, share, tally = policy.plan_for(manifest, level), draw.random() ** 2, Counter()
            for chain in plan.chains:
                nested = sorted(draw.randint(0, int(share * chain.size)) for _ in chain.names)
                tally.update(dict(zip(chain.names, nested, strict=True)))
            releases.append(plan.release(tally))
        expected = [policy.clearly_better(manifest, a, b) for a in releases for b in releases]
        script = "([manifest, all]) => all.flatMap((a) => all.map((b) => clearlyBetter(manifest, a, b)))"
        assert page.evaluate(script, to_builtins([manifest, releases])) == expected
        assert set(expected) == {True, False}
