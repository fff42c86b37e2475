/*
 * Two kinds of rename fail in a jar alone, with EXDEV: that of a folder in an overlay's lower
 * layer, and that between two of the jar's mounts, such as /tmp and the workspace.
 */
#pragma once

#include "jar/init/calls/call.h"
#include "jar/init/filter.h"

int64_t rename_handle(const struct call *call, enum call_name name);
