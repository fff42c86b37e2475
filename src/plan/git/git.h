/* What belljar must know of git, read from its files. */
#pragma once

/* The nearest folder at or above @start that holds `.git`, or NULL. The caller frees it. */
char *git_find_top(const char *start);

/*
 * If @top is a linked worktree or a submodule, and its repository agrees that it is, returns
 * the path of that repository's folder, as git will reach it. The caller frees it.
 */
char *git_find_linked(const char *top);

/*
 * Where git looks for the index of the work tree @top, and from that @folder for the config and
 * all else that worktrees share. The workspace can make these lead anywhere, so nothing is shown
 * on their word. The caller frees them.
 */
char *git_find_folder(const char *top);
char *git_find_common(const char *folder);
