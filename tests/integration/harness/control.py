"""A client of belljar-control(7), as Python for the jar."""

import textwrap

from . import attempts
from .attempts import BLOCKED

CLIENT = """
class Control:
    def __init__(self, greet=True):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect("/run/belljar/control")
        self.replies = self.socket.makefile("rb")
        assert not greet or self("hello")["ok"]

    def reply(self):
        return json.loads(self.replies.readline())

    def __call__(self, request):
        self.socket.sendall(request.encode() + b"\\n")
        return self.reply()

    def take(self, *keys):
        return [tuple(a[key] for key in keys) for a in self("take")["attempts"]]

def worker(label, work=lambda: None):
    # Forks a runner. The function that is returned lets it work, and gives what it then takes.
    ours, theirs = socket.socketpair()
    if not os.fork():
        ours.close()
        control = Control()
        control("test " + label)
        os.environ["BELLJAR_RUNNER"] = str(os.getpid())
        theirs.send(b".")
        while theirs.recv(1):
            work()
            theirs.send(json.dumps(control.take("host", "test", "candidates")).encode())
        os._exit(0)
    ours.recv(1)
    return lambda: ours.send(b".") and json.loads(ours.recv(4096))
"""


def run(jar, code, *options, status=BLOCKED):
    """The code does its own asserting."""
    result = attempts.run(jar, CLIENT + textwrap.dedent(code), *options).check(status)
    assert result.record["status"] == {"exit": 0}, result.stderr
    return result


def listed(result, *keys):
    return [tuple(a[key] for key in keys) for a in result.record["attempts"]]
