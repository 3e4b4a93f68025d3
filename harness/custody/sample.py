"""The shipped sample holdout. Its key is published, so it is secret from no one."""

from pathlib import Path
from typing import Any

import pyrage

from harness import files, shipped, tasks
from harness.custody import holdout_folder, sealed
from harness.trust import signing
from harness.trust.bundle import Bundle
from harness.trust.statements import Manifest

TASK = tasks.DEFAULT


def open_sample() -> list[Any]:
    """The fixtures of today's sample."""
    return _open(shipped.SAMPLE_HOLDOUT)


def published_samples() -> list[Any]:
    """Today's fixtures, then those that only the earlier sample has. What was once published stays public.

    A fixture that was revised appears in both of its forms, under one id.
    """
    current = open_sample()
    earlier = _open(shipped.SAMPLE_HOLDOUT / holdout_folder.EARLIER)
    return current + [fixture for fixture in earlier if fixture not in current]


def _open(place: Path) -> list[Any]:
    bundle = Bundle.parse(files.read(place / holdout_folder.MANIFEST))
    manifest = signing.Signed(bundle, Manifest, signing.from_pem(files.read(shipped.SAMPLE_KEY)))
    identity = pyrage.x25519.Identity.from_str(shipped.SAMPLE_IDENTITY.read_text().split()[-1])
    return sealed.open_fixtures(holdout_folder.locate(place, manifest), [identity], tasks.get(TASK))
