/*
 * What getaddrinfo() needs, for a doorman that cannot see the host's files. The host replaces
 * resolv.conf as its network changes, which a mount of that file would not follow. So before each
 * look-up the doorman asks the supervisor for the files, and keeps copies in an /etc of its own.
 */
#pragma once

#include <pthread.h>
#include <sys/stat.h>

#include "base/strv.h"

#define LOOKUP_FILES 6

/* In the doorman, while it sees the host: loads the NSS modules, and lists their folders. */
void lookup_files_prepare(struct strv *folders);

struct lookup_files {
	int supervisor;
	pthread_mutex_t lock;
	struct stat copied[LOOKUP_FILES];
};

/* In any thread of the doorman: brings its /etc up to date. Else -1 and errno. */
int lookup_files_refresh(struct lookup_files *files);

/* In the supervisor, when @doorman is readable. It never waits; after -1, close the socket. */
int lookup_files_serve(int doorman);
