/* Where the command finds what has moved. The caller frees each result. All of it is pure. */
#pragma once

#include "plan/plan.h"

/* For an absolute path. */
char *moved_path(const struct plan *plan, const char *path);
/* For an argument, if it is such a path or is NAME=PATH. */
char *moved_word(const struct plan *plan, const char *word);
/* For each such path in a variable or a file. */
char *moved_text(const struct plan *plan, const char *text);
/* The way back: @text without the run's folder in front of any path. */
char *moved_back(const struct plan *plan, const char *text);
