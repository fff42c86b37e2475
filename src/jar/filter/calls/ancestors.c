/*
 * Landlock cannot let a folder be opened without all that lies below it. But programs such as bun
 * open each folder above their own and give up if they cannot, and tests list the root.
 */
#include <errno.h>
#include <fcntl.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "jar/filter/calls/traps.h"

/* Only a path of dots can lead upwards without naming the folder, and those are rare. */
static char *find_path(const struct trap *trap, const char *text)
{
	char *real = NULL;

	if (*text == '/')
		return path_join("/", text);

	AUTO_CLOSE int fd = text[strspn(text, "./")]
				    ? -1
				    : trap_open(trap, (int)trap->arguments[0], text, 0, &real);

	return real;
}

int64_t ancestors_handle(const struct traps *traps, struct trap *trap)
{
	const struct plan *plan = traps->plan;
	AUTO_FREE char *text = call_read_text(&trap->call, trap->arguments[1]);
	AUTO_FREE char *path = text ? find_path(trap, text) : NULL;
	const char *rest = path ? path_below(plan->folder, path) : NULL;
	int flags = (int)trap->arguments[2];

	/* Whatever goes on is still Landlock's to refuse. */
	if (!rest || !*rest || (flags & O_ACCMODE) != O_RDONLY ||
	    (plan->host_home && path_below(path, plan->host_home)))
		return CALL_GOES_ON;

	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	trap->gift = (struct gift){ fd, -1, flags & O_CLOEXEC };
	return 0;
}
