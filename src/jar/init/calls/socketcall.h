/* i386 passes the family of a new socket in memory, where the filter cannot look for vsock. */
#pragma once

#include "jar/init/calls/call.h"

/* init makes the socket itself, as the task could change the family once it has been read. */
int64_t socketcall_handle(const struct call *call);
