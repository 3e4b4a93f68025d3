"""Where pydantic's own reading and writing differ from the stored formats, the formats win."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import tasks
from harness.errors import CheckFailed
from harness.json_members import members
from harness.models import Base64, Date, Invalid, from_builtins, from_bytes, to_builtins, to_bytes
from harness.trust import entries
from harness.trust.bundle import Bundle, Statement, payload_of, unverified
from harness.trust.statements import Agreement, Manifest, Result

VERDICT, JUDGED = tasks.get("verdict"), tasks.get("judged")
GOOD = Path(__file__).parents[1] / "vectors" / "attestations" / "good-pilot.json"
SECRET = "zebra-secret"


def test_numbers_and_text_are_spelled_as_in_stored_files():
    assert to_bytes([1e16, '"1e+16,', -1.5e300, 1e-7, float("nan"), "é\\", 1e21]) == (
        '[1e16,"\\"1e+16,",-1.5e300,1e-7,null,"é\\\\",1e21]'.encode()
    )
    assert to_bytes({"a": 1e16}, indent=2) == b'{\n  "a": 1e16\n}'


def test_plain_bytes_and_odd_file_names_reach_json_output():
    @dataclass
    class Head:
        root: bytes

    assert to_builtins({"\udcff": (Head(b"\xff\xfe\xfd"), Path("a"))}) == {"\udcff": [{"root": "//79"}, "a"]}


@pytest.mark.parametrize(
    ("shape", "data"),
    [
        *((Base64, text) for text in (b'"QQ"', b'"-_-_"', b'"QUJD===="', b'"QU JD   "', b"1")),
        *((Date, text) for text in (b'"86400"', b'"20270104"', b'"2027-02-30"', b"0")),
        *((JUDGED.answer_type, b'{"score": %b}' % text) for text in (b"false", b"2.0", b'"2"')),
        (VERDICT.answer_type, b'{"verdict": "pass", "unknown": NaN}'),
    ],
)
def test_nothing_is_coerced(shape, data):
    with pytest.raises(Invalid):
        from_bytes(shape, data)


def test_a_signed_file_is_read_only_by_its_own_names():
    with pytest.raises(CheckFailed, match="damaged"):
        Bundle.parse(GOOD.read_bytes().replace(b"dsseEnvelope", b"dsse_envelope"))
    with pytest.raises(CheckFailed, match="no known kind"):
        entries.from_line(b'{"attestation": "%b"}' % (b"0" * 64))


def test_a_field_that_may_be_absent_may_not_be_null():
    result = unverified(Bundle.parse(GOOD.read_bytes()), Result).predicate
    statement = json.loads(result.agreement.dsse_envelope.payload)
    assert b"cheapest" not in to_bytes(from_bytes(Statement[Agreement], to_bytes(statement)))
    statement["predicate"]["cheapest_run_bits"] = None
    with pytest.raises(Invalid, match="cheapest_run_bits"):
        from_bytes(Statement[Agreement], to_bytes(statement))


def test_the_order_of_a_mapping_does_not_reach_a_payload():
    signed = unverified(unverified(Bundle.parse(GOOD.read_bytes()), Result).predicate.manifest, Manifest)
    sizes = {by: dict(reversed(groups.items())) for by, groups in reversed(signed.predicate.sizes.items())}
    reordered = signed.predicate.model_copy(update={"sizes": sizes})
    assert payload_of(signed.subject, reordered) == payload_of(signed.subject, signed.predicate)


@pytest.mark.parametrize(
    "fault", [{"expected_verdict": SECRET}, {"answer": " "}, {"reviews": [SECRET]}, {"answer": [SECRET]}]
)
def test_an_error_keeps_nothing_of_a_fixture(fault):
    row = {"answer": SECRET, "context": SECRET, "expected_verdict": "pass"} | fault
    for read, given in (from_builtins, row), (from_bytes, to_bytes(row)), (from_bytes, to_bytes(row)[:-1]):
        with pytest.raises(Invalid) as caught:
            read(VERDICT.fixture_type, given)
        error = caught.value
        assert SECRET not in repr((error, vars(error)))
        assert error.__context__ is None


def test_members_agree_with_the_standard_parser_on_damaged_objects():
    rng, whole = random.Random(0), b'{"id": 1, "r\\u0065sult" : {"a": [1.5e3, "}\\""]},"error":null} '
    read = 0
    for _ in range(3000):
        at = rng.randrange(len(whole))
        data = (
            whole[:at]
            + bytes(rng.choices(b'{}[]",:\\ 0e', k=rng.randrange(2)))
            + whole[at + rng.randrange(2) :]
        )
        try:
            expected = json.loads(data)
        except ValueError:
            expected = None
        found = members(data)
        assert (found and {name: json.loads(raw) for name, raw in found.items()}) == expected
        read += found is not None
    assert 500 < read < 2500
