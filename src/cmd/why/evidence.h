/* What traced trials have asked for in vain, and the host has. */
#pragma once

#include "cmd/why/suspects.h"
#include "trace/clues.h"

/* No trial gets these, as they lead out of the jar or hold a secret. */
enum need_kind {
	NEED_PORT,
	NEED_SOCKET,
	NEED_CREDENTIALS,
	NEED_DEVICE,
	NEED_WRITE, /* the filter seal can throw away no write to a path that has not moved */
};

struct need {
	enum need_kind kind;
	char *text;	  /* the port, or the path on the host */
	char *clue;	  /* as the trial has asked for it */
	bool is_ordinary; /* the normal jar asks for it too */
};

/* It starts as zeroes. */
struct evidence {
	struct need *items;
	size_t len;
	struct ids paths,
		folders;  /* new suspects: what was asked for, and the folders around that */
	unsigned int met; /* deviations */
};

void evidence_clear(struct evidence *evidence);

/* Adds what the host has of @clues. @is_ordinary: the trial had none of the caller's own. */
void evidence_add(struct evidence *evidence, struct suspects *suspects, const struct clues *clues,
		  bool is_ordinary);

/* Whether it would open the jar to a server of the host's. */
bool need_is_service(const struct need *need);
bool evidence_has_service(const struct evidence *evidence);

bool need_is_among(const struct need *need, const struct clues *clues);
