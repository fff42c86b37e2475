"""Real work inside the jar against outside, and copy mode against cp(1)."""

import shutil
from pathlib import Path
from statistics import median

from race import for_each_caller, laps, make_files, race, row

ROUNDS = 41
SOURCES = Path(__file__).resolve().parents[2] / "src"
SUITES = {
    "CPython's tests": "/usr/bin/python3 -m test -q test_glob test_csv test_re",
    "go test": "go test -count=1 -short os",
    "a C build": "cc -O2 -D_GNU_SOURCE -Isrc -c src/base/*.c",
}


def suites(jar):
    """The ratio is the median of each round's, as a machine drifts by more than the jar costs."""
    shutil.copytree(SOURCES, jar.workspace / "src")
    jar.own("src")
    jar.outside.sh(SUITES["go test"], timeout=600).check()  # fills the build cache
    for name, line in SUITES.items():
        command = ["/bin/sh", "-c", line]
        commands = {"inside": [jar.binary, "--", *command], "outside": command}
        inside, outside = laps(jar, commands, ROUNDS).values()
        row(f"{name}, against outside", median(inside), median(outside), "s",
            ratio=median(a / b for a, b in zip(inside, outside)))


def copies(jar):
    """belljar's time includes freeing its copy; that of cp does not."""
    target = jar.mkdir(jar.elsewhere / "tmpfs")
    jar.lab.mount("tmpfs", target, "tmpfs")
    for count in (10_000, 100_000):
        tree = make_files(jar, jar.elsewhere / str(count), count, 4000)
        times = race(jar, {
            "belljar": [jar.binary, "--workspace-mode", "copy", "--", "/bin/true"],
            "cp": ["cp", "-a", tree, target / "copy"],
        }, 3, cwd=tree, between=lambda: shutil.rmtree(target / "copy", ignore_errors=True))
        row(f"copy mode with {count:,} files, against cp -a", times["belljar"], times["cp"])


if __name__ == "__main__":
    for_each_caller(copies, suites)
