"""A name that looks like an existing one gets no second budget."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import names
from harness.custody import organisations
from harness.text import name_key
from harness.trust import entries
from support import enter_run, fixture_rows, make_workspace, write_jsonl

ALIKE = [
    ("مركز علي", "مرکز علی"),
    ("مركز علي", "مركز على"),
    ("مركز الإفتاء", "مَرْكَـــز الافتا"),
    ("مؤسسة التحقق", "موسسه التحقق"),
    ("مركز الشؤون", "مركز الشئون"),
    ("عبد الله", "عبدالله"),
    ("ٱلهدى ٢", "الہدی 2"),
    ("Acme Inc", "Acme, Inc."),
    ("Acme Inc", "acme-inc™"),
    ("Acme", "A c m e"),
    ("Acme", "\u0410\u0441m\u0435"),
    ("Acme", "Acrne"),
    ("Nova", "\u039d\u03bf\u03bdA"),
    ("nova", "\u039d\u039fVA"),
    ("HOPE", "\u041d\u041e\u0420\u0415"),
    ("Hope Lab", "\u041dope lab"),
    ("Global AI", "GIoba1 Al"),
    ("Zoo", "Z00"),
    ("Société Øst", "Societe Ost"),
    ("İlim", "Ilım"),
    ("Qur'an Lab", "Qur\u02bean Lab"),
]
APART = [
    ("Team 1", "Team 2"),
    ("Team I", "Team L"),
    ("Acme", "Acme Labs"),
    ("مركز علي", "مركز عمر"),
    ("دار الحديث", "دار الحدث"),
    ("कला", "कुल"),
    ("कुल", "कल"),
    ("C++", "C"),
    ("!!!", "???"),
]


@pytest.mark.parametrize(("known", "given_name"), ALIKE)
def test_names_that_look_alike_are_found_either_way_round(known, given_name):
    assert name_key(known) != name_key(given_name)
    assert names.look_alike(given_name, ["Other", known]) == known
    assert names.look_alike(known, [given_name]) == given_name


@pytest.mark.parametrize(("known", "given_name"), APART)
def test_names_that_a_reader_tells_apart_stay_apart(known, given_name):
    assert not names.look_alike(given_name, [known])


@given(st.text(), st.text())
def test_any_text_can_be_compared(name, other):
    assert names.look_alike(name, [name]) == name
    assert (names.look_alike(name, [other]) is None) == (names.look_alike(other, [name]) is None)
    assert bool(names.difference(name, other)) == (name_key(name) != name_key(other))


@pytest.fixture
def ws(tmp_path):
    return make_workspace(tmp_path, org="مركز علي")


def test_each_command_refuses_a_look_alike_and_spells_out_the_difference(ws):
    for command in (
        lambda org: harness.agree(org, holdout="main", workspace=ws),
        lambda org: harness.revoke(org, holdout="main", workspace=ws),
        lambda org: harness.evaluate("any", org=org, holdout="main", out=ws.path / "a.json", workspace=ws),
        lambda org: harness.attest("any", org=org, out=ws.path / "a.json", workspace=ws),
    ):
        with pytest.raises(harness.Refused, match=r'"مركز علي".*ARABIC LETTER KAF where yours has U.06A9'):
            command("مرکز علی")
    with ws.ledger() as ledger, pytest.raises(harness.Refused, match="looks like"):
        organisations.require_distinct(ledger, "مرکز علی")
    harness.seal(write_jsonl(ws.path / "b.jsonl", fixture_rows(start=300)), name="second", workspace=ws)
    with pytest.raises(harness.Refused, match="looks like"):
        harness.agree("مرکز علی", holdout="second", workspace=ws)
    harness.agree("مركز علي", holdout="second", workspace=ws)


def test_a_miss_suggests_the_nearest_name_if_one_is_near(ws):
    harness.agree("Acme Incorporated", holdout="main", workspace=ws)
    for typed in ("Acme Incorperated", "acme"):
        with pytest.raises(harness.Refused, match='Did you mean "Acme Incorporated"'):
            harness.revoke(typed, holdout="main", workspace=ws)
    with pytest.raises(harness.Refused) as refusal:
        harness.revoke("Zenith", holdout="main", workspace=ws)
    assert "Did you mean" not in str(refusal.value)


def test_two_such_names_that_a_ledger_already_has_stay_two(ws):
    terms = harness.agree("Inc", holdout="main", workspace=ws).agreement
    with ws.ledger() as ledger, ledger.write(ws.keyring()) as writer:  # As release 0.1.0 did.
        subject = writer.history.holdout("main").current.subject
        twin = writer.owner_keys.sign(subject, terms.model_copy(update={"organisation": "Inc."}))
        writer.append(entries.Agree(agreement=twin))
    enter_run(ws, org="Inc.")
    used = [harness.agree(org, holdout="main", workspace=ws).runs_used for org in ("Inc", "Inc.")]
    assert used == [0, 1]
