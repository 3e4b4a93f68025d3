"""One organisation, one name: a new name may not look like one that the ledger has. Nor may a product's."""

from collections.abc import Iterator, Sequence

from harness import names
from harness.custody.ledger import Ledger
from harness.errors import BadInput, Refused
from harness.text import clean_name, name_key
from harness.trust.bundle import Bundle, unverified
from harness.trust.statements import MAX_PRODUCTS, PublicResult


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


def product_names(given: Sequence[str]) -> tuple[str, ...]:
    """The products of an agreement as they are stored. A reader of the board must be able to tell them apart."""
    if len(given := [given] if isinstance(given, str) else given) > MAX_PRODUCTS:
        raise BadInput(f"An agreement can name at most {MAX_PRODUCTS} products.", "Name fewer.")
    products: list[str] = []
    for name in (clean_name(name, "product") for name in given):
        if name_key(name) in map(name_key, products):
            raise BadInput(f'The product "{name}" is named twice.', "Name each product once.")
        if other := names.look_alike(name, products):
            raise BadInput(
                f'The product "{name}" looks like "{other}". {names.difference(name, other)}',
                "Add a word that tells them apart.",
            )
        products.append(name)
    return tuple(products)


def _names_nearest_first(ledger: Ledger, holdout: str | None) -> Iterator[list[str]]:
    history = ledger.read()
    if holdout:
        yield history.holdout(holdout).organisations
    bundles = (Bundle.parse(ledger.attachment(at).attestation) for at in history.public_runs)
    public = [unverified(bundle, PublicResult).predicate.organisation for bundle in bundles]
    if not holdout:
        yield public
    yield [*(name for each in history.holdouts.values() for name in each.organisations), *public]
