import pytest

from harness.attempts import make_network_a_containers
from harness.frameworks import FRAMEWORKS


@pytest.fixture(autouse=True)
def network(lab, seal):
    if seal == "filter":
        make_network_a_containers(lab)


@pytest.fixture(params=FRAMEWORKS)
def suite(request, user_jar):
    """Each framework in turn."""
    return FRAMEWORKS[request.param](user_jar)
