#include "cmd/init/starter.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "cmd/init/project-kinds.h"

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

struct starter {
	int top;
	struct strv folders; /* right below it */
	struct buf prepare, stages;
	struct strv *names;
};

static bool is_candidate(const char *name)
{
	AUTO_FREE char *printable = text_printable(name);

	for (size_t i = 0; i < ARRAY_SIZE(passed_over); i++)
		if (streq(name, passed_over[i]))
			return false;
	return !strchr(".-~", *name) && streq(printable, name);
}

static void list_folders(struct starter *starter)
{
	AUTO_CLOSEDIR DIR *listing = fd_opendir(starter->top, ".");

	for (struct dirent *entry; listing && (entry = fd_readdir(listing));)
		if (is_candidate(entry->d_name))
			strv_add(&starter->folders, entry->d_name);
	strv_sort(&starter->folders);
}

/* Such as "cargo" or "node-web", in characters that need no quotes. */
static const char *add_name(struct starter *starter, const char *kind, const char *folder)
{
	AUTO_FREE char *base = xasprintf("%s%s%.60s", kind, *folder ? "-" : "", folder);

	for (char *c = base; *c; c++)
		*c = (char)(isalnum((unsigned char)*c) ? tolower(*c) : '-');

	char *name = xstrdup(base);

	for (int number = 2; strv_has(starter->names, name); number++) {
		free(name);
		name = xasprintf("%s-%d", base, number);
	}
	strv_take(starter->names, name);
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
static bool try_folder(struct starter *starter, const struct project_kind *kind, const char *folder)
{
	AUTO_CLOSE int dir = fd_open_below(starter->top, folder, O_PATH | O_DIRECTORY);
	AUTO(recipe_clear) struct recipe recipe = { 0 };

	if (dir >= 0)
		kind->examine(dir, &recipe);
	if (!recipe.run.len)
		return false;

	add_lines(&starter->prepare, folder, &recipe.prepare);
	buf_printf(&starter->stages, "\n[stage %s]\n", add_name(starter, kind->name, folder));
	add_lines(&starter->stages, folder, &recipe.run);
	if (recipe.write) {
		AUTO_FREE char *path = path_join(folder, recipe.write);
		AUTO_FREE char *word = text_shell_word(path);

		buf_printf(&starter->stages,
			   "# The build lasts, for the next run to reuse.\n"
			   "write = %s\n",
			   word);
	}
	return true;
}

static void try_kind(struct starter *starter, const struct project_kind *kind)
{
	/* A project at the top takes care of its own parts. */
	if (try_folder(starter, kind, ""))
		return;
	FOR_EACH(below, &starter->folders)
		try_folder(starter, kind, *below);
}

char *starter_write(const char *folder, struct strv *stages, bool *has_prepare)
{
	AUTO_CLOSE int top = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct starter starter = { top, .names = stages };
	struct buf text = { 0 };

	list_folders(&starter);
	for (const struct project_kind *kind = project_kinds; kind->name; kind++)
		if (!kind->only_alone || !stages->len)
			try_kind(&starter, kind);

	*has_prepare = starter.prepare.len;
	buf_add_text(&text, preamble);
	if (*has_prepare)
		buf_printf(&text, "%s%s", prepare_heading, starter.prepare.data);
	buf_add_text(&text, starter.stages.data ?: sample_stage);
	strv_clear(&starter.folders);
	buf_clear(&starter.prepare);
	buf_clear(&starter.stages);
	return buf_take(&text);
}
