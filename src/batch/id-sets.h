/* Lists of suspects, by number. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

#define ID_NONE SIZE_MAX

struct ids {
	size_t *items;
	size_t len;
};

struct id_sets {
	struct ids *items;
	size_t len;
};

#define AUTO_IDS AUTO(ids_clear)
#define AUTO_ID_SETS AUTO(id_sets_clear)

void ids_clear(struct ids *ids);
void id_sets_clear(struct id_sets *sets);

void ids_add(struct ids *ids, size_t id);

/* Whether both hold the same numbers in the same order. */
bool ids_equal(const struct ids *a, const struct ids *b);

/* A sorted copy. */
struct ids ids_sorted(const struct ids *ids);

/* A sorted copy of @ids without @except, and with the first @count of @more. */
struct ids ids_combine(const struct ids *ids, size_t except, const struct ids *more, size_t count);
