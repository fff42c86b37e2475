belljar-doors(7)

# NAME

belljar-doors - let a jar reach chosen hosts, and reach its servers from outside

# SYNOPSIS

```
belljar --allow api.example.com -- pytest
belljar --forward postgres:5432 -- psql -h postgres
belljar --forward 32768-60999 -- pytest
belljar --publish 0:8000 -- python3 -m http.server 8000
```

# DESCRIPTION

Three settings let TCP connections cross the jar's wall. belljar's output calls them
_doors_. Use *allow* for a client that obeys an HTTP proxy, *forward* for any other
client, and *publish* for a server in the jar. If a run fails, belljar names the
connections that could not be made, and why.

The command can send anything to an allowed host. If that host serves many sites at one
address, as a content network does, the command may reach the others too.

TLS through a door trusts the authorities that your variables name; see
*belljar-toolchains*(7). Under the filter seal, loopback is the host's and a *forward*
takes no proxy; see *belljar-filter*(7).

# ALLOW

*allow* starts a proxy on 127.0.0.1 in the jar. It serves CONNECT and plain _http://_
requests, and checks each one against the host patterns of *belljar*(1). It never
decrypts TLS. It never looks up a name that is not allowed, since the look-up itself
could carry data out.

belljar points clients at the proxy with these variables. *env* can set them to a value,
but does not pass yours on.

*http_proxy*, *https_proxy*, *all_proxy*, *no_proxy*, also in upper case
	These serve curl, git, pip, npm, Python and Go. *no_proxy* lists the jar's own hosts.

*NODE_USE_ENV_PROXY*
	Node obeys it from 22.21 and 24.5 on. In older versions, *fetch*() and the
	_http_ module ignore proxies.

*JAVA_TOOL_OPTIONS*
	The proxy's properties follow any options from *env*. Java prints a note about
	this variable.

A client that looks up an allowed name gets a stand-in address from 198.18.0.0/16 or
2001:2::/48. Connecting to that address bypasses the proxy, so it is blocked as an
attempt. The report names the host and suggests a *forward*.

For plain HTTP, the proxy rewrites _Host_ from the URL, drops hop-by-hop fields and adds
_Via_, as RFC 9110 and 9112 ask. Bodies pass unchanged and unbuffered, and the only
transfer coding is _chunked_. Upgrades such as WebSocket work. No request is retried.

## Errors from the proxy

The proxy gives its reason in the body and in the field _Belljar-Reason_, and closes the
connection. Only its own 403 counts as an attempt, to which *attempts* and *ignore*
apply.

[[ 400
:< The request is malformed or ambiguous, or is HTTP/1.1 without _Host_. CONNECT needs no _Host_.
|  403
:  The host or port is not allowed, or the name has only local addresses.
|  408
:  The request's head took over 15 seconds.
|  431
:  The request's head has over 64 KiB or 256 fields.
|  501
:  The method is TRACE, another transfer coding precedes _chunked_, or the URL is not _http://_. TLS needs CONNECT.
|  502
:  The host cannot be found or reached, or its response is malformed or has too large a head.
|  503
:  There are too many connections or look-ups; see *LIMITS*.
|  504
:  Looking up and connecting took over 15 seconds.
|  505
:  The client speaks neither HTTP/1.0 nor HTTP/1.1.

## Local addresses

The proxy looks a name up once for each connection, and checks the addresses before it
connects. It skips a loopback, link-local or unspecified address, unless *allow* names
that address and port, or a range of only such addresses. So neither a name that points
at 127.0.0.1 nor *allow 0.0.0.0/0* opens the host's loopback or a cloud's metadata
service. Private ranges and the host's other addresses have no such protection.

Use *forward* for a service on the host's loopback, because clients do not ask a proxy
for _localhost_. If one does ask for a name or address of the jar's own, and *allow*
does not list it, it gets the jar's own server or 502. That is not an attempt.

## Behind a company proxy

If you have *http_proxy*, *https_proxy* or *all_proxy* set, allowed requests go on
through that proxy. Upper case works too, but lower case wins. Local hosts and those in
your *no_proxy* are reached directly. *no_proxy* takes names (with their subdomains),
ports, ranges and *\**.

The company proxy gets the name, so checking its addresses is that proxy's job. If it
refuses, the client gets 403 or 502, which is not an attempt. Only Basic authentication
works, from _USER_:_PASSWORD_@ in the URL; the password enters neither the jar nor the
record. A _socks5://_ or _https://_ proxy stops the run with 125.

A nested jar uses the outer jar's proxy in this way, so it can narrow the outer list but
not widen it.

# FORWARD

[[ *forward*
:< *In the jar*
:< *Outside*
|  postgres:5432
:  postgres:5432
:  postgres:5432
|  5432
:  localhost:5432
:  localhost:5432
|  5433:db.example.com:5432
:  localhost:5433
:  db.example.com:5432
|  32768-60999
:  localhost, where it has no server
:  that port of localhost
|  docker:32768-60999
:  those ports of docker
:  that port of docker

_localhost_ is 127.0.0.1 and ::1. Put an IPv6 address in brackets. belljar looks a name
up for each connection, accepts any address for it, and does not use the company proxy.
Only TCP is forwarded.

## A host

With *forward postgres:5432*, a client needs no change, and TLS sees the real name. In
the jar the name has a stand-in address of each family, from the same ranges as an
allowed name. Several services may share a port, with each other and with the jar's own
servers. An address works in place of the name.

Any other port of the host is an attempt. So is the real address of a forwarded name,
which matters if the service tells its clients to go there, as a Kafka broker or a Redis
cluster may: forward that address too. With *allow*, the proxy also accepts requests for
a forwarded host and port.

A client that tries both of the stand-in addresses, because the first is slow to answer,
makes a second connection to the service. belljar closes that one unused.

A name that does not resolve stops the run with 125 before the command starts.

## A range

A range serves a suite that learns its service's port only while it runs; see
*belljar-recipes*(7). Start-up takes the same time for any range. The range of another
host works as a single port of that host does.

On localhost, a port on which the jar has a server, at either address, stays the jar's.
So does a published port. If nothing listens on either side, the connection is refused,
and belljar says nothing about it.

A range opens _every_ service on those ports of the host's loopback, such as a debugger,
another user's server, or a port that another jar has published. None of that is an
attempt; the record lists the first 1024 ports that were reached, and counts the other
connections. Keep the range as narrow as you can.

The jar's kernel takes its clients' own ports from 32768 to 60999, and does not know
which are in use outside. So about one first connection in 14,000 to such a port reaches
the client itself, as one to a closed port may outside. To keep later connections safe,
belljar holds the last 64 ports that were reached. A server in the jar needs SO_REUSEADDR
to listen on one of those at 0.0.0.0.

## What the kernel needs

Hosts and ranges use the modules *nft_tproxy* and, for a range of localhost,
*nft_socket*, which the usual distributions load on demand. Without them a range stops the run with 125. A host
is still forwarded, and the record has a fallback: its port then always accepts, and the
jar's servers cannot listen on that port of 0.0.0.0. Without nftables at all, its other
ports are refused, and are not reported.

With a host or a range, the jar's servers cannot listen on port 61354 of 0.0.0.0.

# PUBLISH

*publish 8000* connects 127.0.0.1:8000 on the host to port 8000 of 127.0.0.1, or else ::1,
in the jar. *publish 9000:8000* uses host port 9000. Every user of the host can connect.
A busy host port stops the run with 125.

Host port 0 picks a free port. belljar prints it to standard error before the command
starts, even with *--quiet*, in a form that programs may rely on:

```
belljar: published port 8000 at 127.0.0.1:43211
```

# CONNECTIONS

Connections pass on half-closes and resets, may stay quiet for any time, and do not slow
each other. They differ from direct ones in three ways:

- A single forwarded port of localhost, or a published port, always accepts, and then
  resets if nothing listens behind it. To learn whether a server is ready, exchange data
  with it. A forwarded host or range refuses the connection, as it would outside.
- The server sees belljar's address, not the client's.
- TCP urgent data is dropped.

After the command exits, belljar delivers what it had sent, and drops any replies. It
waits at most 5 seconds more once the host's kernel holds the rest. If data is lost,
belljar resets the connection and names the destination. A run that had passed then
ends:

- with 124 at the *timeout*, or as interrupted after a signal;
- with 125 if there is no *timeout* and the receiver took nothing for 30 seconds;
- with 0 if the receiver refused or reset the connection.

As outside the jar, a program that closes a connection with unread input loses what it
had not yet sent. belljar cannot see that loss.

# THE PROXY PROCESS

One process, _belljar-doors_, carries the connections of all three settings. If it dies,
the run ends with 125. It runs as the jar's user, has no capability, is not dumpable,
and cannot start, signal or trace a process. It has none of your variables, so
*RES_OPTIONS*, *LOCALDOMAIN* and *HOSTALIASES* have no effect. It shares your standard
error, and can connect to whatever the host can, including abstract Unix sockets.

It sees only the files that it needs to look up names: current copies of _hosts_,
_resolv.conf_, _nsswitch.conf_, _host.conf_, _gai.conf_ and _mdns.allow_, and the
folders of nscd and of the NSS modules *resolve*, *mdns*, *sss*, *ldap*, *wins* and
*libvirt*, if they are in use. A module that needs other files or D-Bus, such as
*mymachines*, finds no names. The static binary, and a build on musl, use only
_/etc/hosts_ and DNS.

# LIMITS

Up to 4096 connections can be open at once, or about half of *ulimit -Hn* if that is
less. Up to 256 look-ups can be under way. A further client gets 503 or a reset. Up to
256 names can be forwarded.

belljar tries up to four addresses of each family, a quarter of a second apart, for 15
seconds. A company proxy has 30 seconds more to answer CONNECT. A response may take any
time, but an HTTP connection closes after 120 idle seconds between requests.

# SEE ALSO

*belljar*(1), *belljar-record*(5), *belljar*(7)
