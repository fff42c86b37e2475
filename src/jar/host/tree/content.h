/* Comparing the bytes of files. A hole is never read, so the cost is that of the data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#define CONTENT_DIGEST_MAX (32 << 20)

/* Whether both files can be read, and have the same first @size bytes. */
bool content_equal(int a, int b, off_t size);

/*
 * A checksum of a file or link and its mode, to tell an edit from a touch. It is no proof against
 * a forger. 0 if there is none: for another kind of file, an error, or too much data.
 */
uint64_t content_digest(int fd, const struct stat *st);
