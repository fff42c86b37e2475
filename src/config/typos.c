#include "config/typos.h"

#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/buf.h"
#include "base/path.h"
#include "base/text.h"
#include "config/config.h"
#include "config/glob.h"

/* What other formats put between and around their words. */
#define PUNCTUATION ",;#:|=\"'`[](){}<>\t\r\n"

static int refuse(const char *cause, const char *remedy, struct error *error)
{
	error_set(error, 0, "%s", cause);
	return error_remedy(error, "%s", remedy);
}

static int refuse_backslash(struct error *error)
{
	return refuse("a backslash does not part folders", "write / in its place", error);
}

static bool escapes_a_letter(const char *word)
{
	const char *backslash = strchr(word, '\\');

	return backslash && isalnum((unsigned char)backslash[1]);
}

int typos_check_backslash(const char *spelling, struct error *error)
{
	return escapes_a_letter(spelling) ? refuse_backslash(error) : 0;
}

/* As in "hide:", "hide:.env" and "hide=.env". */
static bool starts_with_key(const char *word)
{
	size_t len = strcspn(word, ":=");
	AUTO_FREE char *key = xstrndup(word, len);

	if (word[len] == ':' && !word[len + 1])
		return true;
	return word[len] && config_is_key(key);
}

/* Not in `\*.xml` or `a\ b`, where it is a shell's habit. */
static bool has_windows_slash(const char *word)
{
	for (const char *c = word; (c = strchr(c, '\\')); c++)
		if (isalnum((unsigned char)c[1]) || (c > word && c[-1] != '/'))
			return true;
	return false;
}

int typos_check_spelling(const char *word, struct error *error)
{
	const char *close = strchr(word, ']'), *hash = strchr(path_name(word), '#');

	if (*word == '[' ? !close || !close[1] : close && !close[1] && !strchr(word, '['))
		return refuse("a list takes no brackets", "write the words alone", error);
	if (streq(word, "-"))
		return refuse("a list takes no dashes", "write the words alone", error);
	if (strchr(strchrnul(word, '{'), ','))
		return refuse("braces are not expanded", "write each path as a word of its own",
			      error);
	if (strchr(word, ','))
		return refuse("a comma does not part a list",
			      "part the words of a key with spaces, and repeat an option", error);
	if (strchr(word, ';') || (hash && !isdigit((unsigned char)hash[1])))
		return refuse("a ; or # within a word starts no comment, and parts no list",
			      "put a space before a comment, and spaces alone between words",
			      error);
	if (has_windows_slash(word))
		return refuse_backslash(error);
	if (starts_with_key(word))
		return refuse("this looks like a key, but stands in the value of another",
			      "give the key a line of its own, indented like the key above", error);
	if (*word == '~' && isalpha((unsigned char)word[1]))
		return refuse("~ stands for your own home only",
			      "write ~/PATH, or the path in full", error);
	return 0;
}

int typos_check_assignment(const char *word, const char *next, struct error *error)
{
	const char *mark = strpbrk(word, ";#");

	/* Other keys would be likely names for a variable, or be missed at once. */
	if (text_after(word, "hide=") || text_after(word, "keep="))
		return typos_check_spelling(word, error);
	if (mark && !mark[1] && next && islower((unsigned char)*next) && !strchr(next, '='))
		return typos_check_spelling(mark, error);
	if (escapes_a_letter(word))
		return refuse("the backslash would be lost", "put single quotes around the word",
			      error);
	return 0;
}

bool typos_is_path_key(const char *key)
{
	return streq(key, "read") || streq(key, "write") || streq(key, "hide") ||
	       streq(key, "keep") || streq(key, "cache");
}

/* The absolute path that @text would mean in the place of @value, or NULL. */
static char *expand(const struct value *value, const char *text)
{
	AUTO_ERROR struct error error = { 0 };

	return value_to_path(&(struct value){ (char *)text, value->base }, &error);
}

/* The S_IFMT bits of what @text would name in the place of @value; 0 if nothing. */
static mode_t type_of(const struct value *value, const char *text)
{
	AUTO_FREE char *path = expand(value, text);
	struct stat status;

	return path && lstat(path, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

static bool matches_a_file(const struct value *value)
{
	AUTO_FREE char *base = glob_escape(value->base ?: "/");
	AUTO_FREE char *pattern = expand(&(struct value){ .base = base }, value->text);
	glob_t found = { 0 };
	bool matches = pattern && glob(pattern, GLOB_NOSORT, NULL, &found) == 0;

	globfree(&found);
	return matches;
}

static bool is_absent(const char *key, const struct value *value)
{
	return !type_of(value, value->text) && !(streq(key, "keep") && matches_a_file(value));
}

/* Whether all the spaces and punctuation in @value belong to a folder that exists. */
static bool is_in_odd_folder(const struct value *value)
{
	const char *plain = NULL;

	for (const char *c = value->text; (c = strpbrk(c, " \\" PUNCTUATION));)
		plain = ++c;

	const char *slash = plain ? strchr(plain, '/') : NULL;
	AUTO_FREE char *folder = slash ? xstrndup(value->text, slash - value->text) : NULL;

	return folder && type_of(value, folder);
}

/*
 * "./" tells that a name is meant as it stands. But people write `hide = ./a` out of habit, and a
 * typo there shows a secret, so that takes a second one.
 */
static const char *mark_for(const char *key)
{
	return streq(key, "hide") ? "././" : "./";
}

static bool is_marked(const char *key, const char *text)
{
	return text_after(text, mark_for(key)) || (strchr("/~", *text) && strstr(text, "/./"));
}

/* Adds to the remedy how to spell such a name, and puts the value's origin in front. */
static int blame(const char *key, const struct value *value, struct error *error)
{
	const char *text = value->text;
	size_t top = *text == '/' ? 1 : text_after(text, "~/") ? 2 : 0;
	AUTO_FREE char *marked =
		xasprintf("%.*s%s%.200s", (int)top, text, top ? "./" : mark_for(key), text + top);
	AUTO_FREE char *word = text_shell_word(marked);
	AUTO_FREE char *remedy = TAKE(error->remedy);
	const char *quote = *word == '\'' ? "" : "'";

	error_remedy(error, "%s\nif that really is its name, write %s%s%s", remedy, quote, word,
		     quote);
	return value_blame(value, key, error);
}

int typos_check_path(const char *key, const struct value *value, const char *spelling,
		     struct error *error)
{
	/* `out\bin` reads as "outbin", which nobody means, even where that exists. */
	if (escapes_a_letter(spelling)) {
		error_set(error, 0, "%s: %s: a backslash does not part folders", value->origin,
			  key);
		return error_remedy(error, "write / in its place; for a name that holds a "
					   "backslash, use single quotes");
	}
	if (!is_absent(key, value) || is_in_odd_folder(value) ||
	    typos_check_spelling(spelling, error) == 0)
		return 0;
	return blame(key, value, error);
}

/* What the pieces of a name are, each taken as a path of its own. */
struct pieces {
	size_t count;
	size_t found;  /* they exist */
	size_t files;  /* they exist, and are no folders */
	size_t rooted; /* they start with a dot, a tilde or a slash */
	size_t typed;  /* they hold a wildcard or an extension */
};

static struct pieces count_pieces(const struct value *value, const char *separators)
{
	AUTO_FREE char *copy = xstrdup(value->text);
	struct pieces pieces = { 0 };

	for (char *rest = copy, *piece; (piece = strsep(&rest, separators));) {
		if (!piece[strspn(piece, "./")])
			continue;

		mode_t type = type_of(value, piece);

		pieces.count++;
		pieces.found += type != 0;
		pieces.files += type && type != S_IFDIR;
		pieces.rooted += strchr("./~", *piece) != NULL;
		pieces.typed += strpbrk(path_name(piece), ".*") != NULL;
	}
	return pieces;
}

/* Ordinary names hold spaces, so "test data" is no typo just because "test" exists. */
static bool is_several(const char *key, const struct value *value)
{
	const struct pieces words = count_pieces(value, " ,;");

	if (words.count > 1 && (words.found == words.count || words.rooted == words.count))
		return true;
	if (strstr(value->text, " ~/"))
		return true;
	if (!streq(key, "hide"))
		return words.count > 1 && words.typed == words.count;
	return words.files || (words.found && words.rooted);
}

static int check_pieces(const char *key, const struct value *value, struct error *error)
{
	AUTO_FREE char *slashed = xstrdup(value->text);

	for (char *c = slashed; (c = strchr(c, '\\'));)
		*c = '/';
	if (strchr(value->text, '\\') && type_of(value, slashed))
		return refuse_backslash(error);
	if (is_several(key, value))
		return refuse("there is no such file, and it looks like several paths in one",
			      "give each path a word of its own, without quotes around them all; "
			      "repeat an option",
			      error);
	if (streq(key, "hide") && count_pieces(value, PUNCTUATION).found)
		return refuse("there is no such file, but there is one without the punctuation",
			      "write each path alone", error);
	return 0;
}

/* In .gitignore and its kin, "/" is the top of the project. */
static int check_leading_slash(const char *workspace, const char *key, const struct value *value,
			       struct error *error)
{
	const char *rest = value->text + strspn(value->text, "/");
	const struct value from_top = { .base = (char *)workspace };

	if (*value->text != '/' || !(type_of(value, rest) || type_of(&from_top, rest)))
		return 0;

	AUTO_FREE char *top = xstrndup(value->text, rest - value->text + strcspn(rest, "/"));

	/* `write = /tmp/out` makes sense as it stands, even if the project has a tmp/out. */
	if (streq(key, "write") && type_of(value, top))
		return 0;
	error_set(error, 0, "there is no such file: a leading / is the top of the machine");
	return error_remedy(error, "for the one in the project, leave out the slash");
}

/* @value and those behind it on its line, up to @end, may be the words of one name. */
static int check_unquoted(const struct value *value, const struct value *end, struct error *error)
{
	AUTO_BUF struct buf name = { 0 };

	buf_add_text(&name, value->text);
	for (const struct value *next = value + 1; next < end && name.len < NAME_MAX; next++) {
		if (!value->origin || !next->origin || !streq(next->origin, value->origin))
			break;
		buf_printf(&name, " %s", next->text);
		if (!type_of(value, name.data))
			continue;

		AUTO_FREE char *word = text_shell_word(name.data);

		error_set(error, 0, "there is no such file, as a space parts the words of a list");
		return error_remedy(error, "put quotes around the name: %s", word);
	}
	return 0;
}

/* In belljar.ini quotes tell what is meant. An option has lost them by now. */
static int check_form(const char *key, const struct value *value, struct error *error)
{
	const char *text = value->text;

	if (escapes_a_letter(text))
		return refuse_backslash(error);
	if (streq(key, "write") && strchr(text, '*'))
		return refuse("write takes no wildcard", "name each folder, or use keep", error);
	if (streq(key, "cache") && strchr(text, '*'))
		return refuse("cache takes no wildcard", "name each folder", error);
	if (streq(key, "hide") && strchr(text, '[') && matches_a_file(value))
		return refuse("hide takes no wildcard", "name each path", error);
	if (value->origin || strchr("/~", *text))
		return 0;
	if (*text == '$')
		return refuse("belljar expands no variable", "leave out the single quotes", error);
	return streq(key, "keep") && strchr(text, '\\') ? 0 : typos_check_spelling(text, error);
}

static int check_paths(const char *workspace, const char *key, const struct values *values,
		       struct error *error)
{
	FOR_EACH(value, values) {
		/* Programs pass such options, for folders of any name. A typo hides nothing. */
		bool generated = !value->origin && *value->text == '/' && streq(key, "write");

		if (generated || type_of(value, value->text))
			continue;
		if (check_unquoted(value, values->items + values->len, error) < 0)
			return value_blame(value, key, error);
		if (is_marked(key, value->text) || is_in_odd_folder(value) ||
		    (check_form(key, value, error) == 0 && check_pieces(key, value, error) == 0 &&
		     check_leading_slash(workspace, key, value, error) == 0))
			continue;
		/* Matching a glob takes longest, so it comes last. */
		if (is_absent(key, value))
			return blame(key, value, error);
		error_clear(error);
	}
	return 0;
}

/* NAME=VALUE may hold anything, and so may the name of a variable that is set. */
static int check_variables(const struct values *env, struct error *error)
{
	FOR_EACH(value, env) {
		const char *text = value->text;

		if ((*text == '[' || (!strchr(text, '=') && !getenv(text))) &&
		    typos_check_spelling(text, error) < 0)
			return value_blame(value, "env", error);
	}
	return 0;
}

int typos_check(const struct settings *settings, const char *workspace, struct error *error)
{
	if (check_paths(workspace, "read", &settings->read, error) < 0 ||
	    check_paths(workspace, "write", &settings->write, error) < 0 ||
	    check_paths(workspace, "cache", &settings->cache, error) < 0 ||
	    check_paths(workspace, "hide", &settings->hide, error) < 0 ||
	    check_paths(workspace, "keep", &settings->keep, error) < 0)
		return -1;
	return check_variables(&settings->env, error);
}

static void add_absent(const char *key, const struct values *values, struct strv *lines)
{
	FOR_EACH(value, values) {
		AUTO_FREE char *path = expand(value, value->text);

		if (path && is_absent(key, value))
			strv_printf(lines, "%s %s", key, path);
	}
}

void typos_list_absent(const struct settings *settings, struct strv *lines)
{
	add_absent("read", &settings->read, lines);
	add_absent("write", &settings->write, lines);
	add_absent("hide", &settings->hide, lines);
	add_absent("keep", &settings->keep, lines);
}
