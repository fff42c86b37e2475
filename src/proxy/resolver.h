/*
 * Looks names up without holding up the loop. It calls getaddrinfo() on a thread for each name,
 * since a resolver library such as c-ares would skip the host's nsswitch.conf, and a name must
 * mean what it means to the caller's other programs.
 */
#pragma once

#include <netdb.h>
#include <pthread.h>
#include <sys/queue.h>
#include <sys/stat.h>

#include "base/loop.h"
#include "proxy/messages.h"

#define RESOLVER_NAMES_MAX 256

/* Set the first two members, and keep the struct in place until it is answered or cancelled. */
struct name_question {
	/* Gets the addresses, which it may not keep, or else NULL and the cause. */
	void (*answered)(void *data, const struct addrinfo *addresses, const char *cause);
	void *data;
	bool waiting;
	LIST_ENTRY(name_question) peers;
};

struct resolver {
	struct loop_watch finished; /* a pipe, to which each thread writes its lookup */
	int report;
	int files; /* see struct proxy_config; -1 if the host's own can be read */
	pthread_mutex_t files_lock;
	struct stat copied[ARRAY_SIZE(lookup_files)];
	LIST_HEAD(, lookup) lookups;
	unsigned int count;
};

/* Each gives -1 and sets errno when it fails. A resolver lasts as long as its process. */
int resolver_open(struct resolver *resolver, struct loop *loop, int files);

/* Questions for one name share a look-up. Fails with EAGAIN past RESOLVER_NAMES_MAX. */
int resolver_ask(struct resolver *resolver, struct name_question *question, const char *name);
void resolver_cancel(struct name_question *question);
