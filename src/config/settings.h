/* The settings: one table gives the options, the keys of belljar.ini, help and completion. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* A value as it was written, and where. */
struct value {
	char *text;
	char *base;   /* the folder that a relative path starts from */
	char *origin; /* "FILE:LINE", or NULL for an option */
};

struct values {
	struct value *items;
	size_t len;
};

/* Each enum follows the order of its setting's choices. The first is the default. */
enum workspace_mode {
	WORKSPACE_AUTO,
	WORKSPACE_OVERLAY,
	WORKSPACE_COPY,
	WORKSPACE_EMPTY
};
enum attempts_mode {
	ATTEMPTS_FAIL,
	ATTEMPTS_STOP,
	ATTEMPTS_WARN
};
enum waivers_mode {
	WAIVERS_YES,
	WAIVERS_NO
};
enum io_uring_mode {
	IO_URING_NO,
	IO_URING_YES
};
enum proc_mode {
	PROC_FRESH,
	PROC_HOST
};
enum seal_mode {
	SEAL_NAMESPACES,
	SEAL_FILTER,
	SEAL_AUTO
};

enum fail_on {
	FAIL_ON_DIRTY = 1 << 0,
	FAIL_ON_LEAK = 1 << 1
};

/* All zeroes gives the defaults. Every value has passed its setting's check. */
struct settings {
	struct values env, read, write, cache, hide, keep, keep_fd;
	struct values ignore, blackhole, allow, forward, publish;
	struct value workspace;
	uint64_t timeout;    /* nanoseconds; 0 for none */
	uint64_t tmpfs_size; /* bytes; 0 for half of the memory */
	unsigned int workspace_mode, attempts, waivers, io_uring, proc, seal;
	unsigned int fail_on; /* a set of enum fail_on */
	uint64_t named;	      /* a bit for each row of the table that has been given a value */

	/* No setting fills this: the absolute path of their config file, or NULL. Borrowed. */
	const char *file;
};

#define AUTO_SETTINGS AUTO(settings_clear)

enum setting_type {
	SETTING_LIST,	 /* struct values */
	SETTING_VALUE,	 /* struct value */
	SETTING_CHOICE,	 /* the index of one choice */
	SETTING_CHOICES, /* a list, kept as one bit for each choice */
	SETTING_DURATION,
	SETTING_SIZE,
};

struct setting {
	const char *name;
	const char *argument; /* what help calls the value, such as "PATH" */
	const char *help;
	enum setting_type type;
	size_t offset;		    /* in struct settings */
	const char *const *choices; /* ends in NULL; NULL for other types */
	int (*check)(const char *text, struct error *error);
};

/* Ends in a row without a name. */
extern const struct setting settings_table[];

/* The setting of exactly that name, or NULL. */
const struct setting *setting_find(const char *name);

/* Whether values add up, and so split on spaces in belljar.ini. */
bool setting_is_list(const struct setting *setting);

/* One value for one setting. An empty text clears a list, and resets any other setting. */
struct assignment {
	const struct setting *setting;
	struct value value;
	uint64_t number; /* what the text means, for a choice, a duration or a size */
};

/* A layer of settings: the options, or one section of belljar.ini. */
struct assignments {
	struct assignment *items;
	size_t len;
};

/* Checks @text and appends a copy. The error names the setting, @origin and the remedy. */
int assignments_add(struct assignments *layer, const struct setting *setting, const char *text,
		    const char *base, const char *origin, struct error *error);
void assignments_clear(struct assignments *layer);

/* Lays @layer over @settings: lists add up, anything else is replaced. */
void settings_apply(struct settings *settings, const struct assignments *layer);
void settings_clear(struct settings *settings);
/* Whether the user has given that setting a value, be it the default. */
bool settings_name(const struct settings *settings, const char *name);

/* Appends copies. @base and @origin may be NULL. */
void values_add(struct values *values, const char *text, const char *base, const char *origin);
void values_clear(struct values *values);

/* Puts "--NAME TEXT", or "FILE:LINE: NAME TEXT", in front of @error. Returns -1. */
int value_blame(const struct value *value, const char *name, struct error *error);
