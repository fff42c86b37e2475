#include "cmd/stage/choice.h"

#include "base/text.h"

int shard_parse(const char *text, struct shard *shard, struct error *error)
{
	AUTO_STRV struct strv parts = { 0 };
	uint64_t index, count;

	strv_split(&parts, text ?: "1/1", '/');
	if (parts.len != 2 || !text_to_number(parts.items[1], UINT32_MAX, &count) ||
	    !text_to_number(parts.items[0], count, &index) || !index) {
		error_set(error, 0, "--shard %.60s: not I/N with I from 1 to N", text);
		return error_remedy(error, "write it like --shard 1/4");
	}
	*shard = (struct shard){ index, count };
	return 0;
}

static int mark_named(struct suite *suite, const struct strv *names, struct error *error)
{
	const struct sections *sections = &suite->config->stages;

	if (!sections->len) {
		error_set(error, 0, "%s has no stage", suite->config->path);
		return error_remedy(error, "add a section [stage NAME] with a `run` line");
	}
	FOR_EACH(section, sections)
		*LIST_ADD(&suite->stages) = (struct stage){ section, .named = !names->len };
	FOR_EACH(name, names) {
		const struct section *section = config_stage(suite->config, *name, error);

		if (!section)
			return -1;
		suite->stages.items[section - sections->items].named = true;
	}
	return 0;
}

/*
 * Flags the shard's stages in @chosen, and returns how many were dealt in all. A stage that a
 * named one needs runs wherever that one does, so it is dealt only to a shard that has no other.
 */
static size_t deal(const struct suite *suite, struct shard shard, bool *chosen)
{
	const struct stage *stages = suite->stages.items;
	AUTO_FREE bool *needed = xcalloc(suite->stages.len, sizeof(bool));
	size_t dealt = 0;

	for (size_t i = 0; i < suite->stages.len; i++)
		FOR_EACH(index, &stages[i].section->earlier)
			needed[*index] |= stages[i].named;
	config_add_needs(suite->config, needed);

	for (size_t i = 0; i < suite->stages.len; i++)
		if (stages[i].named && !needed[i])
			chosen[i] = dealt++ % shard.count + 1 == shard.index;
	for (size_t i = 0; i < suite->stages.len; i++)
		if (stages[i].named && needed[i])
			chosen[i] = ++dealt == shard.index;
	return dealt;
}

int suite_choose(struct suite *suite, const struct strv *names, struct shard shard,
		 struct error *error)
{
	if (config_require(suite->config, error) < 0 || mark_named(suite, names, error) < 0)
		return -1;

	AUTO_FREE bool *chosen = xcalloc(suite->stages.len, sizeof(bool));
	size_t dealt = deal(suite, shard, chosen);

	if (shard.index > dealt) {
		error_set(error, 0, "--shard %zu/%zu has no stage to run", shard.index,
			  shard.count);
		return error_remedy(error, "use at most %zu shard%s", dealt, text_plural(dealt));
	}
	config_add_needs(suite->config, chosen);
	for (size_t i = 0; i < suite->stages.len; i++)
		if (chosen[i])
			suite->stages.items[i].state = STAGE_WAITING;
	return 0;
}
