/*
 * Runs a command under ptrace(), to see which of its system calls fail. The tracer is belljar's own
 * binary, started as the jar's command, so it has that command's rights and is no part of the seal.
 */
#pragma once

#include "base/strv.h"

#define TRACER_NAME "belljar-trace"
#define TRACER_PROGRAM "/proc/self/exe"

/*
 * Outside the jar: appends the words that go before a command. The tracer will write the packed
 * clues to @fd, and undo each deviation that has its bit in @undone.
 */
void tracer_add_words(struct strv *argv, int fd, unsigned int undone);

/* Ends as the command does. */
int tracer_main(char **argv);
