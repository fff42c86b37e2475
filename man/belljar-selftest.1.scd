belljar-selftest(1)

# NAME

belljar-selftest - find out why a jar does not start, check that it is sealed, and check a record

# SYNOPSIS

*belljar doctor* [*--json*] [_SETTINGS_]++
*belljar selftest* [*--record* _FILE_] [*--quiet*] [*--seal auto*] [*--proc host*]++
*belljar verify* _FILE_

Each exits 0 for yes, 1 for no, and 125 for a usage error.

# DOCTOR

If a jar does not start, run *belljar doctor*. It builds a real jar with your settings,
which creates any missing *write* folders, and prints a status for each step:

*ok*
	The step works.

*fallback*
	belljar used a second choice, and says what that costs and how to avoid it. The
	answer is still yes.

*failed*
	No command would start. The remedy follows. After a refused _/proc_, doctor goes
	on with *--proc host* to show whether that would help.

*untried*
	An earlier failure prevented this step.

*--json* prints one object. The steps are plan, seal, namespaces, ids, mounts, proc, sys,
workspace, network, watcher, privileges and command. The filter seal has no namespaces,
ids, proc or sys.

```
{"format": 1, "ok": false, "seal": "namespaces", "steps": [
  {"name": "proc", "status": "failed",
   "details": ["cannot mount a fresh /proc: Operation not permitted"],
   "remedy": ["the host's /proc is masked (at /proc/bus), ...", "..."]}]}
```

# HOSTS THAT REFUSE A JAR

A run, doctor and the selftest print the same remedy. It names everything that they find
in the way, so one restart of a container is enough. The smallest change comes first,
and each line that starts with "or" is an alternative.

Where the filter seal would work, the remedy offers *--seal auto* first, which needs no
change to the host. *belljar*(7) says where that seal is weaker. The rest of this section
is about getting namespaces.

The remedies for Docker 26, Podman 5.4 and runc 1.1 are tested in those engines. Those
for Kubernetes, systemd and SELinux are tested only against imitations. belljar cannot
run in a chroot, on an initial RAM disk, or before Linux 5.12.

## Podman

Pass belljar *--proc host*, which *belljar*(7) describes. The container needs no change,
rootful or rootless. On a host with AppArmor, a rootful container also needs
*--security-opt apparmor=unconfined*.

Podman masks parts of _/proc_ and _/sys_, so the kernel refuses fresh ones. For a jar
that has them, start the container with *--security-opt unmask=ALL* instead.

## Docker

Docker refuses user namespaces and mounts. Start the container with *--security-opt
seccomp=unconfined* and, on a host with AppArmor, *--security-opt apparmor=unconfined*.
That weakens the container, but needs neither *--privileged* nor a capability.

Then pass belljar *--proc host*. For a jar with a fresh _/proc_ and _/sys_, add
*--security-opt systempaths=unconfined* instead.

## runc, and containers without capabilities

What *runc spec* writes masks _/proc_ too, so pass *--proc host*. An ordinary user needs
nothing else, even after *--cap-drop ALL*. Root needs CAP_SETUID, CAP_SETGID and
CAP_DAC_OVERRIDE, and for the selftest also CAP_SETFCAP.

## Kubernetes

A pod's _/proc_ is masked. Set _procMount: Unmasked_ and _hostUsers: false_, or pass
*--proc host*, which *belljar*(7) describes. Set any seccomp or AppArmor profile to
_Unconfined_.

## User namespaces are off or used up

doctor names the sysctl to change: _kernel.unprivileged_userns_clone_ or one of
_user.max\_\*\_namespaces_.

## Ubuntu 24.04 and later

Where _kernel.apparmor_restrict_unprivileged_userns_ is 1, belljar needs an AppArmor
profile. On a throwaway CI machine, it is simpler to set that sysctl to 0.

belljar installs a profile as _share/belljar/apparmor/belljar_ under its prefix, and the
Debian package loads it if AppArmor 4 is present. For a binary at another path, doctor
prints the commands that write and load a separate profile. Both ways are tested with
AppArmor 4.1 on Debian 13's kernel. That kernel lacks the sysctl, so a profile that
denies user namespaces stands in for it; Ubuntu's own kernel is not tested.

The profile confines nothing. It lets belljar, and every command that it runs, make user
namespaces and use capabilities in them. Any local user, and anyone who can replace the
binary, can then reach the kernel code that the restriction closes. Weigh that on a
shared machine.

# SELFTEST

*belljar selftest* checks that jars on this host are sealed: nothing gets in or out
unasked. It plants made-up secrets, starts mock servers, and tries to reach them from
seven jars at once. A refusal counts only if the same probe, the _control_, succeeds
without a jar. It checks:

- that variables, files and agents' sockets are hidden, and that parallel runs each have
  a fresh home and _/tmp_;
- writes to the workspace and to other paths;
- the time zone, locale, hash seed, umask and descriptors;
- the namespaces, ids, capabilities and seccomp filter;
- that TCP, UDP and DNS are blocked, reported and give status 86, while loopback and
  route probes work;
- that the proxy serves an allowed host, refuses another, and cannot be bypassed.

The selftest needs only the binary. It runs in its own network and mount namespaces, so
it sends nothing and leaves no file even if a jar leaks. It reads no _belljar.ini_ and
does not try your workspace; use *explain* and *doctor* for those. It takes *--seal*,
*--proc*, *--workspace-mode*, *--tmpfs-size* and *--timeout* (60 seconds for each jar by
default). *--quiet* prints only failed checks. The last line names the seal.

A jar that cannot start is a failure. With namespaces, a check is skipped, with its
reason, only if it needs IPv6, nftables, root or a fresh _/proc_, or if the host refuses
a system call before the jar's filter sees it. Blocking is checked even without nftables.

*--record* writes the observations, without any secret's value. With *--record -* they
go to standard output, and the list of checks to standard error.

```
{"format": 1, "selftest": "0.1.0", "verdict": "passed", "exit_code": 0,
 "error": null, "seconds": 0.21, "kernel": "6.12.0", "seal": "namespaces",
 "conditions": {"pid_namespace": true, "nftables": true, "ipv6": true,
                "host_root": false, "second_user": true, "own_network": true,
                "address4": true, "address6": true, "mock_resolver": true,
                "tmp": true, "landlock_scopes": true, "etc_file": false},
 "fallbacks": [],
 "checks": [{"name": "udp", "jar": "refused: EPERM", "control": "reached",
             "result": "passed"}]}
```

_selftest_ is belljar's version, and _verdict_ is _passed_ or _failed_. _error_ and
_fallbacks_ are as in *belljar-record*(5). _seal_ and _conditions_ decide which checks
apply; an older record has no _seal_, and only the first four conditions. _jar_ and
_control_ hold a word, perhaps with details after a colon, or null if nothing was
observed. _result_ is _passed_, _failed_ or _skipped_.

## The filter seal

In a default container or pod, run *belljar selftest --seal auto*. It proves the seal
that a run with that option would get. Under the filter seal it skips what only
namespaces give, such as a private _/tmp_ and loopback, and also checks:

- that the real workspace and home cannot be written, that hidden and withheld files
  cannot be read, and that a host file's mode, owner, times and attributes cannot change;
- that a command that keeps uid 0 cannot read root's own files in _/etc_, write to
  _/proc_ or make a set-id file;
- each call that can send, the socket options and control messages that choose a route,
  and the families and protocols that belljar cannot watch;
- that a resolver on loopback is not asked, and that a nested jar cannot open what the
  outer one blocks;
- signals, keyrings, and that the copies are removed.

Where the host allows namespaces, the selftest still runs in its own. Where it does not,
the selftest keeps itself in as follows, even if a jar leaks:

- Its mock servers listen on free ports of the machine's own addresses, and answer no
  other machine. The probes are told no other address, so no packet leaves.
- No probe looks a name up. They ask only a mock resolver, on port 53 of an unused
  loopback address.
- Its files lie in a new folder in *TMPDIR*, _/var/tmp_ or _/tmp_, apart from one socket
  in _/tmp_. They are removed even if the selftest is killed.

A check that cannot have its control there is skipped, with the reason, so read the
skipped lines. A container with *--network none* has no address for a mock host, and
most checks of the network are skipped. Those of the resolver need port 53, which Docker
allows every user but some pods allow only root. Those of uid 0 need a caller that is
root, and that of signals needs Linux 6.12.

The selftest cannot run inside a jar under the filter seal, which would block its controls.

# VERIFY

*belljar verify* reads the record of a run, of stages or of a selftest; *-* means
standard input. It works out the verdict and exit status again from the observations,
prints them, and exits 0 only if the verdict is _passed_. Records are not signed, so it
finds damage and careless edits, but not a thorough forgery.

It rejects a record with status 1, nothing on standard output, and one of these reasons
on standard error:

*incomplete*
	The record breaks off, or lacks a field or a check.

*contradicts itself*
	A verdict, status, result or count does not follow from the rest, or a field
	appears twice.

*newer*
	The format or a check is unknown. Unknown fields are ignored.

*malformed*, *not JSON*, *too large*
	A value has the wrong type or range, a number exceeds 64 bits, or the record
	exceeds 8 million values or 64 levels.

A file over 256 MiB is not read, which gives status 125.

# SEE ALSO

*belljar*(1), *belljar-record*(5), *belljar*(7)
