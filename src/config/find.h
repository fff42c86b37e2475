/* Finding belljar.ini, and deciding whether to believe it. */
#pragma once

#include "base/buf.h"
#include "config/config.h"

/* Each sets `path` and `folder` in @config, and reads the file into @bytes. */

/* The user named @file, and so vouches for it. It may be a pipe. */
int find_named(struct config *config, const char *cwd, const char *file, struct buf *bytes,
	       struct error *error);

/* Looks from @cwd up to the project's top, and sets nothing if there is no file. */
int find_upward(struct config *config, const char *cwd, struct buf *bytes, struct error *error);
