"""Fixtures for the tests of the pytest plugin."""

import shutil

import pytest

from harness.lab import scratch_folder
from harness.plugin import Project, make_virtualenv


@pytest.fixture(scope="session")
def venv():
    """Not on PATH and not activated: the jar must find it by the interpreter alone."""
    folder = scratch_folder()
    yield make_virtualenv(folder)
    shutil.rmtree(folder)


@pytest.fixture
def project(jar, venv):
    """Each kind of caller in turn."""
    return Project(jar, venv)


@pytest.fixture
def user_project(user_jar, venv):
    """For what cannot depend on the caller."""
    return Project(user_jar, venv)
