belljar-filter(7)

# NAME

belljar-filter - run a jar where namespaces are refused

# SYNOPSIS

```
belljar --seal auto -- pytest
```

# DESCRIPTION

A default Docker container or Kubernetes pod refuses user namespaces. The _filter seal_
needs none, nor any privilege. Landlock limits the files that the command can open, and
a seccomp filter hands belljar each call that could reach the network.

*--seal filter* chooses it. *--seal auto* chooses it only if the host refuses
namespaces, so *seal = auto* in _belljar.ini_ serves a laptop and a container. The
record, *belljar explain* and *belljar doctor* say which seal applies.

It is weaker than namespaces. The table in *belljar*(7) says where; this page has the
details.

It needs Linux 5.19 or later with Landlock on, and a _kernel.yama.ptrace_scope_ below 2.
It cannot run inside a sandbox that has a seccomp listener of its own, such as a jar
with namespaces.

These settings exit 125: *tmpfs-size*, *workspace-mode overlay*, *io-uring yes*, *proc
fresh*, a *hide* below _/proc_, and a *write* of a folder that holds the workspace.

# FILES

## The jar's folder

The workspace's copy, the home and *TMPDIR* lie in one private folder, each under its
usual path: _/app_ becomes _/var/tmp/belljar-1a2b3c4d/app_. The name is the same in each
run, unless another run has it. belljar makes the folder in your *TMPDIR* or in
_/var/tmp_; it takes _/tmp_, or a *TMPDIR* below that, only if those do not allow
programs to run. It deletes the folder after the run. One that SIGKILL has left goes at
your next run with the same place.

belljar puts the copy's path in place of the real one in:

- Variables, and each argument that is a path or _NAME_=_PATH_. The text of a script
  stays as it is, so use relative paths or *$PWD* there.
- Absolute links in the workspace.
- A virtualenv in the workspace, with its editable installs, the scripts in
  _node_modules/.bin_, and CMake's cache and list of tests.

If a Python outside the workspace has an editable install of it, *PYTHONPATH* names the
copy first.

A program that has the real path built in can still read there, but not write. Withheld
and hidden files are unreadable there too. The copy has no extended attributes.

*TMPDIR* has some 30 characters, and a Unix socket's path at most 107. If one in
pytest's *tmp_path* gets too long, pass *--basetemp=/tmp/t*.

belljar takes the folder's path out of each link, and each text file of up to 64 MB,
that *keep* or *write* carries out. So a checksum of such a file that was made in the
jar no longer fits. A binary file keeps the path; to keep _.coverage_, set
*relative_files*, or use *pytest --belljar*.

In a container with a read-only root, one of those places must be a writable volume on
which programs may run, as with *--tmpfs /tmp:exec*.

## The host's files

What a jar with namespaces would not show is still there, and *stat*(2) finds it, but
opening a file or listing a folder there fails with EACCES. A change of mode, owner,
times or attributes fails with EROFS. Of the folders that are not shown, only those above
the jar's folder can be listed, and any whose path is longer than 4,096 bytes. Nothing
can be mounted, and _/dev/log_ is closed.

A file that is shown without its secret cannot be read at its real path. Maven therefore
fails on a global _settings.xml_ with a password, until you *read* it. Paths through the
fresh home or the copy work, and so does _/etc/gitconfig_.

_/tmp_ and _/dev/shm_ are the host's, and writable. Landlock cannot leave a part of a
writable folder out. So each is closed if it holds the workspace, the home, the config,
the jar's folder, or a path that you *read* or *hide*. _/var/tmp_ and _/run_ are always
closed. A PostgreSQL server then needs *-k $TMPDIR*.

A *write* path is writable where it lies, unless it is in the workspace, holds something
that belljar protects, or is another user's while you are root. Then it is copied and
written back, as under *RUNNING AS ROOT* in *belljar*(7). If the command puts another
file or folder in the place of a *write* path, and belljar cannot tell what to carry
out, the run exits 125 and keeps the jar's folder.

In the workspace, a folder that you *read* is a link. A file that you *read* or that
belljar protects is copied, and a change to it is thrown away.

## Toolchains

A tool's cache moves into the jar's folder. It takes new entries in its upper levels, and is
read-only below them. Go's build cache is empty unless the workspace has a _go.mod_.

Go's modules and the folders of cargo and Deno stay where they are, read-only, so that
what was built from them is reused. They move too if there is an *allow* or a *forward*,
and cargo's if it holds a _config.toml_; the dependencies are then built again. Go
compiles the workspace's own packages again too. The *cache* setting avoids both; see
*belljar-loop*(7).

Poetry, pipenv and mise know a project by its path, so a variable tells them of its
virtualenv or its trust. If Poetry has several virtualenvs for it, write *poetry run
belljar*. uv cannot reuse a git dependency whose clone holds a password. *why* tries a
path of over 2 MB only read-only, and only names an absolute path that has to be writable.

## The user

An ordinary user's command keeps their ids. Root's runs as _nobody_, who cannot read a
private file in a public toolchain. The bounding set stays as it was; under
*no_new_privs* it gives nothing.

If only root can reach a path that the jar needs, such as a toolchain in _/root_ or a
*write* outside the workspace, root's command keeps uid 0 and the record says so. The
same holds for a root without CAP_SETUID, CAP_SETGID, CAP_CHOWN and CAP_DAC_OVERRIDE.
The command has no capability and cannot make a set-id file. Root's private files in
_/etc_, _/usr/local/etc_ and the upper two levels of _/opt_ are closed to it; others in
the system's folders are not. Programs that refuse uid 0, such as initdb, then fail.

*USER* is still *belljar*, but _/etc/passwd_ is the host's. A program that takes its
home from there, as Java does, finds the real one closed. Maven and Gradle are told of
the fresh one.

# NETWORK

belljar's init makes each socket of IP, and ties it to *lo*. So nobody outside can reach
a server on 0.0.0.0, and a packet cannot leave even if init is deceived. With a
*forward* that names another host, TCP sockets are not tied. If init dies, each call
with an address fails.

Only TCP, UDP, ping, Unix, netlink and AF_ALG sockets can be made. Options that would
send a packet another way than through *lo* fail with EPERM. Joining a multicast group
does nothing, and every multicast datagram is an attempt. Low ports and ping work only
if they do on the host.

init answers each question for port 53 of loopback, so a test cannot serve DNS there. It
also answers datagrams for a server in _/etc/resolv.conf_; a TCP connection to one is an
attempt. The report has the name without the search domain that the client added.

A name in _/etc/hosts_ resolves. The connection is then the attempt, and *ignore* and
waivers match it by that name too. The jar's own servers can be reached at the machine's
IPv4 addresses.

A *forward* takes no proxy. Its name is looked up once, and the record counts only its
connections. Every port of loopback can be reached without one, and *publish* is needed
only for another port.

The command can connect to its own Unix sockets, and by their real path to those in
*read* and *write* paths. Any other is refused, also in _/tmp_. So is one of its own
there that it has renamed.

In four cases, init gives the program a new socket in place of the one that it had: for
a question of DNS, a UDP *connect*(2) to a foreign address, a *blackhole*, and a
*forward* to another port. The new one lacks the options of the old, and an event loop
that had registered the old one misses its events. A send on the second kind succeeds
and is an attempt, and a wait for the answer lasts until the client's own timeout.

# PROCESSES

The command shares the host's pids, as with *proc host*, and its IPC and host name. It
has no keyrings, and can set the limits only of the jar's processes. *PR_SET_DUMPABLE*
succeeds and does nothing, because init has to read the command's calls. Those of a
program that its user may run but not read fail with EACCES, and are no attempts.

A signal whose handler lacks SA_RESTART can interrupt a trapped call with EINTR, in the
microseconds before init has taken it. Python then takes a *connect*(2) for done. With a
timer that fires every millisecond, that hit about one call in a thousand. The trapped
calls are *socket*(2), *connect*(2), *sendmsg*(2), *recvmsg*(2), *sendto*(2) and
*recvfrom*(2) with an address, listing a folder, and those that change a file's mode,
owner, times or attributes. Each takes some tens of microseconds longer, so a test that
does little but list folders takes several times as long.

A nested jar gets the filter seal unasked, and reports its own attempts. It cannot allow
what the outer jar refuses. Landlock nests at most 16 deep.

# SEE ALSO

*belljar*(7), *belljar-ci*(7), *belljar-selftest*(1), *landlock*(7), *seccomp_unotify*(2)
