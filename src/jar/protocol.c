#include "jar/protocol.h"

#include <errno.h>
#include <string.h>

void jar_note_fallback(const struct jar *jar, enum fallback_kind kind, int code)
{
	const struct fallback fallback = { kind, code };

	channel_send_data(jar->channel, JAR_FALLBACK, 0, &fallback, sizeof(fallback));
}

int jar_await(const struct jar *jar, enum jar_message type, struct message *message,
	      struct error *error)
{
	if (channel_receive(jar->channel, message) < 0)
		return error_set(error, errno, "lost the supervisor");
	if (message->type != (int)type)
		return error_set(error, ECANCELED, "the supervisor did not say go");
	return 0;
}

int jar_lose_init(struct error *error)
{
	if (errno != EPIPE)
		return error_set(error, errno, "cannot hear the jar's init");
	error_set(error, 0, "lost the jar's init before the run was over");
	return error_remedy(error, "it was killed from outside, or for want of memory; run again");
}
