/* The scripts of a package.json, as in `npm test`. */
#pragma once

#include "frameworks/words.h"

struct package_script {
	/* With the arguments, between its pre and post scripts, and from the package's folder. */
	char *text;
	const char *launcher; /* the words that run a line as the package manager runs scripts */
	const char *direct;   /* and those that run a program of the package's */
};

void package_script_clear(struct package_script *script);

/* Fills @script, and returns true, if the words from @at on run one in the folder @cwd. */
bool package_script_find(struct package_script *script, const struct words *words, size_t at,
			 const char *cwd);
