/* Package managers note where each download came from, and the URL may hold a password. */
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
