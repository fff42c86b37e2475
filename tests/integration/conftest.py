"""Fixtures. Every test runs in a lab of its own, whether it asks for it or not.

    def test_the_home_is_hidden(jar):           # runs twice: as root and as an ordinary user
        jar.write(jar.home / "secret", "made up")
        assert jar.outside.sh("cat ~/secret").out == "made up"
        jar.sh("cat ~/secret").check(1)

With the mark `both_seals`, on a test or its module, it runs under the filter seal too, unless it is
marked `namespaces_only("why")`, as one of its cases may be too. With `filter_only` it runs under
that seal alone.

harness/jar.py and harness/lab.py show the rest. $BELLJAR_BINARY names the binary to test.
"""

import functools
import gc
import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import Jar, Lab, selection, workers
from harness.hostile import need_no_jar
from harness.lab import is_real_root, isolate, scratch_folder
from harness.paths import BINARY
from harness.trees import OVERLAY, need_overlay

SHARED = pytest.StashKey()


def pytest_configure(config):
    os.umask(0o022)
    # Under nohup or a script's `&` these are ignored, and every jar would inherit that.
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    try:
        isolate()
    except OSError as error:
        raise pytest.UsageError(f"cannot make the lab's namespaces: {error}") from error

    shared = getattr(config, "workerinput", {}).get("shared")
    config.stash[SHARED] = Path(shared) if shared else scratch_folder()
    if not shared:
        config.add_cleanup(functools.partial(shutil.rmtree, config.stash[SHARED]))


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["shared"] = str(node.config.stash[SHARED])


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    return workers.scheduler(config, log) if config.getoption("dist") == "load" else None


def pytest_generate_tests(metafunc):
    marked = metafunc.definition.get_closest_marker
    if "seal" not in metafunc.fixturenames or marked("namespaces_only"):
        return
    if marked("filter_only"):
        metafunc.parametrize("seal", ["filter"], indirect=True)
    elif marked("both_seals"):
        metafunc.parametrize("seal", ["namespaces", "filter"], indirect=True)


def applies(item):
    seal = item.callspec.params.get("seal") if hasattr(item, "callspec") else None
    return seal != "filter" or not item.get_closest_marker("namespaces_only")


@pytest.hookimpl(tryfirst=True)  # before -m looks at the marks
def pytest_collection_modifyitems(items):
    items[:] = filter(applies, items)
    light = [item for item in items if not item.get_closest_marker("heavy")]
    for item in selection.one_case_of_each_test(light):
        item.add_marker("sanitized")
    # The slow tests go first, so that no worker is left with one at the end.
    items.sort(key=lambda item: not item.get_closest_marker("heavy"))
    gc.freeze()  # or each full collection walks all the tests


@pytest.fixture(scope="session")
def once(pytestconfig):
    """once(name, fill) is a folder that fill(folder) has filled, once for all workers."""
    return functools.partial(workers.once, pytestconfig.stash[SHARED])


@pytest.fixture(scope="session")
def tools():
    """A folder with a copy of the binary, as the ordinary user may not reach the checkout."""
    if not BINARY.exists():
        pytest.fail(f"{BINARY} is missing: build it, or set BELLJAR_BINARY", pytrace=False)
    folder = scratch_folder()
    shutil.copyfile(BINARY, folder / "belljar")
    (folder / "belljar").chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(autouse=True)
def lab():
    with Lab() as lab:
        yield lab


@pytest.fixture
def seal(request, lab):
    name = getattr(request, "param", "namespaces")
    if name == "filter":
        need_no_jar()
        lab.own_shared_folders()
    return name


def make_jar(lab, tools, caller, seal):
    if caller == "root" and not is_real_root():
        pytest.skip("needs pytest to run as root")
    return Jar(lab, tools, caller, seal)


@pytest.fixture(params=["root", "user"])
def jar(request, lab, tools, seal):
    """Each kind of caller in turn."""
    return make_jar(lab, tools, request.param, seal)


@pytest.fixture
def root_jar(lab, tools, seal):
    """Real root alone: all capabilities, and no user namespace."""
    return make_jar(lab, tools, "root", seal)


@pytest.fixture
def user_jar(lab, tools, seal):
    """An ordinary user alone; also for what cannot depend on the caller, such as a usage error."""
    return make_jar(lab, tools, "user", seal)


@pytest.fixture(params=[OVERLAY, "copy"])
def mode(request):
    """The options for each way to show a workspace."""
    if request.param == "overlay":
        need_overlay()
    return ["--workspace-mode", request.param]
