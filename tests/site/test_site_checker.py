import base64
import json

import pytest
import site_rig as rig

import harness
from harness.trust import signing
from harness.trust.attestation import verify_attestation
from harness.trust.bundle import Bundle
from harness.trust.caveats import ERRORS

pytestmark = pytest.mark.xdist_group("site")

FOLDER = rig.VECTORS / "attestations"
FORMER = rig.VECTORS / "former-keys"
KEY = FOLDER / "key.pub"
DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
CHECK = """async ([key, files]) => {
  const [keys, found] = [await keysOf(key), []];
  for (const [text, proof] of files) found.push(await verifyAttestation(utf8(text), keys, proof));
  return found.map(({ steps, fault, role, authority }) => ({ steps, fault, role, onTrust: authority?.onTrust }));
}"""


@pytest.fixture
def page(full, visit):
    return visit(full.site / "check.html")


def outcome(page, state):
    page.wait_for_selector(f"#outcome[data-state={state}]", state="attached", timeout=20_000)
    return page.inner_text("#outcome")


def with_proof(path):
    proof = path.with_name(f"{path.name}.tlog-proof")
    return path.read_text(), proof.read_text() if proof.exists() else None


def failed_step(found):
    return next((int(step) for step, state in found["steps"].items() if state == "failed"), None)


def test_it_agrees_with_every_vector_and_fails_at_the_same_step(page):
    vectors = json.loads((FOLDER / "vectors.json").read_text())["vectors"]
    found = page.evaluate(
        CHECK, [KEY.read_text(), [with_proof(FOLDER / vector["file"]) for vector in vectors]]
    )
    got = [(v["file"], not each["fault"], failed_step(each)) for v, each in zip(vectors, found, strict=True)]
    assert got == [(vector["file"], vector["valid"], vector["step"]) for vector in vectors]


def test_files_still_verify_as_mail_and_windows_deliver_them(page):
    vectors = json.loads((FOLDER / "vectors.json").read_text())["vectors"]
    good = (with_proof(FOLDER / vector["file"]) for vector in vectors if vector["valid"])
    text, proof = next(pair for pair in good if pair[1])
    indented = "\ufeff" + json.dumps(json.loads(text), indent=2).replace("\n", "\r\n")
    proofs = ["\ufeff" + proof.replace("\n", " \r\n"), proof.rstrip(), proof + "\n\n"]
    files = [(text, proof), *((indented, each) for each in proofs)]
    clean, *delivered = page.evaluate(CHECK, [KEY.read_text(), files])
    assert not clean["fault"] and delivered == [clean] * 3


def test_it_recomputes_every_task_at_every_level(full, page):
    files = list(map(with_proof, sorted((full.site / "attestations").glob("*.json"))))
    for (_, proof), found in zip(files, page.evaluate(CHECK, [full.key.read_text(), files]), strict=True):
        assert found["fault"] is None
        assert [step for step, state in found["steps"].items() if state == "left"] == ["10"] * (not proof) + [
            "11"
        ]


def leaves(node):
    for name, value in node.items():
        if isinstance(value, dict):
            yield from leaves(value)
        else:
            yield node, name


def variants(statement):
    """The statement with one field changed or left out, in each of several ways."""
    predicate = statement["predicate"]
    shallow = {
        name: value for name, value in predicate.items() if name not in ("manifest", "agreement", "score")
    }
    places = [(predicate if node is shallow else node, name) for node, name in leaves(shallow)]
    for node, name in places:
        value = node.pop(name)
        yield json.dumps(statement)
        changes = {int: lambda v: [v + 1, float(v)], float: lambda v: [v + 1e-4], bool: lambda v: [not v]}
        for node[name] in changes.get(type(value), lambda v: ["x", None])(value):
            yield json.dumps(statement)
        node[name] = value


@pytest.mark.parametrize("kind", ["custodian", "public"])
@pytest.mark.parametrize("task", ["verdict", "choice", pytest.param("judged", marks=pytest.mark.slow)])
def test_it_agrees_with_verify_on_false_statements_that_are_truly_signed(full, page, task, kind):
    entry = full.boards[task, kind]["entries"][0]
    statement = json.loads(
        Bundle.parse((full.site / entry["attestation"]).read_bytes()).dsse_envelope.payload
    )
    key, trusted = full.workspace.keyring().sets[-1].signing_key, signing.from_pem(full.key.read_bytes())
    bundles = [signing.sign_payload(key, text.encode()) for text in variants(statement)]
    found = page.evaluate(
        CHECK, [full.key.read_text(), [(bundle.to_bytes().decode(), None) for bundle in bundles]]
    )

    def verifies(bundle):
        try:
            return bool(verify_attestation(bundle, trusted))
        except harness.CheckFailed:
            return False

    expected = list(map(verifies, bundles))
    assert set(expected) == {True, False}
    assert [each["fault"] is None for each in found] == expected


def test_a_signature_in_any_encoding_but_der_is_refused(page):
    bundle = json.loads((FOLDER / "good-standard.json").read_text())
    [signature] = bundle["dsseEnvelope"]["signatures"]
    der, files = base64.b64decode(signature["sig"]), []
    for sig in (der, der + b"\0", b"", bytes([0x30, der[1] + 1, 2, der[3] + 1, 0]) + der[4:]):
        signature["sig"] = base64.b64encode(sig).decode()
        files.append((json.dumps(bundle), None))
    assert list(map(failed_step, page.evaluate(CHECK, [KEY.read_text(), files]))) == [None, 4, 4, 4]


def test_choosing_a_good_file_then_a_tampered_one_then_another(full, page):
    page.set_input_files("#attestation", FOLDER / "good-arabic-name.json")
    assert "public key" in outcome(page, "waiting")
    page.set_input_files("#key", KEY)
    page.set_input_files("#proof", FOLDER / "good-arabic-name.json.tlog-proof")
    page.wait_for_selector("[data-step='10'][data-state=passed]")
    assert "genuine" in outcome(page, "verified")
    facts = page.inner_text("#details")
    assert harness.verify(FOLDER / "good-arabic-name.json", key=KEY).attestation.result.organisation in facts
    assert signing.fingerprint(signing.from_pem(KEY.read_bytes())[0]) in facts
    assert "harness verify --image" in page.inner_text("[data-step='11'][data-state=left]")

    page.set_input_files("#attestation", FOLDER / "bad-counts-edited.json")
    assert "changed after it was signed" in outcome(page, "failed")
    assert "False passes" not in page.inner_text("#details")

    page.set_input_files("#attestation", FOLDER / "good-pilot.json")
    assert "ran this test itself" in outcome(page, "verified")
    page.set_input_files("#key", full.key)
    assert "not signed with this key" in outcome(page, "failed")
    page.set_input_files("#key", FOLDER / "good-pilot.json")
    assert "not a custodian’s public key" in outcome(page, "unable")


def test_dropped_files_find_their_places_and_names_stay_text(full, page):
    entry = next(
        entry for entry in full.boards["verdict", "custodian"]["entries"] if entry["org"] == rig.MARKUP
    )
    attestation, proof = with_proof(full.site / entry["attestation"])
    several_keys = "\ufeff" + (full.key.read_text() + KEY.read_text()).replace("\n", "\r\n")
    page.evaluate(DROP, [("a.txt", proof), ("b.txt", several_keys), ("c.txt", attestation)])
    outcome(page, "verified")
    assert page.locator("[data-step='10'][data-state=passed]").count() == 1
    assert f"{rig.MARKUP}\\u202e:1" in page.inner_text("#details")
    assert page.locator("#details img").count() == 0


def test_a_browser_without_ed25519_leaves_the_proof_to_verify(page):
    page.evaluate("""() => {
      const real = crypto.subtle.importKey.bind(crypto.subtle);
      const unknown = new DOMException("", "NotSupportedError");
      crypto.subtle.importKey = (...given) => (given[2] === "Ed25519" ? Promise.reject(unknown) : real(...given));
    }""")
    [found] = page.evaluate(CHECK, [KEY.read_text(), [with_proof(FOLDER / "good-standard.json")]])
    assert (found["fault"], found["steps"]["10"]) == (None, "left")


def test_it_agrees_with_every_vector_of_former_keys_and_budgets(page):
    for vector in json.loads((FORMER / "vectors.json").read_text())["vectors"]:
        [found] = page.evaluate(
            CHECK, [(FORMER / vector["key"]).read_text(), [with_proof(FORMER / vector["file"])]]
        )
        assert failed_step(found) == vector["step"], vector
        if vector["valid"]:
            assert (found["role"], found["onTrust"]) == (vector["role"], vector["on_trust"]), vector


def test_it_names_the_signer_and_says_what_it_cannot_tell(page):
    def shown(name, key, state="verified"):
        page.evaluate(DROP, [("a", (FORMER / name).read_text()), ("b", key)])
        return outcome(page, state) + page.inner_text("#details")

    keys = (FORMER / "signing.pub").read_text()
    said = shown("good-before-rotation.json", keys)
    former = signing.fingerprint(signing.from_pem((FORMER / "first.pub").read_bytes())[0])
    assert f"a former key of the custodian ({former})" in said
    assert "Only the ledger can tell" in said and ERRORS in said
    for name, key, state, words in [
        ("bad-former-key-new-result.json", keys, "failed", "may have been stolen"),
        (
            "good-before-rotation.json",
            (FORMER / "version-1.pub").read_text(),
            "verified",
            "could have made this",
        ),
        ("good-before-rotation.json", keys[:-60], "unable", "damaged"),
        ("good-process-list-waived.json", keys, "verified", "could read its process list"),
    ]:
        assert words in shown(name, key, state)
