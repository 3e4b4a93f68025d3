"""One organisation, one name: a new name may not look like one that the ledger has."""

from collections.abc import Iterator

from harness import names
from harness.custody.ledger import Ledger
from harness.errors import Refused
from harness.text import name_key
from harness.trust.bundle import Bundle, unverified
from harness.trust.statements import PublicResult


def require_distinct(ledger: Ledger, name: str, holdout: str | None = None) -> None:
    """Refuse a look-alike name for an agreement on `holdout`, or else for a public result.

    Release 0.1.0 let such names in. Each stays in use where it already is.
    """
    for known in _names_nearest_first(ledger, holdout):
        if name_key(name) in map(name_key, known):
            return
        if other := names.look_alike(name, known):
            raise Refused(
                f'The name "{name}" looks like "{other}", which this ledger already has. '
                + names.difference(name, other),
                "If they are one organisation, copy that spelling. If not, add a word that tells them apart.",
            )


def _names_nearest_first(ledger: Ledger, holdout: str | None) -> Iterator[list[str]]:
    history = ledger.read()
    if holdout:
        yield history.holdout(holdout).organisations
    bundles = (Bundle.parse(ledger.attachment(at).attestation) for at in history.public_runs)
    public = [unverified(bundle, PublicResult).predicate.organisation for bundle in bundles]
    if not holdout:
        yield public
    yield [*(name for each in history.holdouts.values() for name in each.organisations), *public]
