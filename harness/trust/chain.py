"""Which keys speak for whom: cards, rotations and self-run grants."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from harness.errors import CheckFailed
from harness.trust.bundle import Bundle, P, Signed, unverified
from harness.trust.statements import Agreement, Card, Manifest, Party, Rotation


class Opener(Protocol):
    """`signing.verified`, or `on_trust` where the signatures have been checked before."""

    def __call__(self, bundle: Bundle, kind: type[P], keys: Iterable[bytes]) -> Signed[P]: ...


def on_trust(bundle: Bundle, kind: type[P], keys: Iterable[bytes]) -> Signed[P]:
    return unverified(bundle, kind)


def open_card(bundle: Bundle, opener: Opener) -> Card:
    """A card proves only that its parts belong together, never whose it is."""
    return opener(bundle, Card, [unverified(bundle, Card).predicate.party.signing_key]).predicate


def open_rotation(bundle: Bundle, opener: Opener) -> tuple[bytes, Party]:
    """The outgoing key and the incoming party, each having signed for the other."""
    card = open_card(unverified(bundle, Rotation).predicate.card, opener)
    if card.replaces is None:
        raise CheckFailed("A key rotation does not name the key that it replaces.", "Ask for a fresh copy.")
    opener(bundle, Rotation, [card.replaces])
    return card.replaces, card.party


def custodian_keys(trusted: Iterable[bytes], rotations: Sequence[Bundle], opener: Opener) -> set[bytes]:
    """These keys, with those linked to them by rotations. `Authority` decides what each may sign."""
    keys = set(trusted)
    links = [{old, new.signing_key} for old, new in (open_rotation(bundle, opener) for bundle in rotations)]
    for link in links + links[::-1]:
        if keys & link:
            keys |= link
    return keys


def open_pair(
    manifest: Bundle, agreement: Bundle, keys: set[bytes], opener: Opener
) -> tuple[Signed[Manifest], Signed[Agreement]]:
    """A manifest and an agreement that the custodian signed and that belong together."""
    sealed, agreed = opener(manifest, Manifest, keys), opener(agreement, Agreement, keys)
    self_run = agreed.predicate.self_run
    if agreed.predicate.lineage != sealed.predicate.lineage or (
        self_run and self_run.manifest != manifest.id
    ):
        raise CheckFailed("The agreement is for another holdout than the manifest.", "Ask for a fresh copy.")
    return sealed, agreed


def operators(manifest: Manifest, agreement: Agreement) -> tuple[Party, ...]:
    """Who may run under this agreement."""
    return (agreement.self_run.pilot,) if agreement.self_run else manifest.holders
