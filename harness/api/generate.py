"""Generate `choice` questions from a text of the Quran or of hadith."""

import gzip
import io
import re
import secrets
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from random import Random

from harness import files
from harness.errors import BadInput
from harness.files import MIB, StrPath
from harness.fixtures import write
from harness.fixtures.check import NearDuplicates
from harness.fixtures.formats import as_utf8
from harness.fixtures.generators import drafts, narrations, quran
from harness.fixtures.generators.hadith import Hadith
from harness.fixtures.generators.versions import Corpus
from harness.fixtures.read import FixtureSet
from harness.models import Invalid, Listed, Model, from_bytes, from_known_fields
from harness.tasks.choice import TASK, ChoiceFixture

MAX_SOURCE = 256 * MIB
QURAN_TYPES = {"verse_count": 114, "surah_identification": 833, "verse_retrieval": 1066}
HADITH_TYPES = dict.fromkeys(("source", "cloze", "chapter", "grading"), 1000)
"""Each type, and how many questions of it IslamicMMLU has."""
_SCARCE = ("source", "grading")


@dataclass(frozen=True, slots=True)
class Generated:
    out: str
    seed: int
    types: dict[str, int]
    """How many of each were written, which is fewer than was asked where the text runs out."""


class _Book(Model):
    ar: str | None = None


def generate_quran(
    tanzil: StrPath,
    out: StrPath,
    *,
    seed: int | None = None,
    count: int | None = None,
    types: Sequence[str] = (),
) -> Generated:
    """Write up to `count` questions of each type from a Tanzil `sura|aya|text` file."""
    wanted = _wanted(QURAN_TYPES, types, count, out)
    try:
        verses = quran.parse(_read(tanzil).decode())
    except ValueError as why:
        raise BadInput(f"In {tanzil}, {why}.", "Give Tanzil's whole text, with aya numbers.") from None
    return _generate(quran.Quran(verses), "quran", wanted, seed, out)


def generate_hadith(
    sources: Sequence[StrPath],
    out: StrPath,
    *,
    books: Sequence[StrPath] = (),
    seed: int | None = None,
    count: int | None = None,
    types: Sequence[str] = (),
) -> Generated:
    """Write up to `count` questions of each type from JSON Lines files of hadith."""
    wanted = _wanted(HADITH_TYPES, types, count, out)
    titles = {key: title for path in books for key, title in _titles(path)}
    rows = sorted((row for path in sources for row in _rows(path)), key=lambda row: row.collection)
    corpus = Corpus(
        narrations.narration(row, row.chapter or titles.get((row.collection, str(row.book)), ""))
        for row in rows
    )
    return _generate(Hadith(corpus), "hadith", wanted, seed, out)


def _wanted(
    known: Mapping[str, int], types: Sequence[str], count: int | None, out: StrPath
) -> dict[str, int]:
    if unknown := [name for name in types if name not in known]:
        raise BadInput(
            f"There is no question type called {unknown[0]!r}.", f"Choose from {', '.join(known)}."
        )
    if count is not None and not 0 < count <= 100_000:
        raise BadInput("The count is not between 1 and 100,000.", "Give the questions wanted of each type.")
    write.check_target(out)
    return {name: count or usual for name, usual in known.items() if name in (types or known)}


def _generate(
    maker: object, track: str, wanted: Mapping[str, int], seed: int | None, out: StrPath
) -> Generated:
    # Whoever knows the seed can make the same set, so a holdout's must not be guessable.
    seed = secrets.randbits(53) if seed is None else seed
    streams = {}
    for kind in wanted:
        rng = Random(f"{seed}/{kind}")
        make: Callable[[Random], Iterator[drafts.Draft]] = getattr(maker, kind)
        streams[kind] = drafts.fixtures(make(rng), track, kind, rng)
    fixtures: list[ChoiceFixture] = []
    while True:
        made = Counter(fixture.type for fixture in fixtures)
        # A narration is asked about once, so the types with the fewest to choose from go first.
        for kind in sorted(wanted, key=lambda kind: kind not in _SCARCE):
            fixtures += islice(streams[kind], wanted[kind] - made[kind])
        # Replace whatever `seal` would refuse: near copies of each other, or of the public set.
        likeness = NearDuplicates(_as_set(fixtures, out))
        if not (unfit := likeness.unfit(allow_twins=False) | likeness.public.keys()):
            break
        fixtures = [fixture for position, fixture in enumerate(fixtures) if position not in unfit]
    if not fixtures:
        raise BadInput(
            "No question of those types can be made from that text.",
            "Give whole collections: wrong options are drawn from the other narrations.",
        )
    # In the order of their making, questions would give away their neighbours' answers.
    fixtures = drafts.shuffled(fixtures, Random(seed))
    fixtures = [
        replace(fixture, id=f"{track}-{kind}-{number}")
        for kind in wanted
        for number, fixture in enumerate((f for f in fixtures if f.type == kind), 1)
    ]
    write.create(out, write.encode(out, write.rows_of(_as_set(fixtures, out))))
    return Generated(str(out), seed, {kind: sum(f.type == kind for f in fixtures) for kind in wanted})


def _as_set(fixtures: list[ChoiceFixture], out: StrPath) -> FixtureSet:
    return FixtureSet(TASK, fixtures, Path(out), list(range(len(fixtures))), "line", {})


def _read(path: StrPath) -> bytes:
    data = files.read(path, MAX_SOURCE)
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_SOURCE + 1)
        except (OSError, EOFError, zlib.error):
            raise BadInput(f"{path} is a damaged gzip file.", "Fetch it again.") from None
        if len(data) > MAX_SOURCE:
            raise BadInput(
                f"{path} unpacks to over {MAX_SOURCE // MIB} MiB.", "Divide it into smaller files."
            )
    try:
        return as_utf8(path, data, None)
    except BadInput as error:
        raise BadInput(error.cause, "Save it as UTF-8.") from None  # There is no --encoding here.


def _rows(path: StrPath) -> Iterator[narrations.Row]:
    data = _read(path)
    where = ""
    try:
        if re.match(rb"\s*\[", data):
            yield from from_bytes(Listed[narrations.Row], data)
            return
        for number, line in enumerate(io.TextIOWrapper(io.BytesIO(data), encoding="utf-8"), 1):
            where = f", line {number}"
            if line.strip():
                yield from_known_fields(narrations.Row, line.encode())
    except Invalid as why:
        raise BadInput(
            f"{path}{where}: {why}.", "Give one JSON object a line, with `collection` and `text_ar`."
        ) from None


def _titles(path: StrPath) -> list[tuple[tuple[str, str], str]]:
    try:
        books = from_bytes(dict[str, dict[str, _Book]], _read(path))
    except Invalid as why:
        raise BadInput(f"{path}: {why}.", 'Give titles as {"bukhari": {"1": {"ar": "…"}}}.') from None
    return [
        ((narrations.collection_name(name), number), book.ar or "")
        for name, of in books.items()
        for number, book in of.items()
    ]
