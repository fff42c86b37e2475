#include "plan/secrets/scan.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "config/config.h"

#define WORKSPACE_DEPTH 3

/* Past these numbers a folder holds data, and the time to start must not grow with that. */
#define CROWD_OF_FILES 10000
#define CROWD_OF_NUMBERED_FOLDERS 250

/* clang-format off */
static const char *const never_entered[] = {
	".git", ".hg", ".svn", "node_modules", "site-packages", "__pycache__",
};

/* What is asked for by name in a folder that is not listed to its end. */
static const char *const usual_names[] = {
	".env", ".env.local", ".env.development", ".env.development.local", ".env.production",
	".env.production.local", ".env.test", ".env.test.local", ".envrc", ".npmrc", ".pypirc",
	".netrc", ".git", CONFIG_NAME, CONFIG_DOT_NAME, // NOLINT(bugprone-suspicious-missing-comma)
};
/* clang-format on */

void scan_fail(const char *path, struct error *error)
{
	if (error->what || errno == ENOENT || errno == ENOTDIR || errno == EACCES ||
	    errno == EPERM || errno == ELOOP || errno == ENAMETOOLONG || errno == ENOTCONN)
		return;
	error_set(error, errno, "cannot look for credentials in %s", path);
	if (errno == EMFILE)
		error_remedy(error, "raise the limit on open files with `ulimit -n`");
	else
		error_remedy(error, "run again; if it stays so, repair that path or move it away");
}

static void notice_usual(const struct scan *scan, const char *folder)
{
	for (size_t i = 0; i < ARRAY_SIZE(usual_names); i++)
		if (path_type(folder, usual_names[i]))
			scan->notice(scan->data, folder, usual_names[i]);
}

static void note_skimmed(const struct scan *scan, const char *folder)
{
	if (scan->skimmed)
		strv_add(scan->skimmed, folder);
}

static bool is_entered(const char *folder, const struct dirent *entry)
{
	if (entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(never_entered); i++)
		if (streq(entry->d_name, never_entered[i]))
			return false;
	if (entry->d_type == DT_DIR)
		return true;

	AUTO_FREE char *path = path_join(folder, entry->d_name);
	struct stat st;

	return lstat(path, &st) == 0 && S_ISDIR(st.st_mode);
}

/* Where the file system counts them: each subfolder's ".." is a link. */
static bool has_no_subfolder(DIR *dir)
{
	struct stat st;

	return fstat(dirfd(dir), &st) == 0 && st.st_nlink == 2;
}

/* Notices the entries, and appends the names of the subfolders. Returns whether to enter them. */
static bool list(const struct scan *scan, const char *folder, struct strv *subfolders)
{
	AUTO_CLOSEDIR DIR *dir = opendir(folder);
	size_t count = 0, marks_of_repository = 0;
	bool leaf = false;

	for (const struct dirent *entry; dir && (entry = fd_readdir(dir));) {
		const char *name = entry->d_name;

		scan->notice(scan->data, folder, name);
		leaf |= scan->leaf && streq(name, scan->leaf);
		marks_of_repository += streq(name, "HEAD") || streq(name, "objects");
		if (is_entered(folder, entry))
			strv_add(subfolders, name);
		if (++count == CROWD_OF_FILES && has_no_subfolder(dir)) {
			note_skimmed(scan, folder);
			notice_usual(scan, folder);
			return false;
		}
	}
	if (errno == EACCES)
		notice_usual(scan, folder);
	else if (errno)
		scan_fail(folder, scan->error);
	return !leaf && marks_of_repository < 2;
}

/* A number, a date or a hash. */
static bool is_numbered(const char *name)
{
	return !name[strspn(name, "0123456789abcdef-_")] && strpbrk(name, "0123456789");
}

// NOLINTNEXTLINE(misc-no-recursion): @depth bounds it
void scan_tree(const struct scan *scan, const char *top, unsigned int depth)
{
	AUTO_STRV struct strv subfolders = { 0 };
	size_t numbered = 0;

	bool enter = list(scan, top, &subfolders) && depth;

	if (!enter && !scan->probe)
		return;
	FOR_EACH(name, &subfolders)
		numbered += is_numbered(*name);
	if (numbered > CROWD_OF_NUMBERED_FOLDERS)
		note_skimmed(scan, top);
	FOR_EACH(name, &subfolders) {
		if (numbered > CROWD_OF_NUMBERED_FOLDERS && is_numbered(*name))
			continue;

		AUTO_FREE char *path = path_join(top, *name);

		if (enter)
			scan_tree(scan, path, depth - 1);
		else if (path_type(path, scan->probe))
			scan_tree(scan, path, 0);
	}
}

void scan_workspace(const struct scan *scan, const char *workspace, const char *cwd)
{
	struct scan own = *scan;

	/* Cargo, pytest and others mark their caches so. */
	own.leaf = path_type(workspace, "CACHEDIR.TAG") ? NULL : "CACHEDIR.TAG";
	scan_tree(&own, workspace, WORKSPACE_DEPTH);
	if (streq(cwd, workspace))
		return;
	scan_tree(&own, cwd, WORKSPACE_DEPTH);
	for (const char *c = cwd + strlen(workspace); (c = strchr(c + 1, '/'));) {
		AUTO_FREE char *between = xstrndup(cwd, c - cwd);

		scan_tree(&own, between, 0);
	}
}

static void add_matches(const char *folder, const char *pattern, bool last, struct strv *paths,
			struct error *error)
{
	if (!strchr(pattern, '*')) {
		strv_take(paths, path_join(folder, pattern));
		return;
	}

	AUTO_CLOSEDIR DIR *dir = opendir(folder);

	for (const struct dirent *entry; dir && (entry = fd_readdir(dir));)
		if ((last || entry->d_type != DT_REG) && fnmatch(pattern, entry->d_name, 0) == 0)
			strv_take(paths, path_join(folder, entry->d_name));
	if (errno)
		scan_fail(folder, error);
}

void scan_glob(const char *base, const char *glob, struct strv *paths, struct error *error)
{
	AUTO_STRV struct strv patterns = { 0 };
	AUTO_STRV struct strv reached = { 0 };

	if (!strchr(glob, '*')) {
		strv_take(paths, path_join(base, glob));
		return;
	}
	strv_split(&patterns, glob, '/');
	strv_add(&reached, base);
	FOR_EACH(pattern, &patterns) {
		AUTO_STRV struct strv folders = reached;

		reached = (struct strv){ 0 };
		FOR_EACH(folder, &folders)
			add_matches(*folder, *pattern, !pattern[1], &reached, error);
	}
	FOR_EACH(path, &reached)
		strv_add(paths, *path);
}
