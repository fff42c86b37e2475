belljar-record(5)

# NAME

belljar-record - the JSON that *belljar --record* writes

# DESCRIPTION

*--record* _FILE_ writes one JSON object on one line, however the run ends, even after
an error in the options. _FILE_ may also be a pipe, _/dev/fd/N_, or *-* for standard
output.

Before the run, belljar creates the folder, checks that it can write the file, and
removes an earlier one. The new file appears whole, so SIGKILL leaves no record rather
than a stale one.

Later releases only add fields, so ignore those that you do not know. The record holds
no variable's value, no child process's arguments, and no URL path, header or body. A
byte that is not UTF-8 is written as \\xNN.

# FIELDS

*format*, *command*, *env*
	The number 1, the command's words, and the names of its variables.

*env_missed*
	If tests were skipped, the names of the withheld variables that the suite asked for.
	Only a plugin such as *pytest-belljar*(7) can tell.

*verdict*
	The first that applies of *error*, *timeout*, *network-attempt*, *interrupted*,
	*failed*, *dirty*, *leak* and *passed*. *interrupted* means that belljar got
	SIGINT, SIGTERM, SIGHUP or SIGQUIT, and the command did not pass.

*exit_code*
	belljar's exit status.

*status*
	How the command ended, as {"exit": 3} or {"signal": "SIGSEGV"}. It is null if
	the command did not start, or if it passed but a signal then cut off its output
	or connections.

*error*, *exec_error*
	A _message_ and a _remedy_ if belljar failed, or if the command could not be
	executed; otherwise null.

*timed_out*, *interrupted_by*
	Whether the timeout was reached, and the signal that ended belljar or null.

*rules*
	The settings behind the verdict: _attempts_ and the list _fail_on_.

*seconds*, *user_seconds*, *system_seconds*, *peak_memory_bytes*
	The elapsed time, the CPU time of all processes in the jar, and the peak
	resident memory of the largest.

*seal*
	*namespaces* or *filter*, or null if the run failed before that was chosen. Older
	records lack it, and had namespaces.

*workspace*, *workspace_mode*
	The path, and *overlay*, *copy* or *empty*. The mode is null for the real
	folder, or if set-up failed earlier.

*fallbacks*
	A sentence for each second choice, such as a copy in place of an overlay. The
	wording may change.

*attempts*
	The blocked network attempts, in the order seen. Attempts that differ only in
	their pid share an entry. The list holds 10,000 entries or 4 MB of text, and
	those that fail the run get the room first.

	_protocol_ is *dns*, *tcp*, *udp*, *icmp*, *proxy* or *other*, and _port_ is a
	number or null. _count_ counts connects, datagrams, requests or look-ups.

	_host_ is a name in lower case without a final dot, or an address without
	brackets. A NUL, dot or backslash inside a DNS label is written as \\xNN. A
	direct connection to an allowed name has that name.

	_pid_ is the first process that made the attempt, as numbered in the jar.
	_programs_ leads from the command, or from a daemon, down to it. They are null
	and empty if the sender is unknown.

	_test_ is the label from *belljar-control*(7) or the name from *--blame*, or null.
	If the test is uncertain, _candidates_ lists the possible ones.

	*--blame* gives each test an entry of its own, and shares the _count_ out among them.
	_repeat_ has the words of the command that makes the attempt again, and is otherwise
	empty. _unblamed_ is a sentence on why it has named no test, or null.

	_ignored_ says whether *ignore* or *blackhole* excused the attempt, and _waived_
	whether a test framework did.

*attempts_unlisted*, *attempts_unlisted_excused*
	How many more attempts came than belljar could list. The first number fails the
	run. The second counts ignored and waived ones, and is missing from older
	records.

*watched*, *attempts_unrouted*
	_watched_ is *all*, *names* on a host without nftables, or null if the jar did
	not start. With *names*, attempts by address are not listed; _attempts_unrouted_
	counts them along with harmless route probes. Otherwise it is 0.

*changes*
	Up to 10,000 changes to the workspace, sorted by their relative _path_. _kind_
	is *created*, *modified* or *deleted*. A folder is listed only if it is empty,
	has a new mode, or lies 256 deep. Timestamps, git's index, *write* paths, and
	files that belljar withheld or replaced are not listed.

*changes_unlisted*, *changes_not_kept*
	How many more changes there were, and how many of all changes count for *fail-on
	dirty*.

*kept*
	The paths in _changes_ that *keep* copied out, in the same order. A deletion
	that matches *keep* is neither listed here nor dirty. If the verdict is *error*,
	its message says which files did not arrive.

*leaked*
	The _pid_ and _program_ of each process that outlived the command.

*running*
	The same for each process that a timeout, or *--watch*, met still at work.

*doors*
	An object for each destination that was used, and for each published port.
	_door_ is *allow*, *forward* or *publish*. _host_ and _port_ are the end outside
	the jar; for *publish*, that is 127.0.0.1 and the port that was really bound.
	_jar_port_ is the port inside, or null for *allow*.

	_connections_ counts those that were made, and _failures_ those that could not
	be made or got no valid response. _last_failure_ is the last cause, or null.

	_bytes_sent_ left the jar and _bytes_received_ entered it, including HTTP heads.
	_bytes_lost_ is a lower bound on what was sent but dropped after the jar ended.

	Under the filter seal, the _connections_ of a *forward* count those that were tried,
	and its other counts are null.

*doors_unlisted*
	The number of connections to proxy destinations beyond the first 1024.

# THE RECORD OF STAGES

*belljar stage --record* writes one object with these fields:

*format*, *exit_code*, *seconds*
	As above, for the whole suite.

*error*
	The text of an error outside any stage, such as one in _belljar.ini_, or null.

*spare_shard*
	True if *--shard* chose a part with no stage. Only such a record can pass without one.

*stages*
	The record of each stage that started, in the file's order, with its name in
	*stage*.

*skipped*
	*{"stage": NAME, "reason": TEXT}* for each chosen stage that did not start.

# SEE ALSO

*belljar*(1); *belljar-selftest*(1) describes *belljar verify*, which checks a record.
