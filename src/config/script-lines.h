/* The lines of one value of `run`, as a program for `sh -e`. */
#pragma once

#include "config/config.h"
#include "config/shell-text.h"

/* Fills the empty @program. Several lines that the shell cannot read are an error. */
int script_lines_read(struct shell_text *program, const struct script *script, struct error *error);

/* Whether @line is blank, or starts like a comment of belljar.ini. */
bool script_lines_is_idle(const char *line);
