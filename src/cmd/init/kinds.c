/* How to fetch for, and to test, each kind of project. */
#include <fnmatch.h>

#include "base/fd.h"
#include "base/text.h"
#include "cmd/init/manifest.h"
#include "cmd/init/projects.h"

/* It is no `cache`: tests run there, and under the filter seal .. would lead elsewhere. */
#define BUILD_FOLDER "build-jar"
#define ALL_BELOW "**"
#define VENV_PYTHON ".venv/bin/python"

static void examine_cargo(int dir, struct project *project)
{
	AUTO_STRV struct strv excluded = { 0 };

	if (!manifest_exists(dir, "Cargo.toml"))
		return;
	strv_add(&project->prepare,
		 manifest_exists(dir, "Cargo.lock") ? "cargo fetch --locked" : "cargo fetch");
	project->is_no_member =
		manifest_mentions(dir, "Cargo.toml", "^[[:space:]]*\\[workspace[].]");
	project->stands_alone = true;
	strv_add(&project->run, project->is_no_member ? "cargo test --workspace" : "cargo test");
	project->cache = "target";
	if (!project->is_no_member)
		return;
	/* A crate that another depends on is a member too, and cargo refuses any other. */
	strv_add(&project->members, ALL_BELOW);
	manifest_list(dir, "Cargo.toml", "^\\[workspace]([^[]|\n|= *\\[)*\nexclude *=", &excluded);
	FOR_EACH(folder, &excluded)
		strv_printf(&project->members, "!%s", *folder);
}

static void examine_go(int dir, struct project *project)
{
	bool is_workspace = manifest_exists(dir, "go.work");
	/* Go refuses a module that the go.work above it does not use. */
	const char *go = project->is_below_workspace && !is_workspace ? "GOWORK=off go" : "go";

	if (!is_workspace && !manifest_exists(dir, "go.mod"))
		return;
	/* ./... stops at each other module. A module of tools has no package, and would fail. */
	project->stands_alone = manifest_has_match_below(dir, "*_test.go");
	if (!project->stands_alone && manifest_exists(dir, "tools.go") && *project->folder)
		return;
	if (!manifest_exists(dir, "vendor/modules.txt"))
		strv_printf(&project->prepare, "%s mod download", go);
	strv_printf(&project->run, "%s test -count=1 %s", go,
		    is_workspace ? "$(go list -m -f '{{.Path}}/...')" : "./...");
	manifest_list(dir, "go.work", "^use", &project->members);
	project->cache = "~/.cache/go-build";
}

static bool has_test_files(int dir, const char *folder)
{
	return manifest_has_match(dir, folder, "test_*.py") ||
	       manifest_has_match(dir, folder, "*_test.py") ||
	       manifest_has_match(dir, folder, "conftest.py");
}

static bool is_python(int dir, struct project *project)
{
	bool has_suite =
		has_test_files(dir, "tests") || has_test_files(dir, "test") ||
		manifest_exists(dir, "pytest.ini") ||
		(manifest_exists(dir, "requirements.txt") && manifest_exists(dir, "tests"));

	project->stands_alone = manifest_exists(dir, "pyproject.toml") ||
				manifest_exists(dir, "setup.py") ||
				(has_suite && manifest_exists(dir, "requirements.txt"));
	manifest_list(dir, "pyproject.toml",
		      "^\\[tool.uv.workspace]([^[]|\n)*\nmembers *=", &project->members);
	/* At the top of a monorepo, pyproject.toml often holds just the settings of a linter. */
	project->is_doubtful = !has_suite && !has_test_files(dir, ".");
	/* Deep in a tree, a stray test_x.py is no project. */
	return has_suite || project->stands_alone || manifest_exists(dir, "tox.ini") ||
	       (has_test_files(dir, ".") &&
		(!strchr(project->folder, '/') || manifest_exists(dir, "requirements.txt")));
}

/* Adds what `pip install` should be given for the project, each piece behind a space. */
static void add_requirements(int dir, struct buf *out)
{
	static const char *const files[] = { "requirements.txt", "requirements-dev.txt",
					     "requirements-test.txt", "test-requirements.txt" };
	static const char *const extras[] = { "test", "tests", "testing", "dev" };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (manifest_exists(dir, files[i]))
			buf_printf(out, " -r %s", files[i]);
	for (size_t i = 0; i < ARRAY_SIZE(extras); i++) {
		AUTO_FREE char *pattern = xasprintf("^%s *= *\\[", extras[i]);

		if (manifest_mentions(dir, "pyproject.toml",
				      "^\\[project.optional-dependencies]") &&
		    manifest_mentions(dir, "pyproject.toml", pattern)) {
			buf_printf(out, " -e '.[%s]'", extras[i]);
			return;
		}
	}
	if (manifest_exists(dir, "setup.py") ||
	    manifest_mentions(dir, "pyproject.toml",
			      "^(\\[build-system]|dependencies *= *\\[ *($|[^] ]))"))
		buf_add_text(out, " -e .");
}

static void examine_python(int dir, struct project *project)
{
	AUTO_BUF struct buf requirements = { 0 };

	if (!is_python(dir, project))
		return;
	add_requirements(dir, &requirements);
	if (manifest_exists(dir, "poetry.lock")) {
		strv_add(&project->prepare, "poetry install");
		strv_add(&project->run, "poetry run pytest");
		return;
	}
	if (manifest_exists(dir, "uv.lock")) {
		strv_printf(&project->prepare, "uv sync --locked --all-extras%s",
			    project->members.len ? " --all-packages" : "");
	} else if (requirements.len) {
		strv_add(&project->prepare, "test -d .venv || python3 -m venv .venv");
		strv_printf(&project->prepare, VENV_PYTHON " -m pip install%s pytest",
			    requirements.data);
	}
	if (project->prepare.len || manifest_exists(dir, VENV_PYTHON))
		strv_add(&project->run, VENV_PYTHON " -m pytest");
	else
		strv_add(&project->run, "python3 -m pytest");
}

static void examine_meson(int dir, struct project *project)
{
	if (!manifest_mentions(dir, "meson.build", "^ *project *\\("))
		return;
	if (manifest_has_match(dir, "subprojects", "*.wrap"))
		strv_add(&project->prepare, "meson subprojects download");
	strv_add(&project->run, "meson setup " BUILD_FOLDER);
	strv_add(&project->run, "meson test -C " BUILD_FOLDER " --print-errorlogs");
	project->write = BUILD_FOLDER;
	strv_add(&project->members, ALL_BELOW);
}

static void examine_cmake(int dir, struct project *project)
{
	if (!manifest_mentions(dir, "CMakeLists.txt", "^[[:space:]]*project *\\(") ||
	    manifest_exists(dir, "meson.build"))
		return;

	/* Configuring is what downloads these. */
	bool fetches = manifest_mentions(dir, "CMakeLists.txt", "FetchContent|CPMAddPackage");

	if (fetches)
		strv_add(&project->prepare, "cmake -B " BUILD_FOLDER);
	strv_printf(&project->run, "cmake -B " BUILD_FOLDER "%s",
		    fetches ? " -DFETCHCONTENT_FULLY_DISCONNECTED=ON" : "");
	strv_add(&project->run, "cmake --build " BUILD_FOLDER " -j \"$(nproc)\"");
	strv_add(&project->run,
		 "ctest --test-dir " BUILD_FOLDER " --output-on-failure --no-tests=error");
	project->write = BUILD_FOLDER;
	strv_add(&project->members, ALL_BELOW);
}

static void examine_maven(int dir, struct project *project)
{
	const char *maven = manifest_exists(dir, "mvnw") ? "./mvnw" : "mvn";

	if (!manifest_exists(dir, "pom.xml"))
		return;
	/*
	 * dependency:go-offline misses Surefire's provider, which is chosen only once test classes
	 * are found. So let it find the classes, and match none of their methods.
	 */
	strv_printf(&project->prepare,
		    "%s -B test '-Dtest=*#onlyFetch' -DfailIfNoTests=false "
		    "-Dsurefire.failIfNoSpecifiedTests=false",
		    maven);
	strv_printf(&project->run, "%s -B --offline test", maven);
	if (manifest_mentions(dir, "pom.xml", "<(modules|subprojects)>"))
		strv_add(&project->members, ALL_BELOW);
	project->stands_alone = true;
}

static void examine_gradle(int dir, struct project *project)
{
	const char *gradle = manifest_exists(dir, "gradlew") ? "./gradlew" : "gradle";

	if (!manifest_has_match(dir, ".", "settings.gradle*") &&
	    !manifest_has_match(dir, ".", "build.gradle*"))
		return;
	/* No task only fetches. This has each test task resolve its inputs, and then skips it. */
	strv_printf(
		&project->prepare,
		"script=$(mktemp)\n"
		"trap 'rm \"$script\"' EXIT\n"
		"echo 'allprojects { tasks.withType(Test) { onlyIf { it.inputs.files.files; false } } }' >\"$script\"\n"
		"%s --no-daemon --init-script \"$script\" test",
		gradle);
	strv_printf(&project->run, "%s --no-daemon --offline --build-cache test", gradle);
	project->cache = "~/.gradle";
	strv_add(&project->members, ALL_BELOW);
}

static void examine_make(int dir, struct project *project)
{
	if (manifest_mentions(dir, "Makefile", "^test *:"))
		strv_add(&project->run, "make test");
	else if (manifest_mentions(dir, "Makefile", "^check *:"))
		strv_add(&project->run, "make check");
}

const struct project_kind project_kinds[] = {
	{ "cargo", examine_cargo, "Cargo.toml" },
	{ "go", examine_go, "go.mod" },
	{ "node", project_examine_node, "package.json" },
	{ "python", examine_python, "pyproject.toml setup.py *requirements*.txt" },
	{ "meson", examine_meson, "" },
	{ "cmake", examine_cmake, "" },
	{ "maven", examine_maven, "pom.xml" },
	{ "gradle", examine_gradle, "build.gradle*" },
	{ "make", examine_make, "", .only_alone = true },
	{ NULL },
};

bool project_drives_chromium(const struct project_kind *kind, int dir)
{
	static const char drivers[] =
		"playwright|puppeteer|cypress|selenium|webdriver|chromedriver|"
		"karma-chrome|chromedp|go-rod|chromiumoxide|headless_chrome";
	AUTO_CLOSEDIR DIR *listing = fd_opendir(dir, ".");
	AUTO_STRV struct strv globs = { 0 };

	strv_split(&globs, kind->manifests, ' ');
	for (struct dirent *entry; listing && (entry = fd_readdir(listing));)
		FOR_EACH(glob, &globs)
			if (fnmatch(*glob, entry->d_name, 0) == 0 &&
			    manifest_mentions(dir, entry->d_name, drivers))
				return true;
	return false;
}
