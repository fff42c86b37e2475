/* Which stages run. */
#pragma once

#include "cmd/stage/suite.h"

/* Part `index`, from 1, of `count`. */
struct shard {
	size_t index, count;
};

/* Reads "I/N". NULL is the whole. */
int shard_parse(const char *text, struct shard *shard, struct error *error);

/*
 * Fills the suite's list. The stages in @names, or with none all stages, are dealt out to the
 * shards; this one's wait then, along with what they need. Fails if that leaves none.
 */
int suite_choose(struct suite *suite, const struct strv *names, struct shard shard,
		 struct error *error);
