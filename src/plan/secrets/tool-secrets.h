/*
 * Secrets that need more than a row of the table. Package managers note the URL of each download,
 * with its password. The runners of GitHub Actions and Azure Pipelines often lie in /opt.
 */
#pragma once

#include "plan/secrets/withhold.h"

/* @path is the index of npm's cache. */
void downloads_withhold_npm(struct withholder *withholder, const char *path, bool uses_npm);

/* @meta is the conda-meta folder of an environment. */
void downloads_withhold_conda(struct withholder *withholder, const char *meta);

/* @lib is a folder such as lib/python3.12, or the lib above it. */
void downloads_withhold_python(struct withholder *withholder, const char *lib);

/* @path is an entry at the top of a Python environment, such as its pyvenv.cfg. */
void downloads_withhold_environment(struct withholder *withholder, const char *path);

/* The file with a runner's key. */
#define CI_RUNNER_KEY ".credentials"

/* Hides the folder that holds @path, but for its tools, if that is a runner's. */
void ci_runner_hide(struct plan *plan, const char *path, struct error *error);

/* Hides the runner whose job this is, however deep it lies. */
void ci_runner_hide_own(struct plan *plan, struct error *error);
