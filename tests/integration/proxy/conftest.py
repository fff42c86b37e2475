"""Under the filter seal, these tests run in a network like a container's."""

import pytest

from harness.attempts import make_network_a_containers


@pytest.fixture(autouse=True)
def network(lab, seal):
    if seal == "filter":
        make_network_a_containers(lab)
