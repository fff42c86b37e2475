"""What an overlay would get wrong, and files of the host's that must not come back."""

import errno
import os
import shutil
import struct

import pytest

from harness import kernel
from harness.hostile import Refusal, policy
from harness.trees import need_overlay

ACL_USER_OBJ, ACL_USER, ACL_GROUP_OBJ, ACL_MASK, ACL_OTHER = 1, 2, 4, 16, 32


def grant(path, uid, kind):
    entries = [(ACL_USER_OBJ, 7, -1), (ACL_USER, 7, uid), (ACL_GROUP_OBJ, 5, -1), (ACL_MASK, 7, -1),
               (ACL_OTHER, 5, -1)]
    value = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    os.setxattr(path, f"system.posix_acl_{kind}", value)


@pytest.mark.parametrize("folder", [".", "var", "var/log"])
def test_a_checkout_with_an_access_list_can_be_edited(root_jar, jar, folder):
    for number in range(100):
        jar.write(f"file{number}")
    grant(jar.mkdir(folder), 5555, "default")
    jar.write("var/log/f", "old")
    assert jar.sh("echo new >> var/log/f && touch var/log/g && cat var/log/f").out == "oldnew"


def test_an_access_list_of_the_callers_own_needs_no_copy(jar):
    need_overlay()
    grant(jar.workspace, jar.uid, "default")
    jar.write("sub/f", "old")
    result = jar.sh("echo new >> sub/f", record=True).check()
    assert result.record["workspace_mode"] == "overlay"


def test_a_file_of_another_group_can_be_edited(root_jar, jar):
    os.chown(jar.write("sub/f", "old"), -1, 5555)
    assert jar.sh("echo new >> sub/f && cat sub/f").out == "oldnew"


@pytest.mark.parametrize("mount_below", [False, True])
@pytest.mark.parametrize("options", [[], ["--read", "/etc"]], ids=["plain", "read"])
def test_the_host_cannot_bring_its_resolver_back(jar, lab, mount_below, options):
    etc = jar.mkdir(jar.elsewhere / "etc")
    for name in ["passwd", "group", "hosts", "nsswitch.conf", "resolv.conf", "ld.so.cache"]:
        shutil.copy(f"/etc/{name}", etc)
    if mount_below:
        lab.bind(jar.write("mounted", "mounted"), jar.write(etc / "other"))
    lab.bind(etc, "/etc")
    script = "cat /etc/other; echo; read go; getent hosts api.test; :"
    run = jar.start(*options, "--", "sh", "-c", script, stdin=-1)
    assert run.readline() == ("mounted" if mount_below else "")
    jar.write(etc / "new", "nameserver 127.0.0.53\n").rename(etc / "resolv.conf")
    assert "api.test" in run.finish("\n").check(86).stderr


def test_container_root_can_add_to_a_cache(root_jar):
    need_overlay()
    root_jar.before = lambda: kernel.prctl(kernel.PR_CAPBSET_DROP, kernel.CAP_SYS_ADMIN)
    cargo = root_jar.home / ".cargo"
    root_jar.write(cargo / "bin/cargo", "", 0o755)
    for name in ["a/b/entry", "a/b/entry.lock", "private/entry"]:
        root_jar.write(cargo / "registry" / name, "old ")
    (cargo / "registry/private").chmod(0o700)
    script = """cd ~/.cargo/registry && echo new >> a/b/entry.lock && echo new > a/b/more &&
        mkdir private && cat a/b/*"""
    path = f"{cargo}/bin:{root_jar.env['PATH']}"
    assert root_jar.sh(script, env={"PATH": path}).out.split() == ["old", "old", "new", "new"]
    assert (cargo / "registry/a/b/entry.lock").read_text() == "old "


@pytest.mark.parametrize("old_kernel", [False, True])
def test_a_folder_in_a_cache_can_be_made_again(jar, old_kernel):
    cargo = jar.home / ".cargo"
    jar.write(cargo / "bin/cargo", "", 0o755)
    entry = jar.write(cargo / "registry/old/entry")
    if old_kernel:
        jar.before = policy(Refusal("fgetxattr", errno.EOPNOTSUPP))
    script = "cd ~/.cargo/registry && rm -r old && mkdir old && ls old && stat -fc %T ."
    result = jar.sh(script, env={"PATH": f"{cargo}/bin:{jar.env['PATH']}"})
    assert result.out in (["tmpfs"] if old_kernel else ["tmpfs", "overlayfs"])
    assert entry.exists()


def test_a_new_folder_can_be_renamed_in_a_large_cache(jar):
    cargo = jar.home / ".cargo"
    jar.write(cargo / "bin/cargo", "", 0o755)
    first = jar.write(cargo / "registry/first")
    for number in range(4000):
        os.link(first, first.with_name(str(number)))
    code = """
        import os
        os.chdir(os.path.expanduser("~/.cargo/registry"))
        os.makedirs("draft/part")
        os.rename("draft", "done")
        print(os.listdir("done"), [name for name in os.listdir() if name[0] in ".d"])
    """
    path = f"{cargo}/bin:{jar.env['PATH']}"
    assert jar.python(code, env={"PATH": path}).out == "['part'] ['done']"
