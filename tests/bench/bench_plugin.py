"""What the pytest plugin adds to a test, and belljar.run() to the bare command line.

Usage: bench_plugin.py BELLJAR
"""

import statistics
import sys

from harness import standalone
from harness.plugin import Project, make_virtualenv

TESTS = 5000
ROUNDS = 4
RUNS = 300

# Times the loop over the tests alone: the jar's start and the collection are no cost per test.
CONFTEST = """
    import time, pytest

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop():
        start = time.perf_counter()
        yield
        print("\\nseconds", time.perf_counter() - start)
"""

FIXTURE = f"""
    import statistics, subprocess, time

    def test_cost(belljar, tmp_path):
        ways = [
            lambda: subprocess.run(["belljar", "--", "true"], cwd=tmp_path, check=True),
            lambda: belljar.run(["true"], check=True),
        ]
        times = [[], []]
        for _ in range({RUNS}):
            for way, taken in zip(ways, times):
                start = time.perf_counter()
                way()
                taken.append(time.perf_counter() - start)
        print("\\nseconds", *map(statistics.median, times))
"""

# The worst case for the plugin's audit hook, which Python calls for each id().
COPIES = """
    import copy, timeit

    def test_copies():
        data = [{"a": [1, {"b": 2}]} for _ in range(10000)]
        print("\\nseconds", min(timeit.repeat(lambda: copy.deepcopy(data), number=1, repeat=20)))
"""


def milliseconds(project, *args, prefix=()):
    done = project.jar.outside.run(*prefix, *project.command, "-qs", *args)
    [line] = [line for line in done.out.splitlines() if line.startswith("seconds ")]
    return [1000 * float(word) for word in line.split()[1:]]


def per_test(project):
    """In the same kind of jar, without the plugin and with it, in turn."""
    project.write("many/conftest.py", CONFTEST)
    project.write("many/test_many.py", "".join(f"def test_{n}(): pass\n" for n in range(TESTS)))
    rounds = [
        [milliseconds(project, "many", "--assert=plain", *args, prefix=["belljar", "--"])[0] / TESTS
         for args in (["-p", "no:belljar"], [])]
        for _ in range(ROUNDS)
    ]
    return [statistics.median(times) for times in zip(*rounds)]


def per_run(project):
    project.write("test_run.py", FIXTURE)
    return milliseconds(project, "test_run.py", f"--basetemp={project.path}/tmp")


def per_copy(project):
    project.write("test_copies.py", COPIES)
    return [milliseconds(project, "test_copies.py", *args, prefix=["belljar", "--"])[0]
            for args in (["-p", "no:belljar"], [])]


def main():
    with standalone(sys.argv[1]) as jar:
        project = Project(jar, make_virtualenv(jar.lab.root))
        print(f"{'ms, median':42}{'without':>9}{'with':>9}{'added':>9}{'limit':>9}")
        for name, (without, plugin), limit in (
            (f"a test, of {TESTS} trivial ones", per_test(project), 0.2),
            ('belljar.run(["true"]), against the command', per_run(project), 2),
        ):
            print(f"{name:42}{without:9.3f}{plugin:9.3f}{plugin - without:9.3f}{limit:9.1f}")
        print("{:42}{:9.3f}{:9.3f}".format("copy.deepcopy(), at its fastest", *per_copy(project)))


if __name__ == "__main__":
    main()
