/* The jar's one interface. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Brings up `lo` in the caller's network namespace, with the jar's addresses. */
int loopback_set_up(bool *has_ipv6, struct error *error);
