/*
 * Build tools that remember a test's result, and would replay it in place of the test. Each is
 * known by a file of the project, so a workspace gets the variables of its own tools only.
 */
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/caches.h"
#include "plan/tools/toolchain.h"

#define SEARCHED_FOLDERS_MAX 2000
#define SCRIPT_SIZE_MAX (1U << 20)

static const char why[] = "a cached result must not stand in for a test";

static const char gradle_script[] = "\n"
				    "allprojects {\n"
				    "    tasks.withType(AbstractTestTask) {\n"
				    "        outputs.upToDateWhen { false }\n"
				    "        outputs.cacheIf { false }\n"
				    "    }\n"
				    "}\n";

static bool may_hold_caches(const struct dirent *entry)
{
	static const char *const others[] = { ".git", "node_modules", "vendor", "testdata" };

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (streq(entry->d_name, others[i]))
			return false;
	return (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
	       !strchr(entry->d_name, '@');
}

static void search(struct strv *found, const char *top, const char *sign)
{
	AUTO_STRV struct strv queue = { 0 };

	strv_add(&queue, top);
	for (size_t i = 0; i < queue.len && i < SEARCHED_FOLDERS_MAX; i++) {
		const char *folder = queue.items[i];

		if (path_type(folder, sign)) {
			strv_add(found, folder);
			continue;
		}

		AUTO_CLOSEDIR DIR *dir = fd_opendir(AT_FDCWD, folder);

		for (const struct dirent *entry; dir && (entry = fd_readdir(dir));)
			if (may_hold_caches(entry))
				strv_take(&queue, path_join(folder, entry->d_name));
	}
}

/* A script can move a cache anywhere. These are the folders with @sign, the nearest first. */
static struct strv find_caches(const struct plan *plan, const char *sign)
{
	struct strv found = { 0 };

	FOR_EACH(mount, &plan->mounts)
		if (mount->rank >= RANK_WORKSPACE && mount_shows_host(mount) &&
		    S_ISDIR(mount->mode))
			search(&found, mount->path, sign);
	return found;
}

/* Puts @name into each folder with @sign that an earlier jar has left in a `cache`. */
static void add_to_lasting(struct plan *plan, const char *sign, const char *name, const char *text)
{
	AUTO_STRV struct strv places = { 0 };

	FOR_EACH(mount, &plan->mounts) {
		if (mount->kind != MOUNT_LASTING)
			continue;

		AUTO_STRV struct strv trees = cache_list_trees(plan, mount);

		FOR_EACH(tree, &trees) {
			AUTO_STRV struct strv found = { 0 };

			search(&found, *tree, sign);
			FOR_EACH(folder, &found)
				strv_take(&places,
					  path_join(mount->path, path_below(*folder, *tree)));
		}
	}
	FOR_EACH(place, &places) {
		AUTO_FREE char *path = path_join(*place, name);

		mounts_add(&plan->mounts, MOUNT_FILE, RANK_ROUTE, path, why)->text = xstrdup(text);
	}
}

/* Takes @text. */
static void replace_file(struct plan *plan, const char *path, char *text)
{
	overrides_add(&plan->overrides, path, text, why)->make_place = true;
}

static void add_go(struct plan *plan)
{
	AUTO_STRV struct strv caches = find_caches(plan, "trim.txt");
	uint64_t now = clock_read(CLOCK_REALTIME);
	AUTO_FREE char *unique = xasprintf("belljar=%" PRIu64, now);

	/* Not the variable, which many Makefiles hand to `go build`. */
	toolchains_add_file(plan, plan->home, ".config/go/env", "GOFLAGS=-count=1\n", why);

	/* A GOFLAGS may outrank that file. Newer releases of Go tie each result to GODEBUG. */
	env_set(&plan->env, "GODEBUG", unique, why);

	/* For the others: Go drops the results from before this time. */
	FOR_EACH(cache, &caches) {
		AUTO_FREE char *stamp = path_join(*cache, "testexpire.txt");

		if (path_type(*cache, "ff") == S_IFDIR)
			replace_file(plan, stamp, xasprintf("%" PRIu64 "\n", now));
	}
	add_to_lasting(plan, "ff", "testexpire.txt", CACHE_GO_EXPIRY);
}

static void add_gradle(struct plan *plan)
{
	AUTO_STRV struct strv homes = find_caches(plan, "caches/journal-1");
	const char *named = env_get(&plan->env, "GRADLE_USER_HOME");
	AUTO_FREE char *own =
		named ? path_join(plan->cwd, named) : path_join(plan->home, ".gradle");

	if (!named && plan->seal == SEAL_FILTER)
		env_set(&plan->env, "GRADLE_USER_HOME", own, "Java takes the home from passwd");
	toolchains_add_file(plan, own, "init.gradle", gradle_script, why);
	add_to_lasting(plan, "caches/journal-1", "init.gradle", gradle_script);
	strv_take(&homes, path_resolve(own, NULL) ?: xstrdup(own));
	FOR_EACH(home, &homes) {
		AUTO_FREE char *path = path_join(*home, "init.gradle");
		AUTO_FREE char *script = file_read(AT_FDCWD, path, SCRIPT_SIZE_MAX);

		if (path_type("/", *home) == S_IFDIR)
			replace_file(plan, path, xasprintf("%s%s", script ?: "", gradle_script));
	}
}

/* It would try a dozen hosts to learn that. */
static void add_moon(struct plan *plan)
{
	variables_set_offline(plan, "PROTO_OFFLINE", "1");
}

/* clang-format off */
static const struct {
	const char *markers[4]; /* globs that start with a plain character */
	const char *results;	/* folders beside a marker that are left out, with spaces between */
	const char *variables;	/* likewise NAME=VALUE */
	void (*add)(struct plan *plan);
	const char *file, *text, *why; /* settings to put in the home */
} tools[] = {
	{ { "go.mod", "go.work" }, .add = add_go },
	{ { "settings.gradle*", "build.gradle*" }, .add = add_gradle },
	{ { "MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel" },
	  .file = ".bazelrc", "test --nocache_test_results\n", why },
	/* It keeps the jar's variables from its tasks. */
	{ { "turbo.json*" }, .file = ".npmrc", "update-notifier=false\n", "stops an update check",
	  .variables = "TURBO_FORCE=true TURBO_TELEMETRY_DISABLED=1 TURBO_NO_UPDATE_NOTIFIER=1" },
	{ { "nx.json", "lerna.json" }, .variables = "NX_SKIP_NX_CACHE=true NX_DAEMON=false" },
	{ { "lage.config.*" }, "node_modules/.cache/lage" },
	{ { ".wireit" }, ".wireit" },
	{ { ".moon" }, ".moon/cache", .add = add_moon },
	{ { ".task" }, ".task/checksum .task/timestamp" },
	{ { "dune-project" }, "_build/.actions _build/.aliases" },
};
/* clang-format on */

bool build_tools_use_go(const struct plan *plan)
{
	for (size_t i = 0; i < ARRAY_SIZE(tools); i++)
		if (tools[i].add == add_go)
			return plan->build_tools & 1U << i;
	return false;
}

static void leave_out(struct plan *plan, const char *folder, const char *list)
{
	AUTO_STRV struct strv parts = { 0 };

	strv_split(&parts, list, ' ');
	FOR_EACH(part, &parts) {
		AUTO_FREE char *path = path_join(folder, *part);
		AUTO_FREE char *real = path_resolve(path, NULL);

		if (real && caches_around(plan, real))
			mounts_add(&plan->mounts, MOUNT_SCRATCH, RANK_TOOL, real, why);
		else if (real && path_type("/", real) == S_IFDIR)
			overrides_add(&plan->overrides, real, NULL, why);
	}
}

void build_tools_notice(struct plan *plan, const char *folder, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tools); i++)
		for (const char *const *glob = tools[i].markers; *glob; glob++) {
			if (**glob != *name || fnmatch(*glob, name, 0))
				continue;
			plan->build_tools |= 1U << i;
			if (tools[i].results)
				leave_out(plan, folder, tools[i].results);
		}
}

/* The command may start deeper than the search of the workspace goes. */
static void notice_way_to_cwd(struct plan *plan)
{
	AUTO_FREE char *folder = xstrdup(plan->cwd);

	for (; strlen(folder) > strlen(plan->workspace); *strrchr(folder, '/') = '\0') {
		AUTO_CLOSEDIR DIR *dir = fd_opendir(AT_FDCWD, folder);

		for (const struct dirent *entry; dir && (entry = fd_readdir(dir));)
			build_tools_notice(plan, folder, entry->d_name);
	}
}

/* A marker such as .wireit may never have existed on the host. */
static void notice_way_to_caches(struct plan *plan)
{
	AUTO_STRV struct strv paths = { 0 };

	FOR_EACH(mount, &plan->mounts)
		if (mount->kind == MOUNT_LASTING && path_below(mount->path, plan->workspace))
			strv_add(&paths, mount->path);
	FOR_EACH(path, &paths) {
		while (strlen(*path) > strlen(plan->workspace)) {
			char *slash = strrchr(*path, '/');

			*slash = '\0';
			build_tools_notice(plan, *path, slash + 1);
		}
	}
}

/* Whether @path is, or lies in, one of the folders of results. */
static bool holds_only_results(const struct plan *plan, const char *path)
{
	AUTO_FREE char *slashed = xasprintf("/%s/", path_below(path, plan->workspace) ?: "");

	for (size_t i = 0; i < ARRAY_SIZE(tools); i++) {
		AUTO_STRV struct strv parts = { 0 };

		if (tools[i].results && (plan->build_tools & 1U << i))
			strv_split(&parts, tools[i].results, ' ');
		FOR_EACH(part, &parts) {
			AUTO_FREE char *needle = xasprintf("/%s/", *part);

			if (strstr(slashed, needle))
				return true;
		}
	}
	return false;
}

int build_tools_add(struct plan *plan, struct error *error)
{
	notice_way_to_cwd(plan);
	notice_way_to_caches(plan);
	FOR_EACH(mount, &plan->mounts) {
		if (mount->kind != MOUNT_LASTING || !holds_only_results(plan, mount->path))
			continue;
		error_set(error, 0, "%s cannot be a cache: %s", mount->path, why);
		return error_remedy(
			error, "drop that setting, or name the folder of the build's products");
	}
	for (size_t i = 0; i < ARRAY_SIZE(tools); i++) {
		if (!(plan->build_tools & 1U << i))
			continue;
		if (tools[i].variables)
			env_set_words(&plan->env, tools[i].variables, "the project's build tool");
		if (tools[i].file)
			toolchains_add_file(plan, plan->home, tools[i].file, tools[i].text,
					    tools[i].why);
		if (tools[i].add)
			tools[i].add(plan);
	}
	return 0;
}
