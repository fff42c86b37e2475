/* From the values of `run` to a command. */
#pragma once

#include "config/config.h"
#include "config/shell-text.h"

#define SCRIPT_SIZE_MAX (100U << 10)

/* Fails if @text holds no command, or is too long to execute. It asks no shell. */
int script_check(const char *text, struct error *error);

/*
 * Appends a command that gives each of @scripts its own `sh -e`, in order, up to the first failure.
 * @args, or NULL, go where the last one says "$@", or else to its end. A script of several lines
 * that @checker cannot read is an error that names the line. It changes nothing but each
 * script's `program`, which spares a second call the questions.
 */
int script_command(const struct scripts *scripts, char *const *args, syntax_checker *checker,
		   struct strv *argv, struct error *error);

/*
 * If @text is one program and plain words, in which a shell would change nothing, appends them and
 * returns true.
 */
bool script_split(const char *text, struct strv *argv);
