/* mise's files of settings outside the workspace, which also hold variables and so secrets. */
#pragma once

#include "plan/plan.h"

/* Shows the part of each that chooses the tools. @data, mise's folder, is not needed. */
void mise_add(struct plan *plan, const char *data);
