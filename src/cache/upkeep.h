/* Walks over a cache's tree, which a command has filled. They follow no link. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

/* The room that the folder at @path takes on the disk, as far as it can be read. */
uint64_t upkeep_measure(const char *path);

/* These work below the folder @tree. They fail with -1 and errno, and leave it half done. */

/* Deletes each file that has changed since @start, and each such folder that is then empty. */
int upkeep_drop_since(int tree, uint64_t start);

/* Gives each file that was written since @start the time @to. */
int upkeep_backdate(int tree, uint64_t start, uint64_t to);

/* Gives it to that user. @tree itself comes last, and so says whether all is done. */
int upkeep_give(int tree, uid_t uid, gid_t gid);
