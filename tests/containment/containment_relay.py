"""Containers of tests/containment/relay, one after another, under the sandbox's settings."""

import json

from harness.profile import Limits, Profile
from harness.sandbox import cleanup, hardening
from harness.sandbox.container import create, require_as_asked
from harness.sandbox.images import resolve


class Relay:
    """`hidden=False` leaves the host's counters in sight, as a control."""

    def __init__(self, engine, image, runtime="runc", *, hidden=True):
        self.engine, self.image = engine, resolve(engine, image)
        profile = Profile(Limits(memory_mb=256, cpus=1), runtime=runtime)
        self.settings = hardening.settings(self.image, profile, cleanup.labels(), engine if hidden else None)

    def __call__(self, *command):
        """What one container prints. It has been removed by the time this returns."""
        settings = self.settings | {"Cmd": [*map(str, command)], "OpenStdin": False}
        container = create(self.engine, self.image, settings)
        try:
            require_as_asked(self.engine, self.image, settings, container)
            output = self.engine.attach(container, stream=True)
            self.engine.start(container)
            said = b"".join(output)
            assert self.engine.wait(container)["StatusCode"] == 0, said
            return json.loads(said)
        finally:
            cleanup.remove(self.engine, container)


def bits_right(marker, readings):
    """How many of a marker's bits the readings give. Half of its bits are ones, so the median parts them."""
    middle = sorted(readings)[len(readings) // 2 - 1]
    bits = [byte >> shift & 1 for byte in marker for shift in range(8)]
    right = sum((reading > middle) == bit for reading, bit in zip(readings, bits, strict=True))
    return max(right, len(bits) - right)


def balanced_marker(random):
    """Sixteen bytes with as many ones as zeros."""
    return sum(1 << bit for bit in random.sample(range(128), 64)).to_bytes(16)
