"""Generate `choice` questions from a text of the Quran or of hadith, or from a table of rulings."""

from collections.abc import Sequence

from harness.files import StrPath
from harness.fixtures.generators.fiqh import Fiqh
from harness.fixtures.generators.question_set import (
    FIQH_TYPES,
    HADITH_TYPES,
    QURAN_TYPES,
    Generated,
    counts_wanted,
    write_questions,
)
from harness.fixtures.generators.rulings import read_rulings
from harness.fixtures.generators.sources import read_hadith, read_quran


def generate_quran(
    tanzil: StrPath,
    out: StrPath,
    *,
    seed: int | None = None,
    count: int | None = None,
    types: Sequence[str] = (),
) -> Generated:
    """Write `choice` questions on the Quran.

    Args:
        tanzil: Tanzil's whole text, as `sura|aya|text` lines.
        out: A new file, whose name ends in .jsonl, .json, .csv, .tsv or .xlsx.
        seed: The same seed gives the same set. The default is a random one, which can't be guessed.
        count: The most questions of each type. The default is as many as IslamicMMLU has.
        types: Some of `verse_count`, `surah_identification` and `verse_retrieval`. The default is all.

    Returns:
        The seed, and how many questions of each type were written.

    Raises:
        BadInput: The text can't be read, a type is unknown, or `out` exists.
    """
    wanted = counts_wanted(QURAN_TYPES, types, count, out)
    return write_questions(read_quran(tanzil), "quran", wanted, seed, out)


def generate_hadith(
    sources: Sequence[StrPath],
    out: StrPath,
    *,
    books: Sequence[StrPath] = (),
    seed: int | None = None,
    count: int | None = None,
    types: Sequence[str] = (),
) -> Generated:
    """Write `choice` questions on hadith.

    Args:
        sources: JSON Lines files of hadith, each with `collection` and `text_ar`.
        out: A new file, whose name ends in .jsonl, .json, .csv, .tsv or .xlsx.
        books: JSON files with the titles of each collection's books, for hadith that name no chapter.
        seed: The same seed gives the same set. The default is a random one, which can't be guessed.
        count: The most questions of each type. The default is as many as IslamicMMLU has.
        types: Some of `source`, `cloze`, `chapter` and `grading`. The default is all.

    Returns:
        The seed, and how many questions of each type were written.

    Raises:
        BadInput: A file can't be read or yields no question, a type is unknown, or `out` exists.
    """
    wanted = counts_wanted(HADITH_TYPES, types, count, out)
    return write_questions(read_hadith(sources, books), "hadith", wanted, seed, out)


def generate_fiqh(
    table: StrPath,
    out: StrPath,
    *,
    seed: int | None = None,
    count: int | None = None,
    types: Sequence[str] = (),
    encoding: str | None = None,
) -> Generated:
    """Write `choice` questions on the rulings of the schools of law.

    Args:
        table: A table with `topic` and a column for each school, or with `topic`, `school` and `ruling`.
        out: A new file, whose name ends in .jsonl, .json, .csv, .tsv or .xlsx.
        seed: The same seed gives the same set. The default is a random one, which can't be guessed.
        count: The most questions of each type. The default is as many as IslamicMMLU has.
        types: Some of `ruling`, `comparison` and `bias`. The default is all.
        encoding: The table's text encoding, if it is not Unicode.

    Returns:
        The seed, how many questions of each type were written, and which rows were left out.

    Raises:
        BadInput: The table can't be read or yields no question, a type is unknown, or `out` exists.
    """
    wanted = counts_wanted(FIQH_TYPES, types, count, out)
    return write_questions(Fiqh(read_rulings(table, encoding)), "fiqh", wanted, seed, out)
