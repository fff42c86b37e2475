#include "base/landlock.h"

#include <stddef.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ASK_VERSION 1
#define RULE_PATH_BENEATH 1
#define LANDLOCK_SOCKETS 9

int landlock_version(void)
{
	return (int)syscall(SYS_landlock_create_ruleset, NULL, 0, ASK_VERSION);
}

int ruleset_open(struct ruleset *ruleset, uint64_t access, uint64_t scopes)
{
	int version = landlock_version();

	if (version < LANDLOCK_TRUNCATES)
		access &= ~ACCESS_TRUNCATE;
	if (version < LANDLOCK_SOCKETS)
		access &= ~ACCESS_SOCKET;

	const struct {
		uint64_t files, network, scopes;
	} attributes = { access, 0, scopes };

	ruleset->access = access;
	ruleset->fd = (int)syscall(SYS_landlock_create_ruleset, &attributes, sizeof(attributes), 0);
	return ruleset->fd < 0 ? -1 : 0;
}

int ruleset_grant(const struct ruleset *ruleset, int fd, uint64_t access)
{
	struct __attribute__((packed)) {
		uint64_t access;
		int32_t fd;
	} rule = { access & ruleset->access, fd };
	struct stat st;

	if (fstat(fd, &st) < 0)
		return -1;
	if (!S_ISDIR(st.st_mode))
		rule.access &= ~(ACCESS_LIST | ACCESS_ENTRIES);
	if (!rule.access)
		return 0;
	return (int)syscall(SYS_landlock_add_rule, ruleset->fd, RULE_PATH_BENEATH, &rule, 0);
}

int ruleset_enforce(int fd)
{
	return (int)syscall(SYS_landlock_restrict_self, fd, 0);
}
