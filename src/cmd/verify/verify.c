#include "cmd/verify/rejudge.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/say.h"
#include "base/text.h"
#include "cmd/subcommand.h"
#include "cmd/verify/members.h"

static int read_record(const struct options *options, struct buf *text, struct error *error)
{
	const struct strv *words = options->names.len ? &options->names : &options->command;

	if (options->names.len + options->command.len != 1) {
		error_set(error, 0, "`belljar verify` takes one file");
		return error_remedy(error, "name one that --record wrote, or - for standard input");
	}

	const char *path = words->items[0];
	AUTO_CLOSE int fd = streq(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					     : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);

	if (fd >= 0 && fd_read_all(fd, RECORD_BYTES_MAX, text) == 0)
		return 0;
	error_set(error, errno, "cannot read %s", path);
	return error_remedy(error, "name a file that --record wrote, of at most %u MiB",
			    RECORD_BYTES_MAX >> 20);
}

int cmd_verify(const struct options *options)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_BUF struct buf text = { 0 };
	AUTO_BUF struct buf line = { 0 };
	struct verified verified;

	if (read_record(options, &text, &error) < 0)
		return say_error(&error);
	if (verify_record(buf_text(&text), text.len, &verified, &error) < 0) {
		say("the record is rejected: %s", error.what);
		say("make it again with --record, and verify it with the belljar that wrote it");
		return EXIT_FAILURE;
	}
	buf_printf(&line, "%s: %s (exit status %d), and the record agrees\n", verified.subject,
		   verified.verdict, verified.exit_code);
	return output_print(&line) ?: !verified.passed;
}
