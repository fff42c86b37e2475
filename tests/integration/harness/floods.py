"""More attempts than the watcher's buffers hold."""

import contextlib
import subprocess
import textwrap

from .attempts import PRELUDE, total
from .control import CLIENT
from .processes import init_stopped

FLOOD = 30000
SEND = """
def send(target, data=b""):
    with contextlib.suppress(PermissionError):
        senders[":" in target[0]].sendto(data, target)

def abandon(target):
    with socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as client:
        client.connect_ex(target)

senders = [socket.socket(f, socket.SOCK_DGRAM) for f in (socket.AF_INET, socket.AF_INET6)]
"""


def flood(jar, each, others, *options, waiver=None):
    """Sends it all while init is stopped, so that every buffer overflows.

    Under the filter seal each call waits for init, which therefore runs.
    """
    code = PRELUDE + CLIENT + SEND + textwrap.dedent(f"""
        control = Control()
        assert not {waiver!r} or control("waive {waiver}")["ok"]
        print("ready", flush=True)
        input()
        for i in range({FLOOD}):
            {each}
        {"; ".join(others)}
        print("sent", flush=True)
        control("hello")
    """)
    process = jar.start(*options, "--", "python3", "-c", code, stdin=subprocess.PIPE, record=True)
    assert process.readline() == "ready"
    with init_stopped(process) if jar.seal == "namespaces" else contextlib.nullcontext():
        print(file=process.stdin, flush=True)
        assert process.readline() == "sent"
    result = process.finish()
    assert result.record["attempts_unlisted_excused"] > 0 or jar.seal == "filter"
    assert (result.record["attempts_unlisted"], total(result)) == (0, FLOOD + len(others))
    return result


def offenders(result):
    return [a for a in result.record["attempts"] if not a["ignored"] and not a["waived"]]
