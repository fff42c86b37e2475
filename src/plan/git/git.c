#include "plan/git/git.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define BLANKS " \t\r"
#define HEADER_LEN_MAX 1024 /* each entry holds a copy */
#define INCLUDES_MAX 100
#define POINTER_MAX 8192

void git_config_clear(struct git_config *config)
{
	FOR_EACH(entry, config) {
		free(entry->section);
		wipe_and_free(entry->subsection);
		wipe_and_free(entry->key);
		wipe_and_free(entry->value);
	}
	free(config->items);
	buf_clear(&config->comments);
	*config = (struct git_config){ 0 };
}

static char *take_name(const char **text, const char *extra)
{
	struct buf name = { 0 };

	for (; isalnum((unsigned char)**text) || (**text && strchr(extra, **text)); ++*text)
		buf_add_char(&name, (char)tolower(**text));
	return buf_take(&name);
}

/* What follows the `[` of a header. Returns the text behind it, or NULL. */
static const char *parse_header(const char *text, char **section, char **subsection)
{
	AUTO_BUF struct buf name = { 0 };

	free(*section);
	wipe_and_free(TAKE(*subsection));
	*section = take_name(&text, "-.");
	if (*text == ']')
		return text + 1;
	text += strspn(text, BLANKS);
	if (*text++ != '"')
		return NULL;
	for (; *text != '"'; text++) {
		text += *text == '\\';
		if (!*text || *text == '\n')
			return NULL;
		buf_add_char(&name, *text);
	}
	*subsection = buf_take(&name);
	return text_after(text, "\"]");
}

/* What follows a backslash. Returns its last character, or NULL. */
static const char *parse_escape(const char *text, struct buf *value)
{
	static const char written[] = "ntb\\\"", meant[] = "\n\t\b\\\"";
	const char *known = *text ? strchr(written, *text) : NULL;

	if (known) {
		buf_add_char(value, meant[known - written]);
		return text;
	}
	text += *text == '\r';
	return *text == '\n' ? text : NULL;
}

/* What follows a `=`. Returns the comment or the line break behind it, or NULL. */
static const char *parse_value(const char *text, struct buf *value)
{
	bool quoted = false;
	size_t end = 0;

	for (; *text && *text != '\n' && (quoted || !strchr("#;", *text)); text++) {
		if (!quoted && strchr(BLANKS, *text)) {
			if (value->len)
				buf_add_char(value, *text);
			continue;
		}
		if (*text == '"')
			quoted = !quoted;
		else if (*text != '\\')
			buf_add_char(value, *text);
		else if (!(text = parse_escape(text + 1, value)))
			return NULL;
		end = value->len;
	}
	if (value->len)
		buf_truncate(value, end);
	return quoted ? NULL : text;
}

static const char *parse_entry(struct git_config *config, const char *text, const char *section,
			       const char *subsection)
{
	AUTO_FREE char *key = take_name(&text, "-");
	AUTO_BUF struct buf value = { 0 };

	text += strspn(text, BLANKS);

	bool alone = !*text || *text == '\n';

	if (strlen(section) + strlen(subsection ?: "") > HEADER_LEN_MAX)
		return NULL;
	if (!*key || (!alone && (*text != '=' || !(text = parse_value(text + 1, &value)))))
		return NULL;
	*LIST_ADD(config) =
		(struct git_entry){ xstrdup(section), subsection ? xstrdup(subsection) : NULL,
				    TAKE(key), alone ? NULL : buf_take(&value) };
	return text;
}

bool git_config_parse(struct git_config *config, const char *text)
{
	AUTO_FREE char *section = xstrdup("");
	AUTO_FREE char *subsection = NULL;

	text = text_after(text, "\xef\xbb\xbf") ?: text;
	while (text && *(text += strspn(text, BLANKS "\n"))) {
		if (*text == '#' || *text == ';') {
			size_t len = strcspn(text, "\n");

			buf_add(&config->comments, text, len);
			buf_add_char(&config->comments, '\n');
			text += len;
		} else if (*text == '[') {
			text = parse_header(text + 1, &section, &subsection);
		} else {
			text = parse_entry(config, text, section, subsection);
		}
	}
	return text;
}

// NOLINTNEXTLINE(misc-no-recursion): *@room bounds it
static void load(struct git_config *config, const char *path, int *room)
{
	AUTO_FREE char *text = --*room < 0 ? NULL : file_read(AT_FDCWD, path, GIT_CONFIG_MAX);
	AUTO_FREE char *folder = path_parent(path);
	AUTO_GIT_CONFIG struct git_config own = { 0 };

	git_config_parse(&own, text ?: "");
	FOR_EACH(entry, &own) {
		if (git_entry_is(entry, "include", "path") && entry->value) {
			AUTO_FREE char *included = git_config_path(folder, entry->value);

			load(config, included, room);
		} else {
			*LIST_ADD(config) = *entry;
			*entry = (struct git_entry){ 0 };
		}
	}
}

void git_config_load(struct git_config *config, const char *path)
{
	load(config, path, &(int){ INCLUDES_MAX });
}

void git_config_load_user(struct git_config *config)
{
	const char *home = getenv("HOME") ?: "/", *xdg = getenv("XDG_CONFIG_HOME");
	const char *global = getenv("GIT_CONFIG_GLOBAL");
	AUTO_FREE char *settings = path_join(home, xdg && *xdg ? xdg : ".config");
	AUTO_FREE char *first = path_join(settings, "git/config");
	AUTO_FREE char *second = path_join(home, global ?: ".gitconfig");

	git_config_load(config, "/etc/gitconfig");
	if (!global)
		git_config_load(config, first);
	git_config_load(config, second);
}

bool git_entry_is(const struct git_entry *entry, const char *section, const char *key)
{
	return !entry->subsection && streq(entry->section, section) && streq(entry->key, key);
}

const char *git_config_get(const struct git_config *config, const char *section, const char *key)
{
	const char *value = NULL;

	FOR_EACH(entry, config)
		if (git_entry_is(entry, section, key))
			value = entry->value;
	return value;
}

char *git_config_path(const char *base, const char *value)
{
	const char *in_home = text_after(value, "~/");

	return in_home ? path_join(getenv("HOME") ?: "/", in_home) : path_join(base, value);
}

static void add_escaped(struct buf *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("\"\\\n", *text))
			buf_add_char(out, '\\');
		buf_add(out, *text == '\n' ? "n" : text, 1);
	}
}

/* Quoted only where git would quote it, as simpler readers than git look at these files too. */
static void add_value(struct buf *out, const char *value)
{
	bool plain = !strpbrk(value, "#;\t\r") && *value != ' ' &&
		     (!*value || value[strlen(value) - 1] != ' ');

	buf_add_text(out, plain ? " = " : " = \"");
	add_escaped(out, value);
	buf_add_text(out, plain ? "" : "\"");
}

static bool share_header(const struct git_entry *a, const struct git_entry *b)
{
	return streq(a->section, b->section) && !a->subsection == !b->subsection &&
	       streq(a->subsection ?: "", b->subsection ?: "");
}

char *git_config_format(const struct git_config *config)
{
	struct buf out = { 0 };

	FOR_EACH(entry, config) {
		if (*entry->section &&
		    (entry == config->items || !share_header(entry, entry - 1))) {
			buf_printf(&out, "[%s%s", entry->section, entry->subsection ? " \"" : "");
			add_escaped(&out, entry->subsection ?: "");
			buf_add_text(&out, entry->subsection ? "\"]\n" : "]\n");
		}
		buf_printf(&out, "\t%s", entry->key);
		if (entry->value)
			add_value(&out, entry->value);
		buf_add_char(&out, '\n');
	}
	return buf_take(&out);
}

char *git_find_top(const char *start)
{
	AUTO_FREE char *folder = xstrdup(start);

	for (;;) {
		struct stat st;

		/* Anybody can plant a .git in a folder like /tmp. */
		if (stat(folder, &st) < 0 ||
		    (st.st_mode & (S_ISVTX | S_IWOTH)) == (S_ISVTX | S_IWOTH))
			return NULL;
		if (path_type(folder, ".git"))
			return TAKE(folder);
		if (streq(folder, "/"))
			return NULL;

		AUTO_FREE char *child = folder;

		folder = path_parent(child);
	}
}

/* The path that the file @name in @folder holds behind @prefix. */
static char *read_pointer(const char *folder, const char *name, const char *prefix)
{
	AUTO_FREE char *path = path_join(folder, name);
	AUTO_FREE char *content = file_read(AT_FDCWD, path, POINTER_MAX);

	if (!content || !text_after(content, prefix))
		return NULL;
	return path_join(folder, text_trim(content + strlen(prefix)));
}

static bool same_file(const char *a, const char *b)
{
	AUTO_FREE char *real_a = path_resolve(a, NULL);
	AUTO_FREE char *real_b = path_resolve(b, NULL);

	return real_a && real_b && streq(real_a, real_b);
}

static bool is_repository(const char *folder)
{
	return path_type(folder, "HEAD") == S_IFREG && path_type(folder, "objects") == S_IFDIR;
}

/* A submodule's repository names its work tree in core.worktree. */
static bool config_points_at(const char *repository, const char *top)
{
	AUTO_FREE char *path = path_join(repository, "config");
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	git_config_load(&config, path);

	const char *value = git_config_get(&config, "core", "worktree");
	AUTO_FREE char *worktree = value ? path_join(repository, value) : NULL;

	return worktree && same_file(worktree, top);
}

char *git_find_linked(const char *top)
{
	AUTO_FREE char *own = read_pointer(top, ".git", "gitdir:");

	if (!own)
		return NULL;
	if (is_repository(own) && config_points_at(own, top))
		return TAKE(own);

	/*
	 * The repository is taken from where the worktree's folder really lies, never from its
	 * `commondir`: that folder could be inside the workspace, and so say anything.
	 */
	AUTO_FREE char *dot_git = path_join(top, ".git");
	AUTO_FREE char *back = read_pointer(own, "gitdir", "");
	AUTO_FREE char *common = path_join(own, "../..");
	AUTO_FREE char *parent = path_join(own, "..");
	AUTO_FREE char *worktrees = path_join(common, "worktrees");

	if (back && same_file(back, dot_git) && same_file(parent, worktrees) &&
	    is_repository(common))
		return TAKE(common);
	return NULL;
}

char *git_find_folder(const char *top)
{
	return read_pointer(top, ".git", "gitdir:") ?: path_join(top, ".git");
}

char *git_find_common(const char *folder)
{
	return read_pointer(folder, "commondir", "") ?: xstrdup(folder);
}
