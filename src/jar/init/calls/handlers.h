/* What init does with the calls that it answers. Each returns as call.h says of a handler. */
#pragma once

#include "jar/init/calls/call.h"
#include "jar/init/filter.h"

/*
 * Two kinds of rename fail in a jar alone, with EXDEV: that of a folder in an overlay's lower
 * layer, and that between two of the jar's mounts, such as /tmp and the workspace.
 */
int64_t rename_handle(const struct call *call, enum call_name name);

/*
 * i386 passes the family of a new socket in memory, where the filter cannot look for vsock. init
 * makes the socket itself, as the task could change the family once it has been read.
 */
int64_t socketcall_handle(const struct call *call);
