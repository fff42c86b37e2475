#include "config/units.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/clock.h"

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
