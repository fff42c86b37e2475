/*
 * The supervisor's work on the jar's file tree. The kernel takes as long over a network namespace
 * as over all of the mounts, so init makes the one while the supervisor plans and builds the other.
 */
#pragma once

#include "jar/protocol.h"

/* The host's side of one mount. */
struct source {
	int tree;    /* a detached copy of the host's mounts, or -1 */
	bool mapped; /* its owner appears as the jar's user */
	bool copied; /* it has a layer of TREE_COPY */
	bool overlaid;
	bool mirrored; /* it is shown entry by entry, in a folder of the jar's */
};

/* In a layer's slot, the name of the tree or file itself. */
#define JAR_TREE "tree"

enum tree_kind {
	TREE_OVERLAY,
	TREE_COPY,
	TREE_EMPTY
};

/* A tree on the jar's tmpfs that the supervisor has to fill, or to look at after the run. */
struct layer {
	enum tree_kind kind;
	const struct mount *mount;
	int slot; /* the folder that holds it */
};

/* Start from BUILDER_INIT. */
struct builder {
	struct jar *jar;
	const struct plan *plan;
	struct fallbacks *fallbacks;
	int init; /* a pidfd */

	/* Whether the run is over. It is asked during visits too, so it must not allocate. */
	bool (*must_end)(uint64_t deadline);
	uint64_t deadline;
	_Atomic bool cancelled; /* the visitor should leave */
	pid_t supervisor;

	struct source *sources; /* one for each mount of the plan */
	struct message proc;	/* init's JAR_PROC */
	struct {
		struct layer *items;
		size_t len;
	} layers;
	struct devices devices; /* of the tmpfs and of each overlay */
	bool paused; /* the last layer is a copy, which must be filled before the work goes on */
	struct site *site;
};

#define BUILDER_INIT(jar_, plan_, fallbacks_)                             \
	{                                                                 \
		jar_, plan_, fallbacks_, .init = -1, .proc = MESSAGE_INIT \
	}

/*
 * Runs @work in init's user and mount namespaces. There is no way back out of them, so a child does
 * it that shares the caller's memory and descriptors. Fails with ECANCELED if the run must end.
 */
int builder_visit(struct builder *builder,
		  int (*work)(struct builder *builder, struct error *error), struct error *error);

/* On a visit, after a change of ids: makes the visitor die with the supervisor again. */
int builder_tie(const struct builder *builder, struct error *error);

/* Waits for init's message of @type, or the error in its place. No news comes before JAR_SYS. */
int builder_await(struct builder *builder, enum jar_message type, struct message *message,
		  struct error *error);

/* Notes that what is written to the new file system @tree ends with the jar. */
void builder_note_device(struct builder *builder, int tree);

void builder_note_fallback(struct builder *builder, struct fallback fallback);
