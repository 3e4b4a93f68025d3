"""Reading a card: the signed public keys of a co-custodian, a pilot or a worker."""

from harness import files
from harness.errors import BadInput, CheckFailed
from harness.text import clean_name
from harness.trust import chain
from harness.trust.bundle import Bundle
from harness.trust.statements import Party


def read_card(path: files.StrPath) -> Party:
    try:
        party = chain.open_card(Bundle.parse(files.read(path))).party
    except CheckFailed as error:
        raise BadInput(
            f"{path} is not a valid card. {error.cause}", "Ask for their keys/card.json."
        ) from None
    clean_name(party.name, "card")
    return party
