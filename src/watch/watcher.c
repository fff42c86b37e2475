#include "watch/watcher.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "watch/control/control.h"
#include "watch/dns/stub.h"
#include "watch/ledger.h"
#include "watch/trap/trap.h"
#include "watch/trap/unrouted.h"

/* How long one socket's owner stands without a second look. */
#define OWNER_MEMORY (20 * MILLISECOND)

struct watcher {
	const struct plan *plan;
	void (*stop)(void *data); /* NULL once it was called, or if it never will be */
	void *data;
	struct loop *loop;

	struct trap *trap; /* NULL where packets cannot be watched */
	struct stub *stub;
	struct control control;
	struct ledger ledger;
	struct attempts excerpt;
	struct strv allowed_names; /* those that were looked up; see stand-in.h */

	struct sockets sockets;
	struct owner_search search;
	/* The last socket that was looked for. */
	ino_t socket;
	struct owner owner;
	uint64_t owner_deadline;
	char *last_name; /* what that socket asked the DNS stub, or NULL */
};

static const struct owner nobody;

static void offend(struct watcher *watcher)
{
	if (watcher->stop)
		TAKE(watcher->stop)(watcher->data);
}

static bool is_ignored(const struct plan *plan, const struct attempt *like)
{
	return host_patterns_ignore(&plan->ignore, like->host, like->port) ||
	       host_patterns_ignore(&plan->blackhole, like->host, like->port);
}

/* The allowed name that this address was given out for, or else the host as it is. */
static char *name_behind(const struct watcher *watcher, char *text)
{
	struct host host;

	if (!watcher->allowed_names.len || !host_parse(&host, text, strlen(text)) ||
	    host.family == AF_UNSPEC)
		return text;
	return stand_in_name(&watcher->allowed_names, &host) ?: text;
}

static void enter(struct watcher *watcher, struct attempt like, enum tally tally,
		  const struct owner *owner)
{
	struct runners suspects = { 0 };
	uint64_t added;

	like.pid = owner_pid(owner);
	like.programs = owner->programs;
	like.ignored = is_ignored(watcher->plan, &like);
	like.host = name_behind(watcher, like.host);
	like.ignored = like.ignored || is_ignored(watcher->plan, &like);
	runners_suspect(&watcher->control.runners, owner, &suspects);
	runners_label(&suspects, &like);
	/* An unknown sender may also be a runner without a label. */
	if (!like.pid && !like.waived)
		like.waived = runners_waive(&watcher->control.runners, &like);

	int id = ledger_add(&watcher->ledger, &like, tally, &added);

	if (id < 0)
		runners_tell_unlisted(&suspects, !attempt_offends(&like), added);
	else
		runners_tell(&suspects, owner, id, added);
	if (attempt_offends(&like))
		offend(watcher);
	free(like.candidates.items);
	free(suspects.items);
}

static void on_lost(void *data, bool excused, uint64_t count)
{
	struct watcher *watcher = data;
	struct attempts *attempts = &watcher->ledger.attempts;
	struct runners suspects = { 0 };

	*(excused ? &attempts->unlisted_excused : &attempts->unlisted) += count;
	runners_suspect(&watcher->control.runners, &nobody, &suspects);
	runners_tell_unlisted(&suspects, excused, count);
	free(suspects.items);
	if (!excused)
		offend(watcher);
}

/* A lost packet has no known sender, so the waivers of every runner count for it. */
static void update_excuses(void *data)
{
	struct watcher *watcher = data;
	struct excuses excuses = { 0 };

	*LIST_ADD(&excuses) = &watcher->plan->ignore;
	*LIST_ADD(&excuses) = &watcher->plan->blackhole;
	FOR_EACH(runner, &watcher->control.runners) {
		*LIST_ADD(&excuses) = &(*runner)->waivers;
		excuses.all |= (*runner)->waives_all;
	}
	if (watcher->trap)
		trap_excuse(watcher->trap, &excuses);
	*LIST_ADD(&excuses) = &watcher->plan->doors.allow;
	stub_excuse(watcher->stub, &excuses);
	free(excuses.items);
}

static ino_t socket_of(struct watcher *watcher, const struct flow *flow)
{
	struct socket_info info;

	return sockets_find(&watcher->sockets, flow, &info) ? info.inode : 0;
}

static const struct owner *owner_of(struct watcher *watcher, const struct flow *flow, ino_t socket)
{
	bool same = socket == watcher->socket;
	struct owner owner = { 0 };

	if (!socket)
		return &nobody;
	if (same && clock_now() < watcher->owner_deadline)
		return &watcher->owner;

	owner_find(&watcher->search, &watcher->sockets, flow, socket, &owner);
	/* Packets that are read late belong to whoever had the socket while it was open. */
	if (owner_pid(&owner) || !same) {
		owner_clear(&watcher->owner);
		watcher->owner = owner;
	}
	if (!same)
		free(TAKE(watcher->last_name));
	watcher->socket = socket;
	watcher->owner_deadline = clock_now() + OWNER_MEMORY;
	return &watcher->owner;
}

static enum protocol protocol_of(const struct flow *flow)
{
	if (flow->protocol == IPPROTO_TCP)
		return PROTOCOL_TCP;
	if (flow->protocol == IPPROTO_UDP)
		return PROTOCOL_UDP;
	return flow_is_ping(flow) ? PROTOCOL_ICMP : PROTOCOL_OTHER;
}

static void on_packet(void *data, const struct flow *flow, ino_t socket)
{
	char host[INET6_ADDRSTRLEN];
	struct attempt like = {
		.protocol = protocol_of(flow),
		.host = host,
		.port = flow->destination_port,
	};

	inet_ntop(flow->family, flow->destination, host, sizeof(host));
	enter(data, like, TALLY_PLAIN, owner_of(data, flow, socket));
}

static enum tally tally_of(const struct dns_exchange *question)
{
	if (question->type == ns_t_a)
		return TALLY_A;
	return question->type == ns_t_aaaa ? TALLY_AAAA : TALLY_PLAIN;
}

/* Returns whether the question is about a name that `allow` lists, and so no attempt. */
static bool answer_allowed(struct watcher *watcher, struct dns_exchange *question)
{
	struct host host;

	if (host_from_reverse(&host, question->name))
		return stand_in_name(&watcher->allowed_names, &host);
	if (!host_parse(&host, question->name, strlen(question->name)) || host.family != AF_UNSPEC)
		return false;
	FOR_EACH(pattern, &watcher->plan->doors.allow) {
		if (host_pattern_covers(pattern, &host)) {
			struct stand_in addresses =
				stand_in_for(&watcher->allowed_names, host.text);

			dns_grant(question, &addresses);
			return true;
		}
	}
	return false;
}

static void on_question(void *data, struct dns_exchange *question, const struct flow *flow)
{
	struct watcher *watcher = data;

	if (answer_allowed(watcher, question))
		return;

	ino_t socket = socket_of(watcher, flow);

	/* Some clients ask for A and AAAA together, and leave at the first NXDOMAIN. */
	if (!socket && watcher->last_name && streq(watcher->last_name, question->name) &&
	    clock_now() < watcher->owner_deadline)
		socket = watcher->socket;

	const struct owner *owner = owner_of(watcher, flow, socket);
	struct attempt like = { .protocol = PROTOCOL_DNS, .host = xstrdup(question->name) };

	enter(watcher, like, tally_of(question), owner);
	free(watcher->last_name);
	watcher->last_name = like.host;
	if (!socket)
		free(TAKE(watcher->last_name));
}

void watcher_refused(struct watcher *watcher, const char *host, int port, int client_port)
{
	AUTO_FREE char *name = xstrdup(host);
	struct flow flow = {
		.source = { IN_LOOPBACKNET, 0, 0, 1 },
		.destination = { IN_LOOPBACKNET, 0, 0, 1 },
		.source_port = client_port,
		.destination_port = watcher->plan->doors.proxy_port,
		.family = AF_INET,
		.protocol = IPPROTO_TCP,
	};
	struct attempt like = { .protocol = PROTOCOL_PROXY, .host = name, .port = port };

	if (dns_is_invalid(host))
		return;
	enter(watcher, like, TALLY_PLAIN, owner_of(watcher, &flow, socket_of(watcher, &flow)));
}

void watcher_drain(struct watcher *watcher)
{
	if (watcher->trap)
		trap_drain(watcher->trap);
	if (watcher->stub)
		stub_drain(watcher->stub);
}

static void on_drain(void *data)
{
	watcher_drain(data);
}

struct watcher *watcher_open(const struct plan *plan, const struct watch_sockets *sockets,
			     struct loop *loop, void (*stop)(void *data), void *data,
			     struct error *error)
{
	struct watcher *watcher = xcalloc(1, sizeof(*watcher));
	const struct trap_handler packets = { on_packet, on_lost, watcher };
	const struct stub_handler questions = { on_question, on_lost, watcher };

	*watcher = (struct watcher){
		.plan = plan,
		.stop = plan->settings->attempts == ATTEMPTS_STOP ? stop : NULL,
		.data = data,
		.loop = loop,
		.control = { plan, &watcher->ledger.attempts, on_drain, update_excuses, watcher },
		.ledger.attempts = { .names_watched = true,
				     .addresses_watched = !sockets->unwatched_cause,
				     .unwatched_cause = sockets->unwatched_cause },
		.sockets = SOCKETS_INIT,
		.search = OWNER_SEARCH_INIT,
	};
	if (!sockets->unwatched_cause &&
	    !(watcher->trap =
		      trap_open(sockets, &plan->blackhole, loop, &watcher->sockets, &packets))) {
		error_fill(error, errno, "cannot watch the jar's packet log");
		return NULL;
	}
	watcher->stub = stub_open(sockets, loop, &questions, error);
	if (!watcher->stub)
		return NULL;
	update_excuses(watcher);
	return watcher;
}

bool watcher_may_open_control(const struct plan *plan)
{
	const struct mount *holder = mounts_holder(&plan->mounts, CONTROL_PATH);

	return !holder || !mount_shows_host(holder);
}

int watcher_open_control(struct watcher *watcher, struct error *error)
{
	return control_open(&watcher->control, watcher->loop, error);
}

const struct attempts *watcher_finish(struct watcher *watcher)
{
	watcher->stop = NULL;
	watcher_drain(watcher);
	if (!watcher->trap)
		watcher->ledger.attempts.unrouted = unrouted_count();
	watcher->excerpt = ledger_excerpt(&watcher->ledger);
	return &watcher->excerpt;
}
