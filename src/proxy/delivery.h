/*
 * The proxy's last job. On a plain connection, the kernel would go on sending for a process that
 * has exited; so what the jar's processes wrote before they ended is still delivered.
 */
#pragma once

#include "proxy/link.h"

/* All zeroes has not begun. */
struct delivery {
	bool patient;	    /* someone else keeps a deadline, so a receiver may stall */
	uint64_t delivered; /* bytes */
	uint64_t moved_at;
};

/* Ends the links that have no more to deliver, or no hope. Returns whether to wait for the rest. */
bool delivery_goes_on(struct delivery *delivery, struct links *links);

/* Ends all links. Returns whether that lost any bytes of the jar's. */
bool delivery_end(struct links *links);
