/*
 * The filter seal can mount nothing. What would be the jar's own *moves* instead: it lies in the
 * run's folder, under the path that it would have had. All else stays where the host has it.
 */
#pragma once

#include "plan/plan.h"

/* The name of the run's folder is this, and as many hexadecimal digits. */
#define FOLDER_PREFIX "belljar-"
#define FOLDER_DIGITS 8
/* The sticky bit does nothing there. It tells a sweep that this is no folder of the user's. */
#define FOLDER_MODE (S_ISVTX | S_IRWXU)

/* The last step of such a plan: what moves, whom the command runs as, and where that folder is. */
int fit_plan(struct plan *plan, struct error *error);

/* Whether the command may connect to the host's sockets there. What a trial borrows has none. */
bool fit_opens_sockets(const struct mount *mount);

/* Whether it is git's config in /etc, or a file that that includes. */
bool fit_is_git_config(const struct override *override);

/* Points Python at the copy where an installation outside the workspace leads into it. */
void editable_add_paths(struct plan *plan);
