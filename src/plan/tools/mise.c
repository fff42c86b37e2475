/* mise's files of settings outside the workspace, which also hold variables and so secrets. */
#include <fcntl.h>
#include <fnmatch.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/secrets/redact.h"
#include "plan/tools/toolchain.h"

#define CONFIG_SIZE_MAX (1U << 20)

/* clang-format off */
static const struct table {
	const char *name;
	char *(*redact)(const char *text);
} tables[] = {
	{ "settings", redact_settings },
	/* The name of a tool, such as gopass, can look like that of a secret. */
	{ "tools", redact_urls },
	{ "alias", redact_urls },
	{ "tool_alias", redact_urls },
};

static const char *const local_names[] = {
	"mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml", "mise/config.toml",
	".mise/config.toml", ".config/mise.toml", ".config/mise/config.toml",
};
/* clang-format on */

/* For a TOML header or assignment: its table, if that has a say in the choice of tools. */
static const struct table *find_table(const char *line)
{
	line += strspn(line, "[ \t\"'");
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		const char *rest = text_after(line, tables[i].name);

		if (rest && strspn(rest, "]. \t\"'="))
			return &tables[i];
	}
	return NULL;
}

/* The quotes of a string that is still open after @line, given those from before it. */
static const char *track_string(const char *line, const char *open)
{
	for (; *line && (open || *line != '#'); line++) {
		const char *quotes = text_after(line, "\"\"\"") ?: text_after(line, "'''");

		if (quotes && (!open || *open == *line)) {
			open = open ? NULL : line;
			line += 2;
		}
	}
	return open;
}

static char *keep_tools(char *config, bool *dropped)
{
	struct buf out = { 0 };
	const char *string = NULL;
	const struct table *table = NULL;
	bool at_top = true;

	for (char *line; (line = strsep(&config, "\n"));) {
		const char *start = line + strspn(line, " \t\xef\xbb\xbf");
		bool header = !string && *start == '[' && start[strcspn(start, ",]")] == ']';

		if (!string && *start == '#')
			continue;
		if (header || (!string && at_top && strchr(start, '=')))
			table = find_table(start);
		at_top &= !header;
		string = track_string(line, string);
		if (!table) {
			*dropped |= !header && strchr(line, '=');
			continue;
		}

		AUTO_FREE char *redacted = table->redact(line);

		*dropped |= redacted != NULL;
		buf_printf(&out, "%s\n", redacted ?: line);
	}
	return buf_take(&out);
}

static void add_config(struct plan *plan, const char *source, const char *folder, const char *name)
{
	AUTO_FREE char *config = file_read(AT_FDCWD, source, CONFIG_SIZE_MAX);
	bool dropped = false;
	AUTO_FREE char *kept = config ? keep_tools(config, &dropped) : NULL;

	if (kept)
		toolchains_add_file(plan, folder, name, kept,
				    "mise's tools, without its variables");

	char *real = dropped ? path_resolve(source, NULL) : NULL;

	if (real)
		*LIST_ADD(&plan->withheld) = (struct withheld){ real, "mise's variables" };
}

static void add_configs(struct plan *plan, const char *top, const char *below)
{
	AUTO_FREE char *source = path_join(top, below);
	AUTO_FREE char *folder = xasprintf("%s/.config/mise/%s", plan->home, below);
	AUTO_CLOSEDIR DIR *dir = fd_opendir(AT_FDCWD, source);

	for (const struct dirent *entry; dir && (entry = fd_readdir(dir));) {
		AUTO_FREE char *path = path_join(source, entry->d_name);

		if (fnmatch("*.toml", entry->d_name, 0) == 0 || streq(entry->d_name, "mise.lock"))
			add_config(plan, path, folder, entry->d_name);
	}
}

static void add_global(struct plan *plan)
{
	const char *file = getenv("MISE_GLOBAL_CONFIG_FILE"), *named = getenv("MISE_CONFIG_DIR");
	const char *base = getenv("XDG_CONFIG_HOME");
	AUTO_FREE char *usual = base && *base == '/'
					? path_join(base, "mise")
					: path_join(getenv("HOME") ?: "/", ".config/mise");

	if (file && *file == '/') {
		add_config(plan, file, plan->home, ".config/mise/config.toml");
		return;
	}
	if (!named || *named != '/')
		named = usual;
	add_configs(plan, named, ".");
	add_configs(plan, named, "conf.d");
}

void mise_add(struct plan *plan, const char *data)
{
	AUTO_FREE char *folder = path_parent(plan->workspace);

	(void)data;
	variables_set_offline(plan, "MISE_OFFLINE", "1");
	add_global(plan);
	for (; *folder; *strrchr(folder, '/') = '\0')
		for (size_t i = 0; i < ARRAY_SIZE(local_names); i++) {
			AUTO_FREE char *path = path_join(folder, local_names[i]);

			add_config(plan, path, folder, local_names[i]);
		}
}
