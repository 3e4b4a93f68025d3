"""A write to the ledger that says what it will do, and lets the caller stop it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from harness.custody.ledger import Ledger, Writer
from harness.custody.workspace import Workspace
from harness.trust.history import History

Confirm = Callable[[str], None] | None


@contextmanager
def confirmed_write(
    ws: Workspace, ledger: Ledger, describe: Callable[[History], str], confirm: Confirm
) -> Iterator[Writer]:
    """`describe` refuses the step, or says what it will do. It returns nothing if there is nothing to ask.

    No lock is held during the question, so that no run waits for an answer. It is asked again only if the
    ledger changed meanwhile in a way that changes the description.
    """
    keyring = ws.keyring()
    with ledger.write(keyring) as writer:
        said = describe(writer.history)
        if not (said and confirm):
            yield writer
            return
    confirm(said)
    with ledger.write(keyring) as writer:
        if (now := describe(writer.history)) and now != said:
            confirm(now)
        yield writer
