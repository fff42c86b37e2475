/* Making one of a tree's entries on the host. What fails returns -1 or NULL, and sets errno. */
#pragma once

#include "jar/host/tree/diff.h"

/* The bits that a mode may have there. */
mode_t host_write_mask(const struct tree *tree);

/* Makes a file or link as @name, whole or not at all, unless that is no longer @old. */
int host_write_file(const struct tree *tree, const struct difference *file, int dir,
		    const char *name, const struct stat *old);

/* Makes @file, or for NULL a folder, beside @path, which lies in @dir. Returns its path. */
char *host_write_beside(const struct tree *tree, const struct difference *file, int dir,
			const char *path);

/* For a file that is a mount point, as a container's volume can be, and cannot be replaced. */
int host_write_in_place(const struct tree *tree, const struct difference *file, int dir,
			const char *name);

/* Gives a folder its mode and owner. Call it last, as the mode may forbid the rest. */
void host_write_finish_folder(const struct tree *tree, const struct difference *folder);
