/*
 * All routes lead through `lo`, so a firewall rule cannot tell multicast that its sender has pinned
 * to `lo` from multicast that would have left the host. The routes give them different sources:
 *
 *	default dev lo src JAR_OUTWARD_SOURCE4
 *	MULTICAST dev lo src JAR_OUTWARD_SOURCE4, or JAR_ADDRESS6
 *	MULTICAST dev lo src LOOPBACK table 86, which a sender that names `lo` looks up first
 *
 * Programs learn their outward address from the default route, and pin multicast to that.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>

#include "base/fd.h"
#include "base/netlink.h"
#include "config/address.h"
#include "jar/init/firewall.h"

#define PINNED_TABLE 86

struct route {
	uint8_t family, table;
	const char *range;
	uint8_t prefix;
	const char *source;
};

static void put_address(struct nlmsghdr *request, uint16_t type, int family, const char *text)
{
	struct in6_addr address;

	if (text && inet_pton(family, text, &address) == 1)
		mnl_attr_put(request, type, family == AF_INET ? 4 : 16, &address);
}

static void add_route(struct netlink_batch *batch, struct route route)
{
	struct rtmsg header = {
		.rtm_family = route.family,
		.rtm_dst_len = route.prefix,
		.rtm_table = route.table,
		.rtm_protocol = RTPROT_STATIC,
		.rtm_scope = RT_SCOPE_LINK,
		/* IPv6 turns a unicast route through `lo` into one that rejects. */
		.rtm_type = route.family == AF_INET ? RTN_UNICAST : RTN_LOCAL,
	};
	struct nlmsghdr *request =
		netlink_add(batch, RTM_NEWROUTE, NLM_F_CREATE, &header, sizeof(header));

	mnl_attr_put_u32(request, RTA_OIF, LOOPBACK_INDEX);
	put_address(request, RTA_DST, route.family, route.range);
	put_address(request, RTA_PREFSRC, route.family, route.source);
}

static int add_routes(int fd, struct route all, struct route multicast, const char *loopback)
{
	const struct fib_rule_hdr rule = {
		.family = all.family,
		.table = PINNED_TABLE,
		.action = FR_ACT_TO_TBL,
	};
	struct netlink_batch batch = { 0 };

	add_route(&batch, all);
	add_route(&batch, multicast);
	mnl_attr_put_strz(netlink_add(&batch, RTM_NEWRULE, NLM_F_CREATE, &rule, sizeof(rule)),
			  FRA_OIFNAME, "lo");
	/* On a kernel with one routing table, pinned multicast is an attempt like any other. */
	if (netlink_command(fd, &batch) < 0)
		return errno == EOPNOTSUPP || errno == EAFNOSUPPORT ? 0 : -1;
	batch.last = NULL;
	multicast.table = PINNED_TABLE;
	multicast.source = loopback;
	add_route(&batch, multicast);
	return netlink_command(fd, &batch);
}

int routes_add(bool ipv6)
{
	const struct route all4 = { AF_INET, RT_TABLE_MAIN, .source = JAR_OUTWARD_SOURCE4 };
	const struct route all6 = { AF_INET6, RT_TABLE_MAIN };
	const struct route multicast4 = { AF_INET, RT_TABLE_MAIN, "224.0.0.0", 4,
					  JAR_OUTWARD_SOURCE4 };
	const struct route multicast6 = { AF_INET6, RT_TABLE_MAIN, "ff00::", 8, JAR_ADDRESS6 };
	AUTO_CLOSE int fd = netlink_open(NETLINK_ROUTE);

	if (fd < 0 || add_routes(fd, all4, multicast4, "127.0.0.1") < 0)
		return -1;
	/* EACCES: the kernel has IPv6, but new interfaces come with it switched off. */
	if (ipv6 && add_routes(fd, all6, multicast6, "::1") < 0 && errno != EACCES)
		return -1;
	return 0;
}
