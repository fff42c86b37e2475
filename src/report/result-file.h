/* A file that the user named for results: removed before the run, written whole after it. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "base/error.h"

struct result_file {
	const char *option; /* such as "--record" */
	const char *path;   /* NULL if none was asked for */
	int dir;
	char *name;
	int stream; /* open if the path is a pipe, a device or one of our descriptors */
};

#define RESULT_FILE_INIT                \
	{                               \
		.dir = -1, .stream = -1 \
	}
#define AUTO_RESULT_FILE AUTO(result_file_close)

/* Makes its folder, proves that @path can be written, and removes an older file. It may be NULL. */
int result_file_open(struct result_file *file, const char *option, const char *path,
		     struct error *error);

/* Whether the path is a name for standard output. */
bool result_file_is_stdout(const struct result_file *file);

/* Writes @content and a newline. Does nothing if no path was given. */
int result_file_write(struct result_file *file, const struct buf *content, struct error *error);
void result_file_close(struct result_file *file);
