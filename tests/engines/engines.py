"""The engines. Each runs a command in a new container of one image, with a workspace at /work.

The options that all containers get say only which network there is, and where the files are.
"""

import copy
import json
from typing import NamedTuple

from world import BRIDGE, USER_NETWORK, World

BELLJAR = "/usr/bin/belljar"
IMAGE = "localhost/suite"
USER_ID = 1000
CALLERS = {
    "root": (0, None), "root-no-capabilities": (0, "ALL"),
    "user": (USER_ID, None), "user-no-capabilities": (USER_ID, "ALL"),
}


class Container(NamedTuple):
    engine: "Engine"
    uid: int
    dropped: str | None  # as for --cap-drop
    workspace: str  # on the engine's machine
    changes: tuple = ()  # what a remedy has asked for: options, or the names of capabilities

    def run(self, *argv):
        return self.engine.run(self, argv)

    def sh(self, script):
        return self.run("sh", "-ec", script)


class Engine:
    def __init__(self, machine):
        self.machine = machine

    def give(self, folder, uid):
        """Makes a folder of the machine's belong to that user of the containers."""
        self.machine.run("chown", "-R", f"{uid}:{uid}", folder).check()


class CommandLine(Engine):
    """Podman takes Docker's options."""

    def run(self, container, argv):
        dropped = ["--cap-drop", container.dropped] if container.dropped else []
        return self.call(
            "run", "--rm", *self.options, "--user", container.uid, *dropped,
            "--volume", f"{BELLJAR}:{BELLJAR}:ro", "--volume", f"{container.workspace}:/work",
            "--workdir", "/work", *" ".join(container.changes).split(), IMAGE, *argv)


class Podman(CommandLine):
    # The machine's cgroups are read-only, and its own limits may be below Podman's defaults.
    options = ["--network=none", "--cgroups=disabled", "--ulimit=nofile=1024:1024",
               "--ulimit=nproc=4096:4096"]

    def __init__(self, machine, user=None):
        super().__init__(machine)
        self.user = user
        machine.write("/etc/containers/containers.conf",
                      '[engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n')
        self.call("import", "/srv/image.tar", IMAGE).check()
        self.version = self.call("--version").out

    def call(self, *words):
        return self.machine.run("podman", *words, user=self.user)

    def give(self, folder, uid):
        if not self.user:
            return super().give(folder, uid)
        super().give(folder, self.user)
        self.call("unshare", "chown", "-R", f"{uid}:{uid}", folder).check()


class Docker(CommandLine):
    options = ["--network=none"]
    daemon_options = ["--bridge=none", "--iptables=false"]
    archive = "/srv/image.tar"

    def __init__(self, machine):
        super().__init__(machine)
        machine.sh("""
            setsid containerd >/run/containerd.log 2>&1 &
            until ctr version; do sleep 1; done
            setsid dockerd --containerd /run/containerd/containerd.sock \\
                "$@" >/run/dockerd.log 2>&1 &
            until docker version; do kill -0 $! || { cat /run/dockerd.log; exit 1; }; sleep 1; done
        """, *self.daemon_options).check()
        self.call("import", self.archive, IMAGE).check()
        self.version = self.call("--version").out

    def call(self, *words):
        return self.machine.run("docker", *words)


class PlainDocker(Docker):
    """Gives its containers no option. They have the real suites, and a bridge to `world`."""

    options = []
    daemon_options = [f"--bip={BRIDGE}"]
    archive = "/srv/suites/image.tar"

    def __init__(self, machine):
        self.world = World(machine)
        super().__init__(machine)
        self.call("network", "create", "--subnet", USER_NETWORK, "services").check()


class Runc(Engine):
    """With what `runc spec` writes: a read-only root, three capabilities and no seccomp filter."""

    def __init__(self, machine):
        super().__init__(machine)
        self.spec = json.loads(machine.sh("""
            mkdir -p /srv/bundle/rootfs/work
            cd /srv/bundle
            tar -xf /srv/image.tar -C rootfs
            touch "rootfs$1"
            runc spec
            cat config.json
        """, BELLJAR).out)
        self.version = machine.run("runc", "--version").out.splitlines()[0]

    def run(self, container, argv):
        spec = copy.deepcopy(self.spec)
        process = spec["process"]
        process.update(args=argv, terminal=False, cwd="/work",
                       user={"uid": container.uid, "gid": container.uid})
        for kind in ["bounding", "effective", "permitted", "ambient"]:
            held = process["capabilities"].get(kind, [])
            process["capabilities"][kind] = [
                name for name in held if container.dropped not in ("ALL", name[4:])
            ] + list(container.changes)
        spec["mounts"] += [
            {"source": BELLJAR, "destination": BELLJAR, "options": ["bind", "ro"]},
            {"source": container.workspace, "destination": "/work", "options": ["bind"]},
        ]
        self.machine.write("/srv/bundle/config.json", json.dumps(spec))
        # That option makes it go on where it may not write to the cgroups.
        return self.machine.run("runc", "--rootless=true", "run", "--bundle", "/srv/bundle", "job")
