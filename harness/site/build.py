"""The whole site as files, and whether a published folder holds those very files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from jinja2 import UndefinedError

from harness import published
from harness.errors import CheckFailed
from harness.site import data
from harness.site.boards import boards_of
from harness.site.pages import page_files
from harness.text import excerpt
from harness.trust import witnesses
from harness.trust.audit import Audited

if TYPE_CHECKING:
    from harness.remote import Site

Scope = Literal["all", "data", "ledger"]

_NO_DATA = "Ask for the whole folder, or check the ledger alone with `--scope ledger`."
_FALSE_DATA = "Do not rely on it: `--scope ledger --rebuild NEW` makes the true leaderboard in NEW."
_OTHER_PAGES = (
    "It was edited, or another version of the harness made it: audit with that version, "
    "or add `--scope data --rebuild NEW` and read the pages in NEW."
)
_SCOPES: dict[Scope, str] = {
    "all": "The leaderboard follows from the ledger: its pages, badges and data are the same, byte for byte.",
    "data": (
        f"{data.JSON} and {data.CSV} follow from the ledger.\n"
        "NOT compared: the pages, the badges and the wording of the reasons. Read those from --rebuild."
    ),
    "ledger": "NOT compared: the leaderboard. Its pages, badges and data may say anything.",
}
_VERSION_1 = (
    "They are of version 1, which lists no failed rehearsals, marks no shared image, "
    "and ranks no custodian-run result on a holdout that a pilot has had a copy of."
)
_NAMED = 5


@dataclass(frozen=True, slots=True)
class Compared:
    scope: Scope
    files: int
    """How many of the leaderboard's files were made again and found the same."""
    not_compared: list[str]
    """Whatever else lies in the folder, beside the ledger."""
    data_version: int | None = None
    """The version of leaderboard.json and leaderboard.csv, if they were compared."""
    listed: bool = True
    """False for an address, where nothing shows what else the site holds."""
    data_revision: int | None = None
    """Which revision of that version. Later ones add keys."""


def site_files(
    audited: Audited, scope: Scope = "all", layout: data.Layout = data.CURRENT
) -> Iterator[tuple[str, bytes]]:
    """Each file's path and content, the data first. One at a time, since there is a page for every run."""
    if scope == "ledger":
        return
    try:
        if layout != data.CURRENT:
            yield from data.earlier_files(audited, layout).items()
            return
        boards = boards_of(audited)
        yield from data.data_files(audited, boards).items()
        if scope == "all":
            yield from page_files(audited, boards)
            yield from _witnessed_proofs(audited)
    except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError, UndefinedError) as error:
        # A public run's `score` is signed, but no step of verification looks at its shape.
        if not audited.history.public_runs:
            raise
        raise CheckFailed(
            "A signed run has figures that do not fit its task or the others on its board.",
            "Check that this harness is as new as the one that made it.",
        ) from error


def _witnessed_proofs(audited: Audited) -> Iterator[tuple[str, bytes]]:
    """With one of these beside it, an attestation shows its witnesses with no ledger at hand."""
    for at, proof in witnesses.proofs(
        audited.history.tree, audited.attested_lines, audited.witnessed
    ).items():
        yield published.witnessed_proof_path(published.attestation_path(at)).as_posix(), proof.to_bytes()


def compare(folder: "Path | Site", audited: Audited, scope: Scope) -> Compared:
    """The auditor alone chooses the scope. If the folder could narrow it, a forger would use that."""
    others, matched = set[str](), 0
    if isinstance(folder, Path):
        others = published.other_files(folder, audited.attested_lines, audited.checkpoint.size)

    def start(name: str, size: int) -> bytes | None:
        if isinstance(folder, Path):
            return published.read_start(folder / name, size) if name in others else None
        return folder.start(name, size)

    layout = data.layout_of(start(data.JSON, 1024) or b"", audited) if scope != "ledger" else data.CURRENT
    for name, expected in site_files(audited, scope, layout):
        is_data = name in (data.JSON, data.CSV)
        if (found := start(name, 4 * len(expected))) is None:
            raise CheckFailed(f"{folder / name} is missing.", _NO_DATA if is_data else _OTHER_PAGES)
        if found != expected:
            reworded = name == data.JSON and data.same_facts(found, expected)
            if not reworded or scope == "all":
                raise CheckFailed(
                    f"{folder / name} is not what follows from the ledger.",
                    _FALSE_DATA if is_data and not reworded else _OTHER_PAGES,
                )
        others.discard(name)
        matched += 1
    if scope == "all" and layout != data.CURRENT:
        raise CheckFailed(f"{folder / data.JSON} is of version {layout}, not {data.CURRENT}.", _OTHER_PAGES)
    if scope == "all" and isinstance(folder, Path) and (stray := published.stray_pages(folder, others)):
        raise CheckFailed(
            f"{excerpt(stray[0])} is published, and nothing in the ledger calls for it.",
            "A reader would take it for part of the leaderboard. Do not rely on it: "
            "add `--scope data --rebuild NEW` and read the pages in NEW.",
        )
    version, revision = (None, None) if scope == "ledger" else layout
    return Compared(scope, matched, sorted(others), version, isinstance(folder, Path), revision)


def compared_text(compared: Compared) -> str:
    others = compared.not_compared
    if compared.data_version == 1:
        return f"{_SCOPES[compared.scope]}\n{_VERSION_1}"
    if compared.data_revision == 0:
        return f"{_SCOPES[compared.scope]}\nThey are of an earlier revision, which has no ranges of possible ranks."
    if compared.scope == "all" and not compared.listed:
        return f"{_SCOPES['all']}\nNOT checked: whether the site has further pages, since an address can't be listed."
    if compared.scope != "all" or not others:
        return _SCOPES[compared.scope]
    named = ", ".join(map(excerpt, others[:_NAMED]))
    more = f" and {len(others) - _NAMED} more" if len(others) > _NAMED else ""
    return f"{_SCOPES['all']}\nNOT compared, since `harness publish` does not write them: {named}{more}."
