/*
 * no-socket FAMILY PROTOCOL ERRNO COMMAND...: runs COMMAND as on a kernel that lacks that kind of
 * socket. A PROTOCOL of -1 stands for all.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The low half of an argument. */
#define ARGUMENT(n) \
	(offsetof(struct seccomp_data, args[n]) + 4UL * (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))

int main(int argc, char **argv)
{
	if (argc < 5)
		return 2;

	long protocol = strtol(argv[2], NULL, 10);
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 5),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ARGUMENT(0)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, strtol(argv[1], NULL, 10), 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ARGUMENT(2)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, protocol, 0, protocol >= 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | strtol(argv[3], NULL, 10)),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)
		execvp(argv[4], argv + 4);
	perror("no-socket");
	return 1;
}
