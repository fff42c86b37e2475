/* What the supervisor saw that changes no verdict. advice_add() turns it into lines to print. */
#pragma once

#include "plan/plan.h"

enum notice_kind {
	NOTICE_STILL_WORKING, /* a process that had outlived the command was killed at work */
	NOTICE_OUTPUT_LOST,
	NOTICE_UNREADABLE, /* a part of the workspace, `path`, could not be compared */
	NOTICE_OVERRIDDEN, /* it wrote to `path`, for which the jar had a stand-in; `detail` says
			      why */
	NOTICE_LINKS_LEFT, /* `keep` refused `count` links */
	NOTICE_DISCARDS,   /* the outcome has some */
	NOTICE_DISARMED,   /* the new `path` was given the name `detail` */
	NOTICE_TMPFS_FULL,
};

struct notice {
	enum notice_kind kind;
	char *path, *detail;
	uint64_t count;
};

struct notices {
	struct notice *items;
	size_t len;
};

/* A file that goes with the jar although the user would miss it. */
struct discard {
	char *path; /* absolute */
	bool deleted;
	char *target; /* what a flag must name: @path, a folder above it, or NULL if none does */
	bool needs_write; /* `keep` is not enough */
};

struct discards {
	struct discard *items;
	size_t len;
};

/* Appends a copy. */
void notices_add(struct notices *notices, struct notice notice);
void notices_clear(struct notices *notices);
void discards_clear(struct discards *discards);

/*
 * The two lines that the supervisor may have to say itself, when no report is left to come: after
 * a shell, or when it was killed. The caller frees them. The flags to paste follow @verb.
 */
char *notice_describe_disarmed(const struct notice *notice, const struct plan *plan);
char *discards_describe(const struct discards *discards, const struct plan *plan, const char *verb);
