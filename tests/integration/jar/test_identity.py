"""Who the command is, and what it inherits."""

import os
import resource
import signal

import pytest

from harness import kernel
from harness.hostile import FRESH_PROC, alone

pytestmark = pytest.mark.both_seals

NAMESPACES = ["user", "mnt", "net", "pid", "ipc", "uts", "cgroup"]


def environment(result):
    return dict(entry.split("=", 1) for entry in result.check().stdout.split("\0") if entry)


def status(runner):
    lines = runner.sh("exec cat /proc/self/status").out.splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def test_a_clean_run_prints_nothing(jar):
    result = jar.run("--", "true").check()
    assert (result.stdout, result.stderr) == ("", "")


@pytest.mark.namespaces_only("the filter seal makes none")
def test_every_namespace_is_new(jar):
    script = f"cd /proc/self/ns && readlink {' '.join(NAMESPACES)}"
    inside, outside = jar.sh(script).out.split(), jar.outside.sh(script).out.split()
    assert len(inside) == len(NAMESPACES)
    assert not set(inside) & set(outside)


@pytest.mark.namespaces_only("the filter seal makes none")
def test_only_init_and_the_command_are_listed(jar):
    parent, own, *listed = jar.sh("cd /proc; echo $PPID $$ [0-9]*").out.split()
    assert listed == [parent, own]
    assert parent == "1"


@pytest.mark.namespaces_only("it takes a generated passwd")
def test_the_user_and_group_are_1000_and_have_names(jar):
    ids = jar.sh("id -u; id -ru; id -g; id -rg; id -un; echo $USER $LOGNAME; id -gn").out.split()
    assert ids[:4] == ["1000"] * 4
    assert ids[4] == ids[5] == ids[6]
    assert not ids[7].isdigit()


@pytest.mark.namespaces_only("it takes a generated passwd")
def test_passwd_names_the_home(jar):
    assert jar.sh('getent passwd $(id -u) | cut -d: -f6; echo "$HOME"').out.split() == (
        [str(jar.home)] * 2
    )


@pytest.mark.namespaces_only("it takes a generated passwd")
def test_the_hosts_own_user_1000_does_not_show(jar, lab):
    lab.cover("/etc/passwd", "root:x:0:0::/root:/bin/sh\nalice:x:1000:1000::/home/alice:/bin/sh\n")
    assert jar.outside.sh("id -un 1000").out == "alice"
    assert jar.sh("getent passwd 1000 | cut -d: -f6; id -un 0").out == f"{jar.home}\nroot"


def test_no_capability_is_left_in_any_set(jar):
    inside = status(jar)
    # To empty the bounding set takes a capability.
    bounding = ["CapBnd"] if jar.has_mounts else []
    for name in ["CapInh", "CapPrm", "CapEff", "CapAmb", *bounding]:
        assert int(inside[name], 16) == 0, name
    assert inside["NoNewPrivs"] == "1"
    assert int(status(jar.outside)["CapBnd"], 16) != 0


def test_init_keeps_no_capability(jar):
    script = "grep -E 'Cap(Prm|Eff)' /proc/$PPID/status | cut -f2"
    assert jar.sh(script).out.split() == ["0" * 16] * 2


def test_the_callers_keys_are_out_of_reach(jar):
    probe = jar.compile(r"""
        #include <linux/keyctl.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int main(int argc, char **argv) {
            long ring = KEY_SPEC_SESSION_KEYRING;
            if (argc == 1)
                return syscall(SYS_keyctl, KEYCTL_SEARCH, ring, "user", "made-up", 0) < 0;
            if (syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL) < 0 ||
                syscall(SYS_add_key, "user", "made-up", "secret", 6, ring) < 0)
                return 2;
            return execv(argv[1], argv + 1);
        }""")
    jar.outside.run(probe, probe).check(0)
    jar.run("--", probe, prefix=[probe]).check(1)


@pytest.mark.parametrize("probe", [
    "test -r /etc/shadow",
    "test -w /proc/sys/kernel/core_pattern",
    "test -w /sys/kernel/mm/transparent_hugepage/enabled -o -w /sys/kernel/profiling",
    "test -O /dev/null",
])
def test_a_root_callers_file_rights_stay_outside(root_jar, probe):
    root_jar.outside.sh(probe).check(0)
    root_jar.sh(probe).check(1)


def test_a_root_callers_groups_stay_outside(root_jar, lab):
    secret = lab.cover("/etc/nsswitch.conf", "")  # any file of /etc would do
    lab.bind(secret, "/etc/shadow")
    os.chown(secret, 1, 4321)
    secret.chmod(0o640)
    root_jar.sh("cat /etc/shadow", before=lambda: os.setgroups([4321])).check(1)
    secret.chmod(0o644)
    root_jar.sh("cat /etc/shadow", before=lambda: os.setgroups([4321])).check(0)


def test_the_environment_is_fixed(jar):
    env = environment(jar.run("--", "env", "-0", env={"TZ": "Asia/Tokyo", "LC_ALL": "POSIX"}))
    expected = {
        "PATH": jar.env["PATH"], "HOME": str(jar.home), "TMPDIR": "/tmp", "TZ": "UTC",
        "LANG": "C.UTF-8", "LC_ALL": None, "PYTHONHASHSEED": "0", "BELLJAR": "1",
        "CARGO_NET_OFFLINE": "true",
    }
    assert {name: env.get(name) and jar.unmoved(env[name]) for name in expected} == expected


def test_only_the_allowlist_is_passed_on(jar):
    passed = {"CI": "1", "GITHUB_ACTIONS": "true", "TERM": "vt100", "NO_COLOR": "1", "CC": "cc"}
    dropped = [
        "BASH_ENV", "CARGO_TARGET_DIR", "RUSTC_WRAPPER", "GITHUB_TOKEN", "PIP_INDEX_URL",
        "AWS_SECRET_ACCESS_KEY", "SSH_AUTH_SOCK", "https_proxy", "CI_JOB_TOKEN", "PATHS", "ci",
        "XDG_SESSION_ID", "DBUS_SESSION_BUS_ADDRESS",
    ]
    caller = {**passed, **dict.fromkeys(dropped, "made-up")}
    env = environment(jar.run("--", "env", "-0", env=caller))
    assert {name: env.get(name) for name in caller} == {**passed, **dict.fromkeys(dropped)}


def test_a_prefix_passes_tens_of_thousands_of_variables(jar):
    many = {f"MANY_{number}": str(number) for number in range(30_000)}
    result = jar.run("--env", "MANY_*", "--env", "MANY_7=again", "--", "env", env=many)
    lines = [line for line in result.out.splitlines() if line.startswith("MANY_")]
    assert lines == [f"{name}={value}" for name, value in (many | {"MANY_7": "again"}).items()]


def test_env_passes_sets_and_matches_prefixes(jar):
    caller = {"A": "1", "APP_X": "2", "APP_": "3", "APPLE": "4", "B": "old"}
    settings = ["A", "APP_*", "B=a b=c\n*", "EMPTY=", "UNSET", "TZ=Europe/Oslo"]
    options = [f"--env={setting}" for setting in settings]
    env = environment(jar.run(*options, "--", "env", "-0", env=caller))
    assert [env.get(name) for name in [*caller, "EMPTY", "UNSET", "TZ"]] == (
        ["1", "2", "3", None, "a b=c\n*", "", None, "Europe/Oslo"]
    )


def test_an_empty_value_clears_a_list(user_jar):
    script = "echo ${A-unset} $B"
    assert user_jar.sh(script, "--env", "A=1", "--env", "", "--env", "B=2").out == "unset 2"


@pytest.mark.parametrize("proc", [FRESH_PROC, "host"])
@alone
def test_no_ancestors_environment_can_be_read(jar, proc):
    search = "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | grep -ac 'made[-]up-42'"
    how = {"env": {"TOKEN": "made-up-42"}, "prefix": ["sh", "-c", '"$@"; exit', "sh"]}
    assert jar.outside.sh(search, **how).out != "0"
    assert jar.sh(search, "--proc", proc, **how).check(1).stdout == "0\n"


def test_the_command_starts_with_no_environment_from_the_caller(jar):
    seen = jar.sh("id -u; cd; pwd", env=dict.fromkeys(["PATH", "HOME", "LANG"])).out
    assert jar.unmoved(seen) == f"{jar.inner_uid}\n/home/belljar"


def test_the_locale_is_utf8(jar):
    assert jar.run("--", "locale", "charmap", env={"LANG": "POSIX"}).out == "UTF-8"


def test_the_callers_umask_and_signal_state_are_reset(jar):
    def spoil():
        os.umask(0o777)
        for number in [signal.SIGINT, signal.SIGCHLD, signal.SIGPIPE, signal.SIGRTMIN + 3]:
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())

    probe = ["grep", "-E", "^(Umask|SigBlk|SigIgn)", "/proc/self/status"]
    clean = ["0022", "0" * 16, "0" * 16]
    outside = jar.outside.run(*probe, before=spoil).out.split()[1::2]
    assert not set(outside) & set(clean)
    assert jar.run("--", *probe, before=spoil).out.split()[1::2] == clean
    jar.sh("touch ~/f f && cat /etc/hosts && exit 3", before=spoil).check(3)


@pytest.mark.parametrize("count", [1, 2, None])
def test_the_command_and_init_have_the_callers_cpus(jar, count):
    cpus = sorted(os.sched_getaffinity(0))[:count]
    code = "import os; print([sorted(os.sched_getaffinity(pid)) for pid in (0, os.getppid())])"
    assert jar.python(code, before=lambda: os.sched_setaffinity(0, cpus)).out == str([cpus, cpus])


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_closed_standard_stream_leads_to_none_of_belljars_own(jar, closed):
    script = "ls -l /proc/$$/fd | grep -E ' [012] -> ' | grep -qvE 'pipe:|/dev/null' || exit 3"
    jar.sh(script, prefix=["sh", "-c", f'exec "$@" {closed}', "sh"]).check(3)


def test_resource_limits_are_the_callers(jar):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 2000))

    assert jar.sh("ulimit -Sn; ulimit -Hn", before=limit).out.split() == ["64", "2000"]


def test_a_subreaper_caller_gets_no_orphans(jar):
    code = f"""
        import ctypes, os, subprocess
        ctypes.CDLL(None).prctl({kernel.PR_SET_CHILD_SUBREAPER}, 1, 0, 0, 0)
        subprocess.run("exec {jar.belljar} --quiet -- sh -c 'sleep 600 &'", shell=True, check=True)
        try:
            while pid := os.wait()[0]:
                print("reaped", pid)
        except ChildProcessError:
            pass
    """
    assert jar.outside.python(code).out == ""


def test_the_clock_and_the_random_sources_are_left_alone(jar):
    script = "date +%s; od -An -N16 -tx8 /dev/urandom | tr -d ' '"
    runs = [runner.sh(script).out.split() for runner in (jar.outside, jar, jar, jar.outside)]
    times = [int(time) for time, _ in runs]
    assert times == sorted(times)
    assert len({noise for _, noise in runs}) == 4
