/* A file may hold tens of thousands of stages, so nothing here is quadratic or recursive. */
#include <strings.h>

#include "base/buf.h"
#include "base/text.h"
#include "config/config.h"

#define NAMES_SHOWN 12

static int compare_name(const void *name, const void *element)
{
	return strcasecmp(name, (*(const struct section *const *)element)->name);
}

static int compare_stages(const void *a, const void *b)
{
	const struct section *first = *(const struct section *const *)a;
	const struct section *second = *(const struct section *const *)b;

	return strcasecmp(first->name, second->name) ?: (first > second) - (first < second);
}

static void suggest_stage(const struct config *config, const char *typo, struct error *error)
{
	AUTO_STRV struct strv names = { 0 };

	FOR_EACH(stage, &config->stages)
		strv_add(&names, stage->name);

	const char *nearest =
		names.len ? text_nearest(typo, (const char *const *)names.items) : NULL;

	if (nearest) {
		error_remedy(error, "did you mean '%s'?", nearest);
	} else if (names.len && names.len <= NAMES_SHOWN) {
		AUTO_FREE char *all = strv_join(&names, ", ");

		error_remedy(error, "the stages are: %s", all);
	} else {
		error_remedy(error, "add a section [stage %.60s] with a `run` line", typo);
	}
}

const struct section *config_stage(const struct config *config, const char *name,
				   struct error *error)
{
	const struct section **found = NULL;

	if (config->by_name)
		found = bsearch(name, config->by_name, config->stages.len, sizeof(void *),
				compare_name);
	if (found)
		return *found;
	if (!config->by_name) {
		config_require(config, error);
		error_context(error, "no stage '%.60s'", name);
		return NULL;
	}
	error_set(error, 0, "there is no stage '%.60s'", name);
	suggest_stage(config, name, error);
	return NULL;
}

/* Sets *@sorted, for the caller to free. */
static int sort_sections(const struct sections *sections, const char *kind,
			 const struct section ***sorted, struct error *error)
{
	const struct section **list = *sorted = xcalloc(sections->len + 1, sizeof(void *));

	for (size_t i = 0; i < sections->len; i++)
		list[i] = &sections->items[i];
	qsort(list, sections->len, sizeof(void *), compare_stages);
	for (size_t i = 1; i < sections->len; i++) {
		if (strcasecmp(list[i - 1]->name, list[i]->name) != 0)
			continue;
		error_set(error, 0, "%s: [%s%s%s] is repeated; the first is at %s", list[i]->origin,
			  kind, *list[i]->name ? " " : "", list[i]->name, list[i - 1]->origin);
		return error_remedy(error, "merge the two, or give one another name");
	}
	return 0;
}

/* A stage on the path of a depth-first walk. */
struct walk_step {
	size_t stage;
	size_t needs_seen;
};

/* The last step of @path has just come upon the stage @again, which is on the path already. */
static int report_cycle(const struct section *stages, const struct walk_step *path, size_t len,
			size_t again, struct error *error)
{
	const struct walk_step *last = &path[len - 1];
	AUTO_BUF struct buf names = { 0 };
	size_t first = 0;

	while (path[first].stage != again)
		first++;
	for (size_t i = first; i < len; i++)
		if (i - first < NAMES_SHOWN || i == len - 1)
			buf_printf(&names, "%s -> ", stages[path[i].stage].name);
		else if (i - first == NAMES_SHOWN)
			buf_add_text(&names, "... -> ");
	error_set(error, 0, "%s: the stages need each other in a cycle: %s%s",
		  stages[last->stage].needs.items[last->needs_seen - 1].origin, buf_text(&names),
		  stages[again].name);
	return error_remedy(error, "take one of them out of `needs`");
}

static int order_stages(struct config *config, struct error *error)
{
	const struct sections *stages = &config->stages;
	enum {
		UNSEEN,
		ON_PATH,
		CLEARED
	};
	AUTO_FREE unsigned char *marks = xcalloc(stages->len + 1, 1);
	AUTO_FREE struct walk_step *path = xcalloc(stages->len + 1, sizeof(*path));

	FOR_EACH(start, stages) {
		path[0] = (struct walk_step){ start - stages->items };
		for (size_t len = marks[path[0].stage] == UNSEEN; len;) {
			struct walk_step *step = &path[len - 1];
			const struct stage_indexes *earlier = &stages->items[step->stage].earlier;
			bool done = step->needs_seen == earlier->len;

			marks[step->stage] = done ? CLEARED : ON_PATH;
			if (done) {
				*LIST_ADD(&config->order) = path[--len].stage;
				continue;
			}

			size_t next = earlier->items[step->needs_seen++];

			if (marks[next] == ON_PATH)
				return report_cycle(stages->items, path, len, next, error);
			if (marks[next] == UNSEEN)
				path[len++] = (struct walk_step){ next };
		}
	}
	return 0;
}

int config_link_stages(struct config *config, struct error *error)
{
	AUTO_FREE const struct section **prepares = NULL;

	if (sort_sections(&config->prepares, "prepare", &prepares, error) < 0 ||
	    sort_sections(&config->stages, "stage", &config->by_name, error) < 0)
		return -1;
	FOR_EACH(stage, &config->stages) {
		FOR_EACH(name, &stage->needs) {
			const struct section *needed = config_stage(config, name->text, error);

			if (!needed)
				return error_context(error, "%s: needs", name->origin);
			*LIST_ADD(&stage->earlier) = needed - config->stages.items;
		}
	}
	FOR_EACH(prepare, &config->prepares)
		if (*prepare->name && !config_stage(config, prepare->name, error))
			return error_context(error, "%s: [prepare NAME] belongs to a stage",
					     prepare->origin);
	return order_stages(config, error);
}

void config_add_needs(const struct config *config, bool *chosen)
{
	for (size_t i = config->order.len; i-- > 0;) {
		size_t stage = config->order.items[i];

		FOR_EACH(index, &config->stages.items[stage].earlier)
			chosen[*index] |= chosen[stage];
	}
}

bool *config_choose(const struct config *config, const struct strv *names, struct error *error)
{
	AUTO_FREE bool *chosen = xcalloc(config->stages.len + 1, sizeof(bool));

	FOR_EACH(name, names) {
		const struct section *stage = config_stage(config, *name, error);

		if (!stage)
			return NULL;
		chosen[stage - config->stages.items] = true;
	}
	config_add_needs(config, chosen);
	return TAKE(chosen);
}
