#include "cmd/init/project-kinds.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <regex.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"

#define MANIFEST_SIZE_MAX (4U << 20)
#define BUILD_FOLDER "build-jar"
#define VENV_PYTHON ".venv/bin/python"

void commands_clear(struct project_commands *commands)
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
		strv_take(&commands->prepare,
			  xasprintf(VENV_PYTHON " -m pip install%s pytest", requirements.data));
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
	strv_take(&commands->run,
		  xasprintf("cmake -B " BUILD_FOLDER "%s",
			    fetches ? " -DFETCHCONTENT_FULLY_DISCONNECTED=ON" : ""));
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
	strv_take(&commands->prepare,
		  xasprintf("%s -B test '-Dtest=*#onlyFetch' -DfailIfNoTests=false "
			    "-Dsurefire.failIfNoSpecifiedTests=false",
			    maven));
	strv_take(&commands->run, xasprintf("%s -B --offline test", maven));
}

static void examine_make(int dir, struct project_commands *commands)
{
	if (mentions(dir, "Makefile", "^test *:"))
		strv_add(&commands->run, "make test");
	else if (mentions(dir, "Makefile", "^check *:"))
		strv_add(&commands->run, "make check");
}

const struct project_kind project_kinds[] = {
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
