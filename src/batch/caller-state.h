/* What the caller left this process with, as far as it decides where signals go. */
#pragma once

#include <signal.h>
#include <stdbool.h>

bool caller_has_terminal(void);

/* Sets @set to the signals that ask a process to end, but for SIGHUP under nohup. */
void caller_ending_signals(sigset_t *set);
