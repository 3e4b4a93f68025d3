"""Why an image archive is refused. Each error holds a clause, which `explained` puts into a sentence."""

from collections.abc import Iterator
from contextlib import contextmanager

from harness.errors import BadInput

_SAVE_AGAIN = "Make it again: `docker save NAME:TAG -o FILE`."


class ArchiveError(Exception):
    sentence = "{name} {clause}."
    next_step = _SAVE_AGAIN


class Damaged(ArchiveError):
    sentence = "{name} is not a whole `docker save` archive: {clause}."


class Ambiguous(ArchiveError):
    """Two readers, or two engines, could take it for different images."""

    sentence = "{name} has more than one meaning: {clause}."
    next_step = "Build the image again, and save it with `docker save NAME:TAG -o FILE`."


class TooLarge(ArchiveError):
    sentence = "{name} is past a limit for image archives: {clause}."
    next_step = "Make the image smaller."


class NotOneImage(ArchiveError):
    sentence = "{name} holds {clause} images."
    next_step = (
        "Save exactly one, with at most one variant for each platform: `docker save NAME:TAG -o FILE`."
    )


class OtherPlatforms(ArchiveError):
    sentence = "{name} holds images for {clause}."
    next_step = "Add that platform: `docker build --platform ...`."


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except ArchiveError as error:
        raise BadInput(error.sentence.format(name=name, clause=error), error.next_step) from None
