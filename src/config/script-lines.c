/*
 * A value of `run` goes to `sh -e` as it is written, but for a few lines that mean more in
 * belljar.ini than in a script. Whether such a line stands among commands or within a quote or a
 * here-document, the shell is asked. A question costs a process, so ordinary lines raise none.
 */
#include "config/script-lines.h"

#include <ctype.h>

#include "base/text.h"
#include "config/decode.h"
#include "config/words.h"

#define BLANKS " \t"
#define SEARCH_LINES 200 /* how far back to look for the start of an open command */

/* -e lets `a && b` and `! a` fail. Behind them this stops the shell, and leaves $? as it is. */
#define GUARD "(exit $?); "

static const char *unindented(const char *line)
{
	return line + strspn(line, BLANKS);
}

bool script_lines_is_idle(const char *line)
{
	return strchr("#;", *unindented(line));
}

/* No command starts with -, | or &&. But a pattern of `case` may, and there two words are wrong. */
static bool continues_command(struct shell_text *program, const char *bare)
{
	const struct buf *text = &program->text;

	if (!*bare || !strchr("-|&", *bare) || !text->len || text->data[text->len - 1] == '\\')
		return false;
	return shell_text_wants_code(program) && !(strstr(text->data + program->settled, "case") &&
						   shell_text_refuses(program, "two words"));
}

/* The file's comments may start with ';', but so does the end of an arm of `case`. */
static bool is_files_comment(struct shell_text *program, const char *bare)
{
	AUTO_FREE char *start = xstrndup(bare, strcspn(bare, "'\"`"));

	return *bare == ';' && bare[strspn(bare, ";")] != '&' && shell_text_refuses(program, start);
}

static void join_line(struct shell_text *program, const char *bare)
{
	size_t end = shell_text_end(program, BLANKS);
	AUTO_FREE char *rest = xstrdup(strchrnul(program->text.data + end, '\n'));

	buf_truncate(&program->text, end);

	/* What followed is comments, unless the command has a here-document. */
	bool keeps_rest = strstr(strrchr(program->text.data, '\n') ?: program->text.data, "<<");

	buf_printf(&program->text, " %s%s", bare, keeps_rest ? rest : "");
}

/* Among commands, spaces that do not show are as harmless as in the rest of the file. */
static char *clean_line(struct shell_text *program, const char *line)
{
	AUTO_FREE char *clean = xstrdup(line);

	decode_spaces(clean);

	char *backslash = strrchr(clean, '\\');

	if (backslash && !*unindented(backslash + 1))
		backslash[1] = '\0';
	return streq(clean, line) || shell_text_wants_code(program) ? TAKE(clean) : xstrdup(line);
}

static void add_line(struct shell_text *program, const char *written, bool *unguarded)
{
	AUTO_FREE char *line = clean_line(program, written);
	const char *bare = unindented(line);

	if (program->text.len ? is_files_comment(program, bare) : script_lines_is_idle(line))
		return;
	if (continues_command(program, bare)) {
		join_line(program, bare);
	} else if (*unguarded && !script_lines_is_idle(line) && shell_text_is_whole(program)) {
		buf_add_text(&program->text, "\n" GUARD);
		program->settled = program->text.len;
		buf_add_text(&program->text, line);
		*unguarded = false;
	} else {
		buf_printf(&program->text, "%s%s", program->text.len ? "\n" : "", line);
	}
	*unguarded |= strstr(line, "&&") || strstr(line, "! ") || strstr(line, "!\t") ||
		      strstr(line, "!(");
}

static bool is_loosely(const char *line, const char *word)
{
	const char *rest = text_after(unindented(line), word);

	return rest && !*unindented(rest);
}

/*
 * The line that ends a here-document, or NULL; @c follows its "<<", and @line is the next. That
 * line may be indented with its block, unless a later one ends the document as the shell wants it.
 */
static char **find_delimiter(const char *c, char **line)
{
	AUTO_BUF struct buf word = { 0 };
	char **loose = NULL;

	for (c += strspn(c, "-" BLANKS); *c && !strchr(BLANKS "<>;&|()", *c); c++)
		if (!strchr("'\"\\", *c))
			buf_add_char(&word, *c);
	for (; word.len && *line; line++) {
		if (streq(*line, word.data))
			return line;
		if (loose && strstr(strstr(*line, "<<") ?: "", word.data))
			break;
		if (!loose && is_loosely(*line, word.data))
			loose = line;
	}
	if (loose)
		memcpy(*loose, word.data, word.len + 1);
	return loose;
}

/* Copies the here-documents of @opener, which was added last. Returns the last line taken. */
static char **add_here_documents(struct shell_text *program, char **opener)
{
	char **last = opener;

	for (const char *c = *opener; (c = strstr(c, "<<")); c += 2)
		last = find_delimiter(c + 2, last + 1) ?: last;
	if (last == opener || shell_text_wants_code(program))
		return opener;
	for (char **line = opener + 1; line <= last; line++)
		buf_printf(&program->text, "\n%s", *line);
	return last;
}

/* What follows the key that @line starts with, from its = or : on; else NULL. */
static const char *after_key(const char *line)
{
	const char *start = unindented(line);
	AUTO_FREE char *name = xstrndup(start, strcspn(start, BLANKS "=:"));
	const char *sign = unindented(start + strlen(name));

	for (char *c = name; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return (*sign == '=' || *sign == ':') && config_is_key(name) ? sign : NULL;
}

/* `timeout = 1s` is no command. `timeout=1s` is one, but idle where no command follows it. */
static bool looks_like_key(char *const *line, const char *script)
{
	const char *start = unindented(*line), *sign = after_key(*line);
	AUTO_STRV struct strv words = { 0 };
	AUTO_ERROR struct error error = { 0 };

	if (!sign || *sign == ':' || isblank((unsigned char)sign[-1]))
		return sign;
	for (char *const *later = line + 1; *later; later++)
		if (!script_lines_is_idle(*later) && !after_key(*later))
			return false;

	AUTO_FREE char *use = xasprintf("$%.*s", (int)(sign - start), start);
	AUTO_FREE char *braced_use = xasprintf("${%s", use + 1);

	if (strstr(script, use) || strstr(script, braced_use) ||
	    words_split(start, &words, NULL, &error) < 0)
		return false;
	/* In `env=prod ./test` the command follows on the same line. */
	FOR_EACH(word, &words)
		if (!strchr(*word, '='))
			return false;
	return true;
}

/* A line of the script, and the length of the program before it. */
struct mark {
	size_t at;
	const char *line, *origin;
};

struct marks {
	struct mark *items;
	size_t len;
};

static void refuse(const struct mark *mark, const char *what, struct error *error)
{
	error_set(error, 0, "%s: %s: %.60s", mark->origin, what, unindented(mark->line));
}

static enum syntax syntax_before(struct shell_text *program, const struct mark *mark)
{
	return shell_text_ask(program, "%.*s", (int)mark->at, program->text.data);
}

/* Names the first line that is wrong, or else the command that never ends. */
static int blame(struct shell_text *program, const struct marks *marks, struct error *error)
{
	size_t good = 0, bad = marks->len;

	if (shell_text_refuses(program, "")) {
		while (good + 1 < bad) {
			size_t middle = (good + bad) / 2;

			if (syntax_before(program, &marks->items[middle]) == SYNTAX_BROKEN)
				bad = middle;
			else
				good = middle;
		}
		refuse(&marks->items[good], SYNTAX_SHELL " finds a syntax error in this line",
		       error);
		return error_remedy(error,
				    "mend it; for the syntax of bash, move the commands to a "
				    "script and write `run = bash SCRIPT`");
	}
	for (size_t i = marks->len - 1; i && !good && i + SEARCH_LINES > marks->len; i--)
		if (syntax_before(program, &marks->items[i]) == SYNTAX_WHOLE)
			good = i;
	refuse(&marks->items[good],
	       "run ends inside a quote, block, pipe or here-document, from here on", error);
	return error_remedy(error, "close it, on a line that is indented deeper than `run`");
}

int script_lines_read(struct shell_text *program, const struct script *script, struct error *error)
{
	AUTO_STRV struct strv lines = { 0 };
	AUTO_FREE struct mark *items = xcalloc(script->origins.len, sizeof(*items));
	struct marks marks = { items };
	bool unguarded = false; /* the last command may be one that needs a GUARD */

	strv_split(&lines, script->text, '\n');
	FOR_EACH(line, &lines) {
		struct mark *mark = &items[marks.len++];

		*mark = (struct mark){ program->text.len, *line,
				       script->origins.items[line - lines.items] };
		if (mark->at && looks_like_key(line, script->text) &&
		    shell_text_is_whole(program)) {
			refuse(mark, "a key stands among the lines of run", error);
			return error_remedy(error, "indent it no deeper than `run`");
		}
		add_line(program, *line, &unguarded);
		line = add_here_documents(program, line);
	}
	return lines.len == 1 || shell_text_is_whole(program) ? 0 : blame(program, &marks, error);
}
