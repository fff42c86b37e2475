/* What the host has and the jar lacks, each as the setting that would bring it in. */
#pragma once

#include "batch/search.h"
#include "plan/plan.h"
#include "trace/clues.h"

enum suspect_kind {
	SUSPECT_DEVIATION, /* that is undone; no setting does the same */
	SUSPECT_VARIABLE,
	SUSPECT_COPY,	/* workspace-mode copy */
	SUSPECT_FOLDER, /* an empty one in a path's place; never part of an answer */
	SUSPECT_WRITE,
	SUSPECT_READ,
};

struct suspect {
	enum suspect_kind kind;
	char *text;    /* the setting's value; a path is absolute, and may lead through links */
	bool in_place; /* the filter seal would have to copy too much, so it is tried read-only */
	enum deviation deviation;
};

/* A suspect's id is its place in the list. */
struct suspects {
	struct suspect *items;
	size_t len;
	const struct plan *plan; /* the normal jar; borrowed */
	struct strv stores;	 /* the real paths that are never tried */
	struct strv untried;	 /* paths that are too large, or folders with too many entries */
	size_t width;		 /* the most entries that one folder is split into */
};

void suspects_clear(struct suspects *suspects);

/* Appends a copy of @text, and returns its id. */
size_t suspects_add(struct suspects *suspects, enum suspect_kind kind, const char *text);

/*
 * Fills @suspects, which is all zeroes. @starts gets the set of them all, the most harmless
 * first, and then the sets to try if one of them should do harm.
 */
void suspects_gather(struct suspects *suspects, const struct plan *plan, struct id_sets *starts);

/* Whether it passes on a variable whose name or value suggests a secret. */
bool suspect_looks_secret(const struct suspect *suspect);

/* Adds what the home holds, and what a variable, an argument or a link in the workspace names. */
void hidden_gather(struct suspects *suspects, struct ids *ids);

/* Adds the paths that the jar leaves out @whole, or else those that it shows without a secret. */
void hidden_add_withheld(struct suspects *suspects, bool whole, struct ids *ids);

/*
 * Adds a path that a trial has asked for to @paths, unless a suspect holds it already. @folders may
 * get one around it, as the command may want all that lies beside it too.
 */
void hidden_add_asked(struct suspects *suspects, const char *path, bool writes, struct ids *paths,
		      struct ids *folders);

/* Whether the @real path lies in one of `stores`. */
bool hidden_is_store(const struct suspects *suspects, const char *real);

/* Adds the entries of a suspect, if it is a folder, no package, and has at most `width` of them. */
void hidden_split(struct suspects *suspects, size_t id, struct ids *parts);

/*
 * Appends the real path of each store of the caller's, of each in another home that one of the
 * paths in @named leads into, and of each path that `hide` names.
 */
void stores_list(const struct plan *plan, const struct strv *named, struct strv *paths);
