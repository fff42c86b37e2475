#include "watch/control/request.h"

static pid_t count_up(void *data)
{
	return ++*(pid_t *)data;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct settings settings = { 0 };
	AUTO_ATTEMPTS struct attempts attempts = { 0 };
	AUTO(runner_clear) struct runner runner = { 0 };
	AUTO_BUF struct buf replies = { 0 };
	const struct runners candidates = { (struct runner *[]){ &runner }, 1 };
	struct skips skips = { 0 };
	struct request_scope scope = {
		&settings, &attempts, &skips, &runner, count_up, &(pid_t){ 0 }, &candidates,
	};
	size_t at = 0, used;

	LIST_ADD(&attempts)->host = xstrdup("api.test");
	runners_tell(&candidates, &(struct owner){ 0 }, 0, 1);
	while ((used = request_serve(&scope, (const char *)data + at, size - at, &replies)))
		at += used;
	if (size - at >= REQUEST_MAX || attempts.len != 1 || skips.count < 0)
		abort();
	strv_clear(&skips.variables);
	return 0;
}
