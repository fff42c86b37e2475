"""--blame against a suite's warm run, and compare against its two runs.

Usage: bench_trials.py BELLJAR
"""

import json
import random
import statistics

from race import for_each_caller, laps, row

TESTS = 1000
ROUNDS = 5
GO = ["go", "test", "./..."]
# The command's status is 86, and a lap wants 0.
WARN = ["--attempts", "warn"]


def write_suite(jar, milliseconds, offenders):
    jar.write("go.mod", "module example.test/m\ngo 1.16\n")
    jar.write("m_test.go", 'package m\nimport ("net"; "testing"; "time")\n'
              'func work(calls bool) {\n'
              f'    time.Sleep({milliseconds} * time.Millisecond)\n'
              '    if calls { net.LookupHost("api.test") }\n}\n' + "".join(
                  f"func Test{number}(t *testing.T) {{ work({json.dumps(number in offenders)}) }}\n"
                  for number in range(TESTS)))


def medians(times, name, *against):
    """The two times, and the median of each round's ratio."""
    sums = [sum(each) for each in zip(*(times[other] for other in against))]
    ratios = [one / other for one, other in zip(times[name], sums)]
    return statistics.median(times[name]), statistics.median(sums), "s", statistics.median(ratios)


def quietly(*argv):
    return ["sh", "-c", 'exec "$@" 2>/dev/null', "sh", *argv]


def measure(jar, seal, milliseconds):
    belljar = ["belljar", "--seal", seal]
    title = f"{seal}, {milliseconds} ms a test:"
    for count in 1, 5:
        offenders = random.Random(count).sample(range(TESTS), count)
        write_suite(jar, milliseconds, offenders)
        jar.outside.run(*GO, timeout=600).check()
        record = jar.run("--seal", seal, "--blame", "--", *GO, record=True, timeout=600).record
        assert sorted(each["test"] for each in record["attempts"]) == sorted(
            f"example.test/m Test{number}" for number in offenders), record["attempts"]
        times = laps(jar, {"run": quietly(*belljar, *WARN, "--", *GO),
                           "blame": quietly(*belljar, *WARN, "--blame", "--", *GO)}, ROUNDS)
        row(f"{title} blame of {count}", *medians(times, "blame", "run"))

    write_suite(jar, milliseconds, [])
    times = laps(jar, {"outside": quietly(*GO, "-count=1"), "inside": quietly(*belljar, "--", *GO),
                       "compare": quietly(*belljar, "compare", "--", *GO)}, ROUNDS)
    row(f"{title} compare", *medians(times, "compare", "outside", "inside"))


def suites(jar):
    for seal in "namespaces", "filter":
        for milliseconds in 0, 2:
            measure(jar, seal, milliseconds)


if __name__ == "__main__":
    for_each_caller(suites)
