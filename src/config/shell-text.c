#include "config/shell-text.h"

#include <string.h>

void shell_text_clear(struct shell_text *program)
{
	buf_clear(&program->text);
	error_clear(&program->failure);
}

enum syntax shell_text_ask(struct shell_text *program, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);

	int answer = program->failure.what ? -1 : program->judge(text, &program->failure);

	return answer < 0 ? SYNTAX_BROKEN : (enum syntax)answer;
}

static const char *unsettled(const struct shell_text *program)
{
	return buf_text(&program->text) + program->settled;
}

bool shell_text_is_whole(struct shell_text *program)
{
	return shell_text_ask(program, "%s", unsettled(program)) == SYNTAX_WHOLE;
}

bool shell_text_refuses(struct shell_text *program, const char *line)
{
	return shell_text_ask(program, "%s\n%s", unsettled(program), line) == SYNTAX_BROKEN;
}

/* Up to the first character that can start a quote, a comment or the like, all is code. */
static bool is_plain(const struct shell_text *program, size_t at)
{
	return at <= program->settled + strcspn(unsettled(program), "'\"`\\#<{(");
}

bool shell_text_wants_code(struct shell_text *program)
{
	return is_plain(program, program->text.len) || shell_text_refuses(program, NONSENSE);
}

static bool is_code_at(struct shell_text *program, size_t at)
{
	return is_plain(program, at) ||
	       shell_text_ask(program, "%.*s" NONSENSE, (int)(at - program->settled),
			      unsettled(program)) == SYNTAX_BROKEN;
}

static bool starts_comment(struct shell_text *program, size_t at)
{
	return program->text.data[at] == '#' && is_code_at(program, at) &&
	       !is_code_at(program, at + 1);
}

size_t shell_text_end(struct shell_text *program, const char *skipped)
{
	const char *text = buf_text(&program->text);
	size_t first = program->settled;

	for (size_t end = program->text.len, start; end > first; end = start - (start > first)) {
		const char *newline = memrchr(text + first, '\n', end - first);
		size_t at = start = newline ? (size_t)(newline + 1 - text) : first;

		while (at < end && !starts_comment(program, at))
			at++;
		while (at > start && strchr(skipped, text[at - 1]) &&
		       (at < 2 || text[at - 2] != '\\'))
			at--;
		if (at > start && is_code_at(program, at))
			return at;
	}
	return first;
}
