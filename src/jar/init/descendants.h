/* The processes below init. */
#pragma once

#include "base/process.h"
#include "jar/protocol.h"

struct descendant {
	pid_t pid;
	struct process_info info;
};

struct processes {
	struct descendant *items;
	size_t len;
};

/* Lists them by pid, zombies too. The caller frees `items`. */
struct processes descendants_list(void);

/* Sends a signal to each of them. */
void descendants_signal(const struct jar *jar, int signal);
