#include "jar/filter/calls/lookups.h"

#include <errno.h>
#include <stdio.h>

#include "base/fd.h"
#include "base/text.h"
#include "config/address.h"
#include "jar/filter/calls/traps.h"
#include "watch/server.h"

#define DOMAINS_MAX 63

static struct recent_lookup *find_recent(struct lookups *lookups, const struct recent_lookup *like)
{
	for (struct recent_lookup *at = lookups->recent; at < lookups->recent + RECENT_LOOKUPS;
	     at++)
		if (at->name && at->pid == like->pid && at->type == like->type &&
		    streq(at->name, like->name))
			return at;
	return NULL;
}

static unsigned int count_dots(const char *name)
{
	unsigned int dots = 0;

	for (; *name; name++)
		dots += *name == '.';
	return dots;
}

static bool is_named(const struct plan *plan, const char *name)
{
	return host_patterns_ignore(&plan->ignore, name, 0) ||
	       host_patterns_ignore(&plan->doors.allow, name, 0) ||
	       host_patterns_ignore(&plan->doors.direct.names, name, 0);
}

/*
 * What the program has asked its resolver for. That appends a domain to a name with few dots, and
 * to any other once the name alone has failed.
 */
static struct recent_lookup find_origin(struct lookups *lookups, struct recent_lookup asked)
{
	struct host_files *files = &lookups->traps->files;
	const struct recent_lookup *same = find_recent(lookups, &asked);
	struct recent_lookup best = asked;

	best.name = xstrdup(asked.name);
	host_files_read(files);
	for (size_t i = 0; !same && i < files->domains.len && i < DOMAINS_MAX; i++) {
		size_t len = strlen(asked.name), tail = strlen(files->domains.items[i]);

		if (len <= tail + 1 || asked.name[len - tail - 1] != '.' ||
		    !streq(asked.name + len - tail, files->domains.items[i]))
			continue;

		AUTO_FREE char *name = xstrndup(asked.name, len - tail - 1);
		const struct recent_lookup shorter = { name, asked.pid, asked.type,
						       UINT64_C(2) << i };
		bool known = find_recent(lookups, &shorter);

		if (!known &&
		    (count_dots(name) >= files->dots || strlen(name) > strlen(best.name) ||
		     is_named(lookups->traps->plan, asked.name)))
			continue;
		free(best.name);
		best = shorter;
		best.name = TAKE(name);
		if (known)
			break;
	}
	return best;
}

/* Takes its name. Returns whether this is one more try of a look-up that has been counted. */
static bool remember(struct lookups *lookups, struct recent_lookup lookup)
{
	struct recent_lookup *known = find_recent(lookups, &lookup);
	bool goes_on = known && !(known->tried & lookup.tried);

	if (goes_on)
		lookup.tried |= known->tried;
	known = known ?: &lookups->recent[lookups->count++ % RECENT_LOOKUPS];
	free(known->name);
	*known = lookup;
	return goes_on;
}

void lookups_note(struct lookups *lookups, struct dns_exchange *question, const struct owner *owner)
{
	struct traps *traps = lookups->traps;
	const struct recent_lookup origin =
		find_origin(lookups, (struct recent_lookup){ question->name, owner_pid(owner),
							     question->type, 1 });

	snprintf(question->name, sizeof(question->name), "%s", origin.name);

	bool counted = remember(lookups, origin);

	if (streq(question->name, traps->plan->caller.kept_name))
		dns_supply(question, JAR_ADDRESS4, "");
	else if (dns_is_foreign(question->name) && !services_supply(&traps->services, question))
		watcher_note_lookup(traps->watcher, question, counted ? NULL : owner);
}

static size_t serve_stream(void *data, struct client *client, const char *bytes, size_t len)
{
	struct lookups *lookups = data;
	struct dns_exchange exchange;
	size_t used = dns_answer_frame(&exchange, bytes, len);

	if (exchange.attempt)
		lookups_note(lookups, &exchange, client->data);
	dns_add_frame(&client->out, &exchange);
	return used;
}

static void on_connected(void *data, struct client *client)
{
	struct lookups *lookups = data;

	client->data = xcalloc(1, sizeof(struct owner));
	owner_describe(lookups->traps->search.proc, client->pid, client->data);
}

static void on_gone(void *data, struct client *client)
{
	(void)data;
	owner_clear(client->data);
	free(client->data);
}

static const struct service stream_service = { 64, NULL, on_connected, on_gone, serve_stream };

int64_t lookups_connect(struct lookups *lookups, struct trap *trap)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;

	AUTO_CLOSE int ours = ends[0];

	if (trap_replace_socket(trap, ends[1]) < 0)
		return -EBADF;
	if (!lookups->streams)
		lookups->streams =
			server_open(&lookups->traps->sinks.loop, -1, &stream_service, lookups);
	server_adopt(lookups->streams, fd_take(&ours), trap_process(trap));
	return 0;
}
