/* belljar init: writes a first belljar.ini, from the files that a project's build tools left. */

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <regex.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "cmd/subcommand.h"
#include "config/config.h"

#define MANIFEST_SIZE_MAX (4U << 20)
#define BUILD_FOLDER "build-jar"
#define VENV_PYTHON ".venv/bin/python"

struct project_commands {
	struct strv prepare, run;
	const char *write; /* a folder of build products that is worth keeping, or NULL */
};

struct project_kind {
	const char *name;
	/* Fills @commands if the folder @dir holds such a project; else `run` stays unset. */
	void (*examine)(int dir, struct project_commands *commands);
	bool only_alone; /* it usually wraps another kind, so it counts only if none is found */
};

static void commands_clear(struct project_commands *commands)
{
	strv_clear(&commands->prepare);
	strv_clear(&commands->run);
}

static bool has(int dir, const char *path)
{
	return faccessat(dir, path, F_OK, 0) == 0;
}

static bool has_match(int dir, const char *folder, const char *glob)
{
	AUTO_CLOSEDIR DIR *listing = fd_opendir(dir, folder);

	for (struct dirent *entry; listing && (entry = fd_readdir(listing));)
		if (fnmatch(glob, entry->d_name, 0) == 0)
			return true;
	return false;
}

/* Whether a line of the file matches. A guess is enough here, as the user reads the result. */
static bool mentions(int dir, const char *path, const char *pattern)
{
	AUTO_FREE char *text = file_read(dir, path, MANIFEST_SIZE_MAX);
	regex_t regex;

	if (!text || regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE | REG_NEWLINE | REG_NOSUB))
		return false;

	bool found = regexec(&regex, text, 0, NULL, 0) == 0;

	regfree(&regex);
	return found;
}

static void examine_cargo(int dir, struct project_commands *commands)
{
	if (!has(dir, "Cargo.toml"))
		return;
	strv_add(&commands->prepare,
		 has(dir, "Cargo.lock") ? "cargo fetch --locked" : "cargo fetch");
	strv_add(&commands->run, mentions(dir, "Cargo.toml", "^\\[workspace]")
					 ? "cargo test --workspace"
					 : "cargo test");
	commands->write = "target";
}

static void examine_go(int dir, struct project_commands *commands)
{
	if (!has(dir, "go.mod"))
		return;
	if (!has(dir, "vendor/modules.txt"))
		strv_add(&commands->prepare, "go mod download");
	strv_add(&commands->run, "go test -count=1 ./...");
}

/* bun needs no script, and fails if it finds no test. */
static void examine_bun_runner(int dir, struct project_commands *commands)
{
	if (!has(dir, "bun.lock") && !has(dir, "bun.lockb"))
		return;
	strv_add(&commands->prepare, "bun install --frozen-lockfile");
	strv_add(&commands->run, "bun test");
}

static void examine_node(int dir, struct project_commands *commands)
{
	static const struct {
		const char *lock, *install, *test;
	} managers[] = {
		{ "pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test" },
		{ "pnpm-workspace.yaml", "pnpm install", "pnpm test" },
		/* `bun test` would pass over the script, for bun's own runner. */
		{ "bun.lock", "bun install --frozen-lockfile", "bun run test" },
		{ "bun.lockb", "bun install --frozen-lockfile", "bun run test" },
		{ "yarn.lock", "yarn install --frozen-lockfile", "yarn test" },
		{ "package-lock.json", "npm ci", "npm test --" },
		{ "npm-shrinkwrap.json", "npm ci", "npm test --" },
		{ "deno.lock", "deno install --frozen", "deno task test" },
		{ "package.json", "npm install", "npm test --" },
	};

	/* `npm init` writes a test script that only fails. */
	if (!mentions(dir, "package.json", "\"test\"[[:space:]]*:[[:space:]]*\"") ||
	    mentions(dir, "package.json", "no test specified")) {
		examine_bun_runner(dir, commands);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(managers) && !commands->run.len; i++) {
		if (!has(dir, managers[i].lock))
			continue;
		strv_add(&commands->prepare, managers[i].install);
		strv_add(&commands->run, managers[i].test);
	}
}

static bool has_python_tests(int dir)
{
	static const char *const folders[] = { ".", "tests", "test" };

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (has_match(dir, folders[i], "test_*.py") ||
		    has_match(dir, folders[i], "*_test.py") ||
		    has_match(dir, folders[i], "conftest.py"))
			return true;
	return has(dir, "pytest.ini") || has(dir, "pyproject.toml") || has(dir, "setup.py") ||
	       has(dir, "tox.ini") || (has(dir, "requirements.txt") && has(dir, "tests"));
}

/* Adds what `pip install` should be given for the project, each piece behind a space. */
static void add_requirements(int dir, struct buf *out)
{
	static const char *const files[] = { "requirements.txt", "requirements-dev.txt",
					     "requirements-test.txt", "test-requirements.txt" };
	static const char *const extras[] = { "test", "tests", "testing", "dev" };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (has(dir, files[i]))
			buf_printf(out, " -r %s", files[i]);
	for (size_t i = 0; i < ARRAY_SIZE(extras); i++) {
		AUTO_FREE char *pattern = xasprintf("^%s *= *\\[", extras[i]);

		if (mentions(dir, "pyproject.toml", "^\\[project.optional-dependencies]") &&
		    mentions(dir, "pyproject.toml", pattern)) {
			buf_printf(out, " -e '.[%s]'", extras[i]);
			return;
		}
	}
	if (has(dir, "setup.py") ||
	    mentions(dir, "pyproject.toml", "^(\\[build-system]|dependencies *= *\\[ *($|[^] ]))"))
		buf_add_text(out, " -e .");
}

static void examine_python(int dir, struct project_commands *commands)
{
	AUTO_BUF struct buf requirements = { 0 };

	if (!has_python_tests(dir))
		return;
	add_requirements(dir, &requirements);
	if (has(dir, "poetry.lock")) {
		strv_add(&commands->prepare, "poetry install");
		strv_add(&commands->run, "poetry run pytest");
		return;
	}
	if (has(dir, "uv.lock")) {
		strv_add(&commands->prepare, "uv sync --locked --all-extras");
	} else if (requirements.len) {
		strv_add(&commands->prepare, "test -d .venv || python3 -m venv .venv");
		strv_printf(&commands->prepare, VENV_PYTHON " -m pip install%s pytest",
			    requirements.data);
	}
	if (commands->prepare.len || has(dir, VENV_PYTHON))
		strv_add(&commands->run, VENV_PYTHON " -m pytest");
	else
		strv_add(&commands->run, "python3 -m pytest");
}

static void examine_meson(int dir, struct project_commands *commands)
{
	if (!mentions(dir, "meson.build", "^ *project *\\("))
		return;
	if (has_match(dir, "subprojects", "*.wrap"))
		strv_add(&commands->prepare, "meson subprojects download");
	strv_add(&commands->run, "meson setup " BUILD_FOLDER);
	strv_add(&commands->run, "meson test -C " BUILD_FOLDER " --print-errorlogs");
	commands->write = BUILD_FOLDER;
}

static void examine_cmake(int dir, struct project_commands *commands)
{
	if (!mentions(dir, "CMakeLists.txt", "^[[:space:]]*project *\\(") ||
	    has(dir, "meson.build"))
		return;

	/* Configuring is what downloads these. */
	bool fetches = mentions(dir, "CMakeLists.txt", "FetchContent|CPMAddPackage");

	if (fetches)
		strv_add(&commands->prepare, "cmake -B " BUILD_FOLDER);
	strv_printf(&commands->run, "cmake -B " BUILD_FOLDER "%s",
		    fetches ? " -DFETCHCONTENT_FULLY_DISCONNECTED=ON" : "");
	strv_add(&commands->run, "cmake --build " BUILD_FOLDER " -j \"$(nproc)\"");
	strv_add(&commands->run,
		 "ctest --test-dir " BUILD_FOLDER " --output-on-failure --no-tests=error");
	commands->write = BUILD_FOLDER;
}

static void examine_maven(int dir, struct project_commands *commands)
{
	const char *maven = has(dir, "mvnw") ? "./mvnw" : "mvn";

	if (!has(dir, "pom.xml"))
		return;
	/*
	 * dependency:go-offline misses Surefire's provider, which is chosen only once test classes
	 * are found. So let it find the classes, and match none of their methods.
	 */
	strv_printf(&commands->prepare,
		    "%s -B test '-Dtest=*#onlyFetch' -DfailIfNoTests=false "
		    "-Dsurefire.failIfNoSpecifiedTests=false",
		    maven);
	strv_printf(&commands->run, "%s -B --offline test", maven);
}

static void examine_make(int dir, struct project_commands *commands)
{
	if (mentions(dir, "Makefile", "^test *:"))
		strv_add(&commands->run, "make test");
	else if (mentions(dir, "Makefile", "^check *:"))
		strv_add(&commands->run, "make check");
}

static const struct project_kind project_kinds[] = {
	{ "cargo", examine_cargo },
	{ "go", examine_go },
	{ "node", examine_node },
	{ "python", examine_python },
	{ "meson", examine_meson },
	{ "cmake", examine_cmake },
	{ "maven", examine_maven },
	{ "make", examine_make, .only_alone = true },
	{ NULL },
};

static const char preamble[] =
	"# `belljar stage --all` runs each stage in a fresh jar: no network, no secrets, and a\n"
	"# workspace whose changes are thrown away. See belljar.ini(5).\n"
	"\n"
	"# For every stage, and for `belljar run`.\n"
	"[sandbox]\n"
	"# env = RUST_LOG MYAPP_*\n"
	"# keep = junit.xml\n";

static const char prepare_heading[] =
	"\n# `belljar prepare` runs this outside the jar, as stages cannot fetch.\n[prepare]\n";

static const char sample_stage[] = "\n# [stage test]\n# run = make test\n# timeout = 10m\n";

/* Other people's code, or products. */
static const char *const passed_over[] = {
	"node_modules", "target", "vendor", "third_party", "third-party", "external",
	"subprojects",	"build",  "dist",   "examples",	   "docs",	  "venv",
};

struct first_config {
	struct strv folders; /* right below the current one */
	struct buf prepare, stages;
	struct strv names;
};

static bool is_candidate(const char *name)
{
	AUTO_FREE char *printable = text_printable(name);

	for (size_t i = 0; i < ARRAY_SIZE(passed_over); i++)
		if (streq(name, passed_over[i]))
			return false;
	return !strchr(".-~", *name) && streq(printable, name);
}

static void list_folders(struct first_config *first)
{
	AUTO_CLOSEDIR DIR *listing = fd_opendir(AT_FDCWD, ".");

	for (struct dirent *entry; listing && (entry = fd_readdir(listing));)
		if (is_candidate(entry->d_name))
			strv_add(&first->folders, entry->d_name);
	strv_sort(&first->folders);
}

/* Such as "cargo" or "node-web", in characters that need no quotes. */
static const char *add_name(struct first_config *first, const char *kind, const char *folder)
{
	AUTO_FREE char *base = xasprintf("%s%s%.60s", kind, *folder ? "-" : "", folder);

	for (char *c = base; *c; c++)
		*c = (char)(isalnum((unsigned char)*c) ? tolower(*c) : '-');

	char *name = xstrdup(base);

	for (int number = 2; strv_has(&first->names, name); number++) {
		free(name);
		name = xasprintf("%s-%d", base, number);
	}
	strv_take(&first->names, name);
	return name;
}

static void add_lines(struct buf *out, const char *folder, const struct strv *lines)
{
	AUTO_FREE char *word = text_shell_word(folder);

	if (*folder && lines->len > 1) {
		buf_printf(out, "run =\n    cd %s\n", word);
		FOR_EACH(line, lines)
			buf_printf(out, "    %s\n", *line);
		return;
	}
	FOR_EACH(line, lines)
		if (*folder)
			buf_printf(out, "run = cd %s && %s\n", word, *line);
		else
			buf_printf(out, "run = %s\n", *line);
}

/* Adds a stage if @folder, "" for the top, holds a project of that @kind. */
static bool try_folder(struct first_config *first, const struct project_kind *kind,
		       const char *folder)
{
	AUTO_CLOSE int dir = fd_open_below(AT_FDCWD, folder, O_PATH | O_DIRECTORY);
	AUTO(commands_clear) struct project_commands commands = { 0 };

	if (dir >= 0)
		kind->examine(dir, &commands);
	if (!commands.run.len)
		return false;

	add_lines(&first->prepare, folder, &commands.prepare);
	buf_printf(&first->stages, "\n[stage %s]\n", add_name(first, kind->name, folder));
	add_lines(&first->stages, folder, &commands.run);
	if (commands.write) {
		AUTO_FREE char *path = path_join(folder, commands.write);
		AUTO_FREE char *word = text_shell_word(path);

		buf_printf(&first->stages,
			   "# The build lasts, for the next run to reuse.\n"
			   "write = %s\n",
			   word);
	}
	return true;
}

static void try_kind(struct first_config *first, const struct project_kind *kind)
{
	/* A project at the top takes care of its own parts. */
	if (try_folder(first, kind, ""))
		return;
	FOR_EACH(below, &first->folders)
		try_folder(first, kind, *below);
}

static void first_config_clear(struct first_config *first)
{
	strv_clear(&first->folders);
	strv_clear(&first->names);
	buf_clear(&first->prepare);
	buf_clear(&first->stages);
}

/* Looks at the current folder and at those right below it. The caller frees the text. */
static char *compose(struct first_config *first)
{
	list_folders(first);
	for (const struct project_kind *kind = project_kinds; kind->name; kind++)
		if (!kind->only_alone || !first->names.len)
			try_kind(first, kind);
	return xasprintf("%s%s%s%s", preamble, first->prepare.len ? prepare_heading : "",
			 buf_text(&first->prepare), first->stages.data ?: sample_stage);
}

static int refuse(const char *name, struct error *error)
{
	error_set(error, 0, "%s exists already, and stays as it is", name);
	return error_remedy(error, "edit it, or move it away and run `belljar init` again");
}

static int create(const char *text, struct error *error)
{
	struct stat st;

	if (lstat(CONFIG_DOT_NAME, &st) == 0)
		return refuse(CONFIG_DOT_NAME, error);
	/* Whatever the umask: belljar does not obey a file that everybody can write. */
	if (file_create(AT_FDCWD, CONFIG_NAME, text, 0664) == 0)
		return 0;
	if (errno == EEXIST)
		return refuse(CONFIG_NAME, error);

	error_set(error, errno, "cannot write " CONFIG_NAME);
	if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)
		unlink(CONFIG_NAME);
	return error_remedy(error,
			    "run `belljar init` in a project's folder that you can write to");
}

int cmd_init(const struct options *options)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO(first_config_clear) struct first_config first = { 0 };
	AUTO_FREE char *text = compose(&first);
	AUTO_FREE char *names = strv_join(&first.names, ", ");

	(void)options;
	if (create(text, &error) < 0)
		return say_error(&error);
	if (!first.names.len) {
		say("wrote " CONFIG_NAME ", but found no tests that it knows how to run");
		say("fill in its [stage test], then run `belljar stage --all`");
		return 0;
	}
	say("wrote " CONFIG_NAME " with the stage%s %s", text_plural(first.names.len), names);
	say("read it, then run %s`belljar stage --all`",
	    first.prepare.len ? "`belljar prepare` and " : "");
	return 0;
}
