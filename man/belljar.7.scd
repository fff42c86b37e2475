belljar(7)

# NAME

belljar - what the jar holds, how it differs from the host, and what it protects

# DESCRIPTION

The _jar_ is the sandbox in which *belljar*(1) runs a command. A suite that passes
outside, and needs neither network nor secrets, should pass in it with no options. If
belljar cannot seal the jar, the command does not start.

belljar needs Linux 5.12 or later with unprivileged user namespaces, on x86-64, arm64 or
riscv64. It is not set-uid and has no daemon. A jar can run inside a jar.

This page describes the default _seal_, which is made of namespaces. Where a host
refuses those, *--seal auto* takes another; see *THE TWO SEALS*.

# WHAT THE JAR HOLDS

*belljar explain* lists this for your machine and project.

## Processes

The jar has its own user, mount, network, pid, ipc, uts and cgroup namespaces. Its pid
1, _init_, is part of belljar. If belljar is killed, so is everything in the jar.

The command runs as user and group 1000, named *belljar*, with no other group and no
capability. It has *no_new_privs*, a new session keyring, umask 022 and default signal
handling. It cannot read the environment of belljar or its callers. The clock and the
sources of randomness are the host's.

A seccomp filter refuses vsock, io_uring, TIOCSTI and TIOCLINUX, for 32-bit programs
too. x32 programs do not run.

On a terminal the command shares your process group, so Ctrl-C, Ctrl-Z, *fg* and *nohup*
work. Elsewhere it has its own. belljar passes a signal on to the command, or to the
command's group if belljar's whole group got it.

## Network

The only interface is *lo*, with IPv4 and, if the host has it, IPv6. Ping works, and a
server can listen on any port, including port 53 of 0.0.0.0. The host name *belljar*,
*localhost*, *\*.localhost* and aliases such as *localhost.localdomain* resolve in both
families.

## Files

These come from the host, read-only, without the credentials that *belljar-secrets*(7)
lists:

- _/usr_, _/etc_, _/opt_, _/bin_, _/sbin_ and _/lib_\*.
- The stores of Nix, Guix, Snap and Homebrew, the package databases in _/var/lib_, and
  caches such as fontconfig's. apt's lists stay out, as their names may hold a token.
- The folders on *PATH* and the programs that their links lead to, but never your whole
  home, _/tmp_ or another shared folder.
- The command's program, and belljar itself, also as _/run/belljar/belljar_.
- The virtualenv or installation that holds any of these programs, *VIRTUAL_ENV*, and
  the interpreter of the workspace's _.venv_ or _venv_. With _~/.local/bin_ on *PATH*,
  the packages of *pip install --user* come too. *belljar-toolchains*(7) covers the
  other tools in your home.

These are fresh, and live in memory:

- _/tmp_, _/var/tmp_, _/dev/shm_ and _/run_, with _/run/postgresql_ and _/run/mysqld_.
  So are the folders in _/var_ of nginx, MySQL and PHP, if the host has them.
- The home, with the XDG folders and a git identity. Its path is your *HOME* if
  possible, and otherwise _/home/belljar_.
- The workspace's parent folder, which holds nothing else. It is writable if you can
  write to it outside and it is not shared, as _/home_ and _/srv_ are.
- _hosts_, _resolv.conf_, _nsswitch.conf_, _hostname_, _passwd_ and _group_ in _/etc_.
  The last two keep the host's system accounts.

_/proc_ and _/sys_ are the jar's own; _/sys_ is empty if the host refuses a fresh one.
_/sys/fs/cgroup_ shows your cgroup, so that runtimes such as the JVM find their limits.
Under cgroup version 2, a parent group's limit holds but cannot be read.

_/dev_ is minimal, and has your terminal as _/dev/console_. _/dev/log_ discards
messages. Message queues work, but _/dev/mqueue_ is absent. _/home_, _/media_, _/mnt_,
_/srv_, _/var/log_ and the like are empty and read-only. Nothing else is there.

## The workspace

The workspace is the project's folder. It appears at its usual path, writable, with its
modes and times. So does the repository of a linked git worktree or a submodule. belljar
does not show a path just because a workspace file names it, so objects borrowed by *git
clone --shared* or *--reference* need a *read*. So does an editable install from outside
the workspace.

The workspace is an overlay. belljar copies it instead, without sockets, devices and
access lists, in the cases below. Only a run's record shows which it chose, and why.

- The kernel is older than 6.6.
- The workspace contains a mount, or already lies on two overlays.
- The caller is root, and has no id-mapped mounts; see *RUNNING AS ROOT*.
- The host allows no seccomp listener; see *HOSTS THAT LACK A FEATURE*.
- An owner, group or access list names somebody else. belljar checks the top folder, and
  the 48 folders and 32 files nearest to it.

# NETWORK ATTEMPTS

An _attempt_ is one of these:

- A packet for an address that is not the jar's own. *connect*(2) fails at once with
  ENETUNREACH, a send fails with EPERM, and a ping gets an ICMP error.
- A DNS look-up of a name that is not the jar's own, even one under _.test_. The
  resolver, at 127.0.86.53, answers NXDOMAIN, or REFUSED for a class other than IN. The
  A and AAAA questions of a look-up count once.
- A request that belljar's proxy refuses; see *belljar-doors*(7).

These are not attempts:

- Unix sockets, netlink, and packets for 0.0.0.0, :: or any loopback address.
- A UDP *connect*(2) that sends nothing. A program that finds its own address in this
  way gets 127.0.86.1.
- A look-up or proxy request for a name under _.invalid_, or a look-up of a name that
  *allow* lists.
- Joining a multicast group, and multicast that could not leave the host: its TTL or hop
  limit is 0, its sender chose *lo*, or its group is in ff01::/16. Members in the jar
  receive it. Multicast from 127.0.86.1 is an attempt.

A nested jar reports its own attempts. If the command makes a network namespace, nothing
can leave that either, but belljar does not see attempts there.

The report names the process and the programs that started it, but never their
arguments. It says "sender unknown" if the process sent a datagram and closed the socket
at once. A process that is not dumpable is named only if it is the only such process in
the jar.

## Very many attempts

Attempts that do not fit the record or belljar's socket buffers (_net.core.rmem_max_, up
to 4 MB) are still counted. Ignored and waived ones have their own buffers, so a flood
of them neither fails a run nor hides another attempt.

That holds for about the first 120 names and 500 IPv4 addresses that you ignore or
waive, or 30 names if _net.core.optmem_max_ is 20 kB, as on Linux 6.1. Reverse look-ups
share the room for names. An overflow that only a later pattern covers fails the run.
Overflowing reverse look-ups are matched loosely: ignoring 192.0.2.0/25 covers those for
all of 192.0.2.0/24.

# THE END OF A RUN

## Processes that are still running

After the command exits, belljar waits while another process computes, keeps writing, or
waits for a slow reader of the run's output or of a connection to the outside. Once all
have been idle for a tenth of a second, it kills them and reports them as _leaks_. The
wait has limits:

- A _filter_ is a process whose input pipe has ended, such as *tee* in *exec > >(tee
  log)*. It has until the *timeout*, or 30 seconds without one. It may pause for half a
  second, or for two while input is left. Cutting it off fails the run with 124 or 125.
  Leaked processes that hold its pipe open are killed first, so that it can finish.
- Any other process that holds the run's output has until the *timeout*, which gives
  124, or 10 seconds without one.
- A process that computes with its output elsewhere, or writes only now and then, has 10
  seconds.
- A server, meaning a process with a listening socket, has up to 10 seconds while it
  computes. It is never a filter, and writing its log does not count as work.

With *fail-on leak*, all but filters have one second. SIGINT, SIGTERM, SIGHUP and
SIGQUIT end the wait within a second.

## Changes that are thrown away

belljar prints one line about the discarded changes that *git status* would show, with
the *keep* or *write* that saves them. It obeys git's ignore files without running git,
and skips common caches such as _\_\_pycache\_\__. Outside a repository it goes by
_.gitignore_. Without that too, it names edited files and test data such as _\*.snap_
and _testdata_, or in *belljar shell* every change.

It also names reports, even if git ignores them: JUnit or coverage XML in the workspace,
and files in the workspace, _/tmp_ or the home that the arguments or pytest's settings
name.

## Files that are kept

Each file that *keep* copies appears atomically, belongs to you, obeys your umask and
loses its set-id bits. A file with the same content and mode is left alone. Links are
not followed, and one that could lead out of the workspace is not copied. Files may lie
up to 256 folders deep. A file that belljar withheld or replaced is never written or
deleted.

A file that changed on the host during the run is never overwritten or deleted. If the
command changed it too, belljar saves the command's version as _NAME.belljar-1_ and
exits 125; in a tool's cache, it just keeps the host's. It compares checksums for files
of up to 32 MB, and 256 MB in all. Beyond that, touching a file counts as changing it.

# WHERE THE JAR DIFFERS

A test may notice these differences in any jar, and *belljar why* names most of them:

- The user, the host name and the umask are the jar's own, and the only interface is *lo*.
- *lo* has a second IPv6 address, and *ip*(8) shows a peer for 127.0.0.1.
- Binding a port below 1024 succeeds.
- Writing to a system folder fails with EROFS, not EACCES.
- Naming any id but 1000 in *chown*(2) or an access list fails with EINVAL, not EPERM.
- Other owners' files, including root's, seem to belong to _nobody_. ssh would refuse
  them, so the jar has copies of those that _/etc/ssh/ssh_config_ includes.
- Set-uid programs such as *sudo*(8) gain nothing.
- _/_ is a tmpfs, and only the jar's processes are listed.
- An edit on the host during the run may not show; see *belljar-loop*(7).
- A hard link from _/tmp_ or a *cache* into the workspace fails with EXDEV.
- Renames between the workspace, the home, _/tmp_, *write* paths and caches work, because
  init copies or links the content. Files that the renaming process is writing follow along.
  Such a rename fails with EXDEV for a socket, a set-id file, a file that another
  process is writing, or a caller that is not dumpable. _/dev/shm_ and _/run_ are
  separate file systems, as outside.
- A rename can fail with EINTR if a signal's handler lacks SA_RESTART.
- The command cannot install a seccomp listener.
- git misses a change that keeps both a file's size and its modification time. The jar's
  copy of the git config sets _core.checkStat_ to _minimal_, because inodes and owners
  differ there. The real config, which *read*, *write* or *keep* can name, lacks this
  setting.
- On a terminal, the command's process group has the number 0. An interactive bash that
  a script starts therefore keeps the terminal until the run ends. So does any shell in
  a nested jar, on a terminal that the outer jar made.

These arise only in an overlay, and *--workspace-mode copy* avoids them:

- Writing to one of two hard links separates them.
- Renaming a folder that existed before the run copies it into memory. A process that
  has it open, or as its current folder, is left in a deleted folder. The rename fails
  if the folder holds a *hide*, *read* or *write* path.
- A deep file whose owner, group or access list names somebody else cannot be written,
  nor read if it is private.
- The kernel logs a harmless line about _xino_ or stacking depth for each overlay, which
  can crowd *dmesg*(1).

# RUNNING AS ROOT

Root gets the same jar. On the host, the jar's user is then uid 65529, with none of
root's rights.

belljar shows the workspace, the toolchains, and *read* and *write* paths through
_id-mapped mounts_, which make each path's owner the jar's user. This also works for
another user's checkout. Under a *write* path, files of any other owner cannot be
changed. A *read* does not map _/etc_, _/dev_ or _/sys_. git trusts every repository.

Root needs CAP_SETUID and CAP_SETGID to give the jar that user, and CAP_DAC_OVERRIDE to
read the user's files. Docker and Podman grant all three by default. An ordinary user
needs no capability.

Id-mapped mounts need CAP_SYS_ADMIN and a suitable file system, which containers often
lack. belljar then copies the workspace and private *read* paths. It copies a *write*
path in, and writes it back at the end under the rules for kept files. This _write-back_
deletes last, so a full disk or a kill cannot lose a moved file. It separates hard
links, skips named pipes, and does not happen if belljar is killed before the command
ends.

The copy of a *write* path lies on a disk, so it takes no memory and does not count
towards *tmpfs-size*. belljar puts it in a private folder in *TMPDIR*, _/var/tmp_ or
_/tmp_, and deletes it after the run. It takes the first of these that is root's and that
no other user can replace, that the jar does not show, that allows programs to run, and
that is on ext4, XFS, Btrfs, F2FS, ZFS or an overlay. If there is none, the copy lies in
memory, and the record says so. The other copies always lie in memory.

So new files need their room twice. If they do not fit as they are written back, the run
exits 125, keeps the copy and names it. The copy also goes if belljar is killed, but a
folder _belljar-\*_ stays if the whole container is killed, or if a process of the
command's survives under *proc host* and goes on writing.

Nothing that the command writes may become set-uid or set-gid root, or gain file
capabilities. An id-mapped *write* path therefore refuses extended attributes and set-id
bits, even on folders. An existing set-id file there can be rewritten, and may keep its
bits. While there is such a path, the rest of the jar has three limits:

- A file cannot be created with a set-id bit, though *chmod*(2) can add one.
- *openat2*(2) and *setxattrat*(2) fail, so programs fall back to older calls.
- A run can make a set-id program or mount a file system, as a nested jar does, but not
  both. An overlay could otherwise carry the program into the *write* path.

So that the command can open _/dev/stdout_ and the like, belljar opens root's pipes to
the jar's user, passes output to files through a pipe, and copies a private input file
of up to 64 MB. Root's terminal opens only as _/dev/tty_.

Uid 0 in a user namespace with only one id counts as an ordinary user. If it is really
the host's root, belljar refuses to run.

# HOSTS THAT LACK A FEATURE

No nftables (nf_tables, nft_log or nfnetlink_log)
	The network is still blocked, and look-ups still fail the run. Attempts by
	address fail with ENETUNREACH but only cause a warning, as belljar cannot tell
	them from harmless route probes. Every run and its record say so. *blackhole*
	has no effect, no server can bind port 53 of 0.0.0.0, and any overflow of DNS
	questions fails the run. If only nft_tproxy is missing, you lose only TCP port
	53 of 0.0.0.0 and ::.

No seccomp listener
	init uses one to help with a few system calls. It gets none if the host has its
	own, or if _kernel.yama.ptrace_scope_ is 2 or more. The workspace is then
	copied, renames between mounts fail, and i386 programs have no sockets. The
	record says so.

No *pidfd_getfd*(2), as in many containers
	At the end of a run, a process that waits for a socket or a terminal looks idle,
	and a server is treated like any other process.

No *sethostname*(2), as in Podman
	The jar keeps the container's host name. That name then means the jar itself, as
	*belljar* does, unless a *forward* names it. The record says so.

No fresh _/proc_
	With *--proc host* there is no pid namespace. The command sees what _/proc_
	shows to every user, such as processes and their arguments, but not their
	environments or files. That _/proc_ must belong to belljar's own pid namespace.
	Since Linux 6.12, Landlock keeps signals inside the jar. Before that, the
	command can signal init and its user's other processes, and the record says so.
	A SIGKILL of init, or of belljar's whole process group, ends the command and its
	group, but not a daemon that has left that, and on a terminal only the command.
	Any other end of the run kills them all.

# THE TWO SEALS

Both give the same variables, withhold the same credentials, leave no capability, and
judge attempts by the same rules. *belljar-filter*(7) has the details of the second.

|[ *Subject*
:< *namespaces*
:< *filter*
|  Needs
:  Linux 5.12, user namespaces
:  Linux 5.19, Landlock
|  Other hosts
:  No interface leads there
:  Each call is checked, and sockets are tied to *lo*
|  With a *forward* to another host
:  The same
:  _Weaker:_ TCP sockets are not tied, so a server on 0.0.0.0 can be reached from
   outside
|  Loopback
:  The jar's own
:  _Weaker:_ the host's. Its servers can be reached, parallel stages share its ports,
   and other users can use the proxy of *allow*
|  A hostile thread
:  Has no way out
:  _Weaker:_ it can change a call after the check. It may then reach the host's
   resolver on loopback, a Unix socket, or any host through a socket that is not
   tied; list the names in a closed folder; or change a real file's mode or times
|  A signal
:  Interrupts no socket call
:  _Weaker:_ it can cut a *connect*(2) short before it is seen. Nothing is sent, but
   no attempt is counted
|  /tmp and /dev/shm
:  Fresh
:  _Weaker:_ the host's, and writable, with any toolchain that lies there. *TMPDIR*
   is fresh
|  The workspace
:  An overlay, at its real path
:  _Weaker:_ a copy on disk, at another path. The real one can be read
|  A *write* in the workspace
:  Takes effect at once
:  _Weaker:_ written back at the end. SIGKILL loses it, and parallel stages conflict
   over one file
|  The home
:  Fresh, at its real path
:  Fresh, at another path
|  Other host files
:  Absent
:  _Weaker:_ they cannot be opened, but their names and sizes can be probed
|  Processes
:  Only the jar's
:  _Weaker:_ the host's are listed, with their arguments. The user's can be reniced,
   and before Linux 6.12 signalled
|  IPC, terminals
:  The jar's own
:  _Weaker:_ shared with the user's other processes
|  The user
:  *belljar*, uid 1000
:  _Weaker:_ yours. Root's is _nobody_, or else uid 0 without capabilities
|  After SIGKILL
:  Nothing is left
:  _Weaker:_ the copy stays until the next run. If belljar's whole group is killed, a
   daemon survives, without network

# WHAT THE JAR PROTECTS

The jar stops careless tests and nosy dependencies: code that calls out, reads a token
from the environment or the home, or writes where it should not. It shares the host's
kernel, so it does not stop an attack on that. It does not limit CPU time, memory or the
number of processes.

The kernel blocks the network even if belljar is slow or broken. The code that reads the
command's packets and requests has no capability and none of root's rights.

These risks remain:

- _belljar.ini_ can open the jar and run commands outside it, so trust it as you would a
  Makefile. The same goes for files that *write* and *keep* let out. Through a *cache*,
  one run can change what a later one executes.
- The command can connect to Unix sockets in *read* and *write* paths, toolchains and
  folders on *PATH*, though not to the host's sockets in the workspace.
- Secrets that belljar does not recognise stay readable; see *belljar-secrets*(7). So
  does what an ordinary user's groups may read.
- The command can read and write your terminal. There, its *kill 0* also reaches an
  ordinary user's process group.

# SEE ALSO

*belljar*(1), *belljar-filter*(7), *belljar-secrets*(7), *belljar-toolchains*(7),
*belljar-selftest*(1), *namespaces*(7)

In the source, _tests/README.md_ says what is tested, and _tests/bench/README.md_ has
the figures for speed and memory.
