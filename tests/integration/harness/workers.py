"""How the workers of pytest-xdist share the tests, and what is slow to make."""

import fcntl
import shutil


def scheduler(config, log):
    """Deals the tests one by one. A batch would leave all the slow ones to a single worker."""
    from xdist.scheduler import LoadScheduling

    class OneByOne(LoadScheduling):
        def _send_tests(self, node, num):
            # A worker starts a test only when it knows the next.
            super()._send_tests(node, min(num, max(0, 2 - len(self.node2pending[node]))))

    return OneByOne(config, log)


def once(shared, name, fill):
    """Returns a folder in `shared`, for which the first worker to ask has called fill(folder)."""
    folder = shared / name
    with open(shared / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            folder.mkdir()
            try:
                fill(folder)
            except BaseException:
                shutil.rmtree(folder)
                raise
    return folder
