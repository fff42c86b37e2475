/*
 * The doorman's seccomp filter. Unlike the jar's it lists what is allowed, since we know the
 * program. It can start no process, and signal or trace none.
 */
#pragma once

/* Needs no_new_privs. Every other call then fails with ENOSYS. Else -1 and errno. */
int doors_filter_install(void);
