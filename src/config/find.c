#include "config/find.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"

static int read_bytes(int fd, const char *path, struct buf *bytes, struct error *error)
{
	if (fd_read_all(fd, CONFIG_SIZE_MAX, bytes) == 0)
		return 0;
	if (errno != EFBIG)
		return error_set(error, errno, "cannot read %s", path);
	error_set(error, 0, "%s is larger than the limit of %u MiB", path, CONFIG_SIZE_MAX >> 20);
	return error_remedy(error, "move long commands to scripts, or split it and use --config");
}

int find_named(struct config *config, const char *cwd, const char *file, struct buf *bytes,
	       struct error *error)
{
	AUTO_CLOSE int fd = open(file, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return error_set(error, errno, "--config: cannot open %s", file);
	config->path = path_join(cwd, file);

	/* A pipe or /dev/stdin has no folder of its own. */
	bool placed = S_ISREG(st.st_mode) && !streq(file, "/dev/stdin") &&
		      !path_below(config->path, "/dev/fd");
	AUTO_FREE char *folder = placed ? path_parent(config->path) : xstrdup(cwd);

	config->folder = path_resolve(folder, NULL);
	if (!config->folder)
		return error_set(error, errno, "--config: cannot reach %s", folder);
	return read_bytes(fd, file, bytes, error);
}

static bool is_own(const struct stat *st)
{
	return st->st_uid == 0 || st->st_uid == geteuid();
}

static bool is_anybodys(const struct stat *st)
{
	return !S_ISLNK(st->st_mode) && (st->st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH;
}

/*
 * The file can open doors and run commands outside the jar. Whoever works in another user's
 * checkout, as root does in CI, trusts that user's Makefile already; and GitLab makes a whole
 * checkout writable for all. Neither excuses a file that differs from the folders around it.
 */
static int check_trust(const struct config *config, const struct stat *file, struct error *error)
{
	struct stat folder, cwd;

	if (is_own(file) && !is_anybodys(file))
		return 0;
	if (stat(config->folder, &folder) < 0 || stat(".", &cwd) < 0)
		return error_set(error, errno, "cannot examine the folder of %s", config->path);

	if (!is_own(file) && (file->st_uid != folder.st_uid || file->st_uid != cwd.st_uid))
		error_set(error, 0, "%s belongs to another user (uid %u), who may have planted it",
			  config->path, file->st_uid);
	else if (is_anybodys(file) && !(is_anybodys(&folder) && is_anybodys(&cwd)))
		error_set(error, 0, "%s is writable by every user (chmod o-w ends that)",
			  config->path);
	else
		return 0;

	AUTO_FREE char *word = text_shell_word(config->path);

	return error_remedy(error, "pass --config %s to obey it, or --no-config to ignore it",
			    word);
}

/* @entry describes the name itself, which may be a link. */
static int read_found(const struct config *config, const struct stat *entry, struct buf *bytes,
		      struct error *error)
{
	if (check_trust(config, entry, error) < 0)
		return -1;

	AUTO_CLOSE int fd = open(config->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0) {
		error_set(error, errno, "cannot open %s", config->path);
		return error_remedy(error, "repair it, or pass --no-config to ignore it");
	}
	if (!S_ISREG(st.st_mode)) {
		error_set(error, 0, "%s is not a regular file", config->path);
		return error_remedy(error, "remove it, or pass --no-config to ignore it");
	}
	if (check_trust(config, &st, error) < 0)
		return -1;
	return read_bytes(fd, config->path, bytes, error);
}

/* Fills @error if there is no telling: a file that is passed over may be the one that hides. */
static bool has_entry(const char *folder, const char *name, struct stat *st, struct error *error)
{
	AUTO_FREE char *path = path_join(folder, name);

	if (lstat(path, st) == 0)
		return true;
	if (errno != ENOENT && errno != EACCES && errno != ENAMETOOLONG) {
		error_set(error, errno, "cannot look for %s", path);
		error_remedy(error, "run again, or pass --config FILE or --no-config");
	}
	return false;
}

int find_upward(struct config *config, const char *cwd, struct buf *bytes, struct error *error)
{
	AUTO_FREE char *folder = xstrdup(cwd);
	AUTO_FREE char *home = path_join("/", getenv("HOME") ?: "");
	struct stat plain, dotted, git;
	bool has_plain, has_dotted;

	for (;;) {
		has_plain = has_entry(folder, CONFIG_NAME, &plain, error);
		has_dotted = has_entry(folder, CONFIG_DOT_NAME, &dotted, error);
		if (error->what)
			return -1;
		if (has_plain || has_dotted)
			break;

		AUTO_FREE char *below = TAKE(folder);

		/* Neither the home nor the root is a project that its subfolders belong to. */
		folder = path_parent(below);
		if (streq(folder, "/") || streq(folder, home) || streq(below, home) ||
		    has_entry(below, ".git", &git, error))
			return error->what ? -1 : 0;
	}
	if (has_plain && has_dotted) {
		error_set(error, 0, "%s holds both " CONFIG_NAME " and " CONFIG_DOT_NAME, folder);
		return error_remedy(error, "remove one, or choose with --config FILE");
	}
	config->path = path_join(folder, has_plain ? CONFIG_NAME : CONFIG_DOT_NAME);
	config->folder = TAKE(folder);
	return read_found(config, has_plain ? &plain : &dotted, bytes, error);
}
