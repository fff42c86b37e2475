belljar(1)

# NAME

belljar - run a test suite with no network and no secrets

# SYNOPSIS

*belljar* [*run*] [_OPTIONS_] *--* _COMMAND_ [_ARG_...]++
*belljar explain* [_OPTIONS_] [_STAGE_] [*--* _COMMAND_ [_ARG_...]]++
*belljar* (*compare* | *why*) [_OPTIONS_] (_STAGE_ | *--* _COMMAND_ [_ARG_...])++
*belljar clean* [_OPTIONS_]++
*belljar* (*init* | *prepare* | *stage* | *shell*) ...++
*belljar* (*doctor* | *selftest* | *verify*) ...

# DESCRIPTION

Put *belljar --* in front of the command that runs your tests:

	belljar -- pytest

For several commands, write *belljar -- sh -c 'make && make test'*.

The command runs in a sandbox, the _jar_. It has no network but loopback, a fresh home,
and few of your environment variables. It can change the project's folder, the
_workspace_, but the changes are thrown away.

The kernel blocks the network. belljar reports each _attempt_ to use it, with the host
and the program, and fails the run even if the command swallowed the error.

Signals, the terminal, input and output work as usual, and no process outlives the run.
belljar prints nothing after a clean run. Its messages go to standard error and start
with "belljar: ".

# SUBCOMMANDS

Options may stand before or after the subcommand.

*run*
	Run a command. This is the default. After the word *run*, *--* is optional.

*explain*
	Print what a run would get, and why: its seal, mounts, names of variables,
	toolchains and open ports or hosts. It also lists withheld files, caches with their
	sizes, and paths in your settings that do not exist. It runs and changes nothing.

*compare*, *why*
	List the tests whose results differ in the jar, and find what a test needs from the
	host. See *belljar-why*(1).

*clean*
	Delete this workspace's caches.

*init*, *prepare*, *stage*, *shell*
	Split a suite into named parts, called _stages_. See *belljar-stage*(1).

*doctor*, *selftest*, *verify*
	Find out why a jar does not start, or whether it is really sealed. See
	*belljar-selftest*(1).

# SETTINGS

Each setting is also a key of *belljar.ini*(5). Write *--name* _VALUE_ or
*--name*=_VALUE_, without abbreviating. An option takes one value, so repeat it to build
a list. An empty value clears a list, and resets any other setting.

## Variables and files

All of these are lists. A relative path starts from the current folder, and _~_ is your
home. Where paths overlap, the deeper one decides. For the same path, *hide* beats
*write*, which beats *read*.

*--env* _NAME_ | '_PREFIX_\*' | _NAME_=_VALUE_
	Pass on a variable or all with a prefix, or set one. This overrides what belljar
	sets, except *BELLJAR*.

*--read* _PATH_
	Show an existing file or folder of the host, read-only, at its own path. The
	command can connect to Unix sockets in it.

*--write* _PATH_
	Let the command write to this path on the host. A missing path is created as a
	folder. A relative one may not lead out of the workspace.

	The command cannot remove or replace the path itself; if it must, use *keep*.
	The repository of a linked git worktree needs its own *write*. So do
	_belljar.ini_ and git's configs and hooks; see *belljar-secrets*(7).

*--cache* _PATH_
	Give the command a folder, in the workspace or the home, that lasts from run to
	run and that only jars see. Use it for build products, such as _target_. See
	*belljar-loop*(7).

*--hide* _PATH_
	Cover a path with an empty, read-only one. The path may be missing, and takes no
	wildcards. Under *write*, the command can rename a folder above it, and the next
	run would then miss the new name.

*--keep* _GLOB_
	After the run, pass or fail, copy the matching files that the command created or
	changed to the real workspace. Deletions are not copied.

	*\**, *?* and *[...]* match within a name, including dot files other than
	_belljar.ini_ and _.git_. *\*\** matches any number of folders. A matching
	folder is kept whole. belljar tells you if a glob matches nothing, unless it
	starts with *././*, as in *././screenshots*. *belljar*(7) has the details of the
	copy.

*--keep-fd* _N_
	Pass on a file descriptor. All others above 2 are closed, except a pipe that an
	argument names, as *<(...)* does.

## The workspace

*--workspace* _DIR_
	The default is the folder of _belljar.ini_, else the top of the git work tree,
	else the current folder. _/_, _/etc_, _/home_ and your home are used only if you
	name them. The command starts in the current folder, or at the top of the
	workspace if you are outside it.

*--workspace-mode* *auto* | *overlay* | *copy* | *empty*
	An overlay is a writable layer over the real files, and starts at once however
	large they are. *auto*, the default, uses one where it can and copies otherwise.
	*empty* gives the command an empty folder. To show the real folder, pass
	*--write .* or *--read .*

*--tmpfs-size* _SIZE_
	Limit all writes to the workspace, the home and the temporary folders together,
	as in *512M* or *2G*. The default is half of the memory.

## The network

*ignore*, *blackhole*, *allow*, *forward* and *publish* are lists. *belljar-doors*(7)
describes the last three.

_HOST_ is a name, \*._name_ for its subdomains at any depth but not the name itself, an
address, or a range such as _192.0.2.0/24_. An IPv6 address goes in brackets, as in
_[2001:db8::]/32_. A name matches only names, and an address only addresses. Letter
case, a final dot and percent-encoding do not matter, nor do other forms of an IPv4
address, such as _0x7f.1_ or one mapped into IPv6. Write an international name in its
_xn--_ form.

*--attempts* *fail* | *stop* | *warn*
	An attempt fails the run at its end (the default), stops it at once, or is only
	listed.

*--ignore* _HOST_[:_PORT_]
	Block and record attempts for this host, but do not fail the run. The default is
	every port. A DNS look-up has no port, so it matches by name alone. An address
	or range also covers its reverse look-ups.

*--blackhole* _HOST_[:_PORT_]
	Let an address or range swallow packets, to test a timeout. A connect waits, and
	a datagram is lost without an error. Both are recorded as ignored attempts.
	Names and loopback addresses are refused.

*--waivers* *yes* | *no*
	Let a test framework excuse, or _waive_, the attempts that it expects. The
	default is *yes*. The report sums them up if there are more than three.

*--allow* _HOST_[:_PORT_]
	Let the command reach this host through belljar's HTTP proxy. The default ports
	are 80 and 443. A request for any other host is an attempt.

*--forward* [_HOST_:]_PORT_
	Let any TCP client reach this service, as in *postgres:5432*. The default is
	the host's loopback. _PORT_ may be a range _FIRST_-_LAST_, in which the jar's own
	servers come first. _PORT_:_HOST_:_PORT_ brings a service to a port of the jar's
	loopback.

*--publish* [_HOSTPORT_:]_PORT_
	Make _PORT_ in the jar reachable at 127.0.0.1 on the host.

## The run

*--timeout* _DURATION_
	Send SIGTERM to every process after this time, and SIGKILL five seconds later.
	Write *500ms*, *10m*, *1h30m* or a number of seconds. The time includes the wait
	for background work and undelivered data after the command exits, but not a stop
	by Ctrl-Z. The report names the processes that were still running.

*--fail-on* *dirty* | *leak*
	Fail a command that changed the workspace (*dirty*) or left processes running
	(*leak*). Repeat the option for both. Files that match *keep* or *write* do not
	count as changes, and neither do timestamps or git's index.

*--io-uring* *no* | *yes*
	Allow io_uring. The default is *no*, because the seccomp filter cannot see its
	requests.

*--seal* *namespaces* | *filter* | *auto*
	How the jar is sealed. *filter* needs no namespaces, so it works in a default
	container. *auto* takes it only where the host refuses them. It is weaker, as
	*belljar*(7) describes, so the default is *namespaces*.

*--proc* *fresh* | *host*
	Pass *host* in a container that refuses a fresh _/proc_. The jar is then weaker,
	as *belljar*(7) describes, so belljar never chooses this for you.

# OPTIONS

*--config* _FILE_, *--no-config*
	Read this file in place of _belljar.ini_, or read none.

*--options-fd* _N_
	Insert the options read from descriptor _N_, each word ended by a NUL. This
	keeps a secret *--env* value out of the process list.

*--record* _FILE_
	Write what happened as JSON; see *belljar-record*(5).

*--quiet*
	Print only what decides the exit status.

*--watch*
	Run again, in a fresh jar, whenever a file of the workspace changes. Ctrl-C ends
	it. See *belljar-loop*(7).

*--blame*
	After a run with attempts, find the test behind each; see *belljar-why*(1).

*--stage* _NAME_
	Give the command of *run*, *compare* or *why* the settings and the *dir* of this
	stage.

*--shell-on-failure*
	If the run fails, open a shell in the same jar, with its files still there.

*--json*
	Print JSON from *explain*, *compare*, *doctor* and *stage --list*.

*--jobs* _N_
	Run up to _N_ stages, or trials of *why*, at once. The default is 1.

*--max-trials* _N_
	Make *why* or *--blame* give up after _N_ runs, from 4 to 10000. The default is 200.

*--all*, *--list*, *--shard*, *--junit*, *--keep-going*
	See *belljar-stage*(1).

*--help*, *--version*
	Print a subcommand's options, or the version.

# EXIT STATUS

belljar exits with the command's status, or 128 plus the number of the signal that ended
it, unless one of these applies. The first that applies wins.

*125*
	belljar failed in its options, its set-up or saving a result. Lost output, lost
	network data and a conflict over a kept file count too. The record tells this
	from a command's own 125.

*124*
	The timeout was reached.

*86*
	There was a network attempt, whether or not the command failed.

*87*
	The command passed, but *fail-on* found something.

*126*, *127*
	The command could not be executed, or was not found.

If Ctrl-C kills the command, belljar dies of SIGINT too, so that a shell's loop ends with
130. *belljar-why*(1) has the statuses of *compare* and *why*.

# ENVIRONMENT

*HOME*, *PATH* and the variables in *belljar-toolchains*(7) decide which tools the jar
shows. Caches are stored below *XDG_CACHE_HOME*. *allow* obeys your proxy variables. If
*GITHUB_ACTIONS* is *true*, belljar also reports attempts as an annotation, unless it
runs inside a jar itself.

# SEE ALSO

*belljar-recipes*(7) has examples by task, and *belljar*(7) says what the jar holds.

*belljar.ini*(5), *belljar-stage*(1), *belljar-selftest*(1), *pytest-belljar*(7),
*belljar-doors*(7), *belljar-secrets*(7), *belljar-toolchains*(7), *belljar-record*(5),
*belljar-why*(1), *belljar-loop*(7), *belljar-control*(7), *belljar-changes*(7)
