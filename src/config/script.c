#include "config/script.h"

#include <ctype.h>

#include "base/text.h"
#include "config/decode.h"
#include "config/script-lines.h"

/* The kernel takes 128 KiB for one argument. */
#define PROGRAM_SIZE_MAX (127U << 10)

/* A syntax error in double quotes and backquotes too: wherever a parameter would be expanded. */
#define TRIPWIRE "; ;\"; ;\"$(; ;)`; ;\"; ;\"`"

/* Whether "$@" or its kin stands where the shell expands it. */
static bool places_args(struct shell_text *program)
{
	const char *text = buf_text(&program->text);

	for (const char *c = text; (c = strpbrk(c, "$\\")) && c[1]; c += 1 + (*c == '\\')) {
		char name = c[1 + (c[1] == '{')];

		if (*c == '$' && name && strchr("@*123456789", name) &&
		    shell_text_ask(program, "%.*s" TRIPWIRE "%s", (int)(c - text), text, c) !=
			    SYNTAX_WHOLE)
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

static int add_program(const struct script *script, bool takes_args, syntax_judge *judge,
		       struct strv *argv, struct error *error)
{
	AUTO(shell_text_clear) struct shell_text program = { .judge = judge };
	int result = script_lines_read(&program, script, error);

	if (result == 0 && takes_args && !places_args(&program))
		result = add_args(&program, script, error);
	if (result == 0 && program.text.len > PROGRAM_SIZE_MAX) {
		error_set(error, 0, "%s: run has too many lines with && or !",
			  script->origins.items[0]);
		result = error_remedy(error, "move the commands to a script");
	}
	if (result == 0)
		strv_take(argv, xasprintf("%s%s", is_one_call(&program) ? "exec " : "",
					  buf_text(&program.text)));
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
	FOR_EACH(line, &lines) {
		decode_spaces(*line);
		if (!script_lines_is_idle(*line) && (*line)[strspn(*line, "\"'")])
			return 0;
	}
	error_set(error, 0, "run is empty");
	return error_remedy(error, "give it a command, as in `run = make test`");
}

int script_command(const struct scripts *scripts, char *const *args, syntax_judge *judge,
		   struct strv *argv, struct error *error)
{
	size_t arg_count = 0;

	while (args && args[arg_count])
		arg_count++;
	strv_add(argv, SYNTAX_SHELL);
	strv_add(argv, "-ec");
	if (scripts->len > 1) {
		/* The programs are the first arguments of a loop that gives each a shell. */
		strv_take(argv, xasprintf("while [ $# -gt %zu ]; do " SYNTAX_SHELL
					  " -ec \"$1\"; shift; done; "
					  "exec " SYNTAX_SHELL " -ec \"$@\"",
					  arg_count ? arg_count + 2 : 1));
		strv_add(argv, "sh");
	}
	FOR_EACH(script, scripts) {
		bool takes_args = arg_count && script == &scripts->items[scripts->len - 1];

		if (script->program && !takes_args)
			strv_add(argv, script->program);
		else if (add_program(script, takes_args, judge, argv, error) < 0)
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
