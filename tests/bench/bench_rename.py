"""What init's help costs a rename: inside the jar against outside, by turns."""

import json
from statistics import median

from race import for_each_caller, make_files

ROUNDS = 9
RENAMES = """
    import json, os, tempfile, time

    def timed(pairs):
        start = time.perf_counter()
        for pair in pairs:
            os.rename(*pair)
        return (time.perf_counter() - start) / len(pairs) * 1e6

    def there_and_back(a, b, count):
        return timed([(a, b), (b, a)] * count)

    temporary = tempfile.mktemp()
    times = {
        "a file": there_and_back("file", "other", 2000),
        "a file of 4 kB, to /tmp and back": there_and_back("file", temporary, 500),
        "an old folder of 1,000 files of 4 kB": timed([("old", "new")]),
        "that folder again": there_and_back("new", "old", 500),
    }
    os.rename("new", "old")
    print(json.dumps(times))
"""


def renames(jar):
    jar.write("file", bytes(4000))
    make_files(jar, "old", 1000, 4000)
    rounds = [[json.loads(runner.python(RENAMES).out) for runner in (jar, jar.outside)]
              for _ in range(ROUNDS)]
    for title in rounds[0][0]:
        inside, outside = (median(pair[side][title] for pair in rounds) for side in (0, 1))
        print(f"  {title:48}{inside:10.1f} µs {outside:10.1f} µs outside", flush=True)


if __name__ == "__main__":
    for_each_caller(renames)
