/* belljar init: writes a first belljar.ini, with a stage for each project that it finds. */

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "cmd/init/projects.h"
#include "cmd/subcommand.h"
#include "config/config.h"

static const char preamble[] =
	"# `belljar stage --all` runs each stage in a fresh jar: no network, no secrets, and a\n"
	"# workspace whose changes are thrown away. A `cache` lasts from run to run,\n"
	"# and only jars see it. Add --watch to run again after each edit. See belljar.ini(5).\n"
	"\n"
	"# For every stage, and for `belljar run`.\n"
	"[sandbox]\n"
	"# env = RUST_LOG MYAPP_*\n"
	"# keep = junit.xml\n";

static const char prepare_comment[] =
	"\n# `belljar prepare` runs each [prepare] outside the jar, as stages cannot fetch.";

static const char sample_stage[] = "\n# [stage test]\n# run = make test\n# timeout = 10m\n";

static const char chromium_lines[] =
	"# Chromium calls these by itself. They stay blocked, but fail no run.\n"
	"ignore = *.google.com *.googleapis.com *.gvt1.com\n";

struct first_config {
	struct buf sandbox, prepare, stages; /* the first two sections' keys, and all the rest */
	struct strv names;
	bool fetches;
};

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

static void add_lines(struct buf *out, const struct strv *scripts)
{
	FOR_EACH(script, scripts) {
		AUTO_STRV struct strv lines = { 0 };

		strv_split(&lines, *script, '\n');
		buf_add_text(out, "run =");
		FOR_EACH(line, &lines)
			buf_printf(out, "%s%s", lines.len > 1 ? "\n    " : " ", *line);
		buf_add_char(out, '\n');
	}
}

static void add_path(struct buf *out, const char *key, const char *folder, const char *name)
{
	AUTO_FREE char *path = path_join(folder, name);
	/* The mark says that a name such as "a,b" is meant as it stands. */
	AUTO_FREE char *marked =
		xasprintf("%s%s", *name && strpbrk(path, ",;#*[\\") ? "./" : "", path);
	AUTO_FREE char *word = *name == '~' ? xstrdup(name) : text_shell_word(marked);

	buf_printf(out, "%s = %s\n", key, word);
}

static void open_section(struct buf *out, const char *kind, const char *name, const char *folder)
{
	buf_printf(out, "\n[%s %s]\n", kind, name);
	if (*folder)
		add_path(out, "dir", folder, "");
}

/* The settings of a project that is @alone also serve `belljar -- COMMAND`. */
static void add_project(struct first_config *first, const struct project *project, bool alone)
{
	const char *name = add_name(first, project->kind->name, project->folder);
	struct buf *out = &first->stages, *settings = alone ? &first->sandbox : out;

	first->fetches |= project->prepare.len;
	if (*project->folder && project->prepare.len)
		open_section(out, "prepare", name, project->folder);
	add_lines(*project->folder ? out : &first->prepare, &project->prepare);
	open_section(out, "stage", name, project->folder);
	add_lines(out, &project->run);
	if (project->cache)
		add_path(settings, "cache", project->folder, project->cache);
	if (project->write)
		add_path(out, "write", project->folder, project->write);
	if (project->would_wait)
		buf_add_text(out,
			     "# The test runner would wait for edits, which its jar does not see.\n"
			     "env = CI=true\n");
	if (project->uses_chromium)
		buf_add_text(settings, chromium_lines);
}

static void first_config_clear(struct first_config *first)
{
	strv_clear(&first->names);
	buf_clear(&first->sandbox);
	buf_clear(&first->prepare);
	buf_clear(&first->stages);
}

/* The caller frees the text. */
static char *compose(struct first_config *first)
{
	AUTO(projects_clear) struct projects projects = { 0 };

	projects_find(&projects);
	FOR_EACH(project, &projects)
		add_project(first, project, projects.len == 1);
	return xasprintf("%s%s%s%s%s%s", preamble, buf_text(&first->sandbox),
			 first->fetches ? prepare_comment : "",
			 first->prepare.len ? "\n[prepare]\n" : "", buf_text(&first->prepare),
			 first->stages.data ?: sample_stage);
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
	    first.fetches ? "`belljar prepare` and " : "");
	return 0;
}
