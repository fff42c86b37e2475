#include "jar/init/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/net.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

#ifndef SYS_renameat
#define SYS_renameat NONE
#endif

/* Since Linux 5.19: no signal handler cuts a call short that the listener has begun on. */
#define FLAG_WAIT_KILLABLE (1UL << 5)

/* x32 shares the architecture of x86-64, and sets this bit in a call's number. */
#define X32_BIT 0x40000000
#define SET_ID (S_ISUID | S_ISGID)

/* clang-format off */
static const struct rule common[] = {
	{ FILTER_BASE, { SYS_ioctl, COMPAT(54, 54) }, EPERM, BPF_JEQ, 1, TIOCSTI },
	{ FILTER_BASE, { SYS_ioctl, COMPAT(54, 54) }, EPERM, BPF_JEQ, 1, TIOCLINUX },
	{ FILTER_BASE, { SYS_socket, COMPAT(359, 281) }, EAFNOSUPPORT, BPF_JEQ, 0, AF_VSOCK },
	/* socketcall() keeps the family in memory, where a filter cannot look. */
	{ FILTER_SOCKETCALL, { NONE, COMPAT(102, NONE) }, ENOSYS, BPF_JEQ, 0, SYS_SOCKET, CALL_SOCKETCALL },

	{ FILTER_LISTEN, { LEGACY(rename), 38 }, SKIPPED, .call = CALL_RENAME },
	{ FILTER_LISTEN, { SYS_renameat, COMPAT(302, 329) }, SKIPPED, .call = CALL_RENAMEAT },
	{ FILTER_LISTEN, { SYS_renameat2, COMPAT(353, 382) }, SKIPPED, .call = CALL_RENAMEAT2 },
	{ FILTER_LISTEN, { SYS_ioctl, COMPAT(54, 54) }, SKIPPED, BPF_JEQ, 1, TIOCSPGRP, CALL_TCSETPGRP },

	/* An errno of 0 is a result of 0: the list is empty. */
	{ FILTER_GROUPS, { SYS_getgroups, 205 }, 0 },

	{ FILTER_IO_URING, { SYS_io_uring_setup, 425 }, ENOSYS },
	{ FILTER_IO_URING, { SYS_io_uring_enter, 426 }, ENOSYS },
	{ FILTER_IO_URING, { SYS_io_uring_register, 427 }, ENOSYS },

	{ FILTER_SET_ID, { LEGACY(chmod), 15 }, EPERM, BPF_JSET, 1, SET_ID, CALL_CHMOD },
	{ FILTER_SET_ID, { SYS_fchmod, 94 }, EPERM, BPF_JSET, 1, SET_ID, CALL_FCHMOD },
	{ FILTER_SET_ID, { SYS_fchmodat, COMPAT(306, 333) }, EPERM, BPF_JSET, 2, SET_ID, CALL_FCHMODAT },
	{ FILTER_SET_ID, { 452, 452 } /* fchmodat2 */, EPERM, BPF_JSET, 2, SET_ID, CALL_FCHMODAT2 },
	{ FILTER_NEW_SET_ID, { LEGACY(creat), 8 }, EPERM, BPF_JSET, 1, SET_ID },
	{ FILTER_NEW_SET_ID, { LEGACY(mknod), 14 }, EPERM, BPF_JSET, 1, SET_ID },
	{ FILTER_NEW_SET_ID, { SYS_mknodat, COMPAT(297, 324) }, EPERM, BPF_JSET, 2, SET_ID },
	{ FILTER_NEW_SET_ID, { LEGACY(open), 5 }, EPERM, TEST_CREATES, 2, SET_ID },
	{ FILTER_NEW_SET_ID, { SYS_openat, COMPAT(295, 322) }, EPERM, TEST_CREATES, 3, SET_ID },
	/* The mode of openat2() and the name of an attribute are in memory too. */
	{ FILTER_SET_ID, { SYS_openat2, 437 }, ENOSYS },
	{ FILTER_SET_ID, { SYS_setxattr, 226 }, ENOTSUP, .call = CALL_SETXATTR },
	{ FILTER_SET_ID, { SYS_lsetxattr, 227 }, ENOTSUP, .call = CALL_LSETXATTR },
	{ FILTER_SET_ID, { SYS_fsetxattr, 228 }, ENOTSUP, .call = CALL_FSETXATTR },
	{ FILTER_SET_ID, { 463, 463 } /* setxattrat */, ENOTSUP },
	{ FILTER_SET_ID, { SYS_mount, 21 }, SKIPPED, .call = CALL_MOUNT },
	{ FILTER_SET_ID, { SYS_fsopen, 430 }, SKIPPED, .call = CALL_MOUNT },

	{ FILTER_KEYS, { SYS_add_key, COMPAT(286, 309) }, ENOSYS },
	{ FILTER_KEYS, { SYS_request_key, COMPAT(287, 310) }, ENOSYS },
	{ FILTER_KEYS, { SYS_keyctl, COMPAT(288, 311) }, ENOSYS },
};
/* clang-format on */

static const struct rules common_rules = { common, ARRAY_SIZE(common) };

static void emit(struct filter *program, int code, unsigned int value, int if_true, int if_false)
{
	*LIST_ADD(program) = (struct sock_filter)BPF_JUMP(code, value, if_true, if_false);
}

static void emit_load(struct filter *program, size_t offset)
{
	emit(program, BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
}

static size_t argument_offset(int argument)
{
	return offsetof(struct seccomp_data, args) + argument * sizeof(__u64);
}

/* The low half only: the kernel ignores the rest of these arguments, so we must too. */
static void emit_load_argument(struct filter *program, int argument)
{
	emit_load(program, argument_offset(argument));
}

static void emit_refusal(struct filter *program, int error)
{
	emit(program, BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error, 0, 0);
}

/* It goes on with the next instruction if the test holds, and else skips that one. */
static void emit_test(struct filter *program, const struct rule *rule)
{
	const int equals = BPF_JMP | BPF_JEQ | BPF_K, has_bit = BPF_JMP | BPF_JSET | BPF_K;
	unsigned int value = rule->value;

	if (rule->test == TEST_CREATES) {
		emit_load_argument(program, rule->argument - 1);
		emit(program, has_bit, O_CREAT | (O_TMPFILE & ~O_DIRECTORY), 0, 3);
	} else if (rule->test == TEST_OPTION) {
		emit_load_argument(program, rule->argument - 1);
		emit(program, equals, value >> 16, 0, 3);
		value &= UINT16_MAX;
	} else if (rule->test == TEST_NOT_NULL) {
		value = UINT32_MAX;
		emit_load(program, argument_offset(rule->argument) + sizeof(__u32));
		emit(program, has_bit, value, 2, 0);
	}
	emit_load_argument(program, rule->argument);
	if (rule->test == TEST_TRUNCATES)
		emit(program, BPF_ALU | BPF_AND | BPF_K, O_TRUNC | O_WRONLY | O_RDWR, 0, 0);

	bool whole =
		rule->test == BPF_JEQ || rule->test == TEST_OPTION || rule->test == TEST_TRUNCATES;

	emit(program, whole ? equals : has_bit, value, 0, 1);
}

/* Finds the call's number in the accumulator, and leaves it there. */
static void emit_rule(struct filter *program, const struct rule *rule, int number)
{
	bool heard = rule->call && filter_listens(program->sets);
	size_t start = program->len;

	if (!heard && rule->error == SKIPPED)
		return;
	emit(program, BPF_JMP | BPF_JEQ | BPF_K, number, 0, 0);
	if (rule->test)
		emit_test(program, rule);
	if (heard || rule->error == ALLOWED)
		emit(program, BPF_RET | BPF_K, heard ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ALLOW,
		     0, 0);
	else
		emit_refusal(program, rule->error);
	if (rule->test)
		emit_load(program, offsetof(struct seccomp_data, nr));
	program->items[start].jf = program->len - start - 1;
}

static void emit_rules(struct filter *program, const struct rules *rules, int abi)
{
	FOR_EACH(rule, rules)
		if ((rule->set & program->sets) && rule->number[abi] != NONE)
			emit_rule(program, rule, rule->number[abi]);
}

/* Finds the architecture in the accumulator, and leaves it there if it is another. */
static void emit_abi(struct filter *program, const struct rules *more, unsigned int arch, int abi)
{
	emit(program, BPF_JMP | BPF_JEQ | BPF_K, arch, 1, 0);

	size_t start = program->len;

	emit(program, BPF_JMP | BPF_JA, 0, 0, 0);
	emit_load(program, offsetof(struct seccomp_data, nr));
	emit(program, BPF_JMP | BPF_JGE | BPF_K, X32_BIT, 0, 1);
	emit_refusal(program, ENOSYS);
	emit_rules(program, &common_rules, abi);
	if (more)
		emit_rules(program, more, abi);
	emit(program, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);
	program->items[start].k = program->len - start - 1;
}

struct filter filter_make(unsigned int sets, const struct rules *more)
{
	struct filter program = { .sets = sets };

	emit_load(&program, offsetof(struct seccomp_data, arch));
	emit_abi(&program, more, NATIVE_ARCH, 0);
#ifdef COMPAT_ARCH
	emit_abi(&program, more, COMPAT_ARCH, 1);
#endif
	emit_refusal(&program, ENOSYS);
	return program;
}

void filter_clear(struct filter *filter)
{
	free(filter->items);
}

static int load(const struct filter *filter, unsigned long flags)
{
	/* Without SPEC_ALLOW, older kernels slow a filtered process down to mitigate Spectre. */
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			    flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW,
			    &(struct sock_fprog){ filter->len, filter->items });
}

int filter_load(const struct filter *filter)
{
	if (!filter_listens(filter->sets))
		return load(filter, 0);

	int listener = load(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER | FLAG_WAIT_KILLABLE);

	return listener < 0 && errno == EINVAL ? load(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER)
					       : listener;
}

int filter_install(unsigned int sets)
{
	AUTO_FILTER struct filter filter = filter_make(sets, NULL);

	return filter_load(&filter);
}

int rules_name_call(const struct rules *rules, unsigned int arch, int number)
{
	FOR_EACH(rule, rules)
		if (rule->call && rule->number[arch != NATIVE_ARCH] == number)
			return rule->call;
	return 0;
}

enum call_name filter_name_call(unsigned int arch, int number)
{
	return rules_name_call(&common_rules, arch, number);
}
