"""Docker's frames, however the connection cuts them up."""

from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from harness.sandbox.frames import Demultiplexer

# Content that looks like a header must stay content.
payloads = st.binary(max_size=300) | st.just(b"\1\0\0\0\0\0\0\1x") | st.just(b"\2" * 70_000)
frames = st.lists(st.tuples(st.sampled_from([1, 2, 3]), payloads), max_size=8)


def framed(sent):
    return b"".join(bytes([stream, 0, 0, 0]) + len(data).to_bytes(4) + data for stream, data in sent)


def received(wire, cuts):
    stderr = []
    reader = Demultiplexer(stderr.append)
    edges = [0, *sorted(cut % (len(wire) + 1) for cut in cuts), len(wire)]
    return b"".join(reader.feed(wire[start:end]) for start, end in pairwise(edges)), b"".join(stderr)


def streams_of(sent):
    return b"".join(data for at, data in sent if at == 1), b"".join(data for at, data in sent if at != 1)


cuts = st.lists(st.integers(0, 20) | st.integers(0, 1 << 20), max_size=12)


@given(frames, cuts)
def test_each_stream_arrives_whole_and_unmixed(sent, cuts):
    assert received(framed(sent), cuts) == streams_of(sent)


@given(frames, payloads, st.integers(0, 400), cuts)
def test_a_frame_that_is_cut_short_gives_nothing(sent, last, kept, cuts):
    unfinished = framed([(1, last)])[:-1][:kept]
    assert received(framed(sent) + unfinished, cuts) == streams_of(sent)


@given(st.binary(max_size=200) | st.lists(st.sampled_from([0, 0, 0, 1, 2]), max_size=80).map(bytes), cuts)
def test_any_bytes_give_the_same_streams_wherever_they_are_cut(wire, cuts):
    assert received(wire, cuts) == received(wire, [])
