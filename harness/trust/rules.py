"""How a ledger's entry is refused."""

from harness.errors import CheckFailed


def require(condition: object, rule: str) -> None:
    if not condition:
        raise CheckFailed(f"The entry breaks a rule of the ledger: {rule}.", "Do not rely on this ledger.")
