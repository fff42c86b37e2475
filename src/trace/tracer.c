#include "trace/tracer.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/ptrace.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/libc.h"
#include "base/process.h"
#include "outcome/outcome.h"
#include "trace/traced-calls.h"

#define OPTIONS                                                                                   \
	(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | \
	 PTRACE_O_TRACEEXEC)
#define AT_CALL (SIGTRAP | 0x80)

/* Where NT_PRSTATUS has the result of a call: x0, or else rax or a0. */
#ifdef __aarch64__
#define RESULT_REGISTER 0
#else
#define RESULT_REGISTER 10
#endif

enum tracer_word {
	WORD_FD = 1,
	WORD_UNDONE,
	WORD_UID,
	WORD_GID,
	WORD_UMASK,
	WORD_FIRST_PORT,
	WORD_HOST_NAME,
	WORD_COMMAND
};

struct tracer {
	struct trace trace;
	struct {
		struct traced_call *items;
		size_t len;
	} open; /* the calls that have begun */
};

void tracer_add_words(struct strv *argv, int fd, unsigned int undone)
{
	AUTO_FREE char *start =
		file_read(AT_FDCWD, "/proc/sys/net/ipv4/ip_unprivileged_port_start", 16);
	mode_t mask = umask(0);
	struct utsname host;

	umask(mask);
	uname(&host);
	strv_add(argv, TRACER_NAME);
	strv_printf(argv, "%d", fd);
	strv_printf(argv, "%u", undone);
	strv_printf(argv, "%u", geteuid());
	strv_printf(argv, "%u", getegid());
	strv_printf(argv, "%u", mask);
	strv_add(argv, geteuid() == 0 ? "0" : start ?: "1024");
	strv_add(argv, host.nodename);
}

/* The C libraries' headers and the kernel's cannot both be included. */
static long request(int what, pid_t task, uintptr_t address, uintptr_t data)
{
	return syscall(SYS_ptrace, what, task, address, data);
}

static void set_result(const struct traced_call *call)
{
	uint64_t registers[64];
	struct iovec set = { registers, sizeof(registers) };

	if (request(PTRACE_GETREGSET, call->task, NT_PRSTATUS, (uintptr_t)&set) < 0)
		return;
	registers[RESULT_REGISTER] = call->result;
	request(PTRACE_SETREGSET, call->task, NT_PRSTATUS, (uintptr_t)&set);
}

static bool take_open_call(struct tracer *self, pid_t task, struct traced_call *taken)
{
	FOR_EACH(call, &self->open) {
		if (call->task == task) {
			*taken = *call;
			*call = self->open.items[--self->open.len];
			return true;
		}
	}
	return false;
}

static void on_call(struct tracer *self, pid_t task)
{
	struct ptrace_syscall_info info = { 0 };
	struct traced_call call;
	bool has_begun = take_open_call(self, task, &call);

	request(PTRACE_GET_SYSCALL_INFO, task, sizeof(info), (uintptr_t)&info);
	if (info.op == PTRACE_SYSCALL_INFO_ENTRY && (info.arch & __AUDIT_ARCH_64BIT)) {
		call = (struct traced_call){ task, info.entry.nr };
		memcpy(call.arguments, info.entry.args, sizeof(call.arguments));
		*LIST_ADD(&self->open) = call;
	} else if (info.op == PTRACE_SYSCALL_INFO_EXIT && has_begun) {
		call.result = info.exit.rval;
		trace_call(&self->trace, &call);
		if (call.result != info.exit.rval)
			set_result(&call);
	}
}

static void on_stop(struct tracer *self, pid_t task, int status)
{
	int number = WSTOPSIG(status), event = status >> 16;

	if (number == AT_CALL)
		on_call(self, task);
	else if (event == PTRACE_EVENT_EXEC)
		trace_exec(&self->trace, task);

	/* A process that job control has stopped has to stay so. */
	if (event == PTRACE_EVENT_STOP && number != SIGTRAP)
		request(PTRACE_LISTEN, task, 0, 0);
	else
		request(PTRACE_SYSCALL, task, 0, event || number == AT_CALL ? 0 : number);
}

/* Returns the wait status of @command. What outlives that goes on untraced. */
static int follow(struct tracer *self, pid_t command)
{
	int status = 0;

	for (pid_t task; (task = TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL))) > 0;) {
		if (WIFSTOPPED(status))
			on_stop(self, task, status);
		else if (task == command)
			break;
		else
			take_open_call(self, task, &(struct traced_call){ 0 });
	}
	return status;
}

/* Where ptrace() is refused, the command runs all the same, and there are no clues. */
static pid_t start(char **argv)
{
	int gate[2];
	pid_t pid = pipe2(gate, O_CLOEXEC) < 0 ? -1 : fork();

	if (pid < 0)
		return -1;
	if (pid == 0) {
		close(gate[1]);
		if (read(gate[0], &(char){ 0 }, 1) == 0)
			libc_execvp(*argv, argv);
		_exit(errno == ENOENT || errno == ENOTDIR ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
	}
	if (request(PTRACE_SEIZE, pid, 0, OPTIONS) == 0)
		request(PTRACE_INTERRUPT, pid, 0, 0);
	close(gate[0]);
	close(gate[1]);
	return pid;
}

static unsigned int number_at(char **argv, enum tracer_word word)
{
	return strtoul(argv[word], NULL, 10);
}

int tracer_main(char **argv)
{
	for (int word = WORD_FD; word <= WORD_COMMAND; word++)
		if (!argv[word])
			return EXIT_BELLJAR;

	const struct host_facts host = { number_at(argv, WORD_UID), number_at(argv, WORD_GID),
					 number_at(argv, WORD_UMASK),
					 number_at(argv, WORD_FIRST_PORT), argv[WORD_HOST_NAME] };
	struct tracer self = { { host, number_at(argv, WORD_UNDONE) } };
	int fd = (int)number_at(argv, WORD_FD);
	mode_t mask = umask(host.umask);
	AUTO_BUF struct buf packed = { 0 };

	if (mask != host.umask && !trace_meet(&self.trace, DEVIATION_UMASK))
		umask(mask);

	pid_t command = fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 ? -1 : start(argv + WORD_COMMAND);

	if (command < 0)
		return EXIT_BELLJAR;
	/* A timeout sends it to the command too, and the clues may say why that hung. */
	signal(SIGTERM, SIG_IGN);

	int status = follow(&self, command);

	clues_pack(&self.trace.clues, &packed);
	fd_write_all(fd, packed.data, packed.len);
	if (WIFSIGNALED(status))
		process_suffer(WTERMSIG(status));
	return process_exit_code(status);
}
