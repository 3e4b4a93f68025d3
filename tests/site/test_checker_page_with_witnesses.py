"""The checker's page, given witnesses and the statements that are not results."""

import pytest
import site_rig as rig
from test_site_checker import DROP, outcome

from support.browser import NARROW, scrolls_sideways

pytestmark = [pytest.mark.xdist_group("site"), pytest.mark.long]

FOLDER = rig.VECTORS / "witnesses-and-forks"


@pytest.fixture
def page(small, visit):
    return visit(small.path / "site" / "check.html", NARROW)


def drop(page, *names, folder=FOLDER):
    page.evaluate(DROP, [("file", (folder / name).read_text()) for name in names])


def test_witnesses_are_dropped_or_pasted_and_each_is_required(page):
    drop(page, "good-witnessed.json.witnessed.tlog-proof", "signing.pub", "good-witnessed.json")
    assert "Add a witness’s key" in outcome(page, "verified")
    drop(page, "wary.card")
    page.wait_for_selector("[data-step='12'][data-state=passed]")
    page.fill("#vkeys", (FOLDER / "lite.vkey").read_text()[:-3])
    assert "mistyped" in outcome(page, "unable")
    page.fill("#vkeys", (FOLDER / "lite.vkey").read_text())
    said = outcome(page, "verified")
    assert all(words in said for words in ("The result existed by", "Wary-Witness", "witness.example/lite"))
    assert not scrolls_sideways(page)
    drop(page, "other.card")
    assert "has not cosigned" in outcome(page, "failed")
    assert "False passes" not in page.inner_text("#details")


def test_a_browser_that_cannot_check_a_required_witness_passes_nothing(page):
    page.evaluate("""() => {
      const real = crypto.subtle.importKey.bind(crypto.subtle);
      const unknown = new DOMException("", "NotSupportedError");
      crypto.subtle.importKey = (...given) => (given[2] === "Ed25519" ? Promise.reject(unknown) : real(...given));
    }""")
    drop(page, "good-witnessed.json.witnessed.tlog-proof", "signing.pub", "good-witnessed.json", "wary.vkey")
    assert "too old" in outcome(page, "unable")


def test_each_new_kind_of_file_is_put_into_words(page):
    for folder, name, state, words in [
        ("witnesses-and-forks", "good-fork-by-a-former-key.json", "fork", "may have been misused"),
        ("witnesses-and-forks", "bad-fork-that-only-grew.json", "failed", "proves no fork"),
        ("confirmations", "good-stands.json", "verified", "Two independent operators"),
        ("confirmations", "good-does-not-stand.json", "verified", "Disputed by a second operator"),
        ("comparisons-and-tries", "good-comparison.json", "verified", "1 against 2"),
        ("comparisons-and-tries", "good-try-not-better.json", "verified", "so it has no score"),
    ]:
        drop(page, name, "signing.pub", folder=rig.VECTORS / folder)
        page.wait_for_function("(words) => document.body.innerText.includes(words)", arg=words)
        outcome(page, state)
        assert not scrolls_sideways(page)
