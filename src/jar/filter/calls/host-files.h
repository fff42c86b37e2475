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
	struct host_list resolvers;
	struct host_list own; /* the addresses of the interfaces */
	struct strv domains;  /* which clients append to a name, in lower case */
	unsigned int dots;    /* first, unless it has so many */
	struct {
		struct listed_host *items;
		size_t len;
	} hosts;
};

/* Reads them now, unless that has been done. */
void host_files_read(struct host_files *files);

/* Whether resolv.conf names @address. */
bool host_files_is_resolver(struct host_files *files, const struct host *address);
/* Whether an interface of this machine has it. */
bool host_files_is_own(struct host_files *files, const struct host *address);
/* The names that are listed for @address, or NULL. */
const struct strv *host_files_names(struct host_files *files, const struct host *address);
