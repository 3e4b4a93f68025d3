"""A worker gets an image from the coordinator, reads it as a stranger's archive, and removes it afterwards."""

import random
from contextlib import nullcontext
from importlib.util import find_spec

import pyrage
import pytest
from direct_link import DirectLink

import harness
from harness.cluster import delivery
from harness.cluster.delivery import deliver
from harness.sandbox.images import digest_of, find_by_digest
from harness.sandbox.store import find
from harness.trust.bundle import Subject
from support import fixture_rows, need, write_jsonl
from support.images import digest, legacy, parts_of, tiny


@pytest.fixture
def link():
    link = DirectLink(1)
    yield link
    link.close()


@pytest.fixture
def turn(link, monkeypatch):
    need(find_spec("distributed"), "Dask")
    from harness.cluster.worker_group import Coordinator, take_turns

    monkeypatch.setattr(delivery, "PIECE", 4096)
    return lambda: take_turns(Coordinator(link, [keys.party for keys in link.keys.values()], False))


@pytest.fixture
def image(engine):
    return tiny(engine)


def subject_of(image):
    return Subject.of("checker:1", digest(image[0]))


def in_pieces(data):
    return (data[at : at + 1000] for at in range(0, len(data), 1000))


def test_the_image_arrives_once_moves_no_tag_and_goes_with_the_turn(engine, link, turn, image, puppet):
    def twice(message, worker, deliver=link.deliver):
        deliver(message, worker)
        return deliver(message, worker)

    trusted = find(engine, puppet)["Id"]
    with turn() as group:
        deliver(group, subject_of(image), in_pieces(legacy(image, tags=[puppet])))
        assert find_by_digest(engine, digest(image[0])) and find(engine, puppet)["Id"] == trusted
        deliver(group, subject_of(image), map(pytest.fail, ["It was sent again."]))
    assert not find_by_digest(engine, digest(image[0]))
    with turn() as group:
        link.deliver = twice  # A scheduler may repeat every message.
        deliver(group, subject_of(image), in_pieces(legacy(image)))
        assert find_by_digest(engine, digest(image[0]))


@pytest.mark.parametrize("fault", ["another image", "two images", "cut short"])
def test_anything_but_the_named_image_is_refused_and_removed(engine, turn, image, fault):
    other, before = tiny(engine), sorted(engine.images(quiet=True))
    data, cause = {
        "another image": (legacy(other), "read checker:1 as another image"),
        "two images": (legacy(image, other), "On the worker w0: checker:1 holds 2 images"),
        "cut short": (legacy(image)[:3000], "On the worker w0: checker:1 is not a whole"),
    }[fault]
    with turn() as group, pytest.raises(harness.BadInput, match=cause):
        deliver(group, subject_of(image), in_pieces(data))
    assert sorted(engine.images(quiet=True)) == before


def test_an_image_that_the_worker_had_stays(engine, turn, puppet):
    with turn() as group:
        deliver(group, Subject.of(puppet, digest_of(engine, puppet)), map(pytest.fail, ["It was sent."]))
    assert find(engine, puppet)


def test_a_worker_takes_nothing_from_a_run_without_a_turn(link, turn, image):
    from harness.cluster.worker_group import Coordinator, WorkerGroup

    group = WorkerGroup(Coordinator(link, [keys.party for keys in link.keys.values()], False))
    group.admit(None)
    try:
        with pytest.raises(harness.NotReady, match="turn on its engine has ended"):
            deliver(group, subject_of(image), in_pieces(legacy(image)))
    finally:
        group.close(listening=False)[0].reply()


def test_a_piece_whose_bytes_were_swapped_is_not_taken(turn, image, monkeypatch):
    encrypt = pyrage.encrypt
    with turn() as group, monkeypatch.context() as patch:
        patch.setattr(
            pyrage, "encrypt", lambda data, to: encrypt(data.replace(b"layer.tar", b"other.tar"), to)
        )
        with pytest.raises(harness.NotReady, match="stopped answering"):
            deliver(group, subject_of(image), in_pieces(legacy(image)))


@pytest.mark.long
def test_a_public_run_sends_its_archive(engine, link, puppet, tmp_path, monkeypatch):
    need(find_spec("distributed"), "Dask")
    config, layers = parts_of(b"".join(engine.get_image(puppet)))
    config += b" " * random.randrange(1, 10_000)  # The same program, as an image that the engine lacks.
    (tmp_path / "image.tar").write_bytes(legacy((config, layers)))
    (tmp_path / "card.json").write_bytes(link.keys["w0"].card().to_bytes())
    monkeypatch.setattr("harness.cluster.link.Link", lambda *_: nullcontext(link))
    placement = harness.Placement(cluster="tcp://unused:1", workers=[tmp_path / "card.json"])
    source = write_jsonl(tmp_path / "set.jsonl", fixture_rows(false_passes=3))
    done = harness.run(tmp_path / "image.tar", fixtures=source, placement=placement)
    assert done.counts["false_pass"].low == 3
    assert link.shards and not find_by_digest(engine, digest(config))
