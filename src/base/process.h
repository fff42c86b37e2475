/* Other processes. What fails here returns -1 and sets errno. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* What /proc/PID/stat says. */
struct process_info {
	pid_t parent;
	char state;    /* 'Z' for a zombie */
	char name[64]; /* the kernel cuts a program's name to 15 bytes */
};

/* @proc is a descriptor of /proc. */
int process_read(int proc, pid_t pid, struct process_info *info);

struct descendant {
	pid_t pid;
	struct process_info info;
};

struct processes {
	struct descendant *items;
	size_t len;
};

/* Lists those below this one by pid, zombies too. The caller frees `items`. */
struct processes process_list_descendants(void);

/* The number behind @key in that @file of its folder in /proc. */
long process_read_number(pid_t pid, const char *file, const char *key, int base);

/* The link in /proc to its descriptor @fd. The caller frees it. */
char *process_descriptor_path(pid_t pid, int fd);

/* Like fork(), with further CLONE_ @flags. @pidfd may be NULL. */
pid_t process_clone(unsigned long flags, int *pidfd);

/*
 * For system calls that change their process for good, or must not be cut short: runs @function in
 * a child of vfork(), and returns its pid once it has exited. It must allocate and store nothing.
 */
pid_t process_call(int (*function)(const void *data), const void *data);
/* Reaps that child, unless @pid is -1. It fails with the function's errno if that failed. */
int process_result(pid_t pid);

/* Waits for a child to end, and returns its wait status. */
int process_wait(pid_t pid);

/* Each reads or writes all of @len bytes in its memory. */
int process_peek(pid_t pid, uint64_t address, void *data, size_t len);
int process_poke(pid_t pid, uint64_t address, const void *data, size_t len);
/* A string there of less than PATH_MAX bytes, for the caller to free; or NULL. */
char *process_peek_text(pid_t pid, uint64_t address);

/* What a shell would put in $? for a wait status. */
int process_exit_code(int status);

/* "TERM" for SIGTERM. NULL for a real-time signal, and for a number that is no signal. */
const char *process_signal_name(int number);

/* Lets the default action of a signal hit this process. */
void process_suffer(int number);

/* Takes these ids for good, and no other group. */
int process_become(uid_t uid, gid_t gid);

/*
 * Gives up every capability and the means to gain one. The command has the same uid, so it also
 * closes this process's memory and descriptors to inspection.
 */
int process_drop_rights(void);

/* Overwrites the caller's arguments and environment in this process's memory. */
void process_forget_caller(void);
