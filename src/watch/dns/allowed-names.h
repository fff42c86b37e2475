/*
 * Addresses for the names that `allow` lists. Some clients look a host up before they use the
 * proxy, which is no attempt. One that then connects to the answer is caught like any other, and
 * the address tells which name it meant. Pure.
 */
#pragma once

#include <netinet/in.h>

#include "base/strv.h"
#include "config/host.h"

struct stand_in {
	struct in_addr ipv4;
	struct in6_addr ipv6;
};

/* The addresses of @name, which joins @names unless it is there. */
struct stand_in stand_in_for(struct strv *names, const char *name);

/* The one of @names that @address stands for, or NULL. */
char *stand_in_name(const struct strv *names, const struct host *address);
