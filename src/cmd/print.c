#include "cmd/print.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/say.h"

int output_print(const struct buf *text)
{
	if (fd_write_all(STDOUT_FILENO, text->data, text->len) == 0)
		return 0;
	say("cannot write to standard output: %s; send it elsewhere", strerror(errno));
	return EXIT_BELLJAR;
}
