/*
 * Looks at the files of the folder @dir. Most of this guesses and does not parse, as the user reads
 * what `init` makes of it.
 */
#pragma once

#include "base/strv.h"

bool manifest_exists(int dir, const char *path);

/* Whether a name in that @folder of it matches @glob. */
bool manifest_has_match(int dir, const char *folder, const char *glob);

/* The same for the upper levels of @dir. */
bool manifest_has_match_below(int dir, const char *glob);

/* The file's text without a byte order mark, for the caller to free; or NULL. */
char *manifest_read(int dir, const char *path);

/* The end of the first match of the extended @pattern in a line of @text; or NULL, as @text may be.
 */
const char *manifest_find(const char *text, const char *pattern);

bool manifest_mentions(int dir, const char *path, const char *pattern);

/* Adds the globs that follow @pattern in the file, up to a "]": those of a list in any format. */
void manifest_list(int dir, const char *path, const char *pattern, struct strv *globs);
