/* The socket behind /dev/log. Programs expect one; the jar's takes every message and keeps none. */
#pragma once

#include "base/error.h"
#include "base/loop.h"

/* In init, once it has moved in, and only if /run is the jar's own. @watch must stay in place. */
int syslog_open(struct loop_watch *watch, struct loop *loop, struct error *error);
