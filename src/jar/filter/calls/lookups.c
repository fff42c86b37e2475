#include "jar/filter/calls/lookups.h"

#include <errno.h>

#include "base/text.h"
#include "config/address.h"
#include "jar/filter/calls/traps.h"
#include "watch/server.h"

static bool is_named(const struct plan *plan, const char *name)
{
	return host_patterns_ignore(&plan->ignore, name, 0) ||
	       host_patterns_ignore(&plan->doors.allow, name, 0) ||
	       host_patterns_ignore(&plan->doors.direct.names, name, 0);
}

void lookups_note(struct lookups *lookups, struct dns_exchange *question, const struct owner *owner)
{
	struct traps *traps = lookups->traps;

	/* The host's `lo` has no other address of IPv6. */
	if (streq(question->name, JAR_HOSTNAME) && !question->refused)
		dns_supply(question, JAR_ADDRESS4, "::1");
	if (!question->attempt)
		return;
	host_files_read(&traps->files);

	bool counted = search_list_undo(&lookups->history, &traps->files, question,
					owner_pid(owner), is_named(traps->plan, question->name));

	if (streq(question->name, traps->plan->caller.kept_name))
		dns_supply(question, JAR_ADDRESS4, "::1");
	else if (dns_is_foreign(question->name) && !services_supply(&traps->services, question))
		watcher_note_lookup(traps->watcher, question, counted ? NULL : owner);
}

static size_t serve_stream(void *data, struct client *client, const char *bytes, size_t len)
{
	struct lookups *lookups = data;
	struct dns_exchange exchange;
	size_t used = dns_answer_frame(&exchange, bytes, len);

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
	int ours = trap_pair_socket(trap);

	if (ours < 0)
		return -errno;
	if (!lookups->streams)
		lookups->streams =
			server_open(&lookups->traps->sinks.loop, -1, &stream_service, lookups);
	server_adopt(lookups->streams, ours, trap_process(trap));
	return 0;
}
