#include "proxy/name-check.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "plan/forwards.h"
#include "proxy/dial.h"

_Static_assert(FORWARDED_NAMES_MAX <= RESOLVER_NAMES_MAX, "all are looked up at once");

struct name_check {
	struct name_question question;
	const char *name;
	struct error *error;
};

static void fail(const struct name_check *check, const char *cause)
{
	if (check->error->what)
		return;
	error_fill(check->error, 0, "cannot forward %s: its name does not resolve here: %s",
		   check->name, cause);
	error_fill_remedy(check->error, FORWARD_UNRESOLVED, check->name);
}

static void answered(void *data, const struct addrinfo *addresses, const char *cause)
{
	if (!addresses)
		fail(data, cause);
}

static void set_flag(void *flag)
{
	*(bool *)flag = true;
}

int names_check(const struct host_patterns *names, struct resolver *resolver, struct loop *loop,
		const bool *cancelled, struct error *error)
{
	AUTO_FREE struct name_check *checks = xcalloc(names->len, sizeof(*checks));
	bool late = false;
	struct loop_timer limit = { set_flag, &late };

	for (size_t i = 0; i < names->len; i++) {
		checks[i] = (struct name_check){ { answered, &checks[i] },
						 names->items[i].host.text,
						 error };
		if (resolver_ask(resolver, &checks[i].question, checks[i].name) < 0)
			fail(&checks[i], strerror(errno));
	}
	loop_timer_start(loop, &limit, DIAL_SECONDS * SECOND);
	for (struct name_check *check = checks; check < checks + names->len; check++) {
		while (check->question.waiting && !error->what && !*cancelled) {
			if (late)
				fail(check, "no answer from DNS");
			else if (loop_step(loop, true) < 0)
				fail(check, strerror(errno));
		}
		resolver_cancel(&check->question);
	}
	loop_timer_stop(loop, &limit);
	return error->what ? -1 : 0;
}
