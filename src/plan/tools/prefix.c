#include "plan/tools/prefix.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/system.h"
#include "plan/tools/toolchain.h"

#define PYVENV_MAX 65536

static const struct {
	const char *name;
	const char *program; /* the two that prove it */
	const char *marker;
} kinds[] = {
	{ "conda", "bin", "conda-meta" },
	{ "node", "bin", "lib/node_modules" },
	{ "java", "bin/java", "lib/modules" },
	{ "go", "bin/go", "pkg/tool" },
	{ "rust", "bin/rustc", "lib/rustlib" },
	{ "ruby", "bin/ruby", "lib/ruby" },
	{ "maven", "bin/mvn", "boot" },
	{ "gradle", "bin/gradle", "lib/plugins" },
	{ "gcc", "bin", "lib/gcc" },
	{ "clang", "bin/clang", "lib/clang" },
	{ "cmake", "bin/cmake", "bin/ctest" },
	{ "postgresql", "bin/postgres", "bin/initdb" },
};

/* Each lib/pythonX.Y of @prefix that holds @name. */
static struct strv find_python_libs(const char *prefix, const char *name)
{
	AUTO_FREE char *lib = path_join(prefix, "lib");
	AUTO_CLOSEDIR DIR *dir = fd_opendir(AT_FDCWD, lib);
	struct strv found = { 0 };

	for (const struct dirent *entry; dir && (entry = fd_readdir(dir));) {
		if (!text_after(entry->d_name, "python") && !text_after(entry->d_name, "pypy"))
			continue;

		AUTO_FREE char *folder = path_join(lib, entry->d_name);

		if (path_type(folder, name))
			strv_take(&found, TAKE(folder));
	}
	return found;
}

static void show(struct plan *plan, const char *name, const char *path, const char *why)
{
	const struct mount *mount =
		mounts_add_host(&plan->mounts, MOUNT_READ, RANK_TOOL, path, name);

	if (mount)
		toolchains_note(plan, name, mount->path, why);
}

static bool add_python(struct plan *plan, const char *prefix, bool shared, const char *why)
{
	AUTO_STRV struct strv libs = find_python_libs(prefix, "os.py");

	if (!libs.len || (!path_type(prefix, "bin/python3") && !path_type(prefix, "bin/python")))
		return false;
	if (!shared) {
		show(plan, "python", prefix, why);
		return true;
	}
	FOR_EACH(lib, &libs)
		show(plan, "python", *lib, why);
	return true;
}

static bool add_installation(struct plan *plan, const char *bin, const char *why)
{
	AUTO_FREE char *real_bin = path_resolve(bin, NULL);

	if (!real_bin || !streq(path_name(real_bin), "bin"))
		return false;

	AUTO_FREE char *prefix = path_parent(real_bin);
	bool shared = system_is_shared(plan, prefix);

	if (shared && (system_holds(prefix) || streq(prefix, "/")))
		return true;

	bool found = add_python(plan, prefix, shared, why);

	for (size_t i = 0; !shared && i < ARRAY_SIZE(kinds); i++) {
		if (!path_type(prefix, kinds[i].marker) || !path_type(prefix, kinds[i].program))
			continue;
		show(plan, kinds[i].name, prefix, why);
		found = true;
	}
	if (found)
		mounts_add_host(&plan->mounts, MOUNT_READ, RANK_TOOL, bin, why);
	return found;
}

/* The `home` of a pyvenv.cfg: the folder of the interpreter that made it. */
static const char *find_home(char *config)
{
	for (char *line; (line = strsep(&config, "\n"));) {
		char *key = strsep(&line, "=");

		if (line && strcasecmp(text_trim(key), "home") == 0)
			return text_trim(line);
	}
	return "";
}

bool prefix_add_virtualenv(struct plan *plan, const char *folder, const char *why)
{
	AUTO_FREE char *config_path = path_join(folder, "pyvenv.cfg");
	AUTO_FREE char *config = file_read(AT_FDCWD, config_path, PYVENV_MAX);

	if (!config)
		return false;

	AUTO_FREE char *python = path_join(folder, "bin/python");
	AUTO_FREE char *real_python = path_resolve(python, NULL);
	AUTO_FREE char *real = path_resolve(folder, NULL);
	const char *home = find_home(config);

	if (!real || !real_python || access(real_python, X_OK) < 0 || system_is_shared(plan, real))
		return false;

	AUTO_FREE char *bin = path_parent(real_python);

	show(plan, "virtualenv", folder, why);
	if (add_installation(plan, bin, "a virtualenv's interpreter"))
		free(mounts_add_route(&plan->mounts, python));
	if (*home == '/' && !streq(home, bin))
		add_installation(plan, home, "a virtualenv's interpreter");
	return true;
}

bool prefix_add(struct plan *plan, const char *bin, const char *why)
{
	AUTO_FREE char *parent = path_parent(bin);

	return prefix_add_virtualenv(plan, parent, why) || add_installation(plan, bin, why);
}

void prefix_add_user_site(struct plan *plan, const char *bin, const char *why)
{
	AUTO_FREE char *own_bin =
		plan->host_home ? path_join(getenv("HOME") ?: "/", ".local/bin") : NULL;

	if (!own_bin || !streq(bin, own_bin))
		return;

	AUTO_FREE char *local = path_parent(bin);
	AUTO_STRV struct strv libs = find_python_libs(local, "site-packages");

	FOR_EACH(lib, &libs)
		show(plan, "pip --user", *lib, why);
}
