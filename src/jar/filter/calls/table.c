/* The calls that the filter seal refuses, fakes or hands to init. All others run untouched. */
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <netinet/in.h>
#include <sys/prctl.h>

#include "jar/filter/calls/traps.h"

#define TRAP(native, compat, name, ...)                                            \
	{                                                                          \
		FILTER_SEAL, { native, compat }, ENOSYS, __VA_ARGS__.call = (name) \
	}
/* An errno of 0 is a result of 0. */
#define ANSWER(native, compat, error, ...)                          \
	{                                                           \
		FILTER_SEAL, { native, compat }, error, __VA_ARGS__ \
	}
#define FAMILY(family) ANSWER(SYS_socket, COMPAT(359, 281), ALLOWED, BPF_JEQ, 0, family)
#define SET_OPTION(level, name, error) \
	ANSWER(SYS_setsockopt, COMPAT(366, 294), error, TEST_OPTION, 2, OPTION(level, name))
#define TRUNCATION(native, compat, argument, mode)                                             \
	{                                                                                      \
		FILTER_BLIND_TRUNCATION, { native, compat }, EACCES, TEST_TRUNCATES, argument, \
			O_TRUNC | (mode)                                                       \
	}

/* clang-format off */
static const struct rule rules[] = {
	TRAP(SYS_prctl, 172, TRAP_ASK, BPF_JEQ, 0, ASK_FILTER_JAR,),
	/* init could not read the calls of a process that is not dumpable. */
	ANSWER(SYS_prctl, 172, 0, BPF_JEQ, 0, PR_SET_DUMPABLE),

	FAMILY(AF_UNIX), FAMILY(AF_NETLINK), FAMILY(AF_ALG),
	TRAP(SYS_socket, COMPAT(359, 281), TRAP_SOCKET),
	/* Besides AF_UNIX, only this family makes pairs. Its sockets can reach other machines. */
	TRAP(SYS_socketpair, COMPAT(360, 288), TRAP_SOCKETPAIR, BPF_JEQ, 0, AF_TIPC,),
	TRAP(NONE, COMPAT(102, NONE), TRAP_SOCKETCALL),
	TRAP(SYS_connect, COMPAT(362, 283), TRAP_CONNECT),
	/* send(), write() and their kin on an open connection have no address, and are not trapped. */
	TRAP(SYS_sendto, COMPAT(369, 290), TRAP_SENDTO, TEST_NOT_NULL, 4,),
	TRAP(SYS_sendmsg, COMPAT(370, 296), TRAP_SENDMSG),
	TRAP(SYS_sendmmsg, COMPAT(345, 374), TRAP_SENDMMSG),
	/* As musl and c-ares make them, which check whom an answer of DNS is from. */
	TRAP(SYS_recvfrom, COMPAT(371, 292), TRAP_RECVFROM, TEST_NOT_NULL, 4,),
	TRAP(SYS_recvmsg, COMPAT(372, 297), TRAP_RECVMSG, BPF_JEQ, 2, 0,),

	/* These choose a packet's way. */
	TRAP(SYS_setsockopt, COMPAT(366, 294), TRAP_SETSOCKOPT, TEST_OPTION, 2, OPTION(SOL_SOCKET, SO_BINDTODEVICE),),
	TRAP(SYS_setsockopt, COMPAT(366, 294), TRAP_SETSOCKOPT, TEST_OPTION, 2, OPTION(SOL_SOCKET, SO_BINDTOIFINDEX),),
	SET_OPTION(SOL_IP, IP_OPTIONS, EPERM), SET_OPTION(SOL_IP, IP_UNICAST_IF, EPERM),
	SET_OPTION(SOL_IPV6, IPV6_RTHDR, EPERM), SET_OPTION(SOL_IPV6, IPV6_UNICAST_IF, EPERM),
	SET_OPTION(SOL_IPV6, IPV6_2292PKTOPTIONS, EPERM),
	/* The kernel would tell the network of the new member. */
	SET_OPTION(SOL_IP, IP_ADD_MEMBERSHIP, 0), SET_OPTION(SOL_IP, IP_ADD_SOURCE_MEMBERSHIP, 0),
	SET_OPTION(SOL_IP, MCAST_JOIN_GROUP, 0), SET_OPTION(SOL_IP, MCAST_JOIN_SOURCE_GROUP, 0),
	SET_OPTION(SOL_IPV6, IPV6_JOIN_GROUP, 0), SET_OPTION(SOL_IPV6, MCAST_JOIN_GROUP, 0),
	SET_OPTION(SOL_IPV6, MCAST_JOIN_SOURCE_GROUP, 0),
	SET_OPTION(SOL_IP, IP_DROP_MEMBERSHIP, 0), SET_OPTION(SOL_IP, MCAST_LEAVE_GROUP, 0),
	SET_OPTION(SOL_IPV6, IPV6_LEAVE_GROUP, 0), SET_OPTION(SOL_IPV6, MCAST_LEAVE_GROUP, 0),
	SET_OPTION(SOL_IP, IP_DROP_SOURCE_MEMBERSHIP, 0), SET_OPTION(SOL_IP, MCAST_LEAVE_SOURCE_GROUP, 0),
	SET_OPTION(SOL_IPV6, MCAST_LEAVE_SOURCE_GROUP, 0),

	/* Landlock lets all of these pass, and truncate() too before Linux 6.2. */
	TRAP(LEGACY(chmod), 15, TRAP_CHMOD),
	TRAP(SYS_fchmod, 94, TRAP_FCHMOD),
	TRAP(SYS_fchmodat, COMPAT(306, 333), TRAP_FCHMODAT),
	TRAP(452, 452, TRAP_FCHMODAT2),
	TRAP(LEGACY(chown), 182, TRAP_BY_PATH), TRAP(NONE, 212, TRAP_BY_PATH),
	TRAP(LEGACY(lchown), 16, TRAP_BY_LINK), TRAP(NONE, 198, TRAP_BY_LINK),
	TRAP(SYS_fchown, 95, TRAP_BY_FD), TRAP(NONE, 207, TRAP_BY_FD),
	TRAP(SYS_fchownat, COMPAT(298, 325), TRAP_FCHOWNAT),
	TRAP(LEGACY(utime), COMPAT(30, NONE), TRAP_BY_PATH),
	TRAP(LEGACY(utimes), COMPAT(271, 269), TRAP_BY_PATH),
	TRAP(LEGACY(futimesat), COMPAT(299, 326), TRAP_FUTIMESAT),
	TRAP(SYS_utimensat, COMPAT(320, 348), TRAP_UTIMENSAT), TRAP(NONE, 412, TRAP_UTIMENSAT),
	TRAP(SYS_setxattr, 226, TRAP_BY_PATH), TRAP(SYS_removexattr, 235, TRAP_BY_PATH),
	TRAP(SYS_lsetxattr, 227, TRAP_BY_LINK), TRAP(SYS_lremovexattr, 236, TRAP_BY_LINK),
	TRAP(SYS_fsetxattr, 228, TRAP_BY_FD), TRAP(SYS_fremovexattr, 237, TRAP_BY_FD),
	TRAP(SYS_truncate, 92, TRAP_BY_PATH), TRAP(NONE, 193, TRAP_BY_PATH),
	TRAP(SYS_ioctl, 54, TRAP_BY_FD, BPF_JEQ, 1, FS_IOC_SETFLAGS,),
	TRAP(SYS_ioctl, 54, TRAP_BY_FD, BPF_JEQ, 1, FS_IOC32_SETFLAGS,),
	TRAP(SYS_ioctl, 54, TRAP_BY_FD, BPF_JEQ, 1, FS_IOC_FSSETXATTR,),
	/* setxattrat(), removexattrat() and file_setattr(): programs fall back to those above. */
	ANSWER(463, 463, ENOSYS), ANSWER(466, 466, ENOSYS), ANSWER(469, 469, ENOSYS),

	/* Nor does it see these then. With both bits, a file is opened for ioctl() alone. */
	TRUNCATION(LEGACY(open), 5, 1, O_RDONLY), TRUNCATION(LEGACY(open), 5, 1, O_WRONLY | O_RDWR),
	TRUNCATION(SYS_openat, COMPAT(295, 322), 2, O_RDONLY),
	TRUNCATION(SYS_openat, COMPAT(295, 322), 2, O_WRONLY | O_RDWR),

	ANSWER(SYS_prlimit64, COMPAT(340, 369), ALLOWED, BPF_JEQ, 0, 0),
	TRAP(SYS_prlimit64, COMPAT(340, 369), TRAP_PRLIMIT, TEST_NOT_NULL, 2,),

	TRAP(SYS_getdents64, COMPAT(220, 217), TRAP_GETDENTS), TRAP(LEGACY(getdents), 141, TRAP_GETDENTS),
	TRAP(NONE, COMPAT(89, NONE), TRAP_GETDENTS), /* readdir() */

	/* Its flags and its mode lie in memory. */
	{ FILTER_BLIND_TRUNCATION, { SYS_openat2, 437 }, ENOSYS, .call = TRAP_OPENAT2 },
	{ FILTER_NEW_SET_ID, { SYS_openat2, 437 }, ENOSYS, .call = TRAP_OPENAT2 },
};
/* clang-format on */

const struct rules traps_rules = { rules, ARRAY_SIZE(rules) };
