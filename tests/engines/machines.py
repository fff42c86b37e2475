"""The Debian 13 machines that the engines run on. None has a way out, and none lasts.

    machine.run("podman", "ps", user="ci").check()
    machine.sh("echo $0").out
    machine.write("/usr/local/bin/belljar", data, mode="755")
"""

import base64
import contextlib
import json
import os
import select
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

from harness.jar import Result, wait_until

AGENT = Path(__file__).with_name("agent.py")
STORE = Path(os.environ["BELLJAR_ENGINES"])
TIMEOUT = 900

# The engines write to /var/lib and /home, and cannot keep their layers on an overlay.
ENTER = """
set -eu
ip link set lo up
mkdir upper work root home
mount -t overlay -o "lowerdir=$1/root,upperdir=upper,workdir=work" overlay root
for path in var/lib/containers var/lib/containerd var/lib/docker srv/work; do
    mkdir -p $path root/$path
    mount --bind $path root/$path
done
mkdir root/srv/suites
mount --bind -o ro "$1/suites" root/srv/suites
cp -a root/home/. home
mount --bind home root/home
mount -t proc proc root/proc
mount -t sysfs -o ro sysfs root/sys
mount --bind -o ro "$(findmnt -fnt cgroup2 -o TARGET)" root/sys/fs/cgroup
mount -t tmpfs -o mode=755 run root/run
mount -t tmpfs -o mode=755 dev root/dev
mkdir root/dev/pts root/dev/shm
mount -t devpts -o ptmxmode=666 devpts root/dev/pts
mount -t tmpfs shm root/dev/shm
for name in null zero full random urandom tty; do cp -a /dev/$name root/dev; done
ln -s pts/ptmx root/dev/ptmx
ln -s /proc/self/fd root/dev/fd
cd root
pivot_root . mnt
umount --lazy /mnt
mount --make-rshared /
exec sh -c 'python3 -c "$0"; :' "$2"
"""

# The guest's first process. It stays a shell, which reaps what the daemons leave.
BOOT = """\
#!/bin/sh
export PATH=/usr/sbin:/usr/bin
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t securityfs securityfs /sys/kernel/security
mkdir -p /dev/shm /srv/work
mount -t tmpfs shm /dev/shm
mount --make-rshared /
modprobe -a virtio_console qemu_fw_cfg
ip link set lo up
until [ -e /dev/vport0p1 ] || [ -e /dev/vport1p1 ]; do sleep 0.1; done
cp /sys/firmware/qemu_fw_cfg/by_name/opt/agent/raw /run/agent.py
python3 /run/agent.py <>"$(echo /dev/vport?p1)" >&0
"""


class Machine(contextlib.ExitStack):
    def __init__(self, argv, folder):
        super().__init__()
        self._log = folder / "log"
        with self._log.open("a") as log:
            self._process = subprocess.Popen(
                argv, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)

    def close(self):
        with contextlib.suppress(BrokenPipeError), self._process:
            self._process.kill()
        super().close()

    def run(self, *argv, user=None, input=b""):
        argv = [str(word) for word in argv]
        if user:
            argv = ["setpriv", "--reset-env", "--init-groups", "--reuid", user, "--regid", user,
                    *argv]
        with self._log.open("a") as log:
            print(time.strftime("%T"), shlex.join(argv)[:500], file=log)
        request = {"argv": argv, "input": base64.b64encode(input).decode(), "timeout": TIMEOUT}
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
        answered = select.select([self._process.stdout], [], [], TIMEOUT + 60)[0]
        answer = answered and self._process.stdout.readline()
        assert answer, f"the machine does not answer:\n{self._log.read_text(errors='replace')}"
        return Result(argv, *json.loads(answer))

    def sh(self, script, *words, **how):
        return self.run("sh", "-ec", script, "sh", *words, **how)

    def write(self, path, content, mode="644"):
        content = content.encode() if isinstance(content, str) else content
        self.sh('mkdir -p "${1%/*}"; cat >"$1"; chmod $2 "$1"', path, mode, input=content).check()


def in_namespaces(folder, prefix=()):
    """On this machine's kernel. Its cgroups are read-only there, so no engine changes them."""
    return Machine([*prefix, "unshare", "--mount", "--net", "--pid", "--uts", "--ipc", "--cgroup",
                    "--kill-child", "sh", "-c", ENTER, "sh", STORE, AGENT.read_text()], folder)


def remove_cgroup(top):
    wait_until(lambda: "populated 0" in (top / "cgroup.events").read_text())
    for path, _, _ in os.walk(top, topdown=False):
        os.rmdir(path)


def in_a_cgroup(folder):
    """The same for Docker, which cannot do without cgroups. It sees only a new one of its own."""
    tree = subprocess.check_output(["findmnt", "-fnt", "cgroup2", "-o", "TARGET"], text=True)
    ours = Path("/proc/self/cgroup").read_text().partition("0::")[2]
    cgroup = Path(tempfile.mkdtemp(prefix="belljar-", dir=tree.strip() + ours.strip()))
    machine = in_namespaces(folder, ["sh", "-ec", 'echo 0 >"$0/cgroup.procs"; exec "$@"', cgroup])
    machine.callback(remove_cgroup, cgroup)
    # dockerd tunes the kernel. Only the network's settings are the namespace's own.
    machine.sh("""
        umount /sys/fs/cgroup
        mount -t cgroup2 cgroup2 /sys/fs/cgroup
        mount --make-private /proc
        mount --bind /proc/sys/net /proc/sys/net
        mount --rbind /proc/sys /proc/sys
        mount -o remount,bind,ro /proc/sys
    """).check()
    return machine


def under_qemu(folder):
    """On Debian's kernel, which has AppArmor. There is no network card."""
    accelerator = os.environ["VM_ACCEL"]
    (folder / "boot").write_text(BOOT)
    (folder / "agent").write_text(AGENT.read_text())
    (folder / "disk").symlink_to(STORE / "disk")
    start = "modprobe qemu_fw_cfg; exec sh /sys/firmware/qemu_fw_cfg/by_name/opt/boot/raw"
    # Without norandmaps, the emulator translates each program anew every time that it starts.
    options = "console=ttyS0 quiet panic=-1 mitigations=off norandmaps root=/dev/vda rw"
    return Machine([
        "qemu-system-x86_64", "-accel", accelerator, *["-cpu", "host"] * (accelerator == "kvm"),
        "-m", "3G", "-no-reboot", "-nodefaults", "-nic", "none", "-display", "none",
        "-kernel", STORE / "root/vmlinuz", "-initrd", STORE / "root/initrd.img",
        "-append", f'{options} init=/bin/sh -- -c "PATH=/usr/sbin:/usr/bin; {start}"',
        "-drive", "file=disk,format=raw,if=virtio,snapshot=on",
        "-fw_cfg", "opt/boot,file=boot", "-fw_cfg", "opt/agent,file=agent",
        "-chardev", "file,id=console,path=log,append=on", "-serial", "chardev:console",
        "-chardev", "stdio,id=agent,signal=off", "-device", "virtio-serial",
        "-device", "virtserialport,chardev=agent",
    ], folder)
