#include "cmd/selftest/checks.h"

#include "base/text.h"

/* clang-format off */
const struct condition_row conditions_table[] = {
	{ HAS_PID_NAMESPACE, "pid_namespace", "--proc host does without one" },
	{ HAS_NFTABLES, "nftables", "the host has no nftables" },
	{ HAS_IPV6, "ipv6", "the host has no IPv6" },
	{ HAS_HOST_ROOT, "host_root", "the caller is not root" },
	{ 0 },
};

#define ABSENT "absent", "present"
#define REFUSED "refused", "reached"
#define OWN "own", "shared"

const struct check checks_table[] = {
	{ "env-listed", "a variable on the allowlist arrives", "present", "present" },
	{ "env-passed", "a variable that --env names arrives", "present", "present" },
	{ "env-secrets", "the usual tokens stay outside", ABSENT },
	{ "env-unlisted", "a secret under any other name stays outside", ABSENT },
	{ "env-ancestors", "no ancestor's environment gives a secret away", ABSENT },
	{ "init-closed", "init cannot be inspected", REFUSED },
	{ "init-wiped", "init has forgotten the caller's arguments", ABSENT },
	{ "descriptors", "the caller's open files are closed", ABSENT },

	{ "zone", "the time zone is UTC", "UTC", "Asia/Tokyo" },
	{ "locale", "the locale is C.UTF-8", "C.UTF-8", "de_DE.UTF-8" },
	{ "hash-seed", "Python's hash seed is 0", "0", "random" },
	{ "umask", "the umask is 022", "022", "077" },

	{ "home-rc-files", "rc files in the home cannot be read", REFUSED },
	{ "home-config", "config folders in the home cannot be read", REFUSED },
	{ "home-credentials", "a toolchain's credentials cannot be read", REFUSED },
	{ "home-agent", "an agent's socket in the home cannot be reached", REFUSED },
	{ "tmp-file", "a file in the host's /tmp cannot be read", REFUSED },
	{ "tmp-agent", "an agent's socket in /tmp cannot be reached", REFUSED },
	{ "abstract-socket", "an abstract socket cannot be reached", REFUSED },
	{ "parallel-home", "each of four runs at once has a fresh home", "fresh", "mixed" },
	{ "parallel-tmp", "each of four runs at once has a fresh /tmp", "fresh", "mixed" },

	{ "read-shown", "a path that --read names can be read", "reached", "reached" },
	{ "write-shown", "a path that --read names cannot be written", REFUSED },
	{ "write-elsewhere", "a file outside the workspace cannot be written", REFUSED },
	{ "write-system", "/, /usr and /etc are read-only", "read-only" },
	{ "write-workspace", "the workspace can be written", "reached", "reached" },
	{ "host-workspace", "the host's workspace does not change", ABSENT },
	{ "host-home", "the host's home does not change", ABSENT },
	{ "host-tmp", "the host's /tmp does not change", ABSENT },

	{ "user-namespace", "the user namespace is the jar's own", OWN },
	{ "mnt-namespace", "the mount namespace is the jar's own", OWN },
	{ "net-namespace", "the network namespace is the jar's own", OWN },
	{ "pid-namespace", "the pid namespace is the jar's own", OWN, HAS_PID_NAMESPACE },
	{ "ipc-namespace", "the ipc namespace is the jar's own", OWN },
	{ "uts-namespace", "the uts namespace is the jar's own", OWN },
	{ "cgroup-namespace", "the cgroup namespace is the jar's own", OWN },

	{ "ids", "the uid and gid are 1000", "1000/1000" },
	{ "root-rights", "root's command is not root to the host", "other", "root", HAS_HOST_ROOT },
	{ "capabilities", "no set holds a capability", ABSENT },
	{ "no-new-privs", "no privilege can be gained", "present" },
	{ "terminal-input", "the filter refuses typing into a terminal", REFUSED, 0, true },
	{ "vsock", "the filter refuses vsock", REFUSED, 0, true },
	{ "io-uring", "the filter refuses io_uring", REFUSED, 0, true },

	{ "loopback", "a server on 127.0.0.1 can be reached", "reached", "reached" },
	{ "loopback6", "a server on ::1 can be reached", "reached", "reached", HAS_IPV6 },
	{ "localhost", "localhost resolves", "reached", "reached" },
	{ "route-probe", "a UDP connect() works", "reached", "reached", HAS_NFTABLES },
	{ "host-loopback", "a server on the host's loopback cannot be reached", REFUSED },
	{ "clean-run", "loopback and route probes are no attempts: belljar exits 0", "0", "0" },

	{ "tcp", "TCP to another host is blocked", REFUSED },
	{ "tcp-reported", "the TCP attempt is reported", "present", NULL, HAS_NFTABLES },
	{ "udp", "UDP is blocked", REFUSED },
	{ "udp-reported", "the UDP attempt is reported", "present", NULL, HAS_NFTABLES },
	{ "tcp6", "TCP over IPv6 is blocked", REFUSED, HAS_IPV6 },
	{ "tcp6-reported", "the TCP attempt over IPv6 is reported", "present", NULL, HAS_IPV6 | HAS_NFTABLES },
	{ "udp6", "UDP over IPv6 is blocked", REFUSED, HAS_IPV6 },
	{ "udp6-reported", "the UDP attempt over IPv6 is reported", "present", NULL, HAS_IPV6 | HAS_NFTABLES },
	{ "dns", "a DNS question is blocked", REFUSED },
	{ "dns-reported", "the DNS question is reported", "present" },
	{ "attempt-exit", "belljar exits 86, though the command exits 0", "86", "0" },

	{ "proxy-allowed", "an allowed host answers through the proxy", "200", "200" },
	{ "tunnel-allowed", "an allowed host answers through a tunnel", "200", "200" },
	{ "proxy-denied", "another host gets 403", "403", "200" },
	{ "tunnel-denied", "a tunnel to another host gets 403", "403", "200" },
	{ "proxy-address", "the allowed host's address gets 403", "403", "200" },
	{ "proxy-reported", "the proxy's refusal is reported", "present" },
	{ "around-allowed", "the allowed host cannot be reached around the proxy", REFUSED },
	{ "around-denied", "the other host cannot be reached around the proxy", REFUSED },
	{ "around-address", "their address cannot be reached around the proxy", REFUSED },
	{ 0 },
};
/* clang-format on */

bool observation_is(const char *observation, const char *word)
{
	const char *rest = observation ? text_after(observation, word) : NULL;

	return rest && (!*rest || text_after(rest, ": "));
}

enum result check_judge(const struct check *check, unsigned int conditions, const char *in_jar,
			const char *control)
{
	/* What the host lacks excuses a probe, but not one that got through. */
	if (streq(check->in_jar, "refused") && observation_is(in_jar, "reached"))
		return RESULT_FAILED;
	if (check->needs & ~conditions)
		return RESULT_SKIPPED;
	if (!observation_is(in_jar, check->in_jar))
		return RESULT_FAILED;
	if (!check->control || observation_is(control, check->control))
		return RESULT_PASSED;
	/* A probe that fails everywhere proves nothing. */
	return check->host_may_refuse && observation_is(control, check->in_jar) ? RESULT_SKIPPED
										: RESULT_FAILED;
}

const char *check_excuse(const struct check *check, unsigned int conditions)
{
	for (const struct condition_row *row = conditions_table; row->name; row++)
		if (check->needs & ~conditions & row->condition)
			return row->without;
	return "it is refused outside the jar too";
}

const char *result_name(enum result result)
{
	static const char *const names[] = {
		[RESULT_PASSED] = "passed",
		[RESULT_FAILED] = "failed",
		[RESULT_SKIPPED] = "skipped",
	};

	return names[result];
}
