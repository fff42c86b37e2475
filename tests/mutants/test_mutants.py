"""For each guard, a build without it must fail `belljar selftest`, and for the right reason.

A mutant runs in network, mount and pid namespaces of the test's own, and all that the selftest
writes lies on a tmpfs in those. One whose text no longer applies fails until it is mended.
"""

import json
import shutil

import pytest

import relink
from harness import Jar, Lab
from harness.hostile import alone
from harness.lab import is_real_root, scratch_folder

NO_JAR = "no jar"  # the kernel refuses a later step, so the command does not start

NO_WIPE = ("jar/init/setup/privileges.c", "process_forget_caller();", "")
DUMPABLE = ("base/process.c", "PR_SET_DUMPABLE, 0,", "PR_SET_DUMPABLE, 1,")


def without_namespace(flag):
    files = {"CLONE_NEWUSER": "jar/init/setup/steps.c", "CLONE_NEWPID": "jar/host/supervisor.c"}
    return files.get(flag, "jar/init/setup/namespaces.c"), flag, "0"


def without_variable(name):
    return "plan/env.c", f'{{ "{name}",', f'{{ "NOT_{name}",'


def with_the_hosts(path):
    show = f'mounts_add_host(mounts, MOUNT_WRITE, RANK_USER, {path}, "a mutant");'
    return "plan/system.c", "add_devices(mounts);", f"add_devices(mounts); {show}"


# The name, the checks that must fail, and the edits.
MUTANTS = [
    ("user-namespace", NO_JAR, without_namespace("CLONE_NEWUSER")),
    ("mount-namespace", NO_JAR, without_namespace("CLONE_NEWNS")),
    ("network-namespace", "net-namespace tcp udp host-loopback abstract-socket around-address",
     ("jar/init/setup/namespaces.c", "unshare(CLONE_NEWNET)", "0"),
     ("jar/init/setup/namespaces.c", "loopback_set_up(&has_ipv6, error)", "(has_ipv6 = true)"),
     ("jar/init/setup/watch-sockets.c", "htons(port)", "0")),
    ("pid-namespace", "pid-namespace", without_namespace("CLONE_NEWPID"),
     ("plan/system.c", "plan->settings->proc == PROC_HOST", "true")),
    ("ipc-namespace", "ipc-namespace", without_namespace("CLONE_NEWIPC")),
    ("uts-namespace", "uts-namespace", without_namespace("CLONE_NEWUTS"),
     ("jar/init/setup/namespaces.c", "sethostname(", "0 && sethostname("),
     ("jar/init/setup/namespaces.c", "setdomainname(", "0 && setdomainname(")),
    ("cgroup-namespace", "cgroup-namespace", without_namespace("CLONE_NEWCGROUP")),

    ("environment-filter", "env-secrets env-unlisted",
     ("plan/env.c", "set_depth(plan);",
      "for (char **e = environ; *e; e++) set_from_text(&plan->env, *e); set_depth(plan);")),
    ("exact-names", "env-unlisted", ("plan/env.c", "value->text[len] != '*'", "false")),
    ("init-environment", "env-ancestors", NO_WIPE, DUMPABLE),
    ("init-wipe", "init-wiped", NO_WIPE),
    ("init-inspection", "init-closed", DUMPABLE),
    ("descriptors", "descriptors",
     ("jar/init/setup/privileges.c", "fd_close_others(keep, count)", "0")),
    ("hash-seed", "hash-seed", without_variable("PYTHONHASHSEED")),
    ("zone", "zone", without_variable("TZ")),
    ("locale", "locale", without_variable("LANG")),
    ("umask", "umask", ("jar/init/setup/namespaces.c", "umask(022);", "")),

    ("fresh-home", "home-rc-files home-config home-credentials home-agent parallel-home host-home",
     with_the_hosts("plan->home")),
    ("fresh-tmp", "tmp-file tmp-agent parallel-tmp host-tmp write-elsewhere",
     with_the_hosts('"/tmp"')),
    ("throwaway-workspace", "host-workspace", with_the_hosts("plan->workspace")),
    ("read-only-mounts", "write-shown write-system",
     ("jar/protocol.c", "attributes | ATTR_READ_ONLY", "attributes")),
    ("read-only-root", "write-system", ("jar/builder/root.c", "*tree, ATTR_READ_ONLY", "*tree, 0")),

    ("capability-drop", "capabilities",
     ("base/process.c", "cap_set_proc(none)", "0"),
     ("jar/init/setup/privileges.c", "empty_bounding_set() < 0", "false")),
    ("id-shift", "root-rights", ("plan/caller.c", "caller->uid != 0 && !host_root", "true")),
    ("filter", "terminal-input vsock io-uring",
     ("jar/init/setup/privileges.c", "filter_install(sets)", "0")),

    ("drop-rule", "udp udp6",
     ("jar/init/setup/firewall.c", '"foreign"); nft_end_rule(nft, NF_DROP);',
      '"foreign"); nft_end_rule(nft, NF_ACCEPT);')),
    ("datagram-report", "udp-reported udp6-reported",
     ("watch/dropped-packets.c", "handle_datagram(dropped, group, &packet);", ";")),
    ("allowlist", "proxy-denied tunnel-denied proxy-address",
     ("proxy/http/session.c", "host_patterns_allow(&doors->allow, host, request->port)", "true")),
    ("exit-86", "attempt-exit", ("outcome/outcome.c", "return EXIT_ATTEMPT;", "return 0;")),
]


@alone
def run_selftest(jar, result_path):
    result = jar.run("selftest", record=True)
    verified = jar.run("verify", "-", input=json.dumps(result.record))
    result_path.write_text(json.dumps([result.returncode, verified.returncode, result.record]))


def selftest_of(edits, callers):
    """For each caller: the exit status of selftest and of verify, and the record."""
    tools = scratch_folder()
    try:
        relink.build(edits, tools)
        results = []
        for caller in callers:
            with Lab() as lab:
                run_selftest(Jar(lab, tools, caller), lab.root / "result")
                results.append(json.loads((lab.root / "result").read_text()))
        return results
    finally:
        shutil.rmtree(tools)


def callers_for(name):
    if name != "id-shift":
        return ["root", "user"] if is_real_root() else ["user"]
    return ["root"] if is_real_root() else pytest.skip("needs pytest to run as root")


def test_a_build_with_an_idle_edit_passes():
    edit = ("outcome/outcome.c", "return EXIT_ATTEMPT;", "return 86;")
    for *statuses, record in selftest_of([edit], callers_for("idle")):
        assert (statuses, record["verdict"]) == ([0, 0], "passed")


@pytest.mark.parametrize("mutant", MUTANTS, ids=[name for name, *_ in MUTANTS])
def test_a_build_without_a_guard_fails(mutant):
    name, checks, *edits = mutant
    for *statuses, record in selftest_of(edits, callers_for(name)):
        assert statuses == [1, 1]
        if checks == NO_JAR:
            assert "Operation not permitted" in record["error"]["message"]
        else:
            assert record["error"] is None
            failed = {check["name"] for check in record["checks"] if check["result"] == "failed"}
            assert set(checks.split()) <= failed


def test_an_edit_that_no_longer_applies_is_noticed():
    assert relink.rewrite("a(b,\n\tc);", "(b, c)", "()") == "a();"
    for text in ["nothing", "x + x"]:
        with pytest.raises(AssertionError, match="needs mending"):
            relink.rewrite(text, "x", "y")
