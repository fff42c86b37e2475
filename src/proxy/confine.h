/* The confinement of the doorman, which reads the command's bytes on the host's network. */
#pragma once

#include "proxy/proxy-main.h"

/* Gives it a root of its own, the jar's user, no capability, and only the calls that it needs. */
doorman_confiner doors_confine;
