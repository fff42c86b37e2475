#!/usr/bin/env python3
"""Whether belljar stands crowds and kills. Usage: bench_load.py BELLJAR [RUNS [KILLS]]

The runs and the kills are shared out among the kinds of caller and of victim.
It stops at the first run that fails, and at any process, mount or file that is left.
"""

import shutil
import sys
import time
from pathlib import Path

from harness import Jar, Lab
from harness.hostile import alone
from harness.lab import is_real_root, isolate
from harness.load import many_kills, many_runs

AT_ONCE = 32


def row(caller, what, measured):
    print(f"{caller:<8}{what:<34}{measured}", flush=True)


@alone
def crowd(jar, caller, runs):
    began = time.monotonic()
    many_runs(jar, runs, AT_ONCE)
    row(caller, f"{runs} runs, {AT_ONCE} at a time",
        f"all passed in {time.monotonic() - began:.1f} s, nothing left")


@alone
def kills(jar, caller, count, victim):
    tally = many_kills(jar, count, victim)
    row(caller, f"{count} kills of {victim}",
        f"nothing left; {tally['missed']} more came too early or too late")


def main(binary, runs=10_000, kill_count=1000):
    isolate()
    with Lab() as lab:
        tools = lab.root / "tools"
        tools.mkdir()
        shutil.copy(Path(binary).resolve(), tools / "belljar")
        callers = ["user", "root"] if is_real_root() else ["user"]
        for caller in callers:
            jar = Jar(lab, tools, caller)
            crowd(jar, caller, int(runs) // len(callers))
            for victim in "belljar", "init":
                kills(jar, caller, int(kill_count) // len(callers) // 2, victim)


if __name__ == "__main__":
    main(*sys.argv[1:])
