"""Which keys speak for a custodian, and for which statements."""

from collections.abc import Sequence
from typing import Any

from harness.errors import CheckFailed
from harness.trust import chain, signing
from harness.trust.bundle import Bundle
from harness.trust.keyfile import KeyFile
from harness.trust.signing import Signed
from harness.trust.statements import Agreement, Manifest


class Authority:
    """A trusted key file, read together with the rotations that came with one result or grant."""

    def __init__(self, trusted: KeyFile, rotations: Sequence[Bundle]) -> None:
        self._trusted = trusted
        opened = (chain.open_rotation(bundle) for bundle in rotations)
        links = [(old, new.signing_key) for old, new in opened]
        self.replaced = {old for old, _ in links}
        self.unrestricted = {trusted.current}
        """The current key and its successors. A former key can name no successor: a thief would."""
        for old, new in links:
            if old in self.unrestricted and new not in trusted.former:
                self.unrestricted.add(new)
        self.keys = self.unrestricted | {*trusted.former, *trusted.unlisted}
        """Those, and every former key."""
        for old, new in reversed(links):
            if new in self.keys:
                self.keys.add(old)
        self.on_trust = False
        """Whether something was accepted from a former key for which the key file has no list."""

    def require_standing(self, signed: Signed[Any], what: str, *, vouched: bool = False) -> None:
        """Refuse what a former key signed after its rotation. `vouched`: it lies inside what a later key signed."""
        key = signed.signer
        if vouched or key in self.unrestricted or key not in self.keys:
            return
        named = f"The {what} was signed by a former key of the custodian ({signing.fingerprint(key)})"
        if key in self._trusted.former:
            if signed.bundle.id not in self._trusted.former[key]:
                raise CheckFailed(
                    f"{named}, and is not among what that key had signed when it was replaced.",
                    "Do not rely on it, and tell the custodian: the key may have been stolen.",
                )
        elif key in self._trusted.unlisted:
            self.on_trust = True
        else:
            raise CheckFailed(
                f"{named}, and this key file does not say what that key had signed when it was replaced.",
                "Ask the custodian for the whole of signing.pub.",
            )

    def open_pair(
        self, manifest: Bundle, agreement: Bundle, *, vouched: bool = False
    ) -> tuple[Signed[Manifest], Signed[Agreement]]:
        """A manifest and an agreement that the custodian stands behind and that belong together."""
        pair = chain.open_pair(manifest, agreement, self.keys)
        for signed in pair:
            self.require_standing(signed, signed.predicate.kind, vouched=vouched)
        return pair
