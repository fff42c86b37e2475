#include "jar/init/privileges.h"

#include <errno.h>
#include <linux/keyctl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "jar/init/filter.h"

#define INIT_NAME "belljar"
#define LANDLOCK_SCOPE_SIGNALS 2

/*
 * A container may refuse the call, and a user's quota of keys may be used up. The caller's
 * keyring is then still within reach, and the filter has to refuse all use of keys.
 */
static bool join_new_keyring(void)
{
	return syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL) >= 0;
}

static int empty_bounding_set(void)
{
	for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
		if (cap_drop_bound(capability) < 0)
			return -1;
	return 0;
}

static int drop_capabilities(void)
{
	/* The ambient set goes with the permitted one. */
	cap_t none = cap_init();
	int result = none ? cap_set_proc(none) : -1;

	cap_free(none);
	return result;
}

static int install(unsigned int sets, struct error *error)
{
	if (filter_install(sets) < 0)
		return error_set(error, errno, "cannot install the seccomp filter");
	return 0;
}

int privileges_limit(const struct jar *jar, struct error *error)
{
	unsigned int sets = FILTER_BASE;

	if (jar->plan->settings->io_uring != IO_URING_YES)
		sets |= FILTER_IO_URING;
	if (jar->listening == LISTENING_NONE) {
		jar_note_fallback(jar, FALLBACK_NO_LISTENER, 0);
		sets |= FILTER_SOCKETCALL;
	}
	if (!jar->plan->caller.shifted)
		sets |= FILTER_GROUPS;
	if (empty_bounding_set() < 0)
		return error_set(error, errno, "cannot drop the capabilities");
	return install(sets, error);
}

unsigned int privileges_command_rules(const struct jar *jar, bool writes_as_root)
{
	return (jar->listening == LISTENING_OWN ? FILTER_LISTEN | FILTER_SOCKETCALL : 0) |
	       (writes_as_root ? FILTER_SET_ID | FILTER_IO_URING : 0);
}

int privileges_drop(const struct jar *jar, struct error *error)
{
	unsigned int sets = 0;

	if (!join_new_keyring()) {
		jar_note_fallback(jar, FALLBACK_NO_KEYRING, errno);
		sets |= FILTER_KEYS;
	}
	if (drop_capabilities() < 0)
		return error_set(error, errno, "cannot drop the capabilities");
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return error_set(error, errno, "cannot set no_new_privs");
	/* The command has init's uid, and could else read its memory and take its descriptors. */
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return error_set(error, errno, "cannot close init to inspection");
	return sets ? install(sets, error) : 0;
}

void privileges_forget_caller(void)
{
	/* The kernel lays out the arguments, the environment and the program's path in a row. */
	uintptr_t start = (uintptr_t)program_invocation_name, end = getauxval(AT_EXECFN);

	for (char **entry = environ; entry && *entry; entry++)
		explicit_bzero(*entry, strlen(*entry));
	if (end > start + sizeof(INIT_NAME)) {
		explicit_bzero(program_invocation_name, end - start);
		memcpy(program_invocation_name, INIT_NAME, sizeof(INIT_NAME));
	}
	clearenv();
}

int privileges_scope_signals(void)
{
	/* With no rule on files, Landlock still allows mounts, and so nested jars. */
	const struct {
		uint64_t files, network, scoped;
	} attr = { .scoped = LANDLOCK_SCOPE_SIGNALS };
	AUTO_CLOSE int ruleset = (int)syscall(SYS_landlock_create_ruleset, &attr, sizeof(attr), 0);

	return ruleset < 0 ? -1 : (int)syscall(SYS_landlock_restrict_self, ruleset, 0);
}
