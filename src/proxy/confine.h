/* The confinement of the doorman, which reads the command's bytes on the host's network. */
#pragma once

#include "base/error.h"
#include "proxy/proxy-main.h"

/* Gives it a root of its own, the jar's user, no capability, and only the calls that it needs. */
int doors_confine(const struct caller *caller, pid_t supervisor, const struct strv *folders,
		  struct error *error);
