"""Fixtures for the tests of the pytest plugin."""

import pytest

from harness.attempts import make_network_a_containers
from harness.plugin import VIRTUALENV, Project, make_virtualenv


@pytest.fixture(scope="session")
def venv(once):
    """Not on PATH and not activated: the jar must find it by the interpreter alone."""
    return once("plugin", make_virtualenv) / VIRTUALENV


@pytest.fixture(autouse=True)
def network(lab, seal):
    if seal == "filter":
        make_network_a_containers(lab)


@pytest.fixture
def project(jar, venv):
    """Each kind of caller in turn."""
    return Project(jar, venv)


@pytest.fixture
def user_project(user_jar, venv):
    """For what cannot depend on the caller."""
    return Project(user_jar, venv)
