/* Deleting a tree that somebody else has filled. */
#pragma once

#include <sys/types.h>

/*
 * Deletes the folder @path with all that it holds, whatever its depth and its modes, and follows no
 * link in it. If the files are another @owner's, root acts as that user. Else -1 and errno.
 */
int erase_folder(int dir, const char *path, uid_t owner);
