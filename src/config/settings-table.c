#include <limits.h>
#include <sys/socket.h>

#include "base/text.h"
#include "config/host-port.h"
#include "config/settings.h"

static int check_env(const char *text, struct error *error)
{
	size_t len = strcspn(text, "=* \t\n");

	if (text[len] == '*' ? !text[len + 1] : len && (!text[len] || text[len] == '='))
		return 0;
	error_set(error, 0, "not a variable");
	return error_remedy(error, "write NAME, 'PREFIX_*' or NAME=VALUE, one at a time");
}

static int check_path(const char *text, struct error *error)
{
	if (strlen(text) < PATH_MAX)
		return 0;
	error_set(error, 0, "a path has at most %d bytes", PATH_MAX - 1);
	return error_remedy(error, "give a shorter one");
}

static int check_fd(const char *text, struct error *error)
{
	uint64_t fd;

	if (text_to_number(text, INT_MAX, &fd))
		return 0;
	error_set(error, 0, "not a descriptor's number");
	return error_remedy(error, "write it like --keep-fd 9");
}

static int check_blackhole(const char *text, struct error *error)
{
	struct host_pattern pattern;

	if (host_pattern_parse(&pattern, text, error) < 0)
		return -1;
	if (pattern.host.family == AF_UNSPEC) {
		error_set(error, 0, "a name has no address in the jar");
		return error_remedy(error, "give the address that the test connects to, such as "
					   "192.0.2.1, or use ignore for a name");
	}
	if (host_is_loopback(&pattern.host) && pattern.prefix >= 8) {
		error_set(error, 0, "loopback is the jar's own");
		return error_remedy(error, "give an address outside, such as 192.0.2.1");
	}
	return 0;
}

#define AT(member) offsetof(struct settings, member)
#define CHOICES(...)              \
	(const char *const[])     \
	{                         \
		__VA_ARGS__, NULL \
	}

/* clang-format off */
const struct setting settings_table[] = {
	{ "env", "NAME[=VALUE]", "pass a variable on, or all of 'PREFIX_*', or set one",
	  SETTING_LIST, AT(env), .check = check_env },
	{ "read", "PATH", "show a host path read-only",
	  SETTING_LIST, AT(read), .check = check_path },
	{ "write", "PATH", "show a host path writable, so that writes last",
	  SETTING_LIST, AT(write), .check = check_path },
	{ "cache", "PATH", "give jars a folder of their own that lasts, such as target",
	  SETTING_LIST, AT(cache), .check = check_path },
	{ "hide", "PATH", "cover a path that would be shown",
	  SETTING_LIST, AT(hide), .check = check_path },
	{ "keep", "GLOB", "copy matching workspace files out after the run",
	  SETTING_LIST, AT(keep), .check = check_path },
	{ "workspace", "DIR", "the project's folder",
	  SETTING_VALUE, AT(workspace), .check = check_path },
	{ "workspace-mode", "MODE", "how the workspace is shown",
	  SETTING_CHOICE, AT(workspace_mode), CHOICES("auto", "overlay", "copy", "empty") },
	{ "timeout", "DURATION", "end the run after this long, such as 90s or 10m",
	  SETTING_DURATION, AT(timeout) },
	{ "tmpfs-size", "SIZE", "limit all that the command writes, such as 2G",
	  SETTING_SIZE, AT(tmpfs_size) },
	{ "keep-fd", "N", "pass a descriptor on",
	  SETTING_LIST, AT(keep_fd), .check = check_fd },
	{ "io-uring", "SWITCH", "let the command use io_uring",
	  SETTING_CHOICE, AT(io_uring), CHOICES("no", "yes") },
	{ "attempts", "ACTION", "what a blocked network attempt does to the run",
	  SETTING_CHOICE, AT(attempts), CHOICES("fail", "stop", "warn") },
	{ "ignore", "HOST[:PORT]", "block and record this host, but do not fail for it",
	  SETTING_LIST, AT(ignore), .check = host_pattern_check },
	{ "blackhole", "HOST[:PORT]", "let this address or range swallow packets, so that connects time out",
	  SETTING_LIST, AT(blackhole), .check = check_blackhole },
	{ "waivers", "SWITCH", "let a test framework waive attempts",
	  SETTING_CHOICE, AT(waivers), CHOICES("yes", "no") },
	{ "fail-on", "FINDING", "also fail for a changed workspace, or for leftover processes",
	  SETTING_CHOICES, AT(fail_on), CHOICES("dirty", "leak") },
	{ "allow", "HOST[:PORT]", "let the command reach this host through belljar's proxy",
	  SETTING_LIST, AT(allow), .check = host_pattern_check },
	{ "forward", "[HOST:]PORT", "let any client reach this service, or a range FIRST-LAST",
	  SETTING_LIST, AT(forward), .check = door_check_forward },
	{ "publish", "[HOSTPORT:]PORT", "show a server in the jar on the host's loopback",
	  SETTING_LIST, AT(publish), .check = door_check_publish },
	{ "proc", "KIND", "use the host's /proc where a container refuses a fresh one",
	  SETTING_CHOICE, AT(proc), CHOICES("fresh", "host") },
	{ "seal", "KIND", "how the jar is sealed; auto also works in a default container",
	  SETTING_CHOICE, AT(seal), CHOICES("namespaces", "filter", "auto") },
	{ NULL },
};
/* clang-format on */
