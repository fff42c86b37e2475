"""Near misses: what looks local and is an attempt, and what looks like one and is excused."""

from pathlib import Path

import pytest

from harness import HOST, HOST6
from harness.attempts import BLOCKED, assert_clean, run, targets
from harness.floods import flood, offenders

pytestmark = pytest.mark.both_seals


def test_an_invalid_name_is_no_attempt_through_the_proxy_either(jar):
    code = """
        import urllib.request
        for url in {}:
            with contextlib.suppress(OSError):
                sys.exit(urllib.request.urlopen(url).read())
    """
    urls = ["http://nowhere.invalid/", "https://Nowhere.INVALID./"]
    assert_clean(run(jar, code.format(urls), "--allow", "api.test"))
    result = run(jar, code.format(["http://invalid.test/"]), "--allow", "api.test")
    assert targets(result.check(BLOCKED)) == [("proxy", "invalid.test", 80)]


def reverse(address):
    return (f"send(RESOLVER, query(*__import__('ipaddress').ip_address('{address}')"
            ".reverse_pointer.encode().split(b'.')))")


@pytest.mark.parametrize("pattern, covered, missed", [
    ("192.0.2.0/25", HOST, HOST6),
    (HOST, HOST, "192.0.2.110"),
    ("2001:db8::/46", HOST6, "2001:db8:10::1"),
    (HOST6, HOST6, "2001:db8::11"),
])
def test_a_flood_of_ignored_reverse_look_ups_hides_no_offender(user_jar, pattern, covered, missed):
    result = flood(user_jar, reverse(covered), [reverse(missed)], "--ignore", pattern)
    assert len(offenders(result.check(BLOCKED))) == 1


@pytest.mark.namespaces_only("it is about the packet log's filter")
@pytest.mark.parametrize("pattern, each", [
    ("h{}.cdn.example.test", "send(RESOLVER, query(b'h120', b'cdn', b'example', b'test'))"),
    ("192.0.2.{}", "send(('192.0.2.120', 9))"),
])
def test_a_flood_that_only_a_late_pattern_covers_passes(user_jar, pattern, each):
    # Older kernels allow a socket's filter 20 kB, and show that only in the first namespace.
    allowance = Path("/proc/sys/net/core/optmem_max")
    roomy = allowance.exists() and int(allowance.read_text()) >= 128 << 10
    options = [f"--ignore={pattern.format(i)}" for i in range(120 if roomy else 28)]
    flood(user_jar, each, [], *options, waiver=pattern.format(120)).check()


@pytest.mark.namespaces_only("it is about the packet log's filter")
def test_addresses_leave_room_for_names(user_jar):
    options = [f"--ignore=192.0.2.{i}" for i in range(250)]
    flood(user_jar, "send(RESOLVER, query(b'api', b'test'))", [], *options,
          waiver="api.test").check()


@pytest.mark.namespaces_only("it is about the packet log's filter")
@pytest.mark.parametrize("prefix", ["", "*."])
def test_the_longest_pattern_hides_no_short_question(user_jar, prefix):
    name = ".".join(["a" * 60] * 4) + ".test"
    each = f"send(RESOLVER, query(*b'{prefix}{name}'.split(b'.')))"
    result = flood(user_jar, each, ["send(RESOLVER, query(b'test'))"], "--ignore", prefix + name)
    assert [a["host"] for a in offenders(result)] == ["test"]
