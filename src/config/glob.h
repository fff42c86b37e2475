/* The globs of `keep`. */
#pragma once

#include <stdbool.h>

#include "base/strv.h"

/*
 * Whether one of @globs names the relative @path, or a folder that holds it. `**` stands for any
 * number of folders. belljar.ini and .git decide what runs on the host, so only their own names
 * match them: no wildcard does, and they do not come along with a folder.
 */
bool globs_match(const struct strv *globs, const char *path);

/* Whether one of them could match something in the relative @folder. */
bool globs_reach(const struct strv *globs, const char *folder);

/* A glob that matches the relative @path alone. The caller frees it. */
char *glob_escape(const char *path);
