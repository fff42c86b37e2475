/* git in the jar must not commit or stash what stands in for a withheld file. */
#pragma once

#include "plan/secrets/withhold.h"

/* Lists each in the jar's .git/info/exclude, where a `write` shows the file or the repository. */
void git_exclude_withheld(struct withholder *withholder);
