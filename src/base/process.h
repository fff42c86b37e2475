/* Other processes. What fails here returns -1 and sets errno. */
#pragma once

#include <sys/types.h>

/* What /proc/PID/stat says. */
struct process_info {
	pid_t parent;
	char state;    /* 'Z' for a zombie */
	char name[64]; /* the kernel cuts a program's name to 15 bytes */
};

/* @proc is a descriptor of /proc. */
int process_read(int proc, pid_t pid, struct process_info *info);

/*
 * Runs a short @function in a child that borrows this process's memory, as after vfork(), and
 * returns its pid once it has exited. @flags are further CLONE_ flags. Not reentrant.
 */
pid_t process_spawn(int (*function)(void *data), void *data, int flags);

/* The same, but returns at once. Until the child has exited, the heap and errno are its alone. */
pid_t process_spawn_watched(int (*function)(void *data), void *data, int flags, int *pidfd);

/* Waits for a child to end, and returns its wait status. */
int process_wait(pid_t pid);

/* What a shell would put in $? for a wait status. */
int process_exit_code(int status);

/* Lets the default action of a signal hit this process. */
void process_suffer(int number);
