"""Refusals that a team may be told of. Any other error stays with the operator.

An operator's message can name the machine's paths and users, other holdouts and other organisations.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from harness.errors import BadInput, HarnessError, Refused
from harness.sandbox.registry import NotPulled

HOLDOUT_SPENT = "The holdout's own budget can't pay for another run."
# The team chose the address, so what answered there could be any service on the custodian's network.
_NOT_PULLED = (
    "Its image could not be pulled. Check the digest, give the custodian the right to read it, "
    "or submit a tag or an archive instead."
)


class ToldToTeam(HarnessError):
    """`for_team` takes the place of the cause and the next step in the team's reply."""

    for_team = ""


class Declined(ToldToTeam, Refused):
    """The team's agreement, budget or earlier runs forbid this one."""


class Unrankable(Declined):
    """The run is allowed, but its result would get no rank."""


class BadSubmission(ToldToTeam, BadInput):
    """What the team sent is incomplete, damaged or not what it signed."""


def declined(cause: str, next_step: str, for_team: str) -> Declined:
    error = Declined(cause, next_step)
    error.for_team = for_team
    return error


def bad_submission(error: HarnessError, for_team: str) -> BadSubmission:
    bad = BadSubmission(error.cause, "Ask the team to send the whole folder again.")
    bad.for_team = for_team
    return bad


def unrankable(holdout: str, organisation: str) -> Unrankable:
    error = Unrankable(
        f"A pilot has had a copy of {holdout}, so this result can't be ranked. "
        f"It would still cost {organisation} a run, and take the place of its earlier result on the board.",
        "Nothing was charged. Use another holdout, or run it anyway with --allow-unranked.",
    )
    error.for_team = f"{error.cause} Tell the custodian if you want the run anyway."
    return error


@contextmanager
def told_to_team(instead: str | None = None) -> Iterator[None]:
    """A refusal inside concerns this team alone, so it may hear the cause, or else `instead`."""
    try:
        yield
    except Refused as error:
        raise declined(error.cause, error.next_step, instead or error.cause) from None


@contextmanager
def about_archive(path: str) -> Iterator[None]:
    """Bad input inside is the fault of the team's archive. The team does not hear where that lies."""
    try:
        yield
    except NotPulled as error:
        raise bad_submission(error, _NOT_PULLED) from None
    except BadInput as error:
        raise bad_submission(error, str(error).replace(os.path.join(os.path.dirname(path), ""), "")) from None
