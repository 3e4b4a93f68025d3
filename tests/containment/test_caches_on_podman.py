"""The host's caches are cleared after a run on Podman, as they are on Docker."""

import pytest
from containment_relay import Relay
from test_later_containers import GUESSING, recovered, relay_image, write_out  # noqa: F401

from support.second_engine import Podman


@pytest.mark.slow
def test_cached_pages_and_names_are_cleared_on_podman(engine, relay_image):  # noqa: F811
    with Podman(engine) as second:
        relay = Relay(second.api, second.copy_image(relay_image))
        write_out(second.data_root)
        control = recovered(relay, relay, clear=False)
        assert min(control["mincore"], control["names"]) > GUESSING, control
        assert max(recovered(relay, relay, clear=True).values()) <= GUESSING
