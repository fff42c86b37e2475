#include "jar/filter/calls/search-list.h"

#include "base/text.h"

#define DOMAINS_MAX 63

static struct recent_lookup *find_recent(struct search_history *history,
					 const struct recent_lookup *like)
{
	for (struct recent_lookup *at = history->recent; at < history->recent + RECENT_LOOKUPS;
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

/*
 * What the program has asked its resolver for. That appends a domain to a name with few dots, and
 * to any other once the name alone has failed.
 */
static struct recent_lookup find_origin(struct search_history *history,
					const struct host_files *files, struct recent_lookup asked,
					bool is_named)
{
	const struct recent_lookup *same = find_recent(history, &asked);
	struct recent_lookup best = asked;

	best.name = xstrdup(asked.name);
	for (size_t i = 0; !same && i < files->domains.len && i < DOMAINS_MAX; i++) {
		size_t len = strlen(asked.name), tail = strlen(files->domains.items[i]);

		if (len <= tail + 1 || asked.name[len - tail - 1] != '.' ||
		    !streq(asked.name + len - tail, files->domains.items[i]))
			continue;

		AUTO_FREE char *name = xstrndup(asked.name, len - tail - 1);
		const struct recent_lookup shorter = { name, asked.pid, asked.type,
						       UINT64_C(2) << i };
		bool known = find_recent(history, &shorter);

		if (!known && (count_dots(name) >= files->dots ||
			       strlen(name) > strlen(best.name) || is_named))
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
static bool remember(struct search_history *history, struct recent_lookup lookup)
{
	struct recent_lookup *known = find_recent(history, &lookup);
	bool goes_on = known && !(known->tried & lookup.tried);

	if (goes_on)
		lookup.tried |= known->tried;
	known = known ?: &history->recent[history->count++ % RECENT_LOOKUPS];
	free(known->name);
	*known = lookup;
	return goes_on;
}

bool search_list_undo(struct search_history *history, const struct host_files *files,
		      struct dns_exchange *question, pid_t pid, bool is_named)
{
	const struct recent_lookup asked = { question->name, pid, question->type, 1 };
	const struct recent_lookup origin = find_origin(history, files, asked, is_named);

	question->name[strlen(origin.name)] = '\0';
	return remember(history, origin);
}
