belljar-control(7)

# NAME

belljar-control - tell belljar which test is running, and ask what it attempted

# DESCRIPTION

This page is for authors of test framework plugins such as *pytest-belljar*(7).

Inside a jar, connect to the Unix stream socket _/run/belljar/control_. There you can
label blocked network attempts with a test's name, fetch them, and _waive_ the expected
ones, so that they neither fail nor stop the run. You cannot erase an attempt or unblock
it. A nested jar has its own socket, and a jar with a read-only _/run_ has none. Under
the filter seal there is no such file, but connecting to it works; so try that to learn
whether you are in a jar.

In this example, the last reply is folded to fit:

```
> test tests/test_api.py::test_fetch
< {"ok":true}
> waive *.telemetry.test
< {"ok":true}
> take
< {"ok":true,"attempts":[{"id":0,"protocol":"dns","host":"api.test",
   "port":null,"count":1,"pid":7,"programs":["pytest","curl"],
   "test":"tests/test_api.py::test_fetch","candidates":[],
   "ignored":false,"waived":false,"started_in":null,"child":7}],
   "unlisted":0,"unlisted_excused":0,"more":false}
```

Each attempt is as in *belljar-record*(5), plus an _id_. Fail the test if _test_ is set
and neither _ignored_ nor _waived_ is.

# PROTOCOL

A request is a word, perhaps a space and an argument, and a line feed. It has at most
4096 bytes in all, and no NUL. You may send several at once, but belljar stops reading
while 16 kB of replies are unread.

Each request gets one line of JSON, in order. If _ok_ is false, _error_ says why,
nothing has changed, and the connection stays open. Later releases only add requests and
fields.

belljar takes in all earlier attempts before it acts on a request, so no reply misses
one and no label lands on an earlier one.

# REQUESTS

*hello*
	Returns _protocol_ (1), the settings _attempts_ and _waivers_ (true or false),
	and _watched_ as in *belljar-record*(5).

*test* [_LABEL_]
	Labels this connection's attempts from now on with the rest of the line, or with
	nothing. It also ends the connection's *waive* patterns.

*waive* _PATTERN_
	Waives this connection's matching attempts until the next *test*. _PATTERN_ is
	as for *ignore* in *belljar*(1), or *\** for every host. Up to 100,000 can be
	active. If the sender is unknown, as in a flood, any connection's pattern
	counts.

*waive-attempt* _ID_
	Waives an attempt afterwards, which is too late under *attempts stop*. *waivers
	no* refuses both this and *waive*.

*take*
	Returns this connection's _attempts_, with their counts since its last *take*.
	If _more_ is true, ask again. Of those that did not fit the list,
	_unlisted_excused_ counts the ignored and waived ones, and _unlisted_ the rest,
	which fail the run.

	_started_in_ marks a process left over from an earlier test. It is that test's
	label if the process, or its ancestor directly below the test runner, started
	then. Otherwise it is null. _child_ is the pid of that process or ancestor, and null
	for the runner itself or an unknown sender.

*list* [_ID_]
	Returns the same for the whole run, from _ID_ on (by default 0). If _more_ is
	true, go on from the last _id_ plus 1. The list holds at least 100,000 labelled
	entries or 40 MB of text. Ignored and waived attempts take no room from the
	others.

*unset* _NAME_, *skipped* _COUNT_
	The suite has asked for this variable in vain, or has skipped so many tests. If it has
	done both, and belljar has withheld the variable, the report offers *env*. The reply
	does not say whether it has. belljar keeps 2,000 names.

*detach*, *leave*
	After *detach*, the connection's label, patterns and untaken attempts last until
	its process ends. You can then close it, and hold no descriptor while a test
	runs. The reply's _runner_ is that process's pid. *leave* undoes this.

*resume* _RUNNER_
	As the first request, continues a detached connection. Any process may send it,
	and the connection still counts as _RUNNER_'s.

# WHICH CONNECTION GETS AN ATTEMPT

Open one connection in each process that runs tests, and keep or detach it. It counts
from its first request, so begin with *hello*. An attempt goes to the first of these
that applies:

. The newest connection of the process that made it, or of its nearest ancestor that has
  one.
. For a daemon, which has lost its ancestors, the connection of the process named by its
  *BELLJAR_RUNNER* variable. Set that to your own pid, for children to inherit.
. For other daemons and unknown senders, every labelled connection that may have started
  the sender. If there are several, _test_ is null and _candidates_ holds their labels.
  Each gets the attempt from *take*, and any of them can waive it.

Any other attempt has no test, and appears only in *list*.

Up to 512 connections can be open, and about as many detached. A further one gets an
error and is closed.

# SEE ALSO

*belljar*(1), *belljar-record*(5), *pytest-belljar*(7)
