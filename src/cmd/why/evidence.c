#include "cmd/why/evidence.h"

#include <netinet/in.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/filter/fit.h"
#include "plan/secrets/credentials-table.h"
#include "watch/owner/socket-table.h"

#define NEEDS_MAX 64

/* The C library asks for these by itself, and they would resolve names past the jar. */
static const char *const resolvers[] = { "/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb",
					 "/run/avahi-daemon", "/var/lib/sss" };

void evidence_clear(struct evidence *evidence)
{
	FOR_EACH(need, evidence) {
		free(need->text);
		free(need->clue);
	}
	free(evidence->items);
	ids_clear(&evidence->paths);
	ids_clear(&evidence->folders);
	*evidence = (struct evidence){ 0 };
}

bool need_is_service(const struct need *need)
{
	return need->kind == NEED_PORT || need->kind == NEED_SOCKET;
}

bool evidence_has_service(const struct evidence *evidence)
{
	FOR_EACH(need, evidence)
		if (need_is_service(need))
			return true;
	return false;
}

bool need_is_among(const struct need *need, const struct clues *clues)
{
	for (size_t kind = 0; kind < CLUE_KINDS; kind++)
		if (strv_has(&clues->of[kind], need->clue))
			return true;
	return false;
}

static void add_need(struct evidence *evidence, struct need need)
{
	FOR_EACH(known, evidence) {
		if (streq(known->text, need.text)) {
			known->is_ordinary |= need.is_ordinary;
			return;
		}
	}
	if (evidence->len < NEEDS_MAX)
		*LIST_ADD(evidence) = (struct need){ need.kind, xstrdup(need.text),
						     xstrdup(need.clue), need.is_ordinary };
}

/* The kernel's table says so, and the server never hears of it. */
static bool host_listens(struct socket_table *sockets, const char *port)
{
	struct flow v4 = { { IN_LOOPBACKNET, 0, 0, 1 },
			   .family = AF_INET,
			   .protocol = IPPROTO_TCP };
	struct flow v6 = { { [15] = 1 }, .family = AF_INET6, .protocol = IPPROTO_TCP };
	struct socket_info info;
	uint64_t number;

	if (!text_to_number(port, UINT16_MAX, &number))
		return false;
	v4.source_port = v6.source_port = number;
	return socket_table_find(sockets, &v4, &info) || socket_table_find(sockets, &v6, &info);
}

/* A trial's folder may have had other digits than the plan's. */
static bool has_moved(const struct plan *plan, const char *path)
{
	return plan->folder && strlen(path) > strlen(plan->folder) &&
	       !strncmp(path, plan->folder, strlen(plan->folder) - FOLDER_DIGITS);
}

/* What the host calls a path of a trial's. */
static char *host_path(const struct plan *plan, const char *path)
{
	if (has_moved(plan, path))
		path += strlen(plan->folder);

	const char *in_home = path_below(path, plan->home);
	AUTO_FREE char *full = in_home && plan->host_home ? path_join(plan->host_home, in_home)
							  : path_join("/", path);

	/* A setting can neither climb, nor name a link that lies in the workspace. */
	return strstr(full, "/..") || path_below(full, plan->workspace) ? path_resolve(full, NULL)
									: TAKE(full);
}

/* Returns an enum need_kind, or -1 for a path that a trial may have. */
static int classify(const struct suspects *suspects, const char *real, mode_t type)
{
	if (type == S_IFSOCK)
		return NEED_SOCKET;
	if (type == S_IFCHR || type == S_IFBLK)
		return NEED_DEVICE;
	return hidden_is_store(suspects, real) || path_below(real, "/run") ||
			       (type == S_IFREG && credentials_know(real))
		       ? NEED_CREDENTIALS
		       : -1;
}

static bool is_noise(const struct plan *plan, const char *real, mode_t type)
{
	for (size_t i = 0; i < ARRAY_SIZE(resolvers); i++)
		if (path_below(real, resolvers[i]))
			return true;
	/* A trial may have those that are withheld. */
	FOR_EACH(entry, &plan->withheld)
		if (path_below(real, entry->path))
			return true;
	if (access(real, type == S_IFSOCK ? W_OK : R_OK) < 0)
		return true;

	const struct mount *holder = mounts_holder(&plan->mounts, real);

	/* The user has named it, and only trials lack it; or the jar has one of its own. */
	return (type == S_IFSOCK && holder && holder->rank == RANK_USER) ||
	       (holder && holder->kind == MOUNT_DEVICE) ||
	       (type == S_IFDIR && path_below(real, "/run"));
}

static void add_path(struct evidence *evidence, struct suspects *suspects, struct need need,
		     bool writes)
{
	AUTO_FREE char *real = path_resolve(need.text, NULL);
	mode_t type = real ? path_type("/", real) : 0;

	if (!type || is_noise(suspects->plan, real, type))
		return;

	const struct plan *plan = suspects->plan;
	int kind = classify(suspects, real, type);

	if (kind < 0 && writes && plan->folder && !has_moved(plan, need.clue) &&
	    !mounts_show(&plan->mounts, real) && access(real, W_OK) == 0)
		kind = NEED_WRITE;
	if (kind < 0) {
		hidden_add_asked(suspects, need.text, writes, &evidence->paths, &evidence->folders);
	} else if (!writes || kind != NEED_CREDENTIALS || type == S_IFREG) {
		need.kind = kind;
		add_need(evidence, need);
	}
}

static void add_paths(struct evidence *evidence, struct suspects *suspects,
		      const struct strv *asked, bool writes, bool is_ordinary)
{
	AUTO_STRV struct strv paths = { 0 }, clues = { 0 };

	FOR_EACH(clue, asked) {
		/* Python does without its cache. */
		bool counts = **clue == '/' && !strstr(*clue, "/__pycache__");
		AUTO_FREE char *path = counts ? host_path(suspects->plan, *clue) : NULL;

		/* To make a file, it needs the folder. */
		if (path && writes && !path_type("/", path) && !streq(path, "/"))
			*strrchr(path, '/') = '\0';
		if (path && *path && path_type("/", path)) {
			strv_add(&paths, path);
			strv_add(&clues, *clue);
		}
	}
	stores_list(suspects->plan, &paths, &suspects->stores);
	for (size_t i = 0; i < paths.len; i++)
		add_path(evidence, suspects,
			 (struct need){ .text = paths.items[i], clues.items[i], is_ordinary },
			 writes);
}

void evidence_add(struct evidence *evidence, struct suspects *suspects, const struct clues *clues,
		  bool is_ordinary)
{
	struct socket_table sockets = { 0 };

	FOR_EACH(port, &clues->of[CLUE_PORT])
		if (host_listens(&sockets, *port))
			add_need(evidence, (struct need){ NEED_PORT, *port, *port, is_ordinary });
	if (sockets.probed)
		fd_close(&sockets.diag);
	add_paths(evidence, suspects, &clues->of[CLUE_READ], false, is_ordinary);
	add_paths(evidence, suspects, &clues->of[CLUE_WRITE], true, is_ordinary);
	evidence->met |= clues->met;
}
