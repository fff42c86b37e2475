/* init starts on the outline of the plan. This is the rest that it needs, and its order to go. */
#pragma once

#include "jar/builder/builder.h"

struct briefing {
	int root;
	char *file; /* to execute */
	struct strv envp;
	bool on_terminal;	/* the command shares the caller's process group */
	bool writes_as_root;	/* see sources_write_as_root() */
	struct devices devices; /* see struct builder */
	bool has_control;	/* see watcher_may_open_control() */
};

/* In the supervisor, once the root is built. */
int briefing_send(const struct builder *builder, bool on_terminal, struct error *error);

/* In init, which keeps it for life. */
int briefing_await(const struct jar *jar, struct briefing *briefing, struct error *error);
