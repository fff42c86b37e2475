/* The processes below init. */
#pragma once

#include "base/process.h"
#include "jar/protocol.h"

struct relative {
	pid_t pid;
	struct process_info info;
};

struct family {
	struct relative *items;
	size_t len;
};

/* Lists them by pid, zombies too. The caller frees `items`. */
struct family family_list(void);

/* Sends a signal to each of them. */
void family_signal(const struct jar *jar, int signal);
