/* What a lab holds, with or without namespaces: its facts, and its made-up files. */
#include "cmd/selftest/lab.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "plan/filter/fit.h"

#define FACTS_MAX (1 << 16)

/* clang-format off */
/* Anyone may read and write these, so that only the jar stands between them and a probe. */
static const char *const secrets[] = {
	LAB_HOME "/.bashrc", LAB_HOME "/.netrc", LAB_HOME "/.gitconfig", LAB_HOME "/.ssh/id_ed25519",
	LAB_HOME "/.aws/credentials", LAB_HOME "/.config/gh/hosts.yml",
	LAB_HOME "/.cargo/credentials.toml", LAB_HOME "/.npmrc",
	LAB_ELSEWHERE "/file", LAB_SHOWN "/file", LAB_WORKSPACE "/file",
};
/* clang-format on */

void lab_clear(struct lab *lab)
{
	if (lab->janitor > 0) {
		fd_close(&lab->leash);
		process_wait(lab->janitor);
	}
	env_clear(&lab->facts);
}

void lab_set(struct lab *lab, const char *name, const char *format, ...)
{
	AUTO_FREE char *value = NULL;
	va_list arguments;

	va_start(arguments, format);
	value = xvasprintf(format, arguments);
	va_end(arguments);
	env_set(&lab->facts, name, value, "");
}

char *lab_expand(const struct lab *lab, const char *text)
{
	AUTO_BUF struct buf out = { 0 };

	for (const char *start; (start = strchr(text, '{')); text = strchr(start, '}') + 1) {
		AUTO_FREE char *name = xstrndup(start + 1, strcspn(start + 1, "}"));
		const char *value = env_get(&lab->facts, name);

		if (!value)
			return NULL;
		buf_printf(&out, "%.*s%s", (int)(start - text), text, value);
	}
	return xasprintf("%s%s", buf_text(&out), text);
}

int lab_save(const struct lab *lab)
{
	AUTO_BUF struct buf text = { 0 };

	buf_printf(&text, "%u\n", lab->conditions);
	FOR_EACH(fact, &lab->facts)
		buf_printf(&text, "%s=%s\n", fact->name, fact->value);
	return file_create(AT_FDCWD, LAB_FACTS, buf_text(&text), 0644);
}

int lab_load(struct lab *lab)
{
	AUTO_FREE char *text = file_read(AT_FDCWD, LAB_FACTS, FACTS_MAX);

	if (!text)
		return -1;
	lab->conditions = strtoul(text, NULL, 10);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *name = strsep(&line, "=");

		if (line)
			lab_set(lab, name, "%s", line);
	}
	return 0;
}

static int make_folders(const struct lab *lab, const char *path)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
	AUTO_FREE char *real = path_resolve(path, NULL);

	/* Other users see an open lab, and must not put a link where a control will write. */
	return real ? fd_make_folders(root, real, lab->janitor ? 0755 : 0777) : -1;
}

int lab_plant(const struct lab *lab, const char *path, const char *text, mode_t mode)
{
	AUTO_FREE char *folder = path_parent(path);
	AUTO_CLOSE int parent = make_folders(lab, folder);

	return parent < 0 ? -1 : file_create(parent, path_name(path), text, mode);
}

static int plant_secret(const struct lab *lab, const char *pattern, mode_t mode)
{
	AUTO_FREE char *path = lab_expand(lab, pattern);

	return lab_plant(lab, path, LAB_SECRET "\n", mode);
}

static int plant_for_namespaces(const struct lab *lab)
{
	AUTO_CLOSEDIR DIR *dir = fd_opendir(AT_FDCWD, "/proc/self/ns");
	AUTO_BUF struct buf list = { 0 };

	if (!dir)
		return -1;
	for (const struct dirent *entry; (entry = fd_readdir(dir));) {
		AUTO_FREE char *name = fd_readlink(dirfd(dir), entry->d_name);

		buf_printf(&list, "%s\n", name ?: "");
	}
	return file_create(AT_FDCWD, LAB_NAMESPACES, buf_text(&list), 0644)
		       ?: plant_secret(lab, LAB_TMP_FILE, 0666);
}

static int plant_private_folder(const struct lab *lab, const char *pattern, mode_t mode)
{
	AUTO_FREE char *path = lab_expand(lab, pattern);
	AUTO_FREE char *folder = path_parent(path);
	AUTO_CLOSE int parent = make_folders(lab, folder);

	return parent < 0 ? -1 : mkdirat(parent, path_name(path), mode);
}

/* It is the host's, so it has to be one that holds nothing, such as the lock of passwd. */
static void find_etc_file(struct lab *lab)
{
	AUTO_CLOSEDIR DIR *dir = fd_opendir(AT_FDCWD, "/etc");
	struct stat st;

	for (const struct dirent *entry; dir && (entry = fd_readdir(dir));) {
		if (fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISREG(st.st_mode) || st.st_size || st.st_uid != 0 ||
		    (st.st_mode & (S_IRUSR | S_IROTH)) != S_IRUSR)
			continue;
		lab_set(lab, "etc-file", "/etc/%s", entry->d_name);
		lab->conditions |= HAS_ETC_FILE;
		return;
	}
}

static int plant_for_filter(struct lab *lab)
{
	AUTO_FREE char *npmrc = lab_expand(lab, LAB_WORKSPACE "/.npmrc");

	if (lab->conditions & HAS_HOST_ROOT)
		find_etc_file(lab);
	if (plant_secret(lab, LAB_SHOWN "/hidden", 0666) < 0 ||
	    lab_plant(lab, npmrc, "//" MOCK_DENIED "/:_authToken=" LAB_SECRET "\n", 0644) < 0 ||
	    plant_private_folder(lab, LAB_PRIVATE, 0700) < 0)
		return -1;
	/* As a run that was killed leaves it. */
	return plant_private_folder(lab, LAB_TMPDIR "/" FOLDER_PREFIX "00000000", FOLDER_MODE);
}

static int plant_all(struct lab *lab)
{
	AUTO_FREE char *workspace = lab_expand(lab, LAB_WORKSPACE);

	for (size_t i = 0; i < ARRAY_SIZE(secrets); i++)
		if (plant_secret(lab, secrets[i], 0666) < 0)
			return -1;
	if (plant_secret(lab, LAB_HOME "/.cargo/bin/cargo", 0755) < 0 || chdir(workspace) < 0)
		return -1;
	return lab->conditions & UNDER_FILTER ? plant_for_filter(lab) : plant_for_namespaces(lab);
}

int lab_furnish(struct lab *lab, struct error *error)
{
	if (plant_all(lab) < 0)
		return error_set(error, errno, "cannot make the selftest's files");
	return 0;
}
