#include "cmd/selftest/probe.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"
#include "cmd/selftest/lab.h"

char *probe_describe(long result)
{
	/* Any other failure is the probe's own, and must not count for the jar. */
	static const int refusals[] = { EPERM,	     EACCES,	   ENOENT,	EROFS,
					ENETUNREACH, EHOSTUNREACH, ECONNREFUSED };
	const char *word = "error";

	if (result >= 0)
		return xstrdup("reached");
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++)
		if (errno == refusals[i])
			word = "refused";
	return xasprintf("%s: %s", word, strerrorname_np(errno) ?: "unknown");
}

static void observe_all(const struct probe *table, const char *group, struct buf *out)
{
	for (const struct probe *probe = table; probe->check; probe++) {
		if (!streq(probe->group, group))
			continue;

		AUTO_FREE char *seen = probe->observe(probe->target);

		buf_printf(out, "%s %s\n", probe->check, seen);
	}
}

static int report(const char *group)
{
	AUTO_BUF struct buf out = { 0 };

	observe_all(local_probes, group, &out);
	observe_all(network_probes, group, &out);
	buf_add_char(&out, '\n');
	if (fd_write_all(STDOUT_FILENO, out.data, out.len) < 0)
		return EXIT_FAILURE;
	/* So the lab can have all its jars stand at the same time. */
	return fd_read_all(STDIN_FILENO, 0, &out) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int probe_main(const char *group, bool control, struct error *error)
{
	if (!control)
		return report(group);

	pid_t child = fork();

	if (child < 0)
		return error_set(error, errno, "cannot start the control");
	if (child > 0)
		return process_exit_code(process_wait(child));
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	return report(group);
}
