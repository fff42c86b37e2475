/*
 * A value of `run` goes to `sh -e` as it is written, but for a few lines that mean more in
 * belljar.ini than in a script. Whether such a line stands among commands or within a quote or a
 * here-document, the shell is asked. A question costs a process, so ordinary lines raise none.
 */
#include "config/script.h"

#include <ctype.h>

#include "base/text.h"
#include "config/ini.h"

#define SEARCH_LINES 200 /* how far back to look for the start of an open command */

/* -e lets `a && b` and `! a` fail. Behind them this stops the shell, and leaves $? as it is. */
#define GUARD "(exit $?); "
/* The kernel takes 128 KiB for one argument. */
#define PROGRAM_SIZE_MAX (127U << 10)

#define LOOP_START "while [ $# -gt "
#define LOOP                                                              \
	LOOP_START "%zu ]; do " SYNTAX_SHELL " -ec \"$1\"; shift; done; " \
		   "exec " SYNTAX_SHELL " -ec \"$@\""

/* A syntax error in double quotes and backquotes too: wherever a parameter would be expanded. */
#define BAD_IF_EXPANDED "; ;\"; ;\"$(; ;)`; ;\"; ;\"`"

static const char *unindented(const char *line)
{
	return line + strspn(line, BLANKS);
}

/* Whether @line holds only spaces of any kind, or starts like a comment of belljar.ini. */
static bool is_empty_line(const char *line)
{
	AUTO_FREE char *clean = xstrdup(line);

	decode_spaces(clean);
	return strchr("#;", *unindented(clean));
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

	if (program->text.len ? is_files_comment(program, bare) : is_empty_line(line))
		return;
	if (continues_command(program, bare)) {
		join_line(program, bare);
	} else if (*unguarded && !is_empty_line(line) && shell_text_is_whole(program)) {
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
 * line may be indented with its block, unless a later one ends it as the shell wants it.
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
	AUTO_FREE char *name = ini_lower(xstrndup(start, strcspn(start, BLANKS "=:")));
	const char *sign = unindented(start + strlen(name));

	return (*sign == '=' || *sign == ':') && config_is_key(name) ? sign : NULL;
}

/* `timeout = 1s` is no command. `timeout=1s` is one, but useless where no command follows it. */
static bool looks_like_key(char *const *line, const char *script)
{
	const char *start = unindented(*line), *sign = after_key(*line);
	AUTO_STRV struct strv words = { 0 };
	AUTO_ERROR struct error error = { 0 };

	if (!sign || *sign == ':' || isblank((unsigned char)sign[-1]))
		return sign;
	for (char *const *later = line + 1; *later; later++)
		if (!is_empty_line(*later) && !after_key(*later))
			return false;

	AUTO_FREE char *use = xasprintf("$%.*s", (int)(sign - start), start);
	AUTO_FREE char *braced_use = xasprintf("${%s", use + 1);

	if (strstr(script, use) || strstr(script, braced_use) ||
	    ini_split(start, &words, NULL, &error) < 0)
		return false;
	/* In `env=prod ./test` the command follows on the same line. */
	FOR_EACH(word, &words)
		if (!strchr(*word, '='))
			return false;
	return true;
}

/* A line of the script, and the length of the program before it. */
struct placed_line {
	size_t at;
	const char *line, *origin;
};

static void refuse(const struct placed_line *placed, const char *what, struct error *error)
{
	error_set(error, 0, "%s: %s: %.60s", placed->origin, what, unindented(placed->line));
}

static enum syntax syntax_before(struct shell_text *program, const struct placed_line *placed)
{
	return shell_text_ask(program, "%.*s", (int)placed->at, program->text.data);
}

/* Names the first line that is wrong, or else the command that never ends. */
static int refuse_syntax(struct shell_text *program, const struct placed_line *all, size_t count,
			 struct error *error)
{
	size_t good = 0, bad = count;

	if (shell_text_refuses(program, "")) {
		while (good + 1 < bad) {
			size_t middle = (good + bad) / 2;

			if (syntax_before(program, &all[middle]) == SYNTAX_BROKEN)
				bad = middle;
			else
				good = middle;
		}
		refuse(&all[good], SYNTAX_SHELL " finds a syntax error in this line", error);
		return error_remedy(error,
				    "mend it; for the syntax of bash, move the commands to a "
				    "script and write `run = bash SCRIPT`");
	}
	for (size_t i = count - 1; i && !good && i + SEARCH_LINES > count; i--)
		if (syntax_before(program, &all[i]) == SYNTAX_WHOLE)
			good = i;
	refuse(&all[good], "run ends inside a quote, block, pipe or here-document, from here on",
	       error);
	return error_remedy(error, "close it, on a line that is indented deeper than `run`");
}

/* Fills the empty @program. Several lines that the shell cannot read are an error. */
static int read_lines(struct shell_text *program, const struct script *script, struct error *error)
{
	AUTO_STRV struct strv lines = { 0 };
	AUTO_FREE struct placed_line *all = xcalloc(script->origins.len, sizeof(*all));
	size_t count = 0;
	bool unguarded = false; /* the last command may be one that needs a GUARD */

	strv_split(&lines, script->text, '\n');
	FOR_EACH(line, &lines) {
		struct placed_line *placed = &all[count++];

		*placed = (struct placed_line){ program->text.len, *line,
						script->origins.items[line - lines.items] };
		if (placed->at && looks_like_key(line, script->text) &&
		    shell_text_is_whole(program)) {
			refuse(placed, "a key stands among the lines of run", error);
			return error_remedy(error, "indent it no deeper than `run`");
		}
		add_line(program, *line, &unguarded);
		line = add_here_documents(program, line);
	}
	return lines.len == 1 || shell_text_is_whole(program)
		       ? 0
		       : refuse_syntax(program, all, count, error);
}

/* Whether "$@" or its kin stands where the shell expands it. */
static bool places_args(struct shell_text *program)
{
	const char *text = buf_text(&program->text);

	for (const char *c = text; (c = strpbrk(c, "$\\")) && c[1]; c += 1 + (*c == '\\')) {
		char name = c[1 + (c[1] == '{')];

		if (*c == '$' && name && strchr("@*123456789", name) &&
		    shell_text_ask(program, "%.*s" BAD_IF_EXPANDED "%s", (int)(c - text), text,
				   c) != SYNTAX_WHOLE)
			return true;
	}
	return false;
}

static int add_args(struct shell_text *program, const struct script *script, struct error *error)
{
	size_t end = shell_text_end(program, " \t;&");
	AUTO_FREE char *rest = xstrdup(buf_text(&program->text) + end);

	buf_truncate(&program->text, end);
	buf_printf(&program->text, " \"$@\"%s", rest);
	if (shell_text_is_whole(program))
		return 0;
	error_set(error, 0, "%s: cannot tell where the arguments go in this command",
		  script->origins.items[0]);
	return error_remedy(error, "write \"$@\" in their place");
}

static bool starts_with_program(const char *text)
{
	/* clang-format off */
	static const char *const shells_own[] = {
		".", "alias", "break", "case", "cd", "command", "continue", "declare", "do", "done",
		"echo", "elif", "else", "esac", "eval", "exec", "exit", "export", "false", "fi", "for",
		"getopts", "hash", "if", "jobs", "kill", "let", "local", "printf", "pwd", "read",
		"readonly", "return", "set", "shift", "shopt", "source", "test", "then", "time", "times",
		"trap", "true", "type", "ulimit", "umask", "unalias", "unset", "until", "wait", "while",
	};
	/* clang-format on */
	size_t len = 0;

	while (isalnum((unsigned char)text[len]) || (text[len] && strchr("+-./_", text[len])))
		len++;
	for (size_t i = 0; i < ARRAY_SIZE(shells_own); i++)
		if (strlen(shells_own[i]) == len && memcmp(text, shells_own[i], len) == 0)
			return false;
	return len && *text != '-' && strchr(" \t\n", text[len]);
}

/*
 * Whether the program is one call, which the shell may then become. Not every shell does that
 * unasked, and one that stays in between dies of a signal that was meant for the tests.
 */
static bool is_one_call(struct shell_text *program)
{
	AUTO_FREE char *words = xstrdup(buf_text(&program->text));
	size_t first_operator = strcspn(words, ";&|(\n");

	if (!starts_with_program(words))
		return false;
	if (!words[first_operator])
		return true;
	if (words[first_operator] != '\n' && first_operator < strcspn(words, "'\"`\\$#<>"))
		return false;
	/* But for its redirections, a call is what `for` takes: a list of words. */
	for (char *c = words; (c = strpbrk(c, "<>"));)
		memset(c, '_', c[1] == '&' || c[1] == '|' ? 2 : 1);
	return shell_text_ask(program, "for word in %s\ndo :; done", words) == SYNTAX_WHOLE;
}

static int add_program(const struct script *script, bool takes_args, syntax_checker *checker,
		       struct strv *argv, struct error *error)
{
	AUTO(shell_text_clear) struct shell_text program = { .checker = checker };
	int result = read_lines(&program, script, error);

	if (result == 0 && takes_args && !places_args(&program))
		result = add_args(&program, script, error);
	if (result == 0 && program.text.len > PROGRAM_SIZE_MAX) {
		error_set(error, 0, "%s: run has too many lines with && or !",
			  script->origins.items[0]);
		result = error_remedy(error, "move the commands to a script");
	}
	if (result == 0)
		strv_printf(argv, "%s%s", is_one_call(&program) ? "exec " : "",
			    buf_text(&program.text));
	if (!program.failure.what)
		return result;
	error_set(error, program.failure.code, "%s: %s", script->origins.items[0],
		  program.failure.what);
	return error_remedy(error, "%s", program.failure.remedy);
}

int script_check(const char *text, struct error *error)
{
	AUTO_STRV struct strv lines = { 0 };

	if (strlen(text) > SCRIPT_SIZE_MAX) {
		error_set(error, 0, "run is longer than the limit of %u KiB",
			  SCRIPT_SIZE_MAX >> 10);
		return error_remedy(error, "move the commands to a script");
	}
	strv_split(&lines, text, '\n');
	FOR_EACH(line, &lines)
		if (!is_empty_line(*line) && (*line)[strspn(*line, "\"'")])
			return 0;
	error_set(error, 0, "run is empty");
	return error_remedy(error, "give it a command, as in `run = make test`");
}

int script_command(const struct scripts *scripts, char *const *args, syntax_checker *checker,
		   struct strv *argv, struct error *error)
{
	size_t arg_count = 0;

	while (args && args[arg_count])
		arg_count++;
	strv_add(argv, SYNTAX_SHELL);
	strv_add(argv, "-ec");
	if (scripts->len > 1) {
		/* The programs are the first arguments of a loop that gives each a shell. */
		strv_printf(argv, LOOP, arg_count ? arg_count + 2 : 1);
		strv_add(argv, "sh");
	}
	FOR_EACH(script, scripts) {
		bool takes_args = arg_count && script == &scripts->items[scripts->len - 1];

		if (script->program && !takes_args)
			strv_add(argv, script->program);
		else if (add_program(script, takes_args, checker, argv, error) < 0)
			return -1;
		else if (!takes_args)
			script->program = xstrdup(argv->items[argv->len - 1]);
	}
	if (arg_count) {
		strv_add(argv, "sh");
		strv_add_all(argv, args);
	}
	return 0;
}

size_t script_find_programs(char *const *argv, size_t *first)
{
	size_t len = 0;

	while (argv && argv[len])
		len++;
	*first = 4;
	if (len <= *first || !text_after(argv[2], LOOP_START))
		return 0;

	size_t last = strtoul(argv[2] + strlen(LOOP_START), NULL, 10);
	AUTO_FREE char *loop = xasprintf(LOOP, last);

	return streq(argv[2], loop) && last && last <= len - *first ? len - *first - last + 1 : 0;
}

bool script_split(const char *text, struct strv *argv)
{
	AUTO_STRV struct strv words = { 0 };

	for (const char *c = text; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr(" %+,-./:=@_", *c))
			return false;
	if (!starts_with_program(text))
		return false;
	strv_split(&words, text, ' ');
	FOR_EACH(word, &words)
		if (**word)
			strv_add(argv, *word);
	return true;
}
