#include "plan/tools/toolchain.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/caches.h"
#include "plan/system.h"

#define JDK_LIST_MAX (1U << 20)

/*
 * The filter seal moves a cache, so that it can be written. But some tools need its real path, to
 * reuse what they have built from it. Such a cache stays, read-only, unless a door could add to it.
 */
enum place {
	MOVES,
	PARTS_STAY,
	FOLDER_STAYS,
};

/* Each list is words with a space between them. */
struct toolchain {
	const char *name;     /* once a row is in use, so are the later ones of its name */
	const char *programs; /* it is in use if one of them is on PATH, or PATH leads into it */
	const char *variable; /* names its folder */
	/*
	 * Where that is otherwise. The first word that applies counts: "$VARIABLE/path" if that is
	 * set, an absolute path for root, and any other path in the home.
	 */
	const char *folder;
	/* Its parts. Unless one is ".", the folder itself is fresh and holds nothing else. */
	const char *read;
	const char *cache;
	const char *env;   /* see env_set_words() */
	const char *pins;  /* files that choose a version, also from above the workspace */
	const char *stamp; /* see struct mount */
	void (*add_more)(struct plan *plan, const char *folder);
	enum place place;
};

/*
 * Maven ignores what came from a mirror that it does not know, and settings.xml stays out. Java
 * takes the home from passwd, which under the filter seal names another.
 */
static void forget_maven_origins(struct plan *plan, const char *folder)
{
	AUTO_FREE char *text =
		xasprintf("MAVEN_OPTS=\"%s$MAVEN_OPTS"
			  " -Daether.enhancedLocalRepository.trackingFilename=_jar.repositories"
			  " -Daether.lrm.enhanced.trackingFilename=_jar.repositories\"\n",
			  plan->seal == SEAL_FILTER ? "-Duser.home=$HOME " : "");

	(void)folder;
	toolchains_add_file(plan, plan->home, ".mavenrc", text, "Maven takes what a mirror gave");
}

/* Maven and Gradle choose among the JDKs that this file lists. */
static void add_listed_jdks(struct plan *plan, const char *folder)
{
	AUTO_FREE char *path = path_join(folder, "toolchains.xml");
	AUTO_FREE char *list = file_read(AT_FDCWD, path, JDK_LIST_MAX);

	for (const char *at = list; at && (at = strstr(at, "<jdkHome>"));) {
		at += strlen("<jdkHome>");

		AUTO_FREE char *home = xstrndup(at, strcspn(at, "<"));

		programs_add_installation(plan, text_trim(home), "toolchains.xml lists it");
	}
}

/* pnpm would start an empty store, as it can make no hard link from this one. */
static void name_pnpm_store(struct plan *plan, const char *folder)
{
	AUTO_FREE char *text = xasprintf("store-dir=%s/store\n", folder);

	if (path_type(folder, "store"))
		toolchains_add_file(plan, plan->home, ".config/pnpm/rc", text, "pnpm's store");
}

static void name_go_modules(struct plan *plan, const char *folder)
{
	AUTO_FREE char *path = path_join(folder, "pkg/mod");

	if (plan->seal == SEAL_FILTER && !env_get(&plan->env, "GOMODCACHE") && path_type("/", path))
		env_set(&plan->env, "GOMODCACHE", path, "go");
}

/* clang-format off */
static const struct toolchain toolchains[] = {
	{ "pyenv", "pyenv", "PYENV_ROOT", ".pyenv", .read = ".", .env = "PYENV_VERSION",
	  .pins = ".python-version" },
	{ "uv", "uv", "UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", .read = "." },
	{ "uv", "uv", "UV_TOOL_DIR", ".local/share/uv/tools", .cache = "." },
	{ "uv", "uv", "UV_CACHE_DIR", ".cache/uv", .cache = "." },
	{ "poetry", "poetry", "POETRY_VIRTUALENVS_PATH",
	  "$POETRY_CACHE_DIR/virtualenvs .cache/pypoetry/virtualenvs", .read = ".",
	  .add_more = keyed_add_poetry },
	{ "pipenv", "pipenv", "WORKON_HOME", ".local/share/virtualenvs", .read = ".",
	  .add_more = keyed_add_pipenv },
	{ "conda", "conda", "CONDA_PREFIX", .read = ".", .env = "CONDA_DEFAULT_ENV" },
	{ "rustup", "rustup", "RUSTUP_HOME", ".rustup", .read = ".", .env = "RUSTUP_TOOLCHAIN",
	  .pins = "rust-toolchain rust-toolchain.toml" },
	{ "cargo", "cargo", "CARGO_HOME", ".cargo", .read = "bin", .cache = "registry git",
	  .place = FOLDER_STAYS },
	{ "nvm", "node", "NVM_DIR", ".nvm", .read = ".", .pins = ".nvmrc" },
	{ "volta", "volta", "VOLTA_HOME", ".volta", .read = "bin tools" },
	{ "nodenv", "nodenv", "NODENV_ROOT", ".nodenv", .read = ".", .env = "NODENV_VERSION",
	  .pins = ".node-version" },
	{ "npm", "npm", "NPM_CONFIG_CACHE", "$npm_config_cache/ .npm", .cache = "_cacache _npx" },
	{ "corepack", "corepack pnpm yarn", "COREPACK_HOME", ".cache/node/corepack", .cache = "." },
	{ "pnpm", "pnpm", "PNPM_HOME", ".local/share/pnpm", .cache = ".",
	  .add_more = name_pnpm_store },
	/* Not through the variable, which would also move the cache of a project of Yarn 4. */
	{ "yarn", "yarn", NULL, "$XDG_CACHE_HOME/yarn /usr/local/share/.cache/yarn .cache/yarn",
	  .cache = "." },
	{ "yarn", "yarn", "YARN_CACHE_FOLDER", .cache = "." },
	{ "yarn", "yarn node", "YARN_GLOBAL_FOLDER", "$XDG_DATA_HOME/yarn/berry .yarn/berry",
	  .cache = "cache" },
	{ "bun", "bun", "BUN_INSTALL", ".bun", .read = "bin install/global" },
	{ "bun", "bun", "BUN_INSTALL_CACHE_DIR",
	  "$BUN_INSTALL/install/cache $XDG_CACHE_HOME/.bun/install/cache .bun/install/cache",
	  .cache = "." },
	{ "deno", "deno", "DENO_DIR", ".cache/deno", .cache = "deps remote npm",
	  .place = FOLDER_STAYS },
	{ "playwright", "node python3", "PLAYWRIGHT_BROWSERS_PATH", ".cache/ms-playwright", .read = "." },
	{ "puppeteer", "node", "PUPPETEER_CACHE_DIR", "$HOME/.cache/puppeteer", .read = "." },
	{ "cypress", "node", "CYPRESS_CACHE_FOLDER", ".cache/Cypress", .read = "." },
	{ "go", "go", "GOROOT", .read = "." },
	/* Go drops test results older than this file's time, and keeps the compiled packages. */
	{ "go", "go", "GOCACHE", ".cache/go-build", .cache = ".", .stamp = "testexpire.txt" },
	{ "go", "go", "GOMODCACHE", .cache = ".", .place = PARTS_STAY },
	{ "go", "go", "GOPATH", "go", .cache = "pkg/mod", .add_more = name_go_modules,
	  .place = PARTS_STAY },
	{ "java", "java", "JAVA_HOME", .read = "." },
	{ "sdkman", "java", "SDKMAN_DIR", ".sdkman", .read = "candidates" },
	{ "maven", "java mvn", "MAVEN_USER_HOME", ".m2", .cache = "repository wrapper",
	  .add_more = forget_maven_origins },
	{ "maven", "java mvn", "MAVEN_USER_HOME", ".m2", .read = "toolchains.xml",
	  .add_more = add_listed_jdks },
	/* Not all of `caches`: the build cache there holds test results. */
	{ "gradle", "java gradle", "GRADLE_USER_HOME", ".gradle",
	  .cache = "caches/modules-2 wrapper jdks" },
	{ "rbenv", "rbenv", "RBENV_ROOT", ".rbenv", .read = ".", .env = "RBENV_VERSION",
	  .pins = ".ruby-version" },
	/* RubyGems takes the older folder wherever it finds one. */
	{ "gem", "ruby", NULL, ".gem/ruby", .read = "." },
	{ "gem", "ruby", NULL, ".local/share/gem/ruby", .read = "." },
	{ "gem", "ruby", "GEM_HOME", .read = "." },
	{ "dotnet", NULL, NULL, ".dotnet", .cache = "." },
	{ "dotnet", "dotnet", "DOTNET_ROOT", .read = "." },
	{ "dotnet", "dotnet", "NUGET_PACKAGES", ".nuget/packages", .cache = ".",
	  .env = "DOTNET_CLI_TELEMETRY_OPTOUT=1" },
	{ "ghcup", "ghcup", NULL, ".ghcup", .read = "bin ghc" },
	{ "asdf", "asdf", "ASDF_DATA_DIR", ".asdf", .read = ".", .env = "ASDF_*_VERSION",
	  .pins = ".tool-versions" },
	{ "asdf", "asdf mise", NULL, ".tool-versions", .read = "." },
	{ "mise", "mise", "MISE_DATA_DIR", ".local/share/mise", .read = "installs shims plugins",
	  .env = "MISE_*_VERSION MISE_ENV MISE_TRUSTED_CONFIG_PATHS", .pins = ".tool-versions",
	  .add_more = mise_add },
	{ "mise", "mise", "MISE_STATE_DIR", ".local/state/mise",
	  .read = "trusted-configs ignored-configs", .add_more = keyed_add_mise_trust },
};
/* clang-format on */

void toolchains_note(struct plan *plan, const char *name, const char *path, const char *why)
{
	FOR_EACH(use, &plan->toolchains)
		if (streq(use->path, path))
			return;
	*LIST_ADD(&plan->toolchains) = (struct toolchain_use){ name, xstrdup(path), xstrdup(why) };
}

static struct strv words(const char *list)
{
	struct strv result = { 0 };

	if (list)
		strv_split(&result, list, ' ');
	return result;
}

void toolchains_add_file(struct plan *plan, const char *folder, const char *name, const char *text,
			 const char *why)
{
	AUTO_FREE char *path = path_join(folder, name);
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FREE char *real = mounts_add_route(&plan->mounts, parent);
	AUTO_FREE char *place = path_join(real ?: parent, path_name(path));

	mounts_add(&plan->mounts, MOUNT_FILE, RANK_ROUTE, place, why)->text = xstrdup(text);
}

/* @path below the folder that @name has in @env, or else for the caller; NULL if it has none. */
static char *below_variable(const struct env *env, const char *name, const char *path)
{
	const char *base = env ? env_get(env, name) : getenv(name);

	return base && *base == '/' ? path_join(base, path) : NULL;
}

static char *below_home(const struct env *env, const char *path)
{
	static const char *const moved[][2] = {
		{ ".cache/", "XDG_CACHE_HOME" },
		{ ".local/share/", "XDG_DATA_HOME" },
		{ ".local/state/", "XDG_STATE_HOME" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(moved); i++) {
		const char *rest = text_after(path, moved[i][0]);
		char *found = rest ? below_variable(env, moved[i][1], rest) : NULL;

		if (found)
			return found;
	}
	return below_variable(env, "HOME", path);
}

/* What a row's `folder` means with @env, or else for the caller. May be NULL. */
static char *usual_folder(const struct toolchain *tool, const struct env *env)
{
	AUTO_STRV struct strv choices = words(tool->folder);
	char *found = NULL;

	for (size_t i = 0; !found && i < choices.len; i++) {
		char *path = choices.items[i];

		if (*path == '$') {
			const char *name = strsep(&path, "/") + 1;

			found = below_variable(env, name, path);
		} else if (*path != '/') {
			found = below_home(env, path);
		} else if (!env && getuid() == 0) {
			found = xstrdup(path);
		}
	}
	return found;
}

/* Where the tool would look outside the jar, or NULL. */
static char *locate(const struct plan *plan, const struct toolchain *tool)
{
	const char *name = tool->variable;
	const char *named = name ? env_get(&plan->env, name) ?: getenv(name) : NULL;

	if (!named || *named != '/')
		return plan->host_home ? usual_folder(tool, NULL) : NULL;

	/* Of a list, Go keeps its modules in the first. */
	AUTO_FREE char *first = xstrndup(named, strcspn(named, streq(name, "GOPATH") ? ":" : ""));

	return path_join("/", first);
}

static bool lies_in(const char *path, const char *folder)
{
	const char *rest = path_below(path, folder);

	if (!rest || !strstr(rest, ".."))
		return rest;

	AUTO_FREE char *real = path_resolve(path, NULL);
	AUTO_FREE char *real_folder = path_resolve(folder, NULL);

	return real && real_folder && path_below(real, real_folder);
}

/* Why the toolchain counts as in use, or NULL. */
static char *find_use(const struct plan *plan, const struct toolchain *tool, const char *folder)
{
	AUTO_STRV struct strv programs = words(tool->programs);
	AUTO_STRV struct strv entries = programs_path(plan);

	FOR_EACH(use, &plan->toolchains)
		if (streq(use->name, tool->name))
			return xstrdup(use->why);
	FOR_EACH(entry, &entries)
		if (lies_in(*entry, folder))
			return xstrdup("PATH leads into it");
	if (plan->program && lies_in(plan->program, folder))
		return xstrdup("the command lies in it");
	FOR_EACH(program, &programs) {
		AUTO_FREE char *found = programs_find(plan, *program);

		if (found)
			return xasprintf("%s is on PATH", *program);
	}
	return NULL;
}

static void add_parts(struct plan *plan, const struct toolchain *tool, const char *folder,
		      enum mount_kind kind, const char *list)
{
	AUTO_STRV struct strv parts = words(list);

	FOR_EACH(part, &parts) {
		AUTO_FREE char *path = path_join(folder, *part);

		if (path_below(folder, plan->workspace) && workspace_diverts(plan, path))
			continue;

		struct mount *mount =
			mounts_add_host(&plan->mounts, kind, RANK_TOOL, path, tool->name);

		if (mount)
			mount->stamp = tool->stamp;
	}
}

static void add_pins(struct plan *plan, const struct toolchain *tool)
{
	AUTO_STRV struct strv names = words(tool->pins);
	AUTO_FREE char *folder = path_parent(plan->workspace);

	for (; *folder; *strrchr(folder, '/') = '\0')
		FOR_EACH(name, &names) {
			AUTO_FREE char *path = path_join(folder, *name);
			struct stat st;

			/* Anybody can leave a link to a secret in a folder such as /tmp. */
			if (lstat(path, &st) == 0 && S_ISREG(st.st_mode))
				mounts_add_host(&plan->mounts, MOUNT_READ, RANK_TOOL, path,
						tool->name);
		}
}

/* Makes the tool in the jar look where it does outside. */
static void point_to(struct plan *plan, const struct toolchain *tool, const char *folder)
{
	AUTO_FREE char *usual = usual_folder(tool, &plan->env);
	bool differs = !usual || !streq(usual, folder);

	if (tool->variable && (differs || getenv(tool->variable)))
		env_set(&plan->env, tool->variable, folder, tool->name);
	else if (usual && differs)
		mounts_add(&plan->mounts, MOUNT_LINK, RANK_ROUTE, usual, tool->name)->text =
			xstrdup(folder);
}

static enum place choose_place(const struct plan *plan, const struct toolchain *tool,
			       const char *folder)
{
	if (plan->seal != SEAL_FILTER || plan->settings->allow.len || plan->settings->forward.len)
		return MOVES;
	/* cargo would find its config there, and fail to read it. */
	return path_type(folder, "config.toml") || path_type(folder, "config") ? MOVES
									       : tool->place;
}

/* A cache of builds gives way to a `cache` at the place where the tool would look by itself. */
static bool stamp_if_lasting(struct plan *plan, const struct toolchain *tool)
{
	const char *named = env_get(&plan->env, tool->variable);
	AUTO_FREE char *folder = named ? path_join("/", named) : usual_folder(tool, &plan->env);
	AUTO_FREE char *real = folder && plan->shelf ? path_resolve(folder, NULL) : NULL;

	if (!real || !caches_around(plan, real))
		return false;

	AUTO_FREE char *why = find_use(plan, tool, folder);

	if (why)
		toolchains_add_file(plan, real, tool->stamp, CACHE_GO_EXPIRY,
				    "expires cached test results");
	return true;
}

static void add(struct plan *plan, const struct toolchain *tool)
{
	if (tool->stamp && stamp_if_lasting(plan, tool))
		return;

	AUTO_FREE char *folder = locate(plan, tool);

	if (!folder || !path_type("/", folder) || workspace_diverts(plan, folder))
		return;

	AUTO_FREE char *why = find_use(plan, tool, folder);
	AUTO_FREE char *real = why ? mounts_add_route(&plan->mounts, folder) : NULL;
	bool whole = streq(tool->read ?: tool->cache, ".");

	if (!real)
		return;

	enum place place = choose_place(plan, tool, real);

	if (!system_is_shared(plan, real)) {
		if (!whole)
			mounts_add(&plan->mounts, MOUNT_SCRATCH, RANK_TOOL, real, tool->name)
				->stays = place == FOLDER_STAYS;
	} else if (whole) {
		return;
	}
	add_parts(plan, tool, real, MOUNT_READ, tool->read);
	add_parts(plan, tool, real, place == MOVES ? MOUNT_CACHE : MOUNT_READ, tool->cache);
	add_pins(plan, tool);
	if (place == FOLDER_STAYS)
		env_set(&plan->env, tool->variable, folder, tool->name);
	else
		point_to(plan, tool, folder);
	if (tool->env)
		env_set_words(&plan->env, tool->env, tool->name);
	if (tool->add_more)
		tool->add_more(plan, folder);
	toolchains_note(plan, tool->name, real, why);
}

void toolchains_add(struct plan *plan)
{
	for (size_t i = 0; i < ARRAY_SIZE(toolchains); i++)
		add(plan, &toolchains[i]);
}

void toolchains_finish(struct plan *plan)
{
	for (size_t i = 0; i < ARRAY_SIZE(toolchains); i++) {
		AUTO_FREE char *folder = toolchains[i].stamp ? locate(plan, &toolchains[i]) : NULL;
		AUTO_FREE char *real =
			folder && path_type("/", folder) ? path_resolve(folder, NULL) : NULL;
		const struct mount *holder = real ? mounts_holder(&plan->mounts, real) : NULL;

		if (!holder || !mount_shows_host(holder) || holder->stamp)
			continue;

		AUTO_FREE char *flags =
			xasprintf("-count=1 %s", env_get(&plan->env, "GOFLAGS") ?: "");

		env_set(&plan->env, "GOFLAGS", text_trim(flags),
			"Go's cache holds results of earlier runs");
	}
}
