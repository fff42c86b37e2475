#include "proxy/proxy-main.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/say.h"
#include "proxy/confine.h"
#include "proxy/lookup-files.h"
#include "proxy/messages.h"
#include "proxy/orders.h"
#include "proxy/serve.h"

static struct lodge *open_lodge(struct door_orders *orders, struct error *error)
{
	AUTO_STRV struct strv folders = { 0 };

	if (fd_close_others(&(int){ PROXY_CHANNEL }, 1) < 0 ||
	    door_orders_receive(PROXY_CHANNEL, orders) < 0) {
		error_fill(error, errno, "cannot start the process that serves the doors");
		return NULL;
	}
	lookup_files_prepare(&folders);
	if (doors_confine(&orders->caller, orders->supervisor, &folders, error) < 0)
		return NULL;
	return lodge_open(orders, PROXY_CHANNEL, error);
}

/* Programs read this line: see belljar-doors(7). */
static void announce_ports(const struct door_orders *orders)
{
	const struct publication *publications = orders->doors.publications.items;

	for (size_t i = 0; i < orders->ports.len; i++)
		if (!publications[i].host_port)
			say("published port %u at 127.0.0.1:%u", publications[i].jar_port,
			    orders->ports.items[i].port);
}

int proxy_main(void)
{
	AUTO_ERROR struct error error = { 0 };
	struct door_orders orders = { 0 };
	const struct traffic *traffic = NULL;
	struct lodge *lodge;

	prctl(PR_SET_NAME, PROXY_NAME);
	lodge = open_lodge(&orders, &error);
	if (lodge) {
		announce_ports(&orders);
		channel_send(PROXY_CHANNEL, DOOR_READY, 0);
		traffic = lodge_run(lodge, &error);
	}
	if (!traffic) {
		channel_send_error(PROXY_CHANNEL, DOOR_FAILED, &error);
		return EXIT_BELLJAR;
	}
	channel_send_data(PROXY_CHANNEL, DOOR_TRAFFIC, (int)MIN(traffic->unlisted, INT_MAX),
			  traffic->items, traffic->len * sizeof(*traffic->items));
	return 0;
}
