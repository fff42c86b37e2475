"""The filter seal: start-up against namespaces; loopback, calls and real suites against outside."""

import os
import shutil
import subprocess
from pathlib import Path
from statistics import median

from bench_suites import SOURCES, SUITES
from bench_watcher import PROBES, sample
from race import for_each_caller, laps, make_files, race, row

STARTS, TURNS = 10, 20
SUITE_ROUNDS = 21
CALLS = ("a TCP connection, from socket() to close()", "its connect() alone",
         "a datagram, with sendto() and recvfrom()", "a datagram on a connected socket")


def sealed(jar, *command):
    return [jar.binary, "--seal", "filter", "--", *command]


def start_up(jar):
    commands = {"filter": sealed(jar, "/bin/true"), "namespaces": [jar.binary, "--", "/bin/true"]}
    times = race(jar, commands, 200)
    row("start to exit, against namespaces", times["filter"], times["namespaces"])

    tree = make_files(jar, jar.elsewhere / "tree", 10_000, 4000)
    copy = jar.elsewhere / "copy"
    times = race(jar, {
        "filter": commands["filter"],
        "cp": ["/bin/sh", "-c", f"cp -a . {copy} && rm -r {copy}"],
    }, 5, cwd=tree)
    row("with 10,000 files, against cp -a and rm -r", times["filter"], times["cp"])


def take_turns(jar, source, one_core):
    """For each figure that the program prints, its pairs of times: inside and outside."""
    program = jar.compile(source, "-O2")
    core = {min(os.sched_getaffinity(0))}
    how = {"stdin": subprocess.PIPE}
    if one_core:
        how["before"] = lambda: os.sched_setaffinity(0, core)
    turns = []
    for _ in range(STARTS):
        sides = [jar.outside.start(*argv, **how) for argv in (sealed(jar, program), [program])]
        turns += [list(zip(*map(sample, sides))) for _ in range(TURNS)]
        for process in sides:
            process.finish().check()
    return zip(*turns)


def loopback(jar):
    for what, pairs in zip(("round trips", "throughput"),
                           take_turns(jar, PROBES / "loopback.c", True)):
        ratio = median(outside / inside for inside, outside in pairs)
        print(f"  {'open TCP connection: ' + what:48}{ratio:10.3f} of the speed outside")
    for what, pairs in zip(CALLS, take_turns(jar, Path(__file__).with_name("call-costs.c"), False)):
        inside, outside = map(median, zip(*pairs))
        row(what, inside, outside, "us")


def suites(jar):
    """The copy is what a run of `true` in the same workspace takes, and is taken off."""
    shutil.copytree(SOURCES, jar.workspace / "src")
    jar.write("go.mod", "module bench\n")
    jar.own("src")
    jar.outside.sh(SUITES["go test"], timeout=600).check()  # fills the build cache
    for name, line in SUITES.items():
        command = ["/bin/sh", "-c", line]
        commands = {"inside": sealed(jar, *command), "copy": sealed(jar, "/bin/true"),
                    "outside": command}
        whole, copy, outside = laps(jar, commands, SUITE_ROUNDS).values()
        inside = [seconds - median(copy) for seconds in whole]
        row(f"{name}, against outside", median(inside), median(outside), "s",
            ratio=median(a / b for a, b in zip(inside, outside)))
    row("the copy, with Go's build cache", median(copy))


if __name__ == "__main__":
    for_each_caller(start_up, loopback, suites)
