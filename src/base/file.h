/* Whole files. What fails here returns -1 or NULL and sets errno. */
#pragma once

#include <sys/stat.h>

#include "base/memory.h"

/* A regular file of at most @limit bytes, as a string to free. It never waits on a FIFO. */
char *file_read(int dir, const char *path, size_t limit);

/* The same, without the byte order mark that an editor may have put first. */
char *file_read_text(int dir, const char *path, size_t limit);

/* Writes @text to a file that exists, such as a knob in /proc. */
int file_write(int dir, const char *path, const char *text);

/* Makes a new file that holds @text. */
int file_create(int dir, const char *path, const char *text, mode_t mode);

/* The same, but it replaces any file of that @name in one step. */
int file_put(int dir, const char *name, const char *text, mode_t mode);

/* Opens a new file that has no name, on a disk if it can. */
int file_open_temporary(void);

/* Copies the content of the regular file that @st describes, and keeps its holes. */
int file_copy_bytes(int from, int to, const struct stat *st);

/*
 * Renames @from to @name, if that is still the file that @old describes; a mode of 0 stands for no
 * file. Otherwise it fails with EEXIST, or with ESTALE if @from is now a third writer's file.
 */
int file_replace(int dir, const char *from, const char *name, const struct stat *old);

/* A file that takes its name, and so replaces an older one, only once it is whole. */
struct draft {
	int fd;		 /* write here */
	int dir;	 /* borrowed */
	char *temporary; /* NULL while the file has no name at all */
};

#define DRAFT_INIT                  \
	{                           \
		.fd = -1, .dir = -1 \
	}
#define AUTO_DRAFT AUTO(draft_discard)

int draft_open(struct draft *draft, int dir, mode_t mode);
/* The draft is a symbolic link, and has no descriptor. */
int draft_open_link(struct draft *draft, int dir, const char *target);
/* With @old, it fails as file_replace() does. With NULL, it replaces whatever is there. */
int draft_commit(struct draft *draft, const char *name, const struct stat *old);
void draft_discard(struct draft *draft);
