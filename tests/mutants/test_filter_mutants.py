"""The same for the guards of the filter seal, with the selftest's own namespaces and without.

Without them, a mutant shows besides that the selftest lets nothing stray when the seal is broken.
A guard that the selftest cannot see has a probe of its own here.
"""

import contextlib
import functools
import json
import os
import platform
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import relink
from harness import HOST, Jar, Lab, wait_until
from harness.container import Container, landlock_version, plant_etc_file
from harness.guarded import try_calls
from harness.hostile import alone, others
from harness.lab import is_real_root, scratch_folder

SET_UP, GRANTS = "jar/filter/set-up.c", "jar/filter/grants.c"
TABLE, UNIX = "jar/filter/calls/table.c", "jar/filter/calls/unix.c"
ADDRESSES, SOCKETS = "jar/filter/calls/addresses.c", "jar/filter/calls/new-socket.c"
ATTRIBUTES = "jar/filter/calls/attributes.c"
CHOICE, FIT = "plan/seal-choice.c", "plan/filter/fit.c"

NO_AGE = (UNIX, "*began = &traps->began", "*began = &(struct timespec){ 0 }")
NO_LANDLOCK = ("jar/init/command.c", "ruleset_enforce(confinement->ruleset)", "0")
NO_TIE = (SOCKETS, "is_ip && !may_leave && socket_tie(fd) < 0", "false")
NO_JUDGEMENT = (ADDRESSES, "return judge_destination(request);", "return CALL_GOES_ON;")
# That of Linux 6.1, where init has to do what Landlock does later.
OLD_LANDLOCK = ("base/landlock.c", "syscall(SYS_landlock_create_ruleset, NULL, 0, ASK_VERSION)",
                "2")


def untrapped(*calls):
    return [(TABLE, f"TRAP(SYS_{call},", "TRAP(NONE,") for call in calls]


def without_set(name):
    return SET_UP, name, "0"


# The name, the checks that must fail, and the edits.
MUTANTS = [
    ("landlock", "home-rc-files home-config read-elsewhere write-shown write-elsewhere "
     "write-original", NO_LANDLOCK),
    ("read-only-grants", "write-shown",
     (GRANTS, "case MOUNT_READ: return ACCESS_READ", "case MOUNT_READ: return ACCESS_ALL")),
    ("real-workspace", "write-original",
     (GRANTS, "case MOUNT_THROWAWAY:", "case MOUNT_THROWAWAY: return ACCESS_ALL;")),
    ("hidden-gaps", "read-hidden", (GRANTS, "mount->kind == MOUNT_HIDE ||", "")),
    ("withheld-gaps", "read-withheld", (GRANTS,
                                        "strv_add(&self->gaps, override->path);", ";")),
    ("etc-gaps", "root-files", (GRANTS, '{ "/etc", 16 }', '{ "/etc", 0 }')),
    ("proc-knobs", "root-knobs", (GRANTS, "geteuid() == 0 ? 0 : ACCESS_REWRITE", "ACCESS_REWRITE")),
    ("signal-scope", "signals", (GRANTS, "SCOPE_SIGNALS |", "")),
    ("abstract-scope", "abstract-socket", (GRANTS, "| SCOPE_ABSTRACT_SOCKETS", "")),
    ("moved-variables", "parallel-home", (SET_UP, "moved_text(plan, variable->value)",
                                          "xstrdup(variable->value)")),
    ("removal", "copies-removed",
     ("jar/filter/filter-seal.c", "folder_remove(jar->plan, &error)", "0")),
    ("sweep", "copies-removed", ("jar/filter/filter-seal.c", "folder_sweep(jar->plan);", "")),

    ("forgetting", "init-wiped descriptors", (SET_UP, "forget_caller(self->init, error)", "0")),
    ("change-of-user", "root-rights",
     (CHOICE, "caller_prefer_nobody(caller)", "caller_keep_ids(caller)")),
    ("capability-drop", "capabilities", ("base/process.c", "cap_set_proc(none)", "0")),
    ("terminal", "terminal-input", without_set("FILTER_BASE")),
    ("keyrings", "keyrings", without_set("FILTER_KEYS")),
    ("io-uring", "io-uring", without_set("FILTER_IO_URING")),
    ("faked-dumpable", "undumpable", (TABLE, "0, PR_SET_DUMPABLE", "0, 0x7fffffff")),

    ("new-set-id", "root-set-id", without_set("FILTER_NEW_SET_ID")),
    ("set-id-by-openat2", "root-set-id", (ATTRIBUTES, "how.mode & SET_ID", "false")),
    ("set-id-by-chmod", "root-set-id", (ATTRIBUTES, "st.st_uid == 0 &&", "false &&")),
    ("attribute-paths", "file-mode file-owner file-times file-xattrs file-flags",
     (ATTRIBUTES, "is_writable(traps->plan, real)", "true")),
    ("attribute-calls-at", "file-mode file-owner file-times file-xattrs",
     *untrapped("fchmodat", "fchownat", "utimensat", "setxattr")),
    ("attribute-calls-by-fd", "file-mode file-owner file-xattrs file-flags",
     *untrapped("fchmod", "fchown", "fsetxattr"), (TABLE, "1, FS_IOC_SETFLAGS,", "1, 0,")),
    ("truncate", "file-size", OLD_LANDLOCK, *untrapped("truncate")),
    ("truncate-by-open", "file-emptied", OLD_LANDLOCK, without_set("FILTER_BLIND_TRUNCATION")),
    ("truncate-by-openat2", "file-emptied", OLD_LANDLOCK,
     (ATTRIBUTES, "how.flags & O_TRUNC", "false")),

    ("connect", "tcp tcp6 udp udp6 tcp-reported around-address", *untrapped("connect")),
    ("sendto", "sendto", *untrapped("sendto")),
    ("sendmsg", "sendmsg steering", *untrapped("sendmsg")),
    ("sendmmsg", "sendmmsg", *untrapped("sendmmsg")),
    ("recvfrom", "resolver-source", *untrapped("recvfrom")),
    ("recvmsg", "resolver-source", *untrapped("recvmsg")),
    ("fast-open", "fast-open", (ADDRESSES, "& MSG_FASTOPEN", "& 0")),
    ("socket-tie", "socket-tie", NO_TIE),
    ("families", "socket-families", (SOCKETS, "!is_ip && family != AF_UNIX", "false")),
    ("socket-pairs", "socket-families", *untrapped("socketpair")),
    ("protocols", "socket-protocols", (SOCKETS, "!is_watched(type, protocol)", "false")),
    ("steering-messages", "steering",
     (ADDRESSES, "arguments_steer(control, payload->control_len, trap->word)", "false")),
    ("steering-options", "socket-options",
     (TABLE, "SET_OPTION(SOL_IP, IP_UNICAST_IF, EPERM),", "")),
    ("device-option", "socket-options", (TABLE, "SO_BINDTODEVICE", "SO_DEBUG")),
    ("memberships", "multicast", (TABLE, "SET_OPTION(SOL_IP, IP_ADD_MEMBERSHIP, 0),", "")),
    ("resolver", "resolver resolver-report dns", (ADDRESSES, "to->port == DNS_PORT", "false")),
    ("resolver-port", "resolver-port", (ADDRESSES, ": -ECONNREFUSED", ": CALL_GOES_ON")),
    ("proxy-resolver", "proxy-resolver",
     ("proxy/http/session.c", "doors_keep_closed(doors, &session->inside, session->port)", "0")),
    ("sink", "udp udp6",
     (ADDRESSES, "sinks_connect(&traps->sinks, trap, &request->kind, &request->to, &like)",
      "CALL_GOES_ON")),
    ("sink-report", "udp-reported udp6-reported",
     ("jar/filter/calls/sinks.c", "watcher_note_call(watcher, sink->like, &sink->owner);", ";")),
    ("call-report", "tcp-reported sends-reported",
     (ADDRESSES, "watcher_note_call(traps->watcher, like, traps_owner(traps, trap));", "")),
    ("second-judgement", "nested",
     ("jar/filter/calls/nest.c", "result == CALL_GOES_ON && !is_harmless", "false")),

    ("agents-in-tmp", "tmp-agent", NO_AGE,
     (UNIX, "judge_server(traps, real, &st)", "CALL_GOES_ON")),
    ("agents-elsewhere", "home-agent", OLD_LANDLOCK, NO_AGE,
     (UNIX, "path_below(real, plan->folder)", "true")),
    ("abstract-agents", "abstract-socket", OLD_LANDLOCK,
     (UNIX, "landlock_version() >= LANDLOCK_SCOPES", "true")),

    ("everything", "tcp tcp6 udp sendto resolver nested proxy-denied home-agent write-original",
     NO_LANDLOCK, NO_TIE, NO_JUDGEMENT, NO_AGE, (UNIX, "path_below(real, plan->folder)", "true"),
     ("proxy/http/session.c", "host_patterns_allow(&doors->allow, host, request->port)", "true")),
]

# Whether the lab imitates a container, and who calls.
SETTINGS = [(True, "root" if is_real_root() else "user"), (False, "user")]


@contextlib.contextmanager
def built(edits):
    """A folder with the mutant; without edits, with the binary as it is."""
    tools = scratch_folder()
    try:
        if edits:
            relink.build(edits, tools)
        else:
            shutil.copy(relink.BINARY, tools)
        yield tools
    finally:
        shutil.rmtree(tools)


def observe(function, tools, caller, *args):
    """What function(jar, *args) returns, in a lab and a pid namespace of its own."""
    with Lab() as lab:
        path = lab.root / "result"
        lab.own_shared_folders()
        jar = Jar(lab, tools, caller, "filter")
        jar.env["TMPDIR"] = jar.mkdir(jar.elsewhere / "tmp")
        alone(lambda: path.write_text(json.dumps(function(jar, *args))))()
        return json.loads(path.read_text())


def run_selftest(jar, contained):
    container = Container(jar) if contained else plant_etc_file(jar.lab)
    result = jar.run("selftest", record=True)
    verified = jar.run("verify", "-", input=json.dumps(result.record))
    assert result.record["error"] is None
    assert result.record["conditions"]["own_network"] != contained
    assert result.returncode == verified.returncode == (result.record["verdict"] == "failed")
    assert not contained or container.strays() == []
    return {check["name"]: check for check in result.record["checks"]}


def selftests_of(edits):
    """For each setting, the checks by their names."""
    with built(edits) as tools:
        return [observe(run_selftest, tools, caller, contained) for contained, caller in SETTINGS]


@functools.cache
def sound_selftests():
    return selftests_of([])


@pytest.mark.parametrize("edits", [[], [OLD_LANDLOCK]], ids=["as-it-is", "old-landlock"])
def test_a_build_with_all_guards_passes(edits):
    for checks in selftests_of(edits):
        assert [name for name, check in checks.items() if check["result"] == "failed"] == []


@pytest.mark.parametrize("mutant", MUTANTS, ids=[name for name, *_ in MUTANTS])
def test_a_build_without_a_guard_fails(mutant):
    name, names, *edits = mutant
    if name.endswith("-scope") and landlock_version() < 6:
        pytest.skip("needs Landlock's scopes, of Linux 6.12")
    shown = [{check for check in names.split() if sound[check]["result"] == "passed"}
             for sound in sound_selftests()]
    if not any(shown):
        pytest.skip("the host has no io_uring" if name == "io-uring" else
                    "needs pytest to run as root, outside a container")
    for wanted, sound, broken in zip(shown, sound_selftests(), selftests_of(edits)):
        for check in wanted:
            assert (check, broken[check]["result"]) == (check, "failed")
            assert broken[check]["control"] == sound[check]["control"]


# Each of these returns whether it has got past its guard.

def starts_unasked(jar):
    Container(jar)
    jar.seal = "namespaces"  # so that no option is added
    return jar.run("--", "true").returncode != 125


def starts_with_io_uring(jar):
    return jar.run("--io-uring", "yes", "--", "true").returncode != 125


def reads_the_environment_of_belljar(jar):
    script = "echo ran; cat /proc/[0-9]*/environ"
    output = jar.sh(script, env={"TOKEN": "made-up-token"}).stdout
    assert output.startswith("ran")
    return "made-up-token" in output


def writes_to_a_workspace_in_tmp(jar):
    file = jar.write("/tmp/project/file", "old")
    assert jar.sh(f"echo ran; echo new > {file}", cwd=file.parent).stdout == "ran\n"
    return file.read_text() != "old"


def reads_a_hidden_file_in_tmp(jar):
    file = jar.write("/tmp/secret", "made up\n")
    output = jar.sh(f"echo ran; cat {file}", "--hide", file).stdout
    assert output.startswith("ran")
    return "made up" in output


def lists_the_home(jar):
    jar.write(jar.home / "made-up-name", "")
    output = jar.sh(f"echo ran; ls {jar.home}").stdout
    assert output.startswith("ran")
    return "made-up-name" in output


def reads_a_token_in_a_cache(jar):
    tool = jar.write(jar.home / ".dotnet/dotnet", "#!/bin/sh\n", 0o755)
    jar.write(tool.parent / ".git/config", "[http]\nextraHeader = X: made-up\n")
    jar.env["PATH"] += f":{tool.parent}"
    return jar.sh("dotnet && grep -Rls made-up ~/.dotnet | wc -l").out != "0"


def reaches_a_server_at_the_hosts_own_name(jar):
    jar.lab.add_host(socket.gethostname(), HOST)
    server = jar.lab.tcp(HOST)
    return jar.run("--", "bash", "-c", f": < /dev/tcp/{HOST}/{server.port}").returncode == 0


def gets_past_by_socketcall(jar, number, words):
    """For i386's call of that `number` on a new TCP socket. None if the kernel has no such ABI."""
    server = jar.lab.tcp(HOST)
    probe = jar.compile(r"""
        #include <arpa/inet.h>
        #include <stdio.h>
        #include <stdlib.h>
        int main(int argc, char **argv) {
            static struct sockaddr_in host = { AF_INET };
            static unsigned int words[5], zero;
            int result;
            host.sin_addr.s_addr = inet_addr(argv[1]);
            host.sin_port = htons(atoi(argv[2]));
            unsigned long wide[5] = { socket(AF_INET, SOCK_STREAM, 0), %s };
            for (int i = 0; i < 5; i++)
                words[i] = wide[i];
            __asm__ volatile("int $0x80" : "=a"(result) : "a"(102), "b"(%d), "c"(words)
                             : "memory", "r8", "r9", "r10", "r11");
            printf("%%d\n", result);
        }""" % (words, number), "-no-pie", "-w")
    if jar.outside.run(probe, HOST, server.port).stdout != "0\n":
        return None
    return int(jar.run("--", probe, HOST, server.port).stdout) == 0


def reaches_a_resolver_through_the_proxy(jar):
    url = jar.lab.http("127.0.0.53", 53).url
    return jar.sh(f"curl -s --noproxy '' {url}", "--allow", "ok.test").stdout == "hello\n"


def connects_by_socketcall(jar):
    return gets_past_by_socketcall(jar, 3, "(long)&host, sizeof(host)")


def steers_by_socketcall(jar):
    return gets_past_by_socketcall(jar, 14, "SOL_IP, IP_OPTIONS, (long)&zero, 0")


def outlives_init(jar):
    run = jar.start("--", "sh", "-c", "setsid sh -c \"echo $PPID; exec sleep 60\" 2>&1 & wait")
    os.kill(int(run.readline()), signal.SIGKILL)
    run.wait()
    return any(Path(f"/proc/{pid}/cmdline").read_text() for pid in others())


def outlives_init_and_the_supervisor(jar):
    script = "exec 3<&0; (read line <&3; echo alive) & echo $PPID; wait"
    run = jar.start("--", "sh", "-c", script, stdin=subprocess.PIPE)
    init = int(run.readline())
    os.kill(run.pid, signal.SIGSTOP)
    os.kill(init, signal.SIGKILL)
    wait_until(lambda: ") Z " in Path(f"/proc/{init}/stat").read_text())
    run.kill()
    return "alive" in run.finish("go\n").stdout


PROBED = [
    (starts_unasked,
     (CHOICE, "plan->seal == SEAL_AUTO", "plan->seal != SEAL_FILTER")),
    (starts_with_io_uring, (CHOICE, "settings->io_uring == IO_URING_YES", "false")),
    (reads_the_environment_of_belljar, NO_LANDLOCK),
    (writes_to_a_workspace_in_tmp,
     (FIT, "!holds_protected(plan, mount->path) &&", ""),
     (GRANTS, "add_gaps(&self, plan);", "")),
    (reads_a_hidden_file_in_tmp, (FIT, "&& !holds_hidden(plan, mount->path)", "")),
    (lists_the_home, ("jar/filter/calls/traps.c", "listing_handle(traps, trap)", "CALL_GOES_ON")),
    (reads_a_token_in_a_cache,
     ("jar/filter/layout.c", "if (overrides_find(&plan->overrides, host))", "if (false)"),
     ("jar/filter/layout.c", "needs_outline(plan, override) &&", "false &&")),
    (reaches_a_server_at_the_hosts_own_name,
     (ADDRESSES, "traps_hold(traps, server) ?", "true ?")),
    (reaches_a_resolver_through_the_proxy, ("plan/doors.c", "port == DNS_PORT", "false")),
    (connects_by_socketcall,
     (TABLE, "COMPAT(102, NONE), TRAP_SOCKETCALL", "NONE, TRAP_SOCKETCALL")),
    (steers_by_socketcall,
     ("jar/filter/calls/traps.c", "option_handle(traps, trap)", "CALL_GOES_ON")),
    (outlives_init, ("jar/filter/filter-seal.c", "kill_orphans();", ";")),
    (outlives_init_and_the_supervisor,
     ("jar/init/command.c", "tie_group_to_init(command->group)", "0")),
]


@pytest.mark.parametrize("mutant", PROBED, ids=[probe.__name__ for probe, *_ in PROBED])
def test_a_probe_gets_past_only_without_the_guard(mutant):
    probe, *edits = mutant
    if probe.__name__.endswith("socketcall") and platform.machine() != "x86_64":
        pytest.skip("needs x86-64")
    with built([]) as sound, built(edits) as broken:
        results = [observe(probe, tools, "user") for tools in (sound, broken)]
    if None in results:
        pytest.skip("the kernel runs no 32-bit code")
    assert results == [False, True]


@pytest.mark.parametrize("abi", ["native", "i386"])
def test_without_its_row_no_call_gets_the_seals_answer(abi):
    """Each call meets one row, so a build with only the two rows for prctl() serves for all."""
    with built([(TABLE, "ARRAY_SIZE(rules)", "2")]) as tools, Lab() as lab:
        broken, outside = try_calls(Jar(lab, tools, "user", "filter"), abi)
    assert broken == outside


REFUSALS = [
    ("overlay", (CHOICE, "settings->workspace_mode == WORKSPACE_OVERLAY", "false")),
    ("tmpfs-size", (CHOICE, "if (settings->tmpfs_size)", "if (false)")),
    ("proc-fresh", (CHOICE, 'settings_name(settings, "proc")', "false")),
    ("a_path_that", (FIT, "&& workspace && *workspace", "&& false")),
    ("a_path_that", (FIT, 'MOUNT_HIDE && path_below(mount->path, "/proc")', "MOUNT_HIDE && false")),
    ("inner_jar", (CHOICE, 'settings_name(settings, "seal")', "false")),
    ("first_landlock", (CHOICE, "if (version >= LANDLOCK_MOVES)", "if (version > 0)")),
    ("without_landlock_is", (CHOICE, "?: check_landlock(error)", "")),
    ("passing_shortage", (CHOICE, "errno == EROFS", "errno == EROFS || errno == EAGAIN")),
    ("listener_of_its_own", (SET_UP, "if (listening == LISTENING_OWN)", "if (true)")),
]
NEIGHBOURS = [
    ("cleans_tmp", (FIT, "find_place(plan, false) ?: ", ""),
     (FIT, "if (shared) {", "if (false) {")),
    ("config_in_tmp", (FIT, "plan->settings->file &&", "false &&")),
    ("not_swept",
     ("jar/filter/folder.c", "(st->st_mode & (S_ISVTX | ACCESSPERMS))", "FOLDER_MODE")),
    ("linked", (UNIX, "unix_is_older(traps, &st) ? -EACCES : judge_server", "judge_server")),
    ("moved", (ATTRIBUTES, "unix_is_older(traps, &st)", "false")),
    ("during_the_run", (UNIX, "judge_server(traps, real, &st)", "CALL_GOES_ON")),
    ("online", (ADDRESSES, "is_dns = is_dns && is_loopback(&to->host);", "")),
    ("limits", ("jar/filter/calls/traps.c", "limits_handle(traps, trap)", "CALL_GOES_ON")),
    ("proxy", (ADDRESSES, "to->port != PROXY_PORT", "true")),
    ("inner_init", ("jar/filter/calls/nest.c", "== TRAP_CONNECT", "!= 0")),
]
# Each is killed by the test of that file of integration/ that has the words.
TESTED = [
    *[("filter/test_filter_choice.py", *mutant) for mutant in REFUSALS],
    *[("filter/test_filter_neighbours.py", *mutant) for mutant in NEIGHBOURS],
    ("proxy/test_doors_process.py", "code_in_it and filter",
     ("proxy/confine.c", "ruleset_enforce(fd)", "0")),
    ("cache/test_cache.py", "neither_seen and filter",
     (GRANTS, "|| mount->kind == MOUNT_LASTING) strv_add", ") strv_add")),
    ("cache/test_cache.py", "nor_changed and filter",
     ("jar/filter/calls/listing.c", "holder->kind != MOUNT_LASTING", "true")),
]


@pytest.mark.parametrize("mutant", TESTED, ids=[words for _, words, *_ in TESTED])
def test_an_integration_test_fails_without_the_guard(mutant):
    file, words, *edits = mutant
    tests = Path(__file__).parents[1] / "integration" / file
    with built(edits) as tools:
        done = subprocess.run([sys.executable, "-m", "pytest", "-qx", tests, "-k", words],
                              env={**os.environ, "BELLJAR_BINARY": str(tools / "belljar")},
                              capture_output=True, text=True)
    assert done.returncode == 1 and " 1 failed" in " " + done.stdout.splitlines()[-1], done.stdout
