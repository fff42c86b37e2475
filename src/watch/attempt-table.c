#include "watch/attempt-table.h"

#include "base/text.h"

#define TEXT_OVERHEAD 32

/* Those with a lower rank get into the record first. */
#define RANKS 6

void attempt_table_clear(struct attempt_table *table)
{
	attempts_clear(&table->attempts);
	free(table->tallies.items);
	free(table->index);
	*table = (struct attempt_table){ 0 };
}

/* FNV-1a. */
static uint32_t hash_text(uint32_t hash, const char *text)
{
	for (; text && *text; text++)
		hash = (hash ^ (uint8_t)*text) * 16777619;
	return hash;
}

/* It leaves out `waived`, which may change while the entry is in the index. */
static uint32_t hash_attempt(const struct attempt *attempt)
{
	uint32_t hash = 2166136261U ^ (uint32_t)attempt->port << 8 ^ attempt->protocol;

	hash = hash_text(hash_text(hash, attempt->host), attempt->test);
	FOR_EACH(program, &attempt->programs)
		hash = hash_text(hash, *program);
	FOR_EACH(candidate, &attempt->candidates)
		hash = hash_text(hash, *candidate);
	return hash ^ hash >> 16;
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? streq(a, b) : a == b;
}

static bool same_texts(const struct strv *a, const struct strv *b)
{
	for (size_t i = 0; i < a->len && i < b->len; i++)
		if (!streq(a->items[i], b->items[i]))
			return false;
	return a->len == b->len;
}

static bool alike(const struct attempt *a, const struct attempt *b)
{
	return a->protocol == b->protocol && a->port == b->port && a->waived == b->waived &&
	       streq(a->host, b->host) && same_text(a->test, b->test) &&
	       same_texts(&a->programs, &b->programs) && same_texts(&a->candidates, &b->candidates);
}

static size_t size_of_text(const char *text)
{
	return text ? strlen(text) + TEXT_OVERHEAD : 0;
}

static size_t size_of_attempt(const struct attempt *attempt)
{
	size_t size = size_of_text(attempt->host) + size_of_text(attempt->test);

	FOR_EACH(program, &attempt->programs)
		size += size_of_text(*program);
	FOR_EACH(candidate, &attempt->candidates)
		size += size_of_text(*candidate);
	return size;
}

static bool is_datagram(const struct attempt *attempt)
{
	return attempt->protocol == PROTOCOL_UDP || attempt->protocol == PROTOCOL_ICMP ||
	       attempt->protocol == PROTOCOL_OTHER;
}

static bool take_room(struct table_room *used, struct table_room limit,
		      const struct attempt *attempt)
{
	size_t size = size_of_attempt(attempt);

	if (used->entries == limit.entries || used->text_size + size > limit.text_size)
		return false;
	used->entries++;
	used->text_size += size;
	return true;
}

static bool make_room(struct attempt_table *table, const struct attempt *like)
{
	bool labelled = like->test || like->candidates.len, datagram = is_datagram(like);
	struct table_room limit = { ATTEMPTS_MAX, ATTEMPT_TABLE_TEXT_MAX };

	if (labelled)
		limit = (struct table_room){ ATTEMPT_TABLE_LABELLED_MAX,
					     (size_t)10 * ATTEMPT_TABLE_TEXT_MAX };
	else if (datagram)
		limit = (struct table_room){ ATTEMPTS_MAX / 2, ATTEMPT_TABLE_TEXT_MAX / 2 };
	return take_room(&table->used[labelled][!attempt_offends(like)][datagram], limit, like);
}

/* The slot of the entry that is like @like, or else the free one where it would go. */
static uint32_t *find_slot(const struct attempt_table *table, const struct attempt *like)
{
	for (size_t at = hash_attempt(like);; at++) {
		uint32_t *slot = &table->index[at % table->index_size];

		if (!*slot || alike(&table->attempts.items[*slot - 1], like))
			return slot;
	}
}

static void keep_index_sparse(struct attempt_table *table)
{
	if (table->attempts.len < table->index_size / 2)
		return;
	free(table->index);
	table->index_size = 2 * table->index_size ?: 256;
	table->index = xcalloc(table->index_size, sizeof(*table->index));
	for (size_t i = 0; i < table->attempts.len; i++)
		*find_slot(table, &table->attempts.items[i]) = i + 1;
}

static void count_unlisted(struct attempts *attempts, const struct attempt *like, uint64_t count)
{
	*(attempt_offends(like) ? &attempts->unlisted : &attempts->unlisted_excused) += count;
}

int attempt_table_add(struct attempt_table *table, const struct attempt *like, enum tally tally,
		      uint64_t *added)
{
	keep_index_sparse(table);

	uint32_t *slot = find_slot(table, like);

	if (!*slot) {
		if (!make_room(table, like)) {
			count_unlisted(&table->attempts, like, 1);
			*added = 1;
			return -1;
		}
		attempt_copy(LIST_ADD(&table->attempts), like);
		LIST_ADD(&table->tallies);
		*slot = table->attempts.len;
	}

	int id = (int)*slot - 1;

	*added = ++table->tallies.items[id][tally] > table->attempts.items[id].count;
	table->attempts.items[id].count += *added;
	return id;
}

static int rank_of(const struct attempt *attempt)
{
	return 2 * (attempt->ignored ? 2 : attempt->waived) + is_datagram(attempt);
}

struct attempts attempt_table_excerpt(const struct attempt_table *table)
{
	const struct attempts *all = &table->attempts;
	const struct table_room limit = { ATTEMPTS_MAX, ATTEMPT_TABLE_TEXT_MAX };
	AUTO_FREE bool *chosen = xcalloc(all->len, sizeof(*chosen));
	struct attempts excerpt = *all;
	struct table_room used = { 0 };

	for (int rank = 0; rank < RANKS; rank++)
		for (size_t i = 0; i < all->len; i++)
			if (rank_of(&all->items[i]) == rank)
				chosen[i] = take_room(&used, limit, &all->items[i]);
	excerpt.items = NULL;
	excerpt.len = 0;
	for (size_t i = 0; i < all->len; i++) {
		if (chosen[i])
			*LIST_ADD(&excerpt) = all->items[i];
		else
			count_unlisted(&excerpt, &all->items[i], all->items[i].count);
	}
	return excerpt;
}
