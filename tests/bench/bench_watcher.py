#!/usr/bin/env python3
"""What watching costs, and how it stands up to load. Usage: bench_watcher.py BELLJAR"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import textwrap
from pathlib import Path

from harness import HOST, HOST6, Jar, Lab
from harness.attempts import BLOCKED, PRELUDE, probe, run, total, without_nftables
from harness.lab import isolate

PROBES = Path(__file__).resolve().parents[1] / "integration/harness/probes"
STARTS, ROUNDS = 20, 20
CONNECTS = 4000
FLOOD = 200_000


def row(what, measured, limit=""):
    print(f"{what:<48}{measured:<44}{limit}".rstrip(), flush=True)


def sample(process):
    process.stdin.write("\n")
    process.stdin.flush()
    return [float(word) for word in process.readline().split()]


def compare(title, samples):
    """Each sample is a pair: the watched jar's times, and the other side's."""
    shows = {
        "round trip": lambda seconds: f"{seconds * 1e6:.2f} us",
        "throughput": lambda seconds: f"{1 / seconds:.0f} MB/s",
    }
    for i, (what, show) in enumerate(shows.items()):
        ratio = statistics.median(other[i] / watched[i] for watched, other in samples)
        medians = (statistics.median(pair[side][i] for pair in samples) for side in (0, 1))
        row(f"loopback {what}, against {title}",
            f"{ratio:.3f} ({', '.join(map(show, medians))})", ">= 0.97")


def loopback(jar):
    """Takes turns on one core. The bare namespace also lacks the jar's seccomp filter."""
    program = jar.compile(PROBES / "loopback.c", "-O2")
    core = {min(os.sched_getaffinity(0))}
    how = {"stdin": subprocess.PIPE, "before": lambda: os.sched_setaffinity(0, core)}
    samples = []
    for _ in range(STARTS):  # where a process's memory happens to lie is worth a per cent or two
        sides = (
            jar.start("--", program, **how),
            jar.start("--", program, **how, **without_nftables(jar)),
            jar.outside.start(program, **how),
        )
        samples += [[sample(process) for process in sides] for _ in range(ROUNDS)]
        for process in sides:
            process.finish().check()
    compare("an unwatched jar", [(watched, other) for watched, other, _ in samples])
    compare("a bare namespace", [(watched, other) for watched, _, other in samples])


def connects(jar):
    for how, threads in ("threads", 8), ("connect", 1):
        record = jar.run("--", probe(jar), how, HOST, 80, CONNECTS, record=True).record
        named = sum(a["count"] for a in record["attempts"] if a["pid"])
        each = record["seconds"] * 1e3 / CONNECTS
        row(f"{CONNECTS} blocked connects, {threads} at a time",
            f"{named} named, {each:.3f} ms each, waits {each * threads:.3f} ms", "all, < 1 ms")


CROWD = f"""
    def timed():
        init_clock = ~1 << 3 | 2  # as clock_getcpuclockid(1) has it
        start = time.perf_counter(), time.clock_gettime(init_clock)
        connect("{HOST}", 80)
        return time.perf_counter() - start[0], time.clock_gettime(init_clock) - start[1]

    def worker(sockets):
        # Forks a process that waits. The function that is returned has it make an attempt.
        ours, theirs = socket.socketpair()
        if not os.fork():
            os.closerange(3, theirs.fileno())
            held = [socket.socket() for _ in range(sockets)]
            theirs.send(b".")
            while theirs.recv(1):
                theirs.send(struct.pack("2d", *timed()))
            os._exit(0)
        theirs.close()
        ours.recv(1)
        return lambda: ours.send(b".") and struct.unpack("2d", ours.recv(16))
"""


def owners(jar, what, crowd):
    """The whole blocked connect is timed, so finding its owner takes less."""
    code = textwrap.dedent(CROWD) + crowd + textwrap.dedent("""
        import random
        random.Random(1).shuffle(workers)
        print(json.dumps([[attempt() for attempt in workers] for _ in range(2)]))
    """)
    results = [run(jar, code).check(BLOCKED) for _ in range(3)]
    assert all(a["pid"] for result in results for a in result.record["attempts"])
    runs = [json.loads(result.stdout) for result in results]
    row(f"owner among {what}", "")
    for title, times in [
        ("the run's first attempt", [first[0] for first, _ in runs]),
        ("each process's first", [time for first, _ in runs for time in first]),
        ("each process's second", [time for _, second in runs for time in second]),
    ]:
        waits, cpu = ([pair[i] * 1e3 for pair in times] for i in (0, 1))
        row(f"  {title}", f"{statistics.median(waits):.2f} ms; init's CPU "
            f"{statistics.median(cpu):.2f}, at most {max(cpu):.2f}", "<= 5 ms")


def crowds(jar):
    owners(jar, "2,000 idle processes",
           "workers = [worker(0) for _ in range(64)]\n"
           "for _ in range(2000): os.posix_spawnp('sleep', ['sleep', '600'], {})\n"
           "time.sleep(1)\n")
    owners(jar, "64 workers of 1,000 sockets", "workers = [worker(1000) for _ in range(64)]\n")


def crowd_of_connects(jar):
    record = run(jar, f"""
        for _ in range(64):
            if not os.fork():
                held = [socket.socket() for _ in range(1000)]
                for client in held:
                    client.connect_ex(("{HOST}", 80))
                os._exit(0)
        for _ in range(64):
            os.wait()
    """, timeout=600).record
    named = sum(a["count"] for a in record["attempts"] if a["pid"])
    row("64 workers keep 1,000 blocked sockets each",
        f"{named} named, {record['seconds'] * 1e3 / 64000:.3f} ms each", "all, <= 5 ms")


def peak_memory(jar, *argv):
    """The largest of the supervisor and the processes that it waited for, in MB."""
    report = jar.elsewhere / "memory"
    jar.run(*argv, record=True, prefix=("/usr/bin/time", "-q", "-f", "%M", "-o", report))
    return int(report.read_text()) / 1024


def flood(jar, what, how):
    argv = [str(probe(jar)), how, HOST6, "9", str(FLOOD)]
    result = run(jar, f"""
        subprocess.run({argv}, stdout=subprocess.DEVNULL)
        start = time.perf_counter()
        connect("{HOST}", 80)
        print(time.perf_counter() - start)
    """).check(BLOCKED)
    row(f"{FLOOD} datagrams to {what}",
        f"{total(result) - 1} counted, {result.record['attempts_unlisted']} unlisted", "exact")
    row("  a connect right after", f"{float(result.stdout) * 1e3:.2f} ms", "at once")
    row("  peak memory", f"{peak_memory(jar, '--', *argv):.1f} MB", "< 16 MB")


def flood_of_names(jar):
    code = PRELUDE + textwrap.dedent(f"""
        client = socket.socket(type=socket.SOCK_DGRAM)
        for i in range({FLOOD}):
            client.sendto(query(*[b"%060d" % i] * 4, b"test"), RESOLVER)
    """)
    row(f"{FLOOD} questions for as many long names",
        f"{total(jar.python(code, record=True))} counted", "exact")
    row("  peak memory", f"{peak_memory(jar, '--', 'python3', '-c', code):.1f} MB", "< 16 MB")


def main():
    binary = Path(sys.argv[1]).resolve()
    isolate()
    with Lab() as lab:
        tools = lab.root / "tools"
        tools.mkdir()
        shutil.copy(binary, tools / "belljar")
        jar = Jar(lab, tools, "user")
        row("", "measured", "limit")
        loopback(jar)
        connects(jar)
        crowds(jar)
        crowd_of_connects(jar)
        flood(jar, "one host", "sendto")
        flood(jar, "as many hosts", "sendto-spread")
        flood_of_names(jar)


if __name__ == "__main__":
    main()
