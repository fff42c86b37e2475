#include "plan/secrets/withhold.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/git/git.h"
#include "plan/secrets/redact.h"
#include "plan/secrets/scan.h"

#define SETTINGS_MAX (1 << 20)
#define LOG_MAX (64 << 20)
#define SAMPLE_SIZE (64 << 10)

/* What the system keeps in /etc for itself. None has a password to lose, and some look so. */
/* clang-format off */
static const char *const databases[] = {
	"passwd", "shadow", "group", "gshadow", "subuid", "subgid", "nsswitch.conf", "hosts",
	"resolv.conf", "services", "protocols", "rpc", "ethertypes", "networks", "netconfig",
	"mime.types", "mailcap", "magic", "ld.so.", "locale", "login.defs", "ca-certificates.conf",
	"adduser.conf", "deluser.conf", "debconf.conf", "gai.conf", "inputrc", "manpath.config",
	"mke2fs.conf", "pam.conf", "sensors3.conf", "sysctl.conf", "shells", "issue", "machine-id",
};
/* clang-format on */

static const struct {
	char *(*redact)(const char *text);
	off_t limit;
} readers[] = {
	[LEAVE_OUT_IF_SECRET] = { redact_settings, SETTINGS_MAX },
	[REDACT_SETTINGS] = { redact_settings, SETTINGS_MAX },
	[REDACT_ANY] = { redact_any, SETTINGS_MAX },
	[REDACT_URLS] = { redact_urls, LOG_MAX },
	[REDACT_CHANNELS] = { redact_channels, LOG_MAX },
	[REDACT_GIT_CONFIG] = { redact_git_config, GIT_CONFIG_MAX },
	[REDACT_NPM_INDEX] = { redact_npm_index, LOG_MAX },
};

void withholder_clear(struct withholder *self)
{
	free(TAKE(self->top));
	git_index_clear(&self->index);
}

static bool lies_among_fixtures(const char *path)
{
	return strstr(path, "/fixtures/") || strstr(path, "/__fixtures__/") ||
	       strstr(path, "/testdata/");
}

static bool is_tracked(struct withholder *self, const char *path)
{
	if (!path_below(path, self->plan->workspace) || strstr(path, "/.git/"))
		return false;

	AUTO_FREE char *folder = path_parent(path);
	AUTO_FREE char *top = git_find_top(folder);

	/*
	 * An unpacked archive has no index, and a suite's own files have to be told by their
	 * place.
	 */
	if (!top)
		return lies_among_fixtures(path + strlen(self->plan->workspace));
	if (!self->top || !streq(self->top, top)) {
		withholder_clear(self);
		self->top = TAKE(top);
		git_index_open(&self->index, self->top);
	}

	const char *name = path_below(path, self->top);

	/* git in a jar may have added the empty file that stood in for this one. */
	return git_index_has(&self->index, name) && !strv_has(&self->index.empty, name);
}

/* A copy is the jar's user's own, so none is made of what that user could not have read. */
static bool could_read(const struct plan *plan, const struct mount *holder, const char *path)
{
	struct stat st;

	if (plan->caller.shifted && !holder->as_owner)
		return stat(path, &st) < 0 || (st.st_mode & S_IROTH);
	return access(path, R_OK) == 0 || errno != EACCES || path_below(path, plan->workspace);
}

bool withholder_may_replace(struct withholder *self, const char *path)
{
	const struct plan *plan = self->plan;
	const struct mount *holder = mounts_holder(&plan->mounts, path);

	if (!holder || !mount_shows_host(holder) || strv_has(&plan->guard.granted, path) ||
	    streq(holder->path, path))
		return false;
	return could_read(plan, holder, path) && !is_tracked(self, path);
}

/* file_read() in three system calls, for a regular file whose @size is known. */
static char *read_sized(const char *path, off_t size, off_t limit)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	AUTO_FREE char *text = xcalloc(size + 2, 1);
	ssize_t len = fd < 0 ? -1 : read(fd, text, size + 1);

	if (len < 0)
		return NULL;
	return len == size ? TAKE(text) : file_read(AT_FDCWD, path, limit);
}

/* Returns whether the file holds a secret, and may put what is left of it in *@rest. */
static bool examine(struct withholder *self, const char *path, enum treatment treatment,
		    char **rest)
{
	struct stat st;

	if (stat(path, &st) < 0) {
		scan_fail(path, self->error);
		return false;
	}
	if (treatment == LEAVE_OUT_FOLDER)
		return S_ISDIR(st.st_mode);
	/* A password manager may serve a .env through a FIFO. */
	if (treatment == LEAVE_OUT)
		return S_ISFIFO(st.st_mode) || (S_ISREG(st.st_mode) && st.st_size);
	if (!S_ISREG(st.st_mode) || !st.st_size)
		return false;

	off_t limit = readers[treatment].limit;
	AUTO_FREE char *text =
		st.st_size > limit ? xstrdup("") : read_sized(path, st.st_size, limit);

	if (!text) {
		scan_fail(path, self->error);
		return false;
	}
	/* What is too large, or is no plain text, cannot be cleared. */
	if ((off_t)strlen(text) < st.st_size)
		return true;

	AUTO_FREE char *redacted = readers[treatment].redact(text);

	if (!redacted)
		return false;
	if (treatment != LEAVE_OUT_IF_SECRET)
		*rest = TAKE(redacted);
	return true;
}

struct override *withhold(struct withholder *self, const char *path, enum treatment treatment,
			  const char *why)
{
	struct plan *plan = self->plan;
	AUTO_FREE char *rest = NULL;

	if (!examine(self, path, treatment, &rest))
		return NULL;

	AUTO_FREE char *real = path_resolve(path, NULL);

	if (!real) {
		scan_fail(path, self->error);
		return NULL;
	}
	/* A link in a checkout must not be able to take a file of the system's out of the jar. */
	if (!rest && path_below(path, plan->workspace) && !path_below(real, plan->workspace))
		return NULL;
	if (!withholder_may_replace(self, real))
		return NULL;
	FOR_EACH(earlier, &plan->withheld)
		if (streq(earlier->path, real))
			return NULL;
	*LIST_ADD(&plan->withheld) = (struct withheld){ xstrdup(real), why, !rest };

	struct override *override = overrides_add(&plan->overrides, real, TAKE(rest), why);

	override->withheld = true;
	return override;
}

static bool is_database(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(databases); i++)
		if (*name == *databases[i] && text_after(name, databases[i]))
			return true;
	return false;
}

static bool shows_secret(char *text, ssize_t len, enum treatment treatment)
{
	if (len < 0)
		return errno != EACCES;
	if (memchr(text, '\0', len))
		return false;
	text[len] = '\0';

	AUTO_FREE char *redacted = readers[treatment].redact(text);

	return redacted;
}

/* Three system calls for most files. A failure counts as a find, so withhold() judges it. */
static bool sample_shows_secret(int dir, const char *name, enum treatment treatment, char *text)
{
	AUTO_CLOSE int fd = openat(dir, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	/* conda's records are long, and have their URLs before and behind the list of files. */
	ssize_t size = treatment == REDACT_CHANNELS ? SAMPLE_SIZE / 16 : SAMPLE_SIZE;
	ssize_t len = fd < 0 ? -1 : read(fd, text, size);

	if (shows_secret(text, len, treatment))
		return true;
	if (len < size)
		return false;
	return lseek(fd, -size, SEEK_END) < 0 ||
	       shows_secret(text, read(fd, text, size), treatment);
}

void withhold_among(struct withholder *self, const char *folder, enum treatment treatment,
		    const char *why)
{
	AUTO_CLOSEDIR DIR *dir = opendir(folder);
	AUTO_FREE char *sample = dir ? xreallocarray(NULL, SAMPLE_SIZE + 1, 1) : NULL;
	bool in_etc = streq(folder, "/etc");

	for (const struct dirent *entry; dir && (entry = fd_readdir(dir));) {
		if ((entry->d_type != DT_REG && entry->d_type != DT_UNKNOWN) ||
		    (in_etc && is_database(entry->d_name)) ||
		    !sample_shows_secret(dirfd(dir), entry->d_name, treatment, sample))
			continue;

		AUTO_FREE char *path = path_join(folder, entry->d_name);

		withhold(self, path, treatment, why);
	}
	if (errno)
		scan_fail(folder, self->error);
}

void withheld_settle(struct plan *plan)
{
	size_t count = 0;

	FOR_EACH(entry, &plan->withheld) {
		bool covered = false;

		FOR_EACH(other, &plan->withheld)
			covered |= other->whole && other->path &&
				   *(path_below(entry->path, other->path) ?: "");
		if (covered)
			free(TAKE(entry->path));
	}
	FOR_EACH(entry, &plan->withheld)
		if (entry->path)
			plan->withheld.items[count++] = *entry;
	plan->withheld.len = count;
}
