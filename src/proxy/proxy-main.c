#include "proxy/proxy-main.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/channel.h"
#include "base/fd.h"

#define ITEMS_OF(list) &(list).items
#define ADDRESS_OF(text) &(text)

static int receive_parts(struct doors *doors)
{
	void *const parts[] = { PROXY_CONFIG_PARTS(doors, ITEMS_OF, ADDRESS_OF) };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		AUTO_MESSAGE struct message message = MESSAGE_INIT;
		void **pointer = parts[i];

		if (channel_receive(PROXY_CHANNEL, &message) < 0)
			return -1;
		if (*pointer)
			*pointer = TAKE(message.data);
	}
	return 0;
}

/* What @config gains lasts as long as the process. */
static int receive_config(struct proxy_config *config)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;

	errno = EBADMSG;
	if (channel_receive(PROXY_CHANNEL, &message) < 0 || message.len != sizeof(*config))
		return -1;
	memcpy(config, message.data, sizeof(*config));
	config->init = fd_take(&message.fd);
	if (channel_receive(PROXY_CHANNEL, &message) < 0 || receive_parts(&config->doors) < 0)
		return -1;
	config->files = fd_take(&message.fd);
	config->published = xcalloc(config->doors.publications.len, sizeof(*config->published));
	for (size_t i = 0; i < config->doors.publications.len; i++) {
		if (channel_receive(PROXY_CHANNEL, &message) < 0)
			return -1;
		config->published[i] =
			(struct published_port){ fd_take(&message.fd), message.value };
	}
	return 0;
}

int proxy_main(void)
{
	AUTO_ERROR struct error error = { 0 };
	struct proxy_config config;

	prctl(PR_SET_NAME, PROXY_NAME);
	if (fd_close_others(&(int){ PROXY_CHANNEL }, 1) < 0 || receive_config(&config) < 0)
		error_fill(&error, errno, "cannot start the process that serves the doors");
	else if (proxy_confine(&config, &error) == 0 && proxy_serve(&config, &error) == 0)
		return 0;
	channel_send_error(PROXY_CHANNEL, DOOR_FAILED, &error);
	return EXIT_BELLJAR;
}
