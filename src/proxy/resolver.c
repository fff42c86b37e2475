#include "proxy/resolver.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/text.h"

#define THREAD_STACK (512 << 10)

struct lookup {
	char *name;
	struct resolver *resolver;
	pthread_t thread;
	/* These are the thread's, until it is joined. */
	struct addrinfo *addresses;
	int result, code;

	LIST_HEAD(, question) questions;
	LIST_ENTRY(lookup) peers;
};

static void *look_up(void *data)
{
	static const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct lookup *lookup = data;

	if (lookup_files_refresh(&lookup->resolver->files) < 0)
		lookup->result = EAI_SYSTEM;
	else
		lookup->result = getaddrinfo(lookup->name, NULL, &hints, &lookup->addresses);
	lookup->code = errno;
	fd_write_all(lookup->resolver->report, &data, sizeof(data));
	return NULL;
}

static void answer(struct lookup *lookup)
{
	const char *cause = lookup->result == EAI_SYSTEM ? strerror(lookup->code)
							 : gai_strerror(lookup->result);

	for (struct question *question; (question = LIST_FIRST(&lookup->questions));) {
		resolver_cancel(question);
		question->answered(question->data, lookup->result ? NULL : lookup->addresses,
				   cause);
	}
}

static void take_finished(void *data, uint32_t events)
{
	struct resolver *resolver = data;
	struct lookup *lookup;
	void *pointer;

	(void)events;
	if (read(resolver->finished.fd, &pointer, sizeof(pointer)) != sizeof(pointer))
		return;
	lookup = pointer;
	pthread_join(lookup->thread, NULL);
	LIST_REMOVE(lookup, peers);
	resolver->count--;
	answer(lookup);
	if (lookup->result == 0)
		freeaddrinfo(lookup->addresses);
	free(lookup->name);
	free(lookup);
}

int resolver_open(struct resolver *resolver, struct loop *loop, int files)
{
	int ends[2];

	/* A heap for each thread would never be given back. */
	mallopt(M_ARENA_MAX, 1);
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return -1;
	*resolver = (struct resolver){
		.finished = { ends[0], take_finished, resolver },
		.report = ends[1],
		.files = { files, PTHREAD_MUTEX_INITIALIZER },
	};
	return loop_watch(loop, &resolver->finished, EPOLLIN);
}

static int start_thread(struct lookup *lookup)
{
	pthread_attr_t attributes;
	int code;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK);
	code = pthread_create(&lookup->thread, &attributes, look_up, lookup);
	pthread_attr_destroy(&attributes);
	return code;
}

static struct lookup *find_or_start(struct resolver *resolver, const char *name)
{
	struct lookup *lookup;
	int code;

	for (lookup = LIST_FIRST(&resolver->lookups); lookup; lookup = LIST_NEXT(lookup, peers))
		if (streq(lookup->name, name))
			return lookup;

	lookup = xcalloc(1, sizeof(*lookup));
	lookup->name = xstrdup(name);
	lookup->resolver = resolver;
	code = resolver->count < RESOLVER_NAMES_MAX ? start_thread(lookup) : EAGAIN;
	if (code) {
		free(lookup->name);
		free(lookup);
		errno = code;
		return NULL;
	}
	LIST_INSERT_HEAD(&resolver->lookups, lookup, peers);
	resolver->count++;
	return lookup;
}

int resolver_ask(struct resolver *resolver, struct question *question, const char *name)
{
	struct lookup *lookup = find_or_start(resolver, name);

	if (!lookup)
		return -1;
	question->waiting = true;
	LIST_INSERT_HEAD(&lookup->questions, question, peers);
	return 0;
}

void resolver_cancel(struct question *question)
{
	if (question->waiting)
		LIST_REMOVE(question, peers);
	question->waiting = false;
}
