"""Which keys speak for whom: cards, rotations and self-run grants."""

from collections.abc import Iterable, Sequence

from harness.errors import CheckFailed
from harness.trust.bundle import Bundle, unverified
from harness.trust.signing import Signed
from harness.trust.statements import Agreement, Card, Manifest, Party, Rotation


def open_card(bundle: Bundle) -> Card:
    """A card proves only that its parts belong together, never whose it is."""
    return Signed(bundle, Card, [unverified(bundle, Card).predicate.party.signing_key]).predicate


def open_rotation(bundle: Bundle) -> tuple[bytes, Party]:
    """The outgoing key and the incoming party, each having signed for the other."""
    card = open_card(unverified(bundle, Rotation).predicate.card)
    if card.replaces is None:
        raise CheckFailed("A key rotation does not name the key that it replaces.", "Ask for a fresh copy.")
    Signed(bundle, Rotation, [card.replaces])
    return card.replaces, card.party


def custodian_keys(trusted: Iterable[bytes], rotations: Sequence[Bundle]) -> set[bytes]:
    """These keys, with those linked to them by rotations. `Authority` decides what each may sign."""
    keys = set(trusted)
    links = [{old, new.signing_key} for old, new in (open_rotation(bundle) for bundle in rotations)]
    for link in links + links[::-1]:
        if keys & link:
            keys |= link
    return keys


def open_pair(
    manifest: Bundle, agreement: Bundle, keys: set[bytes]
) -> tuple[Signed[Manifest], Signed[Agreement]]:
    """A manifest and an agreement that the custodian signed and that belong together."""
    sealed, agreed = Signed(manifest, Manifest, keys), Signed(agreement, Agreement, keys)
    self_run = agreed.predicate.self_run
    if agreed.predicate.lineage != sealed.predicate.lineage or (
        self_run and self_run.manifest != manifest.id
    ):
        raise CheckFailed("The agreement is for another holdout than the manifest.", "Ask for a fresh copy.")
    return sealed, agreed


def operators(manifest: Manifest, agreement: Agreement) -> tuple[Party, ...]:
    """Who may run under this agreement."""
    return (agreement.self_run.pilot,) if agreement.self_run else manifest.holders
