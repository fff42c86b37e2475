/* The runners of GitHub Actions and Azure Pipelines, which are often installed in /opt. */
#pragma once

#include "plan/plan.h"

/* The file with a runner's key. */
#define CI_RUNNER_KEY ".credentials"

/* Hides the folder that holds @path, but for its tools, if that is a runner's. */
void ci_runner_hide(struct plan *plan, const char *path, struct error *error);

/* Hides the runner whose job this is, however deep it lies. */
void ci_runner_hide_own(struct plan *plan, struct error *error);
