"""signing.pub: a custodian's current key and, after a rotation, what each former key had signed.

The thief of a former key can choose every byte of a statement, its date and its ledger proof included. So
the line between before and after comes from the one file that the reader already trusts.
"""

import base64
import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from harness.errors import BadInput
from harness.trust import signing

_LABEL = b"HOLDOUT HARNESS FORMER KEY"
_BLOCK = re.compile(rb"-----BEGIN %b-----([^-]*)-----END %b-----" % (_LABEL, _LABEL))
_KEY_BYTES, _ID_BYTES = 91, 32


@dataclass(frozen=True)
class KeyFile:
    current: bytes
    former: Mapping[bytes, Set[str]] = field(default_factory=dict)
    """Each former key, with the ids of the statements that entered the ledger while it was current."""
    unlisted: Sequence[bytes] = ()
    """Further keys with no such list, as version 0.1.0 wrote them after a rotation."""

    @classmethod
    def of(cls, trusted: "Trusted") -> "KeyFile":
        return trusted if isinstance(trusted, KeyFile) else cls(trusted[0], unlisted=trusted[1:])

    @classmethod
    def parse(cls, text: bytes, source: str = "The key") -> "KeyFile":
        keys, former = signing.from_pem(text, source), dict[bytes, Set[str]]()
        try:
            records = [
                base64.b64decode(b"".join(block.split()), validate=True) for block in _BLOCK.findall(text)
            ]
        except ValueError:
            records = []
        for record in records:
            starts = range(_KEY_BYTES, len(record), _ID_BYTES)
            former[record[:_KEY_BYTES]] = {record[at : at + _ID_BYTES].hex() for at in starts}
        # A list outweighs a bare copy of its key, so an old file joined to the new one opens nothing.
        keys = [key for key in keys if key not in former]
        whole = all(
            len(record) >= _KEY_BYTES and (len(record) - _KEY_BYTES) % _ID_BYTES == 0 for record in records
        )
        if not keys or not whole or text.count(_LABEL) != 2 * len(records):
            raise BadInput(
                f"{source} has a damaged record of a former key.", "Ask the custodian for signing.pub again."
            )
        return cls(keys[0], former, keys[1:])

    def to_bytes(self) -> bytes:
        """openssl and cosign read the first block alone.

        No former key is a PUBLIC KEY block, so a reader that skips the lists trusts less, never more.
        """
        text = signing.to_pem(self.current)
        for key, ids in reversed(list(self.former.items())):
            encoded = base64.b64encode(key + bytes.fromhex("".join(sorted(ids))))
            lines = b"".join(encoded[at : at + 64] + b"\n" for at in range(0, len(encoded), 64))
            text += b"-----BEGIN %b-----\n%b-----END %b-----\n" % (_LABEL, lines, _LABEL)
        return text


Trusted = KeyFile | Sequence[bytes]
"""A key file, or bare keys with the current one first."""
