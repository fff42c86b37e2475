belljar(7)

# NAME

belljar - what the jar holds, what it promises, and what it does not

# DESCRIPTION

A suite that passes outside, and needs neither network nor secret, should pass in
the jar with no flags. If a step of the seal fails, the command does not start.
*belljar explain* prints all of the following for your machine and project.

belljar needs Linux 5.12 or later with unprivileged user namespaces, on x86-64,
arm64 or riscv64. It is not set-uid and has no daemon. Jars nest.

# WHAT THE JAR HOLDS

## Processes

The jar has its own user, mount, network, pid, ipc, uts and cgroup namespaces, and
belljar's init as pid 1. The command runs as user and group 1000, *belljar*, with
no capability in any set, *no_new_privs*, a new session keyring, umask 022, default
signals, and descriptors 0 to 2.

A seccomp filter refuses what namespaces leave open: TIOCSTI and TIOCLINUX, vsock,
and io_uring. 32-bit programs get the same filter; on i386 they cannot make sockets
through *socketcall*(2). x32 programs do not run.

When the command has exited, its helpers get a tenth of a second to follow, or a
second after SIGINT or SIGTERM or with *fail-on leak*. Those that are left are the
run's _leaks_, and are killed.
If belljar is killed, so is everything in the jar.

On a terminal the command shares the caller's process group, so that Ctrl-C, Ctrl-Z
and *fg* work. Elsewhere it has a group of its own: a signal to belljar goes to the
command, and one to belljar's whole group goes to the command's.

## Network

Only *lo*, with IPv4 and, if the host has it, IPv6. Low ports and ping work.
*localhost*, *\*.localhost* and the host name *belljar* resolve, both ways.

## Files

Read-only from the host:

- _/usr_, _/etc_, _/opt_, _/bin_, _/sbin_ and _/lib_\*; the package stores of Nix,
  Guix, Snap and Homebrew, and the package databases in _/var/lib_.
- The folders on *PATH*, and the programs that their links lead to. The home
  itself, _/tmp_ and other shared folders stay hidden even if they are on *PATH*.
- The program named on the command line, and belljar itself, to which
  _/run/belljar/belljar_ is a link.
- The virtualenv or installation (Python, conda, Node, a JDK, Go and the like) that
  any of these lies in; *VIRTUAL_ENV*; and the interpreter of the workspace's
  _.venv_ or _venv_. With _~/.local/bin_, the packages of *pip install --user*.

Fresh, on one tmpfs:

- _/tmp_, _/var/tmp_, _/dev/shm_ and _/run_, with _/run/postgresql_.
- The home, at the caller's *HOME*, or at _/home/belljar_ where that path cannot
  serve. It holds the XDG folders and a git identity.
- _passwd_, _group_, _hosts_, _resolv.conf_, _nsswitch.conf_ and _hostname_ in
  _/etc_. The first two keep the host's system accounts.

_/proc_ and _/sys_ are the jar's own; where the host refuses a fresh _/sys_, it is
empty. _/dev_ is minimal, with its own terminals, and the caller's as
_/dev/console_. Nothing else is there.

## Workspace

The workspace is at its own path, writable, with its modes and times. The host's
tree does not change. The repository of a linked git worktree or a submodule is
shown in the same way.

It is an overlay, unless one of these makes *auto* copy it: a kernel before 6.6; two
overlays below it already; a mount below it; a top folder of another user or group;
a root caller without id-mapped mounts. A copy leaves out sockets and devices. The
record names the mode and the reason.

The kernel logs a line about _xino_ for each overlay, and one about stacking depth for
each that it refuses in a nested jar. Both are harmless, but a jar around every test
can crowd *dmesg*(1).

A path that a workspace file points to is shown only once it proves to be what it
claims: the git folder points back, the prefix holds an interpreter. So the objects
that *git clone --shared* or *--reference* borrows, and an editable install from
outside the workspace, need a *read*.

## Toolchains

These are shown if one of their programs is on *PATH*, from the home or from where
their variable puts them:

[[ *Tools*
:[ *Variables*
|  pyenv, uv, poetry, pipenv, conda
:  PYENV_ROOT, UV_PYTHON_INSTALL_DIR, UV_TOOL_DIR, UV_CACHE_DIR, POETRY_VIRTUALENVS_PATH, WORKON_HOME, CONDA_PREFIX
|  rustup, cargo
:  RUSTUP_HOME, CARGO_HOME
|  nvm, volta, nodenv, npm, corepack, pnpm, yarn, bun, deno
:  NVM_DIR, VOLTA_HOME, NODENV_ROOT, NPM_CONFIG_CACHE, COREPACK_HOME, PNPM_HOME, YARN_CACHE_FOLDER, YARN_GLOBAL_FOLDER, BUN_INSTALL, DENO_DIR
|  Playwright, Puppeteer, Cypress
:  PLAYWRIGHT_BROWSERS_PATH, PUPPETEER_CACHE_DIR, CYPRESS_CACHE_FOLDER
|  Go
:  GOROOT, GOPATH, GOMODCACHE, GOCACHE
|  Java, SDKMAN, Maven, Gradle
:  JAVA_HOME, SDKMAN_DIR, MAVEN_USER_HOME, GRADLE_USER_HOME
|  rbenv, gem, .NET, ghcup, asdf, mise
:  RBENV_ROOT, GEM_HOME, NUGET_PACKAGES, ASDF_DATA_DIR, MISE_DATA_DIR

Programs are read-only. Caches are overlays, or read-only where that cannot be, and
never copied. Credentials and user configuration stay out, so a registry mirror
that _~/.cargo/config.toml_ or _~/.m2/settings.xml_ sets up needs a *read* of that
file, and a folder that *go env -w* has moved needs its variable. Go's compiled
packages are reused, but not its cached test results; where that cache lies in the
workspace or in a *write* path, GOFLAGS gets *-count=1*.

CI tests the real pyenv, rustup, cargo, npm, Go and Java. pnpm 10, Yarn 1 and 4, uv 0.12
and Poetry 2.5 were each tried once, from *belljar init* to a stage. The other rows
were tested against made-up folders or not at all.

## Environment

Passed on, if set:

```
PATH CI GITHUB_ACTIONS
TERM COLORTERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR
CLICOLOR_FORCE CARGO_TERM_COLOR PY_COLORS PYTHONUNBUFFERED
CC CXX AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH
LD_LIBRARY_PATH PKG_CONFIG_PATH RUSTFLAGS RUSTDOCFLAGS RUST_BACKTRACE
CGO_ENABLED GOFLAGS GOTOOLCHAIN PYTHONDONTWRITEBYTECODE ASAN_OPTIONS
UBSAN_OPTIONS
```

So are the variables of a toolchain that is shown, with VIRTUAL_ENV,
CONDA_DEFAULT_ENV, PYENV_VERSION, NODENV_VERSION, RBENV_VERSION and
RUSTUP_TOOLCHAIN. Set by belljar:

```
HOME USER LOGNAME TMPDIR XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME
XDG_STATE_HOME XDG_RUNTIME_DIR
TZ=UTC LANG=C.UTF-8 LC_ALL=C.UTF-8 PYTHONHASHSEED=0
NO_PROXY no_proxy              loopback
CARGO_NET_OFFLINE=true         unless allow or forward is set
BELLJAR                        how many jars deep this is
PIP_DISABLE_PIP_VERSION_CHECK NPM_CONFIG_UPDATE_NOTIFIER
NO_UPDATE_NOTIFIER COREPACK_DEFAULT_TO_LATEST DENO_NO_UPDATE_CHECK
RUSTUP_AUTO_INSTALL            against update checks
```

What CC, LD_LIBRARY_PATH and their kin name is not shown for that alone: outside the
folders above, it needs a *read*.

No ancestor's environment can be read. The clock and the random sources are left
alone.

# ROOT CALLERS

Root gets the same jar. Its user is uid 65529 on the host, with no other group, and
so has none of root's rights to files. The workspace, the toolchains and the paths
of *read* and *write* are id-mapped, so that their owner becomes the jar's user;
that also serves a checkout of a third user's. _/etc_, _/dev_ and _/sys_ are not
mapped for *read*. Each path has one such owner: below a *write* path, what belongs to
anyone else cannot be changed.

Id-mapping needs CAP_SYS_ADMIN and a file system that supports it, which containers
often lack. Then the workspace and private *read* paths are copied, caches are
read-only, and a *write* path is copied in and written back at the end. Nothing is
written back if belljar itself is killed, and the write-back splits hard links and
leaves out named pipes.

Nothing that the command writes becomes set-uid or set-gid root on the host, or
gets file capabilities. While a *write* path is id-mapped, the filter therefore
refuses, in the whole jar, a mode with a set-id bit (even that of a set-gid
folder), setting extended attributes, and *openat2*(2). A set-id file that such a
path holds already can be rewritten, and may keep its bits.

So that _/dev/stdout_ and its kin can be opened, root's unnamed pipes are opened up
to the jar's user, its files are written through a pipe, and a private file of up
to 64 MB on standard input is copied. Root's terminal opens only as _/dev/tty_.

Uid 0 of a user namespace with no second id is an ordinary caller. If it is host
root underneath, belljar refuses to run.

# ATTEMPTS

An attempt is one of these:

- A packet for an address that is not the jar's own. *connect*(2) fails with
  ENETUNREACH and a send with EPERM, at once; a ping gets an ICMP error.
- A DNS question for a name that is not the jar's own. The answer is NXDOMAIN.
  The questions for A and AAAA of one look-up count once.
- A request that the proxy refused.

These are not: Unix sockets and netlink; 127.0.0.0/8, ::1, mapped loopback,
0.0.0.0 and ::; *localhost*, *\*.localhost* and *belljar*, and the reverse names
of their addresses; names under *.invalid*; a UDP *connect*(2) that sends nothing;
the reports that the kernel sends when a program joins a multicast group.

The jar has no interface but *lo*, so nothing leaves whatever the watcher does. An
nftables rule logs and drops foreign packets, and a resolver at 127.0.86.53
answers questions. Port 53 is free on every other address, but so not on 0.0.0.0.
A nested jar reports its own attempts. A network namespace that the command makes
for itself is as sealed, but not watched.

## Who made it

A connect or a look-up waits for its answer, so belljar finds its process and the
chain of programs above it. A process that sends a datagram and closes the socket
at once is usually gone first: the attempt counts, with "sender unknown". A process
that is not dumpable hides its sockets, and is named only if it is the one such
process in the jar. Arguments are never recorded. *belljar-control*(7) adds the test.

## Floods

The list holds 10,000 entries and 4 MB of text, of which datagrams may take half.
Further attempts are counted as unlisted, and so are packets and questions that
overflow belljar's socket buffers (_net.core.rmem_max_, up to 4 MB). An unlisted
attempt fails the run whatever *ignore* says.

## Without nftables

On a kernel without nf_tables, nft_log or nfnetlink_log the seal is the same, and
look-ups by name still fail the run. Attempts by address fail with ENETUNREACH and
are only counted, along with harmless route probes, so they warn. Every run says
so, and so does its record.

## Programs that phone home

Chromium asks for Google's hosts on its own. Pass it
*--host-resolver-rules="MAP \* ~NOTFOUND, EXCLUDE localhost"*, or ignore them. These
cover version 156, headless; the report names any further host.

```
[sandbox]
ignore = *.google.com *.googleapis.com *.gvt1.com
```

SCTP, and sending to multicast or broadcast addresses, were not tested.

# WHERE THE JAR DIFFERS

- *chown*(2) to any id but 1000 fails with EINVAL, not EPERM, as no other exists.
  That fails one test, *test_chown_without_permission*, of CPython 3.11's test_os,
  test_posix, test_shutil, test_pty and test_httpservers. All others there, and in
  Go's os, os/exec and os/user, give the same result as outside.
- Files of other owners, root's too, seem to belong to _nobody_. In an overlay, such
  a file deep in the workspace cannot be written, nor read if it is private. Use
  *--workspace-mode copy*.
- In an overlay, renaming a folder that predates the run fails with EXDEV. *mv*(1)
  copes; *git mv* and *os.rename* do not. Use *--workspace-mode copy*.
- Ports below 1024 can be bound, which fails a test that expects the refusal.
- Set-uid programs such as *sudo*(8) gain nothing.
- If the host replaces one of the generated files of _/etc_ during a run, the
  kernel drops belljar's cover and the host's shows.

# THREAT MODEL

The jar stops careless tests and nosy dependencies: code that calls out, reads a
token from the environment or the home, or writes where it should not. It does not
stop code that attacks the kernel, which it shares; it is no virtual machine. It
sets no limit on CPU time, memory or the number of processes.

The seal is the kernel's work, and holds if belljar's watcher is slow or broken.
What parses the command's packets and requests has no capability and none of root's
rights.

These remain open:

- _belljar.ini_ can open doors and run commands. Give it the trust that a Makefile
  gets. The same goes for what *write* and *keep* let out.
- A folder that is shown with *read* or *write*, or as a toolchain or on *PATH*,
  opens the Unix sockets in it. The workspace's stay closed.
- Secrets in the workspace (_.env_, a token in _.git/config_), files in _/etc_ and
  _/opt_ that the jar's user may read, and an ordinary caller's groups.
  *belljar explain* warns of the usual ones and offers *hide*.
- The command can read and write the terminal. On a terminal, its *kill 0* also
  reaches an ordinary caller's process group, as it would without belljar.

## With proc host

There is no pid namespace. The command sees the host's processes and their
arguments, and what else _/proc_ shows to every user, but not their environments or
files. That _/proc_ must be the one of belljar's own pid namespace.

Since Linux 6.12, Landlock keeps the command's signals within the jar; before, it can
signal its user's other processes, and init, and the record says so. The jar's
processes die at the end of the run and when belljar is killed. A SIGKILL of init,
which includes one to belljar's whole process group, ends the command, but what that
has started survives.

# SPEED AND MEMORY

*./dev bench* measures each figure side by side with what it is compared to. These are
from a virtual machine with two AMD EPYC cores, ext4 and Linux 7.3. A pair is for an
ordinary user and for root.

## Start-up

*./dev bench startup* runs _/bin/true_ with every default on, and takes the median of 200
interleaved rounds. bubblewrap 0.12 gets the same mounts, overlay included.
The floor is a C program that makes the seven namespaces and does nothing else. Each
figure is the middle one of three such runs, between which times moved by a third and
ratios by a tenth. The usual build took 4.8 and 5.3 ms, the static one 4.5 and 5.1 ms.

[[ *Ratio*
:] *Usual build*
:] *Static*
:] *Target*
|  Start to exit, to bubblewrap
:  0.70, 0.73
:  0.61, 0.62
:  0.65
|  Start to exit, to the floor
:  1.96, 1.99
:  1.70, 1.71
:  1.9
|  Runs a second, to bubblewrap
:  1.18, 1.15
:  1.29, 1.30
:  1.5
|  1,000 host mounts, to bubblewrap
:  0.22, 0.22
:  0.19, 0.20
:  none
|  200,000 files, to 100
:  0.99, 0.98
:  1.00, 1.02
:  1.1
|  pyenv, rustup and nvm, to none
:  1.13, 1.13
:  1.14, 1.15
:  none
|  Four deep, to one
:  4.05, 3.85
:  3.83, 3.84
:  none

The usual build misses the first three targets. The static one meets the first two and
misses the third. The time is spread over some 750 system calls, and a seventh of it goes
to shared libraries. The set-up keeps two CPUs busy, which shortens one run but gains
nothing when two compete, and the ratios get worse on a busy machine. Runs a second are
from 2,000 runs, two at a time; they also pay for the kernel's teardown, which a single
run does not wait for. The row for mounts has 20 rounds.

The supervisor and init together have 3.8 and 3.9 MB resident (static: 2.7 MB), where
the target is 4 MB. That sum counts the C library twice; their proportional share of
memory is 1.2 MB (static: 1.5 MB).

## Suites

*./dev bench suites*. Each suite takes one or two seconds, and the figure is the median of
41 rounds' ratios of inside to outside; a single round varies by 5%. Outside, files go to
ext4. Copy mode is set against *cp -a* to tmpfs, with files of 4 kB, in three rounds.

[[ *Ratio*
:] *Measured*
:] *Target*
|  CPython's test_glob, test_csv and test_re
:  0.93, 0.96
:  1.03
|  go test -short os
:  0.99, 0.99
:  1.03
|  A C build
:  0.99, 0.97
:  1.03
|  Copy mode, 10,000 files
:  0.20, 0.30
:  1.0
|  Copy mode, 100,000 files
:  0.25, 0.27
:  1.0

## Watching

*./dev bench watcher*. Loopback is one thread at both ends of a TCP connection, and the
median ratio of 400 turns in 20 jars. Against a jar without the watcher's rule, round
trips run at 0.976 of the speed and throughput at 0.987. Against a bare namespace, which
has no seccomp filter either, they run at 0.957 and 0.969. The target is 0.97.

4,000 blocked connects from 8 threads were all named, and each waited 0.49 ms. Floods of
200,000 were counted exactly. The largest process peaked at 2.2 MB for datagrams to one
host, 3.9 MB for as many hosts, and 12 MB for as many long names. A connect right after
the datagrams was answered in 0.45 ms.

## Doors

*./dev bench doors*: one connection, 400 MB each way, the median of five rounds.

[[ *Through*
:] *Down, MB/s*
:] *Up, MB/s*
:] *Round trip, µs*
|  socat
:  611
:  593
:  128
|  socat -b 262144
:  1,999
:  2,197
:  125
|  allow
:  1,927
:  2,109
:  131
|  forward
:  1,926
:  2,071
:  125
|  publish
:  2,188
:  1,852
:  128

1,000 connections at once lost no byte through any door. Before and after 100,000 tunnels,
the process that serves the doors had 12 descriptors and 456 kB of its own.

## Stages, the plugin and why

*./dev bench stages*: 1,000 stages of _/bin/true_ took 0.94 of the time of as many runs
from a shell's loop, in the median of three rounds. With a stage that prints 1 GB, belljar
peaked at 2.2 MB.

*./dev bench plugin*: the plugin added 0.11 ms to each of 5,000 trivial tests (median of
four rounds), and *belljar.run()* 0.6 ms to the bare command line (of 300).

*./dev bench why*: one cause among 200 variables and a home of 100,000 files took 16 to 32
trials with one job, 17 to 37 with two, and 21 to 44 with four. The home has three
levels of ten folders, with 100 files in each.

# WHAT WAS TESTED

All on the machine above, as root and as an ordinary user.

*Mutants.* *belljar selftest* checks the seal on your own host; see
*belljar-selftest*(1). To show that it would notice a leak, _tests/mutants_
builds belljar 29 times, each without one guard: a namespace, the environment
filter, the wiping of init, the fresh home or _/tmp_, a read-only mount, the
capability drop, root's id shift, the seccomp filter, the drop rule, the
allowlist, status 86 and others. Each build fails the checks that stand for its
guard, except that without a user or mount namespace no jar starts at all.

*Faults.* _tests/integration/test\_faults.py_ fails each system call of a run in turn
with ENOMEM, in a plain run and in one with a copy, a door and *proc host*. Of 3,299
trials, 1,675 ended with a message and status 125 (126 for the exec), 73 took a
fallback that the record names, 1,530 ran as sealed as ever, and 21 did not reach
their call. None ran unsealed, hung or left anything. Calls that cannot fail, such as
*getpid*(2), are left out. Other errors, and two faults in one run, were not swept.

*Load.* _./dev bench load_ made 10,000 runs, 32 at a time, and all passed. It then cut
1,000 runs short with SIGKILL at a random moment, half of them by killing belljar and
half its init. No process, mount or file was left, and the record and a kept file were
always whole. On a file system without O\_TMPFILE, such as NFS, a kill can leave a file
named _.belljar-\*_; that was not tested.

*Hosts.* Docker's seccomp policy and masked paths, a default pod, Ubuntu's AppArmor
rule, and kernels without nftables or IPv6 are imitated with seccomp filters and
mounts. No real Docker, Kubernetes or AppArmor was used.

*Linux 6.1.* *./dev test --vm* runs the integration tests on Debian 12's kernel. There
the workspace is always a copy, so 39 tests of overlays skip, and the others pass. It
leaves out those marked _heavy_, such as real suites, packages and the fault sweep. No
older kernel was tried.

*Other builds.* The static binary passes the integration tests, the fault sweep among
them. CI does not build it, as the lab cannot download the wraps' sources.
The wraps' addresses were not tried. libcap's hash was checked against Debian's
copy of the tarball; libmnl's is the one that Debian publishes, and its overlay was built
on that release's git tag. For arm64 belljar compiles and links, but has never run;
for riscv64 it has not been compiled.

*Fuzzing.* Each of the 11 targets in _tests/fuzz_ ran for ten minutes of CPU time from an
empty corpus, under AddressSanitizer and UndefinedBehaviorSanitizer, and found nothing.
The slowest, that of the settings, got through 380,000 inputs. CI gives each three
seeded seconds.

# SEE ALSO

*belljar*(1), *belljar-selftest*(1), *belljar-doors*(7), *belljar-control*(7),
*namespaces*(7)
