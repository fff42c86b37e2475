/*
 * Finds the calls of test frameworks in a command: behind launchers, in a line for the shell, and
 * in the scripts of a package.json. It rewrites those calls, and leaves the rest as it is.
 */
#pragma once

#include "frameworks/framework.h"

/* The framework of each call, in the order of the command's text. */
struct test_calls {
	const struct framework **items;
	size_t len;
};

/* @argv starts in the folder @cwd. The caller frees `items`. */
struct test_calls test_command_find(char *const *argv, const char *cwd);

/*
 * Appends the command that runs @selection, or with NULL all. With a @kit, its output has the
 * results for frameworks/result-reader.h; without, it is fit for a user.
 */
void test_command_rewrite(char *const *argv, const char *cwd, const char *kit,
			  const struct selection *selection, struct strv *out);
