/*
 * fail-call LOG PROCESS CALL NTH ERRNO PROGRAM...: runs PROGRAM, and fails one system call in it or
 * in a descendant: the NTH, from 0, with the number CALL that the PROCESS makes. A process is named
 * by its pid less PROGRAM's, so nothing else may fork in this pid namespace meanwhile. LOG gets
 * "PROCESS CALL FAILED" for the call that fails; with a CALL of -1, for all calls.
 *
 * A descendant that starts another program is left alone from then on. That, and hitting one
 * process only, is what strace's injection cannot do.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROCESSES_MAX 64
#define EXIT_OWN 99
#define NOTIFY_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SYNC_WAKE_UP 1UL

struct injector {
	atomic_int listener;
	int log;
	long process, call, nth, error;
	unsigned int first_pid;
	bool spared[PROCESSES_MAX];
};

static bool must_fail(struct injector *self, unsigned int pid, int call)
{
	if (!self->first_pid)
		self->first_pid = pid;

	unsigned int i = pid - self->first_pid;

	if (i >= PROCESSES_MAX)
		abort();
	if (self->spared[i])
		return false;

	bool fails = i == self->process && call == self->call && self->nth-- == 0;

	self->spared[i] = i > 0 && call == SYS_execve && !fails;
	if (fails || self->call < 0)
		dprintf(self->log, "%u %d %d\n", i, call, fails);
	return fails;
}

static void *answer_calls(void *data)
{
	struct injector *self = data;

	while (!self->listener)
		usleep(100);
	/* From Linux 6.6, this spares each call two trips to another CPU. */
	ioctl(self->listener, NOTIFY_SET_FLAGS, SYNC_WAKE_UP);
	for (;;) {
		struct seccomp_notif call = { 0 };

		if (ioctl(self->listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
			continue;

		struct seccomp_notif_resp answer = { .id = call.id };

		if ((pid_t)call.pid != getpid() && must_fail(self, call.pid, call.data.nr))
			answer.error = (int)-self->error;
		else
			answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
		ioctl(self->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
	}
	return NULL;
}

static int listen_to(long call)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_execve, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, call >= 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
			    &(struct sock_fprog){ sizeof(filter) / sizeof(*filter), filter });
}

int main(int argc, char **argv)
{
	FILE *log = argc > 6 ? fopen(argv[1], "we") : NULL;
	static struct injector self;
	pthread_t thread;
	int status;

	if (!log)
		return EXIT_OWN;
	self.log = fileno(log);
	self.process = strtol(argv[2], NULL, 10);
	self.call = strtol(argv[3], NULL, 10);
	self.nth = strtol(argv[4], NULL, 10);
	self.error = strtol(argv[5], NULL, 10);

	/* The thread is older than the filter, so its own calls go through. */
	if (pthread_create(&thread, NULL, answer_calls, &self) ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		_exit(EXIT_OWN);
	self.listener = listen_to(self.call);

	/* fork() would hold locks that the thread needs, and need the thread to release them. */
	long pid = self.listener < 0 ? -1 : syscall(SYS_clone, SIGCHLD, NULL, NULL, NULL, NULL);

	if (pid == 0)
		execv(argv[6], argv + 6);
	if (pid <= 0 || waitpid((pid_t)pid, &status, 0) < 0)
		_exit(EXIT_OWN);
	_exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}
