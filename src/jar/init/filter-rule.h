/* How a row of a seccomp filter's table is written. */
#pragma once

#include <endian.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <stddef.h>
#include <sys/syscall.h>

#define NONE (-1) /* the ABI has no such call */

/* The native ABI, and the 32-bit one beside it. A call of any other ABI fails with ENOSYS. */
#if defined(__x86_64__) && !defined(__ILP32__)
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#define COMPAT_ARCH AUDIT_ARCH_I386
#define COMPAT(i386_number, arm_number) (i386_number)
#elif defined(__aarch64__) && __BYTE_ORDER == __LITTLE_ENDIAN
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#define COMPAT_ARCH AUDIT_ARCH_ARM
#define COMPAT(i386_number, arm_number) (arm_number)
#elif defined(__riscv) && __riscv_xlen == 64
#define NATIVE_ARCH AUDIT_ARCH_RISCV64
#define COMPAT(i386_number, arm_number) NONE
#else
#error "add this architecture's ABIs and their calls to the filter"
#endif

#ifdef __x86_64__
#define LEGACY(call) SYS_##call
#else
#define LEGACY(call) NONE
#endif

/* The tests besides BPF_JEQ and BPF_JSET. */
enum {
	/* BPF_JSET on the mode of open(), which counts only if the flags before it create. */
	TEST_CREATES = -1,
	TEST_NOT_NULL = -2,
	TEST_OPTION = -3,    /* BPF_JEQ, on the level before it too: the value is an OPTION() */
	TEST_TRUNCATES = -4, /* BPF_JEQ, on O_TRUNC and the access mode in the flags of open() */
};

#define OPTION(level, name) ((level) << 16 | (name))

/* In place of an errno. Unless a listener takes the call, the rule is skipped; or it is allowed. */
#define SKIPPED (-1)
#define ALLOWED (-2)

/* The first that matches decides. */
struct rule {
	unsigned int set;
	int number[2]; /* native, 32-bit */
	int error;
	/* With a test, the rule holds only if an argument equals a value, or has a bit of it. */
	int test;
	int argument;
	unsigned int value;
	int call; /* its name for a listener, which then takes it; or 0 */
};

struct rules {
	const struct rule *items;
	size_t len;
};

/* The name of the call that a listener was handed, or 0. */
int rules_name_call(const struct rules *rules, unsigned int arch, int number);
