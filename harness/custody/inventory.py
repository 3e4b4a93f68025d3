"""The ciphertexts that a ledger calls for, and whether a workspace has them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from harness import files
from harness.custody import holdout_folder
from harness.custody.holdout_folder import hash_of
from harness.custody.sealed import Ciphertext
from harness.custody.workspace import Workspace
from harness.trust.budgets import Holdout
from harness.trust.history import History

LOST = "lost-ciphertexts.txt"
"""In the ledger's folder: the hashes of those that `restore` has reported as lost."""


@dataclass(frozen=True)
class Item:
    """One edition of a holdout, or a pilot's copy of one."""

    holdout: Holdout
    edition: int
    ciphertext: Ciphertext
    current: bool
    state: Literal["sound", "missing", "damaged"]

    @property
    def in_use(self) -> bool:
        return self.current and not self.holdout.retired

    def __str__(self) -> str:
        return f"edition {self.edition} of {self.holdout.manifest.name}"


def items(ws: Workspace, history: History) -> Iterator[Item]:
    for name, holdout in history.holdouts.items():
        folder, signed = ws.holdout_folder(name), signed_hashes(history, holdout)
        if holdout.custodian_key:
            grants = [
                (run.manifest, run.agreement) for run in history.runs.values() if run.charge.holdout == name
            ]
            grants += [(holdout.current, account.agreement) for account in holdout.accounts.values()]
            copies = [(grant[0].predicate.edition, holdout_folder.locate(folder, *grant)) for grant in grants]
        else:
            editions = {manifest.predicate.edition: manifest for manifest in holdout.manifests}
            copies = [(number, holdout_folder.locate(folder, each)) for number, each in editions.items()]
        for edition, copy in dict.fromkeys(copies):
            state: Literal["sound", "missing", "damaged"] = "missing"
            if copy.path.is_file():
                state = "sound" if copy.sha256 in signed and hash_of(copy.path) == copy.sha256 else "damaged"
            yield Item(holdout, edition, copy, (edition, copy) == copies[-1], state)


def signed_hashes(history: History, holdout: Holdout) -> set[str]:
    """Of every ciphertext of this holdout that the workspace can have had."""
    name = holdout.manifest.name
    agreements = [run.agreement for run in history.runs.values() if run.charge.holdout == name]
    agreements += [account.agreement for account in holdout.accounts.values()]
    subjects = [each.subject for each in holdout.manifests] + [each.subject for each in agreements]
    return {subject.digest.sha256 for subject in subjects}


def known_lost(ws: Workspace) -> set[str]:
    path = ws.ledger_file.with_name(LOST)
    return set(files.read(path).decode(errors="replace").split()) if path.is_file() else set()


def note_lost(ws: Workspace, lost: list[Item]) -> None:
    if (hashes := {item.ciphertext.sha256 for item in lost}) != known_lost(ws):
        files.replace(
            ws.ledger_file.with_name(LOST), "".join(f"{each}\n" for each in sorted(hashes)).encode()
        )


def find_stand_ins(ws: Workspace, history: History) -> None:
    """A new budget or co-custodian makes a new ciphertext of the same fixtures. If it is lost, the old one serves."""
    for item in items(ws, history):
        if item.state == "missing" and not item.holdout.custodian_key:
            folder, hmac = ws.holdout_folder(item.holdout.manifest.name), item.ciphertext.plaintext_hmac
            for manifest in reversed(item.holdout.manifests):
                other = holdout_folder.locate(folder, manifest)
                if (
                    other.plaintext_hmac == hmac
                    and other.path.is_file()
                    and hash_of(other.path) == other.sha256
                ):
                    with files.reading(other.path) as stream:
                        files.replace(holdout_folder.stand_in(folder, hmac), stream.read())
                    break
