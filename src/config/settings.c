#include "config/settings.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/clock.h"
#include "base/strv.h"
#include "base/text.h"
#include "config/config.h"

#define DIGITS "0123456789"
#define QUANTITY_MAX 1e18

struct unit {
	const char *name;
	uint64_t factor;
};

static const struct unit time_units[] = {
	{ "", SECOND },		 { "ms", MILLISECOND },
	{ "s", SECOND },	 { "m", 60 * SECOND },
	{ "min", 60 * SECOND },	 { "h", 3600 * SECOND },
	{ "d", 86400 * SECOND }, { NULL, 0 },
};

static const struct unit size_units[] = {
	{ "", 1 },
	{ "b", 1 },
	{ "k", 1ULL << 10 },
	{ "kb", 1ULL << 10 },
	{ "kib", 1ULL << 10 },
	{ "m", 1ULL << 20 },
	{ "mb", 1ULL << 20 },
	{ "mib", 1ULL << 20 },
	{ "g", 1ULL << 30 },
	{ "gb", 1ULL << 30 },
	{ "gib", 1ULL << 30 },
	{ "t", 1ULL << 40 },
	{ "tb", 1ULL << 40 },
	{ "tib", 1ULL << 40 },
	{ NULL, 0 },
};

/* Reads one number and its unit, and moves *@text past them. Returns the unit, or NULL. */
static const struct unit *read_term(const char **text, const struct unit *units, double *total)
{
	size_t len = strspn(*text, DIGITS);

	if ((*text)[len] == '.' && isdigit((unsigned char)(*text)[len + 1]))
		len += 1 + strspn(*text + len + 1, DIGITS);
	if (!len)
		return NULL;

	AUTO_FREE char *number = xstrndup(*text, len);
	const char *name = *text + len + strspn(*text + len, " ");

	len = strcspn(name, DIGITS " ");
	*text = name + len + strspn(name + len, " ");
	for (; units->name; units++) {
		if (strlen(units->name) == len && strncasecmp(units->name, name, len) == 0) {
			*total += strtod(number, NULL) * (double)units->factor;
			return *total <= QUANTITY_MAX ? units : NULL;
		}
	}
	return NULL;
}

int units_duration(const char *text, uint64_t *nanoseconds, struct error *error)
{
	double total = 0;

	for (bool first = true; first || *text; first = false) {
		const struct unit *unit = read_term(&text, time_units, &total);

		/* "1m30" could mean seconds as well as minutes. */
		if (!unit || (!*unit->name && (!first || *text))) {
			error_set(error, 0, "not a duration");
			return error_remedy(error, "write it like 500ms, 90s, 10m or 1h30m");
		}
	}
	if (total < 1) {
		error_set(error, 0, "a duration must be more than zero");
		return error_remedy(error,
				    "write it like 90s, or give an empty value for no limit");
	}
	*nanoseconds = (uint64_t)total;
	return 0;
}

int units_size(const char *text, uint64_t *bytes, struct error *error)
{
	double total = 0;

	if (!read_term(&text, size_units, &total) || *text || total < (1 << 20)) {
		error_set(error, 0, "not a size of at least 1M");
		return error_remedy(error, "write it like 512M or 2G");
	}
	*bytes = (uint64_t)total;
	return 0;
}

const struct setting *setting_find(const char *name)
{
	for (const struct setting *setting = settings_table; setting->name; setting++)
		if (streq(setting->name, name))
			return setting;
	return NULL;
}

bool setting_is_list(const struct setting *setting)
{
	return setting->type == SETTING_LIST || setting->type == SETTING_CHOICES;
}

static struct value value_make(const char *text, const char *base, const char *origin)
{
	return (struct value){
		.text = xstrdup(text),
		.base = base ? xstrdup(base) : NULL,
		.origin = origin ? xstrdup(origin) : NULL,
	};
}

static void value_clear(struct value *value)
{
	free(value->text);
	free(value->base);
	free(value->origin);
	*value = (struct value){ 0 };
}

int value_blame(const struct value *value, const char *name, struct error *error)
{
	/* What follows the = of `env` may be a secret. */
	size_t len = streq(name, "env") ? strcspn(value->text, "=") : 200;
	AUTO_FREE char *start = xstrndup(value->text, len);
	AUTO_FREE char *word = text_shell_word(start);
	const char *more = streq(start, value->text) ? "" : "...";

	if (value->origin)
		return error_context(error, "%s: %s %s%s", value->origin, name, word, more);
	return error_context(error, "--%s %s%s", name, word, more);
}

void values_add(struct values *values, const char *text, const char *base, const char *origin)
{
	*LIST_ADD(values) = value_make(text, base, origin);
}

void values_clear(struct values *values)
{
	FOR_EACH(value, values)
		value_clear(value);
	free(values->items);
	*values = (struct values){ 0 };
}

static int read_choice(const struct setting *setting, const char *text, uint64_t *index,
		       struct error *error)
{
	for (*index = 0; setting->choices[*index]; ++*index)
		if (strcasecmp(setting->choices[*index], text) == 0)
			return 0;

	const struct strv choices = { (char **)setting->choices, *index };
	AUTO_FREE char *all = strv_join(&choices, ", ");
	const char *nearest = text_nearest(text, setting->choices);

	error_set(error, 0, "not a value that it takes");
	if (nearest)
		return error_remedy(error, "did you mean %s? The choices are: %s", nearest, all);
	return error_remedy(error, "choose one of: %s", all);
}

/* Checks @text. For the types that hold a number, that goes to @number. */
static int read_value(const struct setting *setting, const char *text, uint64_t *number,
		      struct error *error)
{
	*number = 0;
	if (!*text)
		return 0;
	if (setting->choices)
		return read_choice(setting, text, number, error);
	if (setting->type == SETTING_DURATION)
		return units_duration(text, number, error);
	if (setting->type == SETTING_SIZE)
		return units_size(text, number, error);
	return setting->check(text, error);
}

int assignments_add(struct assignments *layer, const struct setting *setting, const char *text,
		    const char *base, const char *origin, struct error *error)
{
	struct assignment assignment = { setting, value_make(text, base, origin), 0 };

	if (read_value(setting, text, &assignment.number, error) < 0) {
		value_blame(&assignment.value, setting->name, error);
		value_clear(&assignment.value);
		return -1;
	}
	*LIST_ADD(layer) = assignment;
	return 0;
}

void assignments_clear(struct assignments *layer)
{
	FOR_EACH(assignment, layer)
		value_clear(&assignment->value);
	free(layer->items);
	*layer = (struct assignments){ 0 };
}

static void reset(void *member, enum setting_type type)
{
	if (type == SETTING_LIST)
		values_clear(member);
	else if (type == SETTING_VALUE)
		value_clear(member);
	else if (type == SETTING_CHOICE || type == SETTING_CHOICES)
		*(unsigned int *)member = 0;
	else
		*(uint64_t *)member = 0;
}

static uint64_t bit_of(const struct setting *setting)
{
	return UINT64_C(1) << (setting - settings_table);
}

bool settings_name(const struct settings *settings, const char *name)
{
	return settings->named & bit_of(setting_find(name));
}

static void apply(struct settings *settings, const struct assignment *assignment)
{
	const struct setting *setting = assignment->setting;
	const struct value *value = &assignment->value;
	void *member = (char *)settings + setting->offset;

	if (!*value->text || !setting_is_list(setting))
		reset(member, setting->type);
	settings->named &= ~bit_of(setting);
	if (!*value->text)
		return;

	settings->named |= bit_of(setting);
	if (setting->type == SETTING_LIST)
		values_add(member, value->text, value->base, value->origin);
	else if (setting->type == SETTING_VALUE)
		*(struct value *)member = value_make(value->text, value->base, value->origin);
	else if (setting->choices)
		*(unsigned int *)member |= setting->type == SETTING_CHOICES
						   ? 1U << assignment->number
						   : assignment->number;
	else
		*(uint64_t *)member = assignment->number;
}

void settings_apply(struct settings *settings, const struct assignments *layer)
{
	FOR_EACH(assignment, layer)
		apply(settings, assignment);
}

void settings_clear(struct settings *settings)
{
	for (const struct setting *setting = settings_table; setting->name; setting++)
		reset((char *)settings + setting->offset, setting->type);
}
