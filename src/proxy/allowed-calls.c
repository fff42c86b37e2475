#include "proxy/allowed-calls.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

#if defined(__x86_64__)
#define ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define ARCH AUDIT_ARCH_AARCH64
#elif defined(__riscv)
#define ARCH AUDIT_ARCH_RISCV64
#endif

/* clang-format off */
#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define PASS BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS)

/* Each finds the call's number in the accumulator, and leaves it there. */
#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), PASS
#define ALLOW_IF(call, argument, test, value)                 \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 4), \
	LOAD(args[argument]), BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, 1), PASS, LOAD(nr)

static const struct sock_filter program[] = {
	LOAD(arch), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARCH, 1, 0), REFUSE, LOAD(nr),

	/* Connections. A look-up also uses netlink, and a daemon's Unix socket. */
	ALLOW(recvfrom), ALLOW(sendto), ALLOW(recvmsg), ALLOW(sendmsg), ALLOW(sendmmsg),
	ALLOW(epoll_pwait), ALLOW(epoll_ctl), ALLOW(epoll_create1), ALLOW(ppoll), ALLOW(pselect6),
	ALLOW(accept4), ALLOW(connect), ALLOW(bind), ALLOW(shutdown),
	ALLOW(getsockname), ALLOW(getpeername), ALLOW(getsockopt), ALLOW(setsockopt),
	ALLOW_IF(socket, 0, BPF_JEQ, AF_INET), ALLOW_IF(socket, 0, BPF_JEQ, AF_INET6),
	ALLOW_IF(socket, 0, BPF_JEQ, AF_UNIX), ALLOW_IF(socket, 0, BPF_JEQ, AF_NETLINK),
	ALLOW_IF(ioctl, 1, BPF_JEQ, FIONREAD), ALLOW_IF(ioctl, 1, BPF_JEQ, FIONBIO),
	ALLOW_IF(ioctl, 1, BPF_JEQ, SIOCOUTQ), ALLOW_IF(ioctl, 1, BPF_JEQ, SIOCOUTQNSD),
	ALLOW_IF(ioctl, 1, BPF_JEQ, SIOCGIFINDEX), ALLOW_IF(ioctl, 1, BPF_JEQ, SIOCGIFNAME),

	/* Files, in its own root. */
	ALLOW(read), ALLOW(readv), ALLOW(pread64), ALLOW(write), ALLOW(writev), ALLOW(lseek),
	ALLOW(openat), ALLOW(close), ALLOW(fcntl), ALLOW(pipe2), ALLOW(getdents64),
	ALLOW(fstat), ALLOW(newfstatat), ALLOW(statx), ALLOW(faccessat), ALLOW(readlinkat),
	ALLOW(renameat2), ALLOW(unlinkat),
#ifdef SYS_renameat
	ALLOW(renameat),
#endif
#ifdef __x86_64__
	ALLOW(epoll_wait), ALLOW(poll), ALLOW(select), ALLOW(open), ALLOW(stat), ALLOW(lstat),
	ALLOW(access), ALLOW(readlink), ALLOW(rename), ALLOW(unlink), ALLOW(time),
#endif

	/* Memory and threads. libc falls back from clone3(), whose flags a filter cannot read. */
	ALLOW(brk), ALLOW(mmap), ALLOW(munmap), ALLOW(mremap), ALLOW(mprotect), ALLOW(madvise),
	ALLOW_IF(clone, 0, BPF_JSET, CLONE_THREAD), ALLOW(futex), ALLOW(set_robust_list),
	ALLOW(rseq), ALLOW(sched_yield), ALLOW(sched_getaffinity), ALLOW(exit), ALLOW(exit_group),
	ALLOW(rt_sigprocmask), ALLOW(rt_sigaction), ALLOW(rt_sigreturn), ALLOW(sigaltstack),
	ALLOW(restart_syscall), ALLOW_IF(prlimit64, 0, BPF_JEQ, 0),

	/* Facts. */
	ALLOW(clock_gettime), ALLOW(gettimeofday), ALLOW(clock_nanosleep), ALLOW(nanosleep),
	ALLOW(getrandom), ALLOW(uname), ALLOW(sysinfo), ALLOW(getpid), ALLOW(gettid),
	ALLOW(getuid), ALLOW(geteuid), ALLOW(getgid), ALLOW(getegid),
	REFUSE,
};
/* clang-format on */

int doors_filter_install(void)
{
	return (int)syscall(
		SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		&(struct sock_fprog){ ARRAY_SIZE(program), (struct sock_filter *)program });
}
