/* The programs that the command can start: the folders on PATH, the command itself, belljar. */
#pragma once

#include "plan/plan.h"

/* The folders on the command's PATH, as absolute paths, each once. */
struct strv programs_path(const struct plan *plan);

/* The file that execvp() would take for @name with the command's PATH, or NULL. */
char *programs_find(const struct plan *plan, const char *name);

/* The interpreter that the first line of a script names, or NULL. */
char *programs_interpreter(const char *path);

/* Shows them. plan->program must be known. */
void programs_add_mounts(struct plan *plan);
