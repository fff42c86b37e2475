/* Advice that is drawn from the command's own arguments. */
#pragma once

#include "jar/host/tree/tree.h"
#include "outcome/outcome.h"

/* After a failure: says so if the tmpfs that holds @tree, and all that is writable, is full. */
void hints_add_full_tmpfs(const struct tree *tree, struct outcome *outcome);

/* After status 126 or 127: says why, and names the --read for a program that is only hidden. */
void hints_explain_exec(const struct plan *plan, struct outcome *outcome);
