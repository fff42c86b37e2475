/* belljar init: writes a first belljar.ini, from the files that a project's build tools left. */

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "cmd/init/project-kinds.h"
#include "cmd/subcommand.h"
#include "config/config.h"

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
