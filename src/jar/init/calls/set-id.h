/*
 * What the command writes through an id-mapped mount is root's on the host, so it must get no
 * set-id bit and no attribute there. A filter cannot see where a file lies; init can. It makes the
 * change itself, as the task could point the call elsewhere once it has been looked at.
 */
#pragma once

#include "jar/init/calls/call.h"
#include "jar/init/filter.h"

struct set_id_guard {
	struct {
		dev_t *items;
		size_t len;
	} own; /* the jar's tmpfs and overlays */
	/* An overlay of the command's own could copy such a program up into a `write` path. */
	bool made_program, mounted;
};

int64_t set_id_handle(struct set_id_guard *guard, const struct call *call, enum call_name name);
