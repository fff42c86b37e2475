/* What the shell makes of a text. It alone knows its grammar, so belljar asks it. */
#pragma once

#include "base/error.h"

#define SYNTAX_SHELL "/bin/sh"

enum syntax {
	SYNTAX_WHOLE,  /* a new command could start on the next line */
	SYNTAX_OPEN,   /* right so far, but a quote, block, pipe or here-document goes on */
	SYNTAX_BROKEN, /* wrong, whatever follows */
};

/* Returns an enum syntax, or -1. */
typedef int syntax_judge(const char *text, struct error *error);

/* Starts `sh -n`, which executes nothing, and waits for it. */
syntax_judge syntax_ask_shell;
