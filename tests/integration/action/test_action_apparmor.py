"""The action on a runner that restricts user namespaces, as Ubuntu does since 24.04.

No policy changes. The sysctl is a file in the lab, apparmor_parser a mock that notes the profile,
and the restriction a seccomp filter on each belljar whose path that profile does not name. It
refuses Landlock too, or the action would go on with the filter seal.
"""

import errno
import re
from pathlib import Path

import pytest

from harness import kernel
from harness.github import Job, annotations
from harness.hostile import HAS_BIT, Refusal, policy

SYSCTL = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
WITHOUT_RIGHTS = """
    #include <errno.h>
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
        struct sock_filter steps[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
            BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_landlock_restrict_self, 1, 0),
            BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mount_setattr, 0, 1),
            BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW) };
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 5, steps });
        return execv(argv[1], argv + 1);
    }
"""


def ubuntu(jar, restricted=True):
    """A job on such a runner. Its `loaded` holds the profiles that the kernel would have."""
    job = Job(jar)
    for folder in "/proc/sys/kernel", "/usr/local/lib", "/usr/sbin", "/sbin":
        jar.lab.mount("tmpfs", folder, "tmpfs")
    SYSCTL.write_text(f"{int(restricted)}\n")
    jar.write("belljar.ini", "[sandbox]\nproc = host\n")  # that file masks /proc
    job.loaded = jar.write(jar.elsewhere / "loaded")
    job.mock("apparmor_parser", f'test "$1" != --replace || cat "$3" >>{job.loaded}')
    job.env["BUILT"] = jar.write(jar.elsewhere / "belljar", f"""\
        #!/bin/sh
        grep -qF "\\"$0\\" flags" {job.loaded} && exec {jar.binary} "$@"
        exec {jar.compile(WITHOUT_RIGHTS)} {jar.binary} "$@"
    """, 0o755)
    return job


def failure(job):
    [(level, text)] = annotations(job.use(run="echo ran").check(125))
    assert level == "error" and "cannot start a jar" in text
    job.sh("command -v belljar").check(1)
    return text


def test_a_copy_at_a_plain_path_gets_the_profile(jar):
    job = ubuntu(jar)
    assert job.use(run="echo in $BELLJAR").out.endswith("in 1")
    program = job.sh("command -v belljar").out
    assert re.fullmatch(r"/usr/local/lib/belljar/\w+/belljar", program)
    job.sh("belljar -- true").check()
    name = "belljar" + program.replace("/", ".")
    profile = job.loaded.read_text()
    assert f'\nprofile {name} "{program}" flags=(unconfined) {{\n  userns,' in profile
    assert SYSCTL.read_text() == "1\n"
    assert [call.split()[1].rpartition("/")[2] for call in job.calls("sudo")] == (
        [] if jar.is_root else ["true", "install", "mv", "apparmor_parser"])

    [cached] = job.cache.glob("*/*/bin/belljar")
    jar.outside.run(cached, "--", "true").check(125)


def test_a_second_use_needs_no_sudo_until_the_next_boot(user_jar):
    job = ubuntu(user_jar)
    job.use().check()
    calls = job.calls("sudo")
    job.use(run="true").check()
    assert job.calls("sudo") == calls
    job.loaded.write_text("")
    job.use(run="true").check()


def test_a_damaged_copy_is_replaced(user_jar):
    job = ubuntu(user_jar)
    job.use().check()
    Path(job.sh("command -v belljar").out).write_text("#!/bin/sh\n")
    job.use(run="exit 3").check(3)


def test_no_profile_is_loaded_where_a_jar_starts_without(user_jar):
    job = ubuntu(user_jar)
    job.env["BUILT"] = user_jar.binary
    job.use(run="true").check()
    assert job.calls("apparmor_parser") == job.calls("sudo") == []


def test_no_profile_is_loaded_where_apparmor_is_not_the_cause(user_jar):
    job = ubuntu(user_jar, restricted=False)
    assert "AppArmor profile" not in failure(job)
    assert job.calls("apparmor_parser") == job.calls("sudo") == []


@pytest.mark.parametrize("mock, script, words, copied", [
    ("apparmor_parser", None, "only the host can load a profile", False),
    ("apparmor_parser", "echo 'Could not open abi/4.0' >&2; exit 1", "needs AppArmor 4", False),
    ("sudo", "echo 'sudo: a password is required' >&2; exit 1", "asks for a password", False),
    ("install", "exit 1", "cannot be copied", False),
    ("apparmor_parser", 'test "$1" != --replace', "cannot load the profile", True),
])
def test_what_stands_in_the_way_is_named_with_doctors_remedy(user_jar, mock, script, words, copied):
    job = ubuntu(user_jar)
    if script:
        job.mock(mock, script)
    else:
        (job.mocks / mock).unlink()
    text = failure(job)
    assert words in text and "apparmor_parser --replace" in text
    assert Path("/usr/local/lib/belljar").exists() == copied


def test_a_profile_that_does_not_help_fails_the_set_up(user_jar):
    job = ubuntu(user_jar)
    job.mock("apparmor_parser", "")
    assert "failed" in failure(job)


NO_NAMESPACES = Refusal("clone", errno.EPERM, 0, HAS_BIT, kernel.CLONE_NEWUSER)


def test_a_default_container_is_told_of_the_filter_seal_and_never_given_it_unasked(jar):
    job = Job(jar)
    jar.before = policy(NO_NAMESPACES)
    installed = job.use().check()
    assert "each run needs --seal auto" in installed.stdout + installed.stderr
    assert "ran" not in job.use(run="echo ran").check(125).stdout.split()
    assert job.use(run="echo ran", options="--seal auto").out.endswith("ran")


def test_a_container_without_landlock_gets_doctors_remedy(jar):
    job = Job(jar)
    jar.before = policy(NO_NAMESPACES, Refusal("landlock_create_ruleset", errno.ENOSYS))
    text = failure(job)
    assert "seccomp=unconfined" in text and "--seal auto" not in text


def test_the_set_up_does_not_judge_a_project_that_is_not_ready(user_jar):
    user_jar.write("belljar.ini", "[sandbox]\nread = made-later\nwrite = target\n")
    Job(user_jar).use().check()
    assert not (user_jar.workspace / "target").exists()
