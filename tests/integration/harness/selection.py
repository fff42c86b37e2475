"""Which cases run a second time, on the binary with sanitizers."""

import collections
import zlib

from .lab import is_real_root


def _needs_root(item):
    return hasattr(item, "callspec") and item.callspec.params.get("jar") == "root"


def one_case_of_each_test(items):
    """The test's name picks the case, so that every caller and every mode has its turn."""
    tests = collections.defaultdict(list)
    for item in items:
        if is_real_root() or not _needs_root(item):
            tests[item.path.name, item.originalname].append(item)
    return [cases[zlib.crc32(name.encode()) % len(cases)] for (_, name), cases in tests.items()]
