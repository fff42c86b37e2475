/* A program for the shell while it is put together. Only the shell knows its grammar: we ask it. */
#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"
#include "config/script.h"

/* Without braces around the text, a shell lets the end of its input close a here-document. */
#define FIRST_LINE "{ :\n"
#define LAST_LINE "\n} # the end of belljar's question\n"

/* A syntax error wherever the shell takes it for code, and nowhere else. */
#define BAD_CODE "; ;"

/* Returns the wait status of a shell that parses @input, and copies what it reads to @echo. */
static int parse(int input, int echo)
{
	char *const argv[] = { (char *)"sh", (char *)"-nv", NULL };
	char *const no_variables[] = { NULL };
	posix_spawn_file_actions_t actions;
	pid_t pid = -1;

	posix_spawn_file_actions_init(&actions);
	errno = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) ?:
			posix_spawn_file_actions_adddup2(&actions, echo, STDERR_FILENO) ?:
			posix_spawn(&pid, SYNTAX_SHELL, &actions, NULL, argv, no_variables);

	int status = errno ? -1 : process_wait(pid);

	posix_spawn_file_actions_destroy(&actions);
	return status;
}

int syntax_ask_shell(const char *text, struct error *error)
{
	AUTO_FREE char *question = xasprintf(FIRST_LINE "%s" LAST_LINE, text);
	AUTO_CLOSE int input = memfd_create("question", MFD_CLOEXEC);
	AUTO_CLOSE int echo = input < 0 ? -1 : memfd_create("echo", MFD_CLOEXEC);
	AUTO_BUF struct buf echoed = { 0 };
	int status = -1;

	if (echo < 0 || fd_write_all(input, question, strlen(question)) < 0 ||
	    lseek(input, 0, SEEK_SET) < 0 || (status = parse(input, echo)) < 0 ||
	    WIFSIGNALED(status) || lseek(echo, 0, SEEK_SET) < 0 ||
	    fd_read_all(echo, 16 << 20, &echoed) < 0) {
		error_set(error, status > 0 && WIFSIGNALED(status) ? 0 : errno,
			  "cannot have " SYNTAX_SHELL " check the syntax of run");
		return error_remedy(error, "see that `" SYNTAX_SHELL " -n` works, and run again");
	}
	if (status == 0)
		return SYNTAX_WHOLE;
	/* A shell reads no further than the line of its first error. */
	return strstr(buf_text(&echoed), LAST_LINE) ? SYNTAX_OPEN : SYNTAX_BROKEN;
}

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

	int answer = program->failure.what ? -1 : program->checker(text, &program->failure);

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
	return is_plain(program, program->text.len) || shell_text_refuses(program, BAD_CODE);
}

static bool is_code_at(struct shell_text *program, size_t at)
{
	return is_plain(program, at) ||
	       shell_text_ask(program, "%.*s" BAD_CODE, (int)(at - program->settled),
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
