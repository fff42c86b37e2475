#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/libc.h"
#include "base/text.h"

#define BLANK_NAME "belljar"
#define PROC_FILE_MAX (1 << 20)
#define CALL_STACK_SIZE (16 << 10)

int process_read(int proc, pid_t pid, struct process_info *info)
{
	AUTO_FREE char *path = xasprintf("%d/stat", pid);
	AUTO_FREE char *line = file_read(proc, path, 4096);

	if (!line)
		return -1;

	/* "PID (NAME) STATE PARENT ...", where the name may hold anything, brackets too. */
	const char *open = strchr(line, '('), *close = strrchr(line, ')');

	if (!open || !close || close < open || strlen(close) < sizeof(") S 1") - 1) {
		errno = ESRCH;
		return -1;
	}
	snprintf(info->name, sizeof(info->name), "%.*s", (int)(close - open - 1), open + 1);
	info->state = close[2];
	info->parent = (pid_t)strtol(close + 3, NULL, 10);
	return 0;
}

static int compare_pids(const void *a, const void *b)
{
	return ((const struct descendant *)a)->pid - ((const struct descendant *)b)->pid;
}

/* /proc lists processes by pid. */
static struct processes list_all(void)
{
	AUTO_CLOSEDIR DIR *proc = fd_opendir(AT_FDCWD, "/proc");
	struct processes all = { 0 };

	for (const struct dirent *entry; proc && (entry = fd_readdir(proc));) {
		struct process_info info;
		uint64_t pid;

		if (text_to_number(entry->d_name, INT_MAX, &pid) &&
		    process_read(dirfd(proc), (pid_t)pid, &info) == 0)
			*LIST_ADD(&all) = (struct descendant){ (pid_t)pid, info };
	}
	return all;
}

static bool descends(const struct processes *all, const struct descendant *process, pid_t ancestor)
{
	/* The list is no snapshot, so a reused pid could make a circle. */
	for (size_t steps = 0; process && steps < all->len; steps++) {
		const struct descendant parent = { .pid = process->info.parent };

		if (parent.pid == ancestor)
			return true;
		process = bsearch(&parent, all->items, all->len, sizeof(parent), compare_pids);
	}
	return false;
}

struct processes process_list_descendants(void)
{
	struct processes all = list_all(), processes = { 0 };
	pid_t self = getpid();

	FOR_EACH(process, &all)
		if (descends(&all, process, self))
			*LIST_ADD(&processes) = *process;
	free(all.items);
	return processes;
}

long process_read_number(pid_t pid, const char *file, const char *key, int base)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, file);
	AUTO_FREE char *text = file_read(AT_FDCWD, path, PROC_FILE_MAX);
	const char *field = text ? strstr(text, key) : NULL;

	if (text && !field)
		errno = ENOENT;
	return field ? strtol(field + strlen(key), NULL, base) : -1;
}

char *process_descriptor_path(pid_t pid, int fd)
{
	return xasprintf("/proc/%d/fd/%d", pid, fd);
}

struct child_call {
	int (*function)(const void *data);
	const void *data;
};

static int make_call(void *call)
{
	const struct child_call *self = call;

	return self->function(self->data) < 0 ? errno : 0;
}

/* This is vfork() with a stack of its own, so that a child of vfork() may use it too. */
pid_t process_call(int (*function)(const void *data), const void *data)
{
	alignas(max_align_t) char stack[CALL_STACK_SIZE];

	return clone(make_call, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD,
		     &(struct child_call){ function, data });
}

pid_t process_clone(unsigned long flags, int *pidfd)
{
	/* Not clone3(): containers refuse it, as their filters cannot read its flags. */
	return (pid_t)syscall(SYS_clone, flags | (pidfd ? CLONE_PIDFD : 0) | SIGCHLD, NULL, pidfd,
			      NULL, NULL);
}

int process_result(pid_t pid)
{
	int status = pid < 0 ? -1 : process_wait(pid);

	if (status > 0)
		errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
	return status ? -1 : 0;
}

int process_wait(pid_t pid)
{
	int status;

	return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 ? -1 : status;
}

#define SMALLEST_PAGE 4096

int process_peek(pid_t pid, uint64_t address, void *data, size_t len)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the task's pointer */
	const struct iovec here = { data, len }, there = { (void *)(uintptr_t)address, len };
	ssize_t done = process_vm_readv(pid, &here, 1, &there, 1, 0);

	if (done >= 0)
		errno = EFAULT;
	return done == (ssize_t)len ? 0 : -1;
}

int process_poke(pid_t pid, uint64_t address, const void *data, size_t len)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the task's pointer */
	const struct iovec here = { (void *)data, len },
			   there = { (void *)(uintptr_t)address, len };
	ssize_t done = process_vm_writev(pid, &here, 1, &there, 1, 0);

	if (done >= 0)
		errno = EFAULT;
	return done == (ssize_t)len ? 0 : -1;
}

char *process_peek_text(pid_t pid, uint64_t address)
{
	char text[PATH_MAX + SMALLEST_PAGE];

	/* The page after its end may not be there. */
	for (size_t done = 0, len; done < PATH_MAX; done += len) {
		len = SMALLEST_PAGE - (address + done) % SMALLEST_PAGE;
		if (process_peek(pid, address + done, text + done, len) < 0)
			return NULL;
		if (memchr(text + done, '\0', len) && strlen(text) < PATH_MAX)
			return xstrdup(text);
	}
	errno = ENAMETOOLONG;
	return NULL;
}

int process_exit_code(int status)
{
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

#define SIGNAL(name) [SIG##name] = #name

/* clang-format off */
static const char *const signals[] = {
	SIGNAL(HUP), SIGNAL(INT), SIGNAL(QUIT), SIGNAL(ILL), SIGNAL(TRAP), SIGNAL(ABRT),
	SIGNAL(BUS), SIGNAL(FPE), SIGNAL(KILL), SIGNAL(USR1), SIGNAL(SEGV), SIGNAL(USR2),
	SIGNAL(PIPE), SIGNAL(ALRM), SIGNAL(TERM), SIGNAL(STKFLT), SIGNAL(CHLD), SIGNAL(CONT),
	SIGNAL(STOP), SIGNAL(TSTP), SIGNAL(TTIN), SIGNAL(TTOU), SIGNAL(URG), SIGNAL(XCPU),
	SIGNAL(XFSZ), SIGNAL(VTALRM), SIGNAL(PROF), SIGNAL(WINCH), SIGNAL(POLL), SIGNAL(PWR),
	SIGNAL(SYS),
};
/* clang-format on */

const char *process_signal_name(int number)
{
	return (size_t)number < ARRAY_SIZE(signals) ? signals[number] : NULL;
}

void process_suffer(int number)
{
	sigset_t set, old;

	sigemptyset(&set);
	sigaddset(&set, number);
	signal(number, SIG_DFL);
	kill(getpid(), number);
	sigprocmask(SIG_UNBLOCK, &set, &old);
	sigprocmask(SIG_SETMASK, &old, NULL);
}

int process_become(uid_t uid, gid_t gid)
{
	if (getgroups(0, NULL) != 0 && setgroups(0, NULL) < 0)
		return -1;
	return setresgid(gid, gid, gid) ?: setresuid(uid, uid, uid);
}

int process_drop_rights(void)
{
	/* The ambient set goes with the permitted one. */
	cap_t none = cap_init();
	int result = none ? cap_set_proc(none) : -1;

	cap_free(none);
	if (result < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return -1;
	return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
}

void process_forget_caller(void)
{
	/* The kernel lays out the arguments, the environment and the program's path in a row. */
	uintptr_t start = (uintptr_t)program_invocation_name, end = getauxval(AT_EXECFN);

	for (char **entry = environ; entry && *entry; entry++)
		explicit_bzero(*entry, strlen(*entry));
	if (end > start + sizeof(BLANK_NAME)) {
		explicit_bzero(program_invocation_name, end - start);
		memcpy(program_invocation_name, BLANK_NAME, sizeof(BLANK_NAME));
	}
	clearenv();
}
