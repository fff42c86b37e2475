#include "batch/console.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/say.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"
#define LAST_WAIT_MILLISECONDS 2000

static bool same_file(int a, int b)
{
	struct stat first, second;

	return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static void put(int fd, const char *text)
{
	fd_write_all(fd, text, strlen(text));
}

void console_init(struct console *console, const struct suite *suite,
		  const struct loop_watch *signals)
{
	*console = (struct console){
		.suite = suite,
		.signals = signals,
		.chosen = suite_count(suite).chosen,
		.groups = streq(getenv("GITHUB_ACTIONS") ?: "", "true"),
		.one_stream = same_file(STDOUT_FILENO, STDERR_FILENO),
	};
	/* Output that reaches the terminal through `tee` would run into the line. */
	console->has_progress = suite->jobs > 1 && !suite->quiet && console->one_stream &&
				isatty(STDERR_FILENO) && !streq(getenv("TERM") ?: "dumb", "dumb");
}

void console_progress(struct console *console, const char *text)
{
	struct winsize size = { 0 };

	if (console->progress_shown && !text)
		put(STDERR_FILENO, ERASE_LINE);
	console->progress_shown =
		text && console->has_progress && !console->mid_line[STDOUT_FILENO];
	if (!console->progress_shown)
		return;

	/* A line that wraps cannot be erased. No character is wider than its UTF-8 is long. */
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);

	AUTO_FREE char *line = xasprintf(ERASE_LINE "belljar: %s", text);
	size_t len = strnlen(line, strlen(ERASE_LINE) + (size.ws_col ?: 80) - 1);

	while ((line[len] & 0xc0) == 0x80)
		len--;
	fd_write_all(STDERR_FILENO, line, len);
}

static void open_group(const char *name)
{
	AUTO_BUF struct buf line = { 0 };

	buf_add_text(&line, "::group::");
	for (const char *c = name; *c; c++)
		buf_add(&line, *c == '%' ? "%25" : c, *c == '%' ? 3 : 1);
	buf_add_char(&line, '\n');
	put(STDOUT_FILENO, line.data);
}

void console_open(struct console *console, const struct stage *stage)
{
	console_progress(console, NULL);
	console->opened++;
	if (console->groups)
		open_group(stage->section->name);
	else if (!console->suite->quiet)
		say("stage %s (%zu of %zu)", stage->section->name, console->opened,
		    console->chosen);
}

void console_close(struct console *console, const struct stage *stage)
{
	console_progress(console, NULL);
	/* A workflow command must start its line, and output that was not captured may end
	 * anywhere. */
	console->mid_line[STDOUT_FILENO] |= console->groups && console->suite->jobs == 1;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		if (console->mid_line[fd])
			put(fd, "\n");
		console->mid_line[fd] = false;
	}
	if (!console->groups)
		return;
	put(STDOUT_FILENO, "::endgroup::\n");
	if (!stage_passed(stage)) {
		AUTO_FREE char *title = xasprintf("belljar stage %s", stage->section->name);

		say_annotation("error", title,
			       *stage->result.findings ? stage->result.findings
						       : stage_verdict_name(stage));
	}
}

/* Signals are blocked, so a plain write() to a pager would put Ctrl-C off until it is paged. */
static int wait_for_room(const struct console *console, int fd)
{
	struct pollfd fds[] = { { fd, POLLOUT }, { console->signals->fd, POLLIN } };

	while (!fds[0].revents) {
		int ready = poll(fds, 2, console->suite->interrupted ? LAST_WAIT_MILLISECONDS : -1);

		if (!ready)
			errno = ETIMEDOUT;
		if (ready <= 0 && errno != EINTR)
			return -1;
		if (fds[1].revents)
			console->signals->ready(console->signals->data, EPOLLIN);
	}
	return 0;
}

int console_write(struct console *console, const struct spool_piece *piece)
{
	console_progress(console, NULL);
	console->mid_line[piece->stream] = piece->data[piece->len - 1] != '\n';
	/* Room in a pipe is room for PIPE_BUF bytes. */
	for (size_t at = 0; at < piece->len; at += PIPE_BUF)
		if (wait_for_room(console, piece->stream) < 0 ||
		    fd_write_all(piece->stream, piece->data + at, MIN(piece->len - at, PIPE_BUF)) <
			    0) {
			console->mid_line[piece->stream] = false;
			return -1;
		}
	return 0;
}
