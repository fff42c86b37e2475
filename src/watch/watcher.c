#include "watch/watcher.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "config/address.h"
#include "watch/attempt-table.h"
#include "watch/control/control.h"
#include "watch/dns/dns.h"
#include "watch/dns/stub.h"
#include "watch/dropped-packets.h"
#include "watch/log-filter.h"

/* How long one socket's owner stands without a second look. */
#define OWNER_MEMORY (20 * MILLISECOND)
#define TIMING_PAUSE (20 * MILLISECOND)
#define TIMED_MAX 100

struct watcher {
	const struct plan *plan;
	void (*stop)(void *data); /* NULL once it was called, or if it never will be */
	void *data;
	struct watch_source source; /* for its drain() */

	struct packet_log logs[LOG_GROUPS];
	struct log_filter packet_filter, question_filter;
	struct dropped_packets dropped;
	struct dns_stub stub;
	struct control_socket control;
	struct attempt_table table;
	struct attempts excerpt;
	size_t timed;	     /* attempts */
	struct strv granted; /* the forwarded names, then the allowed ones that were looked up */

	struct socket_table sockets;
	struct owner_search search;
	/* The last socket that was looked for. */
	ino_t socket;
	struct owner owner;
	uint64_t owner_deadline;
	char *last_name; /* what that socket asked the DNS stub, or NULL */
};

static const struct owner nobody;

static void stop_if_asked(struct watcher *watcher)
{
	if (watcher->stop)
		TAKE(watcher->stop)(watcher->data);
}

/* The name that this address was given out for, or else the host as it is. */
static char *name_behind(const struct watcher *watcher, char *text)
{
	struct host host;

	if (!watcher->granted.len || !host_parse(&host, text, strlen(text)) ||
	    host.family == AF_UNSPEC)
		return text;
	return dns_granted_name(&watcher->granted, &host) ?: text;
}

/* The sender mostly waits for our answer. Meanwhile, the news of its test catches up with it. */
static void note_time(struct watcher *watcher, struct attempt *entry)
{
	if (!watcher->plan->asked.times_attempts || !attempt_offends(entry) ||
	    entry->times.len == ATTEMPT_TIMES_MAX || watcher->timed == TIMED_MAX)
		return;
	watcher->timed++;
	nanosleep(&(struct timespec){ 0, TIMING_PAUSE }, NULL);
	*LIST_ADD(&entry->times) = clock_read(CLOCK_REALTIME);
}

static void add_attempt(struct watcher *watcher, struct attempt like, enum tally tally,
			const struct owner *owner)
{
	struct runners candidates = { 0 };
	uint64_t added;

	like.pid = owner_pid(owner);
	like.programs = owner->programs;
	like.ignored = like.ignored || attempt_is_ignored(&like, watcher->plan);
	like.host = name_behind(watcher, like.host);
	like.ignored = like.ignored || attempt_is_ignored(&like, watcher->plan);
	runners_find_candidates(&watcher->control.runners, owner, &candidates);
	runners_label(&candidates, &like);
	/* An unknown sender may also be a runner without a label. */
	if (!like.pid && !like.waived)
		like.waived = runners_waive(&watcher->control.runners, &like);

	int id = attempt_table_add(&watcher->table, &like, tally, &added);

	if (id < 0)
		runners_tell_unlisted(&candidates, !attempt_offends(&like), added);
	else
		runners_tell(&candidates, owner, id, added);
	if (id >= 0 && added)
		note_time(watcher, &watcher->table.attempts.items[id]);
	if (attempt_offends(&like))
		stop_if_asked(watcher);
	free(like.candidates.items);
	free(candidates.items);
}

void watcher_note_lost(struct watcher *watcher, enum log_group group, uint64_t count)
{
	bool exempt = group == LOG_EXEMPT || group == LOG_QUESTIONS_EXEMPT;
	struct attempts *attempts = &watcher->table.attempts;
	struct runners candidates = { 0 };

	if (!count)
		return;
	*(exempt ? &attempts->unlisted_excused : &attempts->unlisted) += count;
	runners_find_candidates(&watcher->control.runners, &nobody, &candidates);
	runners_tell_unlisted(&candidates, exempt, count);
	free(candidates.items);
	if (!exempt)
		stop_if_asked(watcher);
}

/* A lost packet has no known sender, so the waivers of every runner count for it. */
void watcher_note_waivers(struct watcher *watcher)
{
	struct exemptions exemptions = { 0 };

	if (watcher->source.drain || !watcher->table.attempts.addresses_watched)
		return;
	*LIST_ADD(&exemptions) = &watcher->plan->ignore;
	*LIST_ADD(&exemptions) = &watcher->plan->blackhole;
	FOR_EACH(runner, &watcher->control.runners) {
		*LIST_ADD(&exemptions) = &(*runner)->waivers;
		exemptions.all |= (*runner)->waives_all;
	}
	log_filter_update(&watcher->packet_filter, &exemptions);
	*LIST_ADD(&exemptions) = &watcher->plan->doors.allow;
	*LIST_ADD(&exemptions) = &watcher->plan->doors.forwards.names;
	log_filter_update(&watcher->question_filter, &exemptions);
	free(exemptions.items);
}

static ino_t socket_of(struct watcher *watcher, const struct flow *flow)
{
	struct socket_info info;

	return socket_table_find(&watcher->sockets, flow, &info) ? info.inode : 0;
}

static const struct owner *owner_of(struct watcher *watcher, const struct flow *flow, ino_t socket)
{
	bool same = socket == watcher->socket;
	struct owner owner = { 0 };

	if (!socket)
		return &nobody;
	if (same && clock_now() < watcher->owner_deadline)
		return &watcher->owner;

	owner_find(&watcher->search, flow, socket, &owner);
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

void watcher_note_packet(struct watcher *watcher, const struct flow *flow, ino_t socket)
{
	char host[INET6_ADDRSTRLEN];
	struct attempt like = {
		.protocol = protocol_of(flow),
		.host = host,
		.port = flow->destination_port,
	};

	inet_ntop(flow->family, flow->destination, host, sizeof(host));
	add_attempt(watcher, like, TALLY_PLAIN, owner_of(watcher, flow, socket));
}

static enum tally tally_of(const struct dns_exchange *question)
{
	if (question->type == ns_t_a)
		return TALLY_A;
	return question->type == ns_t_aaaa ? TALLY_AAAA : TALLY_PLAIN;
}

static bool covers(const struct host_patterns *patterns, const struct host *host)
{
	FOR_EACH(pattern, patterns)
		if (host_pattern_covers(pattern, host))
			return true;
	return false;
}

/* Returns whether the question is about the jar's kept name or one with a door: no attempt. */
static bool answer_allowed(struct watcher *watcher, struct dns_exchange *question)
{
	const struct doors *doors = &watcher->plan->doors;
	struct host host;

	if (doors->kept_name && streq(question->name, doors->kept_name)) {
		dns_claim(question);
		return true;
	}
	if (host_from_reverse(&host, question->name))
		return dns_granted_name(&watcher->granted, &host);
	if (!host_parse(&host, question->name, strlen(question->name)) || host.family != AF_UNSPEC)
		return false;
	if (!covers(&doors->allow, &host) && !covers(&doors->forwards.names, &host))
		return false;
	dns_grant(question, &watcher->granted, host.text);
	return true;
}

void watcher_note_question(struct watcher *watcher, struct dns_exchange *question,
			   const struct flow *flow)
{
	if (answer_allowed(watcher, question))
		return;

	ino_t socket = socket_of(watcher, flow);

	/* Some clients ask for A and AAAA together, and leave at the first NXDOMAIN. */
	if (!socket && watcher->last_name && streq(watcher->last_name, question->name) &&
	    clock_now() < watcher->owner_deadline)
		socket = watcher->socket;

	const struct owner *owner = owner_of(watcher, flow, socket);
	struct attempt like = { .protocol = PROTOCOL_DNS, .host = xstrdup(question->name) };

	add_attempt(watcher, like, tally_of(question), owner);
	free(watcher->last_name);
	watcher->last_name = like.host;
	if (!socket)
		free(TAKE(watcher->last_name));
}

void watcher_note_call(struct watcher *watcher, struct attempt like, const struct owner *owner)
{
	add_attempt(watcher, like, TALLY_PLAIN, owner);
}

void watcher_note_lookup(struct watcher *watcher, struct dns_exchange *question,
			 const struct owner *owner)
{
	if (!answer_allowed(watcher, question) && owner)
		add_attempt(watcher, (struct attempt){ PROTOCOL_DNS, question->name },
			    tally_of(question), owner);
}

void watcher_note_refusal(struct watcher *watcher, const char *host, int port, int client_port)
{
	AUTO_FREE char *name = xstrdup(host);
	struct flow flow = {
		.source = { IN_LOOPBACKNET, 0, 0, 1 },
		.source_port = client_port,
		.destination_port = watcher->plan->doors.proxy_port,
		.family = AF_INET,
		.protocol = IPPROTO_TCP,
	};
	struct attempt like = { .protocol = PROTOCOL_PROXY, .host = name, .port = port };

	if (dns_is_invalid(host))
		return;
	inet_pton(AF_INET, watcher->plan->doors.proxy_address, flow.destination);
	add_attempt(watcher, like, TALLY_PLAIN,
		    owner_of(watcher, &flow, socket_of(watcher, &flow)));
}

void watcher_drain(struct watcher *watcher)
{
	if (watcher->source.drain) {
		watcher->source.drain(watcher->source.data);
		return;
	}
	if (watcher->table.attempts.addresses_watched)
		dropped_packets_drain(&watcher->dropped);
	dns_stub_drain(&watcher->stub);
}

static int start_logs(struct watcher *watcher, const struct watch_sockets *sockets,
		      struct loop *loop, struct error *error)
{
	struct attempts *attempts = &watcher->table.attempts;
	struct packet_log *logs = watcher->logs;

	watcher->packet_filter =
		(struct log_filter){ loop, &logs[LOG_CONNECTS], &logs[LOG_EXEMPT] };
	watcher->question_filter = (struct log_filter){ loop, &logs[LOG_QUESTIONS],
							&logs[LOG_QUESTIONS_EXEMPT], true };
	watcher->dropped = (struct dropped_packets){
		watcher,       loop,	     logs, &watcher->sockets, &watcher->plan->blackhole,
		sockets->raw4, sockets->raw6
	};
	watcher->stub = (struct dns_stub){ watcher, logs, sockets->raw4 };
	attempts->addresses_watched = !sockets->unwatched_cause;
	attempts->unwatched_cause = sockets->unwatched_cause;
	for (int group = 0; group < LOG_GROUPS; group++)
		logs[group].watch.fd = sockets->logs[group];
	if (attempts->addresses_watched && dropped_packets_start(&watcher->dropped) < 0)
		return error_set(error, errno, "cannot watch the jar's packet log");
	if (dns_stub_start(&watcher->stub, loop, sockets->dns_listener) < 0)
		return error_set(error, errno, "cannot start the jar's resolver on " JAR_RESOLVER);
	watcher_note_waivers(watcher);
	return 0;
}

struct watcher *watcher_open(const struct plan *plan, const struct watch_source *source,
			     struct loop *loop, void (*stop)(void *data), void *data,
			     struct error *error)
{
	AUTO_FREE struct watcher *watcher = xcalloc(1, sizeof(*watcher));

	*watcher = (struct watcher){
		.plan = plan,
		.stop = plan->settings->attempts == ATTEMPTS_STOP ? stop : NULL,
		.data = data,
		.source = { .drain = source->drain, source->data },
		.control = { plan, &watcher->table.attempts, watcher, loop, .load_file = -1 },
		.table.attempts = { .names_watched = true, .addresses_watched = true },
		.search = { &watcher->sockets, .proc = -1 },
	};
	FOR_EACH(name, &plan->doors.forwards.names)
		strv_add(&watcher->granted, name->host.text);
	if (source->sockets && start_logs(watcher, source->sockets, loop, error) < 0)
		return NULL;
	return TAKE(watcher);
}

bool watcher_may_open_control(const struct plan *plan)
{
	const struct mount *holder = mounts_holder(&plan->mounts, CONTROL_PATH);

	return !holder || !mount_shows_host(holder);
}

int watcher_open_control(struct watcher *watcher, struct error *error)
{
	return control_open(&watcher->control, error);
}

void watcher_adopt_control(struct watcher *watcher, int fd, pid_t pid)
{
	control_adopt(&watcher->control, fd, pid);
}

const struct attempts *watcher_finish(struct watcher *watcher)
{
	watcher->stop = NULL;
	watcher_drain(watcher);
	if (!watcher->table.attempts.addresses_watched)
		watcher->table.attempts.unrouted = dropped_packets_count_unrouted();
	watcher->excerpt = attempt_table_excerpt(&watcher->table);
	return &watcher->excerpt;
}

const struct skips *watcher_skips(const struct watcher *watcher)
{
	return &watcher->control.skips;
}
