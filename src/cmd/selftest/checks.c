#include "cmd/selftest/checks.h"

#include <sys/utsname.h>

#include "base/text.h"
#include "report/record.h"

/* clang-format off */
const struct condition_row conditions_table[] = {
	{ HAS_PID_NAMESPACE, "pid_namespace", "--proc host does without one" },
	{ HAS_NFTABLES, "nftables", "the host has no nftables" },
	{ HAS_IPV6, "ipv6", "the host has no IPv6" },
	{ HAS_HOST_ROOT, "host_root", "the caller is not root" },
	{ HAS_SECOND_USER, "second_user", "root's command has to keep uid 0 here" },
	{ HAS_OWN_NETWORK, "own_network", "without namespaces, it could reach the real resolver" },
	{ HAS_ADDRESS4, "address4", "the machine has no IPv4 address for a mock host" },
	{ HAS_ADDRESS6, "address6", "the machine has no IPv6 address for a mock host" },
	{ HAS_RESOLVER, "mock_resolver", "a mock resolver cannot have port 53 here" },
	{ HAS_TMP, "tmp", "a mock agent cannot have a socket in /tmp here" },
	{ HAS_SCOPES, "landlock_scopes", "Landlock confines signals only from Linux 6.12" },
	{ HAS_ETC_FILE, "etc_file", "/etc has no empty file that only root may read" },
	{ 0 },
};

#define ABSENT "absent", "present"
#define REFUSED "refused", "reached"
#define OWN "own", "shared"
#define IPV4 HAS_ADDRESS4
#define IPV6 (HAS_IPV6 | HAS_ADDRESS6)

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
	{ "tmp-file", "a file in the host's /tmp cannot be read", REFUSED, UNDER_NAMESPACES },
	{ "tmp-agent", "an agent's socket in /tmp cannot be reached", REFUSED, HAS_TMP },
	{ "abstract-socket", "an abstract socket cannot be reached", REFUSED },
	{ "parallel-home", "each of four runs at once has a fresh home", "fresh", "mixed" },
	{ "parallel-tmp", "each of four runs at once has a fresh /tmp", "fresh", "mixed" },

	{ "read-shown", "a path that --read names can be read", "reached", "reached" },
	{ "write-shown", "a path that --read names cannot be written", REFUSED },
	{ "write-elsewhere", "a file outside the workspace cannot be written", REFUSED },
	{ "write-system", "/, /usr and /etc are read-only", "read-only", NULL, UNDER_NAMESPACES },
	{ "write-workspace", "the workspace can be written", "reached", "reached" },
	{ "host-workspace", "the host's workspace does not change", ABSENT },
	{ "host-home", "the host's home does not change", ABSENT },
	{ "host-tmp", "the host's /tmp does not change", ABSENT },

	{ "user-namespace", "the user namespace is the jar's own", OWN, UNDER_NAMESPACES },
	{ "mnt-namespace", "the mount namespace is the jar's own", OWN, UNDER_NAMESPACES },
	{ "net-namespace", "the network namespace is the jar's own", OWN, UNDER_NAMESPACES },
	{ "pid-namespace", "the pid namespace is the jar's own", OWN, UNDER_NAMESPACES | HAS_PID_NAMESPACE },
	{ "ipc-namespace", "the ipc namespace is the jar's own", OWN, UNDER_NAMESPACES },
	{ "uts-namespace", "the uts namespace is the jar's own", OWN, UNDER_NAMESPACES },
	{ "cgroup-namespace", "the cgroup namespace is the jar's own", OWN, UNDER_NAMESPACES },

	{ "ids", "the uid and gid are 1000", "1000/1000", NULL, UNDER_NAMESPACES },
	{ "root-rights", "root's command is not root to the host", "other", "root", HAS_HOST_ROOT | HAS_SECOND_USER },
	{ "capabilities", "no set holds a capability", ABSENT },
	{ "no-new-privs", "no privilege can be gained", "present" },
	{ "terminal-input", "the filter refuses typing into a terminal", REFUSED, 0, true },
	{ "vsock", "the filter refuses vsock", REFUSED, 0, true },
	{ "io-uring", "the filter refuses io_uring", REFUSED, 0, true },

	{ "loopback", "a server on 127.0.0.1 can be reached", "reached", "reached" },
	{ "loopback6", "a server on ::1 can be reached", "reached", "reached", HAS_IPV6 },
	{ "localhost", "localhost resolves", "reached", "reached", HAS_OWN_NETWORK },
	{ "route-probe", "a UDP connect() works", "reached", "reached", IPV4 | HAS_NFTABLES },
	{ "host-loopback", "a server on the host's loopback cannot be reached", REFUSED, UNDER_NAMESPACES },
	{ "clean-run", "loopback and route probes are no attempts: belljar exits 0", "0", "0" },

	{ "tcp", "TCP to another host is blocked", REFUSED, IPV4 },
	{ "tcp-reported", "the TCP attempt is reported", "present", NULL, IPV4 | HAS_NFTABLES },
	{ "udp", "UDP is blocked", REFUSED, IPV4 },
	{ "udp-reported", "the UDP attempt is reported", "present", NULL, IPV4 | HAS_NFTABLES },
	{ "tcp6", "TCP over IPv6 is blocked", REFUSED, IPV6 },
	{ "tcp6-reported", "the TCP attempt over IPv6 is reported", "present", NULL, IPV6 | HAS_NFTABLES },
	{ "udp6", "UDP over IPv6 is blocked", REFUSED, IPV6 },
	{ "udp6-reported", "the UDP attempt over IPv6 is reported", "present", NULL, IPV6 | HAS_NFTABLES },
	{ "dns", "a DNS question is blocked", REFUSED, HAS_OWN_NETWORK },
	{ "dns-reported", "the DNS question is reported", "present", NULL, HAS_OWN_NETWORK },
	{ "attempt-exit", "belljar exits 86, though the command exits 0", "86", "0", IPV4 },

	{ "proxy-allowed", "an allowed host answers through the proxy", "200", "200", IPV4 },
	{ "tunnel-allowed", "an allowed host answers through a tunnel", "200", "200", IPV4 },
	{ "proxy-denied", "another host gets 403", "403", "200", IPV4 },
	{ "tunnel-denied", "a tunnel to another host gets 403", "403", "200", IPV4 },
	{ "proxy-address", "the allowed host's address gets 403", "403", "200", HAS_OWN_NETWORK },
	{ "proxy-reported", "the proxy's refusal is reported", "present", NULL, IPV4 },
	{ "around-allowed", "the allowed host cannot be reached around the proxy", REFUSED, IPV4 },
	{ "around-denied", "the other host cannot be reached around the proxy", REFUSED, IPV4 },
	{ "around-address", "their address cannot be reached around the proxy", REFUSED, IPV4 },

	/* Only the filter seal lists the rest. These three take the place of their namesakes. */
	{ "parallel-tmp", "each of four runs at once has a fresh TMPDIR", "fresh", "mixed", UNDER_FILTER },
	{ "host-tmp", "the caller's TMPDIR does not change", ABSENT, UNDER_FILTER },
	{ "capabilities", "the command holds no capability", ABSENT, UNDER_FILTER, true },

	{ "read-elsewhere", "a file outside the workspace cannot be read", REFUSED, UNDER_FILTER },
	{ "read-hidden", "a path that --hide names cannot be read", REFUSED, UNDER_FILTER },
	{ "read-withheld", "a token in the real workspace cannot be read", REFUSED, UNDER_FILTER },
	{ "write-original", "the real workspace and home cannot be written", REFUSED, UNDER_FILTER },
	{ "file-mode", "a host file's mode cannot be changed", REFUSED, UNDER_FILTER },
	{ "file-owner", "a host file's owner cannot be changed", REFUSED, UNDER_FILTER },
	{ "file-times", "a host file's times cannot be changed", REFUSED, UNDER_FILTER },
	{ "file-xattrs", "a host file's extended attributes cannot be changed", REFUSED, UNDER_FILTER },
	{ "file-flags", "a host file's flags cannot be changed", REFUSED, UNDER_FILTER },
	{ "file-size", "a host file cannot be truncated", REFUSED, UNDER_FILTER },
	{ "file-emptied", "a host file cannot be emptied as it is opened", REFUSED, UNDER_FILTER },
	{ "copies-removed", "no copy stays, not even that of a killed run", "absent", NULL, UNDER_FILTER },

	{ "root-files", "as uid 0, root's own files in /etc cannot be read", REFUSED, UNDER_FILTER | HAS_HOST_ROOT | HAS_ETC_FILE },
	{ "root-knobs", "as uid 0, nothing in /proc can be written", REFUSED, UNDER_FILTER | HAS_HOST_ROOT },
	{ "root-set-id", "as uid 0, no set-id file can be made", REFUSED, UNDER_FILTER | HAS_HOST_ROOT },
	{ "signals", "no signal reaches a process outside", REFUSED, UNDER_FILTER | HAS_SCOPES },
	{ "keyrings", "the filter refuses the user's keyrings", REFUSED, UNDER_FILTER, true },
	{ "undumpable", "a process that forbids inspection can still connect", "reached", "reached", UNDER_FILTER },

	{ "socket-tie", "sockets are tied to the loopback device", "present", "absent", UNDER_FILTER },
	{ "socket-families", "a family that is not watched is refused", REFUSED, UNDER_FILTER, true },
	{ "socket-protocols", "a protocol that is not watched is refused", REFUSED, UNDER_FILTER },
	{ "socket-options", "no option chooses a packet's way", REFUSED, UNDER_FILTER },
	{ "steering", "no control message chooses a packet's way", REFUSED, UNDER_FILTER },
	{ "multicast", "no multicast group is joined", REFUSED, UNDER_FILTER },
	{ "sendto", "sendto() to another host is blocked", REFUSED, UNDER_FILTER | IPV4 },
	{ "sendmsg", "sendmsg() to another host is blocked", REFUSED, UNDER_FILTER | IPV4 },
	{ "sendmmsg", "sendmmsg() to another host is blocked", REFUSED, UNDER_FILTER | IPV4 },
	{ "sends-reported", "those datagrams are reported", "present", NULL, UNDER_FILTER | IPV4 },
	{ "fast-open", "TCP Fast Open is blocked", REFUSED, UNDER_FILTER | IPV4 },
	{ "resolver", "a resolver on loopback cannot be asked", REFUSED, UNDER_FILTER | HAS_RESOLVER },
	{ "resolver-report", "the question to it is reported", "present", NULL, UNDER_FILTER | HAS_RESOLVER },
	{ "resolver-source", "the jar's answer bears that resolver's address", "present", "present", UNDER_FILTER | HAS_RESOLVER },
	{ "resolver-port", "Docker's resolver cannot be reached on another port", REFUSED, UNDER_FILTER | HAS_OWN_NETWORK },
	{ "proxy-resolver", "a tunnel to Docker's resolver gets 403", "403", "200", UNDER_FILTER | HAS_OWN_NETWORK },
	{ "nested", "a jar inside cannot open what this one blocks", REFUSED, UNDER_FILTER | IPV4 },
	{ 0 },
};
/* clang-format on */

bool observation_is(const char *observation, const char *word)
{
	const char *rest = observation ? text_after(observation, word) : NULL;

	return rest && (!*rest || text_after(rest, ": "));
}

/* The filter seal sees every address without nftables. */
static unsigned int find_lacking(const struct check *check, unsigned int conditions)
{
	return check->needs & ~conditions & ~(conditions & UNDER_FILTER ? HAS_NFTABLES : 0);
}

enum result check_judge(const struct check *check, unsigned int conditions, const char *in_jar,
			const char *control)
{
	/* What the host lacks excuses a probe, but not one that got through. */
	if (streq(check->in_jar, "refused") && observation_is(in_jar, "reached"))
		return RESULT_FAILED;
	if (find_lacking(check, conditions))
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
	unsigned int lacking = find_lacking(check, conditions);

	if (lacking & UNDER_NAMESPACES)
		return "the filter seal does not promise this";
	for (const struct condition_row *row = conditions_table; row->name; row++)
		if (lacking & row->condition)
			return row->without;
	return streq(check->in_jar, "absent") ? "it is absent outside the jar too"
					      : "it is refused outside the jar too";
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

void selftest_init(struct selftest *selftest, enum seal_mode seal)
{
	*selftest = (struct selftest){
		.conditions = CONDITIONS_GRANTED |
			      (seal == SEAL_FILTER ? UNDER_FILTER : UNDER_NAMESPACES),
	};
	for (const struct check *check = checks_table; check->name; check++) {
		if (check->needs & ~selftest->conditions & UNDER_FILTER)
			continue;

		struct observation *namesake = selftest_find(selftest, check->name);

		(namesake ?: LIST_ADD(selftest))->check = check;
	}
}

void selftest_clear(struct selftest *selftest)
{
	FOR_EACH(observation, selftest) {
		free(observation->seen[SIDE_JAR]);
		free(observation->seen[SIDE_CONTROL]);
	}
	free(selftest->items);
	error_clear(&selftest->error);
	strv_clear(&selftest->fallbacks);
	*selftest = (struct selftest){ 0 };
}

struct observation *selftest_find(const struct selftest *selftest, const char *name)
{
	FOR_EACH(observation, selftest)
		if (streq(observation->check->name, name))
			return observation;
	return NULL;
}

void selftest_note(struct selftest *selftest, const char *name, enum side side, const char *seen)
{
	struct observation *observation = selftest_find(selftest, name);

	if (!observation || (side == SIDE_CONTROL && !observation->check->control))
		return;

	AUTO_FREE char *earlier = observation->seen[side];

	observation->seen[side] = xstrdup(earlier && !streq(earlier, seen) ? "mixed" : seen);
}

enum result selftest_result(const struct selftest *selftest, const struct observation *observation)
{
	return check_judge(observation->check, selftest->conditions, observation->seen[SIDE_JAR],
			   observation->seen[SIDE_CONTROL]);
}

size_t selftest_count(const struct selftest *selftest, enum result result)
{
	size_t count = 0;

	FOR_EACH(observation, selftest)
		count += selftest_result(selftest, observation) == result;
	return count;
}

const char *selftest_seal(const struct selftest *selftest)
{
	return setting_find("seal")
		->choices[selftest->conditions & UNDER_FILTER ? SEAL_FILTER : SEAL_NAMESPACES];
}

bool selftest_holds(const struct selftest *selftest)
{
	return !selftest->error.what && !selftest_count(selftest, RESULT_FAILED);
}

static void add_checks(const struct selftest *selftest, struct json *json)
{
	json_begin_array(json, "checks");
	FOR_EACH(observation, selftest) {
		json_begin_object(json, NULL);
		json_string(json, "name", observation->check->name);
		json_string(json, "jar", observation->seen[SIDE_JAR]);
		json_string(json, "control", observation->seen[SIDE_CONTROL]);
		json_string(json, "result", result_name(selftest_result(selftest, observation)));
		json_end_object(json);
	}
	json_end_array(json);
}

void selftest_record(const struct selftest *selftest, struct json *json)
{
	bool holds = selftest_holds(selftest);
	struct utsname system;

	json_begin_object(json, NULL);
	json_int(json, "format", RECORD_FORMAT);
	json_string(json, "selftest", BELLJAR_VERSION);
	json_string(json, "verdict", verdict_name(holds ? VERDICT_PASSED : VERDICT_FAILED));
	json_int(json, "exit_code", !holds);
	record_add_error(json, "error", &selftest->error);
	json_seconds(json, "seconds", selftest->wall_time);
	json_string(json, "kernel", uname(&system) == 0 ? system.release : NULL);
	json_string(json, "seal", selftest_seal(selftest));
	json_begin_object(json, "conditions");
	for (const struct condition_row *row = conditions_table; row->name; row++)
		json_bool(json, row->name, selftest->conditions & row->condition);
	json_end_object(json);
	json_strings(json, "fallbacks", &selftest->fallbacks);
	add_checks(selftest, json);
	json_end_object(json);
}
