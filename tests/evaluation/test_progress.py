"""Whatever damages a progress file, what is read from it is a prefix of what was saved, and saving can go on."""

import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.custody.keys import Keyring, KeySet
from harness.evaluation.progress import Progress

KEYS = Keyring((KeySet.generate("Custodian"),))
RECORDS = st.lists(st.binary(max_size=80), min_size=1, max_size=6)


def resume(path, new=(), *, run=b"run", keys=KEYS):
    """Open the file as a run does, and save some more. Returns what was there."""
    with closing(Progress(path)) as progress:
        saved = progress.begin(run, keys, (keys.sets[0].party,))
        for record in new:
            progress.save(record)
    return saved


def write(path, records):
    """The file's bytes, and the offset at which each record ends."""
    ends = []
    resume(path)
    for record in records:
        resume(path, [record])
        ends.append(path.stat().st_size)
    return path.read_bytes(), ends


def changed(data, at, mask):
    return data[:at] + bytes([data[at] ^ mask]) + data[at + 1 :]


def assert_resumes_with(path, damaged, intact):
    path.write_bytes(damaged)
    assert resume(path, [b"next", b""]) == intact
    assert resume(path) == [*intact, b"next", b""]


@given(RECORDS, st.floats(0, 1), st.integers(1, 255))
def test_damage_loses_only_the_records_from_there_on(records, where, mask):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "progress")
        data, ends = write(path, records)
        assert resume(path) == records
        at = round(where * (len(data) - 1))
        intact = records[: sum(end <= at for end in ends)]
        assert_resumes_with(path, data[:at], intact)
        assert_resumes_with(path, changed(data, at, mask), intact)


@pytest.mark.parametrize("records", [[b"first", b"", b"third"], []])
def test_every_offset_of_one_file(tmp_path, records):
    path = tmp_path / "progress"
    data, ends = write(path, records)
    for at in range(len(data)):
        intact = records[: sum(end <= at for end in ends)]
        assert_resumes_with(path, data[:at], intact)
        assert_resumes_with(path, changed(data, at, 1 << at % 8), intact)


@given(RECORDS, st.binary(min_size=1, max_size=100))
def test_bytes_after_the_last_record_are_dropped(records, extra):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "progress")
        assert_resumes_with(path, write(path, records)[0] + extra, records)


def test_another_run_or_other_keys_read_nothing(tmp_path):
    for name, other in {"run": b"another", "keys": Keyring((KeySet.generate("Other"),))}.items():
        write(tmp_path / name, [b"answer"])
        assert resume(tmp_path / name, [b"new"], **{name: other}) == []
        assert resume(tmp_path / name, **{name: other}) == [b"new"]
