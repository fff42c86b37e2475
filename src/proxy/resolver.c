#include "proxy/resolver.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/libc.h"
#include "base/text.h"

#define THREAD_STACK (512 << 10)
#define DRAFT "/etc/draft"

struct lookup {
	char *name;
	struct resolver *resolver;
	pthread_t thread;
	/* These are the thread's, until it is joined. */
	struct addrinfo *addresses;
	int result, code;

	LIST_HEAD(, name_question) questions;
	LIST_ENTRY(lookup) peers;
};

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* Other threads may be reading the older copy. */
static int copy(int from, const char *path)
{
	AUTO_CLOSE int to = open(DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	AUTO_BUF struct buf content = { 0 };

	if (to < 0 || fd_read_all(from, LOOKUP_FILE_MAX, &content) < 0 ||
	    fd_write_all(to, content.data, content.len) < 0)
		return -1;
	return rename(DRAFT, path);
}

static int receive_file(int supervisor, const char *path, struct stat *copied)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;
	struct stat st = { 0 };

	if (channel_receive(supervisor, &message) < 0)
		return -1;
	errno = message.value;
	if (message.fd < 0 ? errno != ENOENT && errno != EACCES : fstat(message.fd, &st) < 0)
		return -1;
	if (is_unchanged(&st, copied))
		return 0;
	if ((message.fd < 0 ? unlink(path) : copy(message.fd, path)) < 0)
		return -1;
	*copied = st;
	return 0;
}

/*
 * The host replaces resolv.conf as its network changes, which a mount of that file would not
 * follow. So before each look-up we ask the supervisor for the files, and keep copies in our /etc.
 */
static int refresh_files(struct resolver *resolver)
{
	int cause = 0;

	pthread_mutex_lock(&resolver->files_lock);
	if (send(resolver->files, "?", 1, MSG_NOSIGNAL) < 0)
		cause = errno;
	else
		for (size_t i = 0; i < ARRAY_SIZE(lookup_files); i++)
			if (receive_file(resolver->files, lookup_files[i], &resolver->copied[i]) <
			    0)
				cause = errno;
	pthread_mutex_unlock(&resolver->files_lock);
	errno = cause;
	return cause ? -1 : 0;
}

static void *look_up(void *data)
{
	static const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct lookup *lookup = data;

	if (lookup->resolver->files >= 0 && refresh_files(lookup->resolver) < 0)
		lookup->result = EAI_SYSTEM;
	else
		lookup->result = getaddrinfo(lookup->name, NULL, &hints, &lookup->addresses);
	lookup->code = errno;
	fd_write_all(lookup->resolver->report, &data, sizeof(data));
	return NULL;
}

static const char *describe(const struct lookup *lookup)
{
	if (lookup->result == EAI_AGAIN) /* musl says only "Try again" */
		return "Temporary failure in name resolution";
	return lookup->result == EAI_SYSTEM ? strerror(lookup->code) : gai_strerror(lookup->result);
}

static void answer(struct lookup *lookup)
{
	const char *cause = describe(lookup);

	for (struct name_question *question; (question = LIST_FIRST(&lookup->questions));) {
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
	libc_use_one_heap();
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return -1;
	*resolver = (struct resolver){
		.finished = { ends[0], take_finished, resolver },
		.report = ends[1],
		.files = files,
		.files_lock = PTHREAD_MUTEX_INITIALIZER,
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

int resolver_ask(struct resolver *resolver, struct name_question *question, const char *name)
{
	struct lookup *lookup = find_or_start(resolver, name);

	if (!lookup)
		return -1;
	question->waiting = true;
	LIST_INSERT_HEAD(&lookup->questions, question, peers);
	return 0;
}

void resolver_cancel(struct name_question *question)
{
	if (question->waiting)
		LIST_REMOVE(question, peers);
	question->waiting = false;
}
