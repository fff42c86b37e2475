/* The files of frameworks/kit/, in a temporary folder: reporters, and scripts around a call. */
#pragma once

#include "base/error.h"

struct kit_file {
	const char *name, *text;
};

/* The build makes this list. It ends in a row without a name. */
extern const struct kit_file kit_files[];

/* Returns the folder's real path, which every user can read; or NULL. */
char *kit_make(struct error *error);

/* Deletes and frees *@folder, unless that is NULL. */
void kit_remove(char **folder);
