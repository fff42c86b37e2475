#include "jar/init/network.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "config/address.h"
#include "jar/init/loopback.h"

int network_make(struct jar *jar, struct error *error)
{
	(void)jar;
	if (unshare(CLONE_NEWNET) < 0)
		return error_set(error, errno, "cannot make the jar's network namespace");
	return 0;
}

int network_bring_up(struct jar *jar, struct error *error)
{
	bool has_ipv6;

	if (loopback_set_up(&has_ipv6, error) < 0)
		return -1;
	if (!has_ipv6)
		jar_note_fallback(jar, FALLBACK_NO_IPV6, 0);
	return 0;
}

int network_tune(struct jar *jar, struct error *error)
{
	AUTO_FREE char *groups = xasprintf("%d %d", JAR_ID, JAR_ID);
	/* The host's is the second choice, as containers make its `sys` read-only. */
	AUTO_CLOSE int proc =
		jar->proc >= 0 ? fd_take(&jar->proc) : open("/proc", O_PATH | O_CLOEXEC);

	if (sethostname(JAR_HOSTNAME, strlen(JAR_HOSTNAME)) < 0 ||
	    setdomainname("(none)", strlen("(none)")) < 0)
		return error_set(error, errno, "cannot set the jar's host name");
	/* Both knobs belong to the jar's own network namespace. */
	if (file_write(proc, "sys/net/ipv4/ip_unprivileged_port_start", "0") < 0 ||
	    file_write(proc, "sys/net/ipv4/ping_group_range", groups) < 0)
		jar_note_fallback(jar, FALLBACK_NO_LOW_PORTS, errno);
	return 0;
}
