/* The command reads the host's resolv.conf and hosts, so init has to know what they say. */
#pragma once

#include "base/strv.h"
#include "config/host.h"

struct listed_host {
	struct host address;
	struct strv names;
};

/* It starts as zeroes, and reads the files when it is first asked. */
struct host_files {
	bool is_read;
	struct {
		struct host *items;
		size_t len;
	} resolvers;
	struct strv domains; /* which clients append to a name, in lower case */
	unsigned int dots;   /* first, unless it has so many */
	struct {
		struct listed_host *items;
		size_t len;
	} hosts;
};

/* Reads them now, unless that has been done. */
void host_files_read(struct host_files *files);

/* Whether nothing but a resolver lives at @address: 127.0.0.1 and ::1 never count. */
bool host_files_is_resolver(struct host_files *files, const struct host *address);
/* Whether @address is this machine's, and listed for its @name. */
bool host_files_is_own(struct host_files *files, const struct host *address, const char *name);
/* Whether one of @patterns covers a name that is listed for @address. */
bool host_files_match(struct host_files *files, const struct host *address, int port,
		      const struct host_patterns *patterns);
