/* What every jar has: the system's folders, /dev, scratch, the home and the workspace. */
#pragma once

#include "plan/plan.h"

#define SYSTEM_OWN_FOLDER "/run/belljar"
/* Where /dev/log leads. */
#define SYSTEM_LOG_SOCKET SYSTEM_OWN_FOLDER "/log"

/* Chooses plan->home, and finds plan->xdg_folders. The workspace must be known. */
void system_choose_home(struct plan *plan);

void system_add_mounts(struct plan *plan);

/* Adds what depends on all the other mounts. */
void system_finish_mounts(struct plan *plan);

/* Adds the jar's own files of /etc, once all that is shown or hidden has been planned. */
void etc_add_mounts(struct plan *plan);

/* Whether the real @path lies in /usr, /etc or another folder that every jar shows. */
bool system_holds(const char *path);

/* Whether every user may read the file at the real @path, whose status is @st. */
bool system_is_public(const char *path, const struct stat *st);

/* Whether the real @path lies in /proc, /sys or /dev, where files are the kernel's. */
bool system_is_kernel_path(const char *path);

/*
 * Whether the real @path holds much that belongs to no one tool: the home, /tmp, /usr, or a
 * folder above them. Only the user can ask for such a folder.
 */
bool system_is_shared(const struct plan *plan, const char *path);

/* Chooses plan->workspace and plan->cwd. @project is the folder of belljar.ini, or NULL. */
int workspace_choose(struct plan *plan, const char *project, struct error *error);

/* Whether a link in the workspace sends @path out of it. Such a path is not taken at its word. */
bool workspace_diverts(const struct plan *plan, const char *path);

/* Adds the workspace and its git repository. */
void workspace_add_mounts(struct plan *plan);
