"""The shipped sample holdout. Its key is published, so it is secret from no one."""

from typing import Any

import pyrage

from harness import files, shipped, tasks
from harness.holdout import folder, sealed
from harness.trust import signing
from harness.trust.bundle import Bundle
from harness.trust.statements import Manifest

TASK = "verdict"


def open_sample() -> list[Any]:
    bundle = Bundle.parse(files.read(shipped.SAMPLE_HOLDOUT / folder.MANIFEST))
    manifest = signing.verified(bundle, Manifest, signing.from_pem(files.read(shipped.SAMPLE_KEY)))
    identity = pyrage.x25519.Identity.from_str(shipped.SAMPLE_IDENTITY.read_text().split()[-1])
    return sealed.open_fixtures(folder.locate(shipped.SAMPLE_HOLDOUT, manifest), [identity], tasks.get(TASK))
