#include "jar/init/briefing.h"

#include <errno.h>
#include <string.h>

#include "base/fd.h"
#include "base/pack.h"
#include "jar/builder/root.h"
#include "jar/builder/sources.h"
#include "watch/watcher.h"

int briefing_send(const struct builder *builder, bool on_terminal, struct error *error)
{
	const struct plan *plan = builder->plan;
	const char *name = plan->argv.items[0];
	AUTO_STRV struct strv envp = { 0 };
	AUTO_BUF struct buf out = { 0 };

	env_export(&plan->env, &envp);
	/* The file that was found outside, so that the name cannot fall through to another. */
	pack_text(&out, plan->program && !strchr(name, '/') ? plan->program : name);
	pack_texts(&out, &envp);
	pack_number(&out, on_terminal);
	pack_number(&out, sources_write_as_root(builder));
	pack_number(&out, watcher_may_open_control(plan));
	pack_number(&out, builder->devices.len);
	FOR_EACH(device, &builder->devices)
		pack_number(&out, *device);
	if (channel_send_both(builder->jar->channel, JAR_GO, 0, out.data, out.len,
			      root_of(builder)) < 0)
		return errno == EPIPE ? jar_lose_init(error)
				      : error_set(error, errno, "cannot tell init to go");
	return 0;
}

int briefing_await(const struct jar *jar, struct briefing *briefing, struct error *error)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;

	if (jar_await(jar, JAR_GO, &message, error) < 0)
		return -1;

	struct unpacker in = { .next = message.data, .left = message.len };

	briefing->root = fd_take(&message.fd);
	briefing->file = unpack_text(&in);
	unpack_texts(&in, &briefing->envp);
	briefing->on_terminal = unpack_number(&in, true);
	briefing->writes_as_root = unpack_number(&in, true);
	briefing->has_control = unpack_number(&in, true);
	for (uint64_t left = unpack_number(&in, in.left); left && !in.failed; left--)
		*LIST_ADD(&briefing->devices) = unpack_number(&in, UINT64_MAX);
	if (in.failed || in.left)
		return error_set(error, EBADMSG, "cannot read the supervisor's go");
	return 0;
}
