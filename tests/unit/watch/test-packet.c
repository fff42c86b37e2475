#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <arpa/inet.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>

#include "base/netlink.h"
#include "base/wire.h"
#include "mutate.h"
#include "watch/dropped-packets.h"
#include "watch/owner/socket-table.h"
#include "watch/packet-log.h"

/* From port 40000 to 443, sequence 0x01020304. */
#define SYN "\x9c\x40\x01\xbb\x01\x02\x03\x04\0\0\0\0\x50\x02\xff\xff\0\0\0\0"
#define IPV4(protocol) "\x45\0\0\x28\0\0\0\0\x40" protocol "\0\0\x7f\0\0\x01\xc0\0\x02\x07"
#define IPV6(next)                                                       \
	"\x60\0\0\0\0\x14" next "\x40\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x01" \
	"\x20\x01\x0d\xb8\0\0\0\0\0\0\0\0\0\0\0\x07"

#define PARSE(packet, text) packet_parse(packet, (const uint8_t *)(text), sizeof(text) - 1)

static void assert_destination(const struct flow *flow, const char *address, int port)
{
	char text[INET6_ADDRSTRLEN];

	assert_string_equal(inet_ntop(flow->family, flow->destination, text, sizeof(text)),
			    address);
	assert_int_equal(flow->destination_port, port);
}

static void attempts_are_read(void **state)
{
	struct packet packet;

	(void)state;
	assert_true(PARSE(&packet, IPV4("\x06") SYN));
	assert_destination(&packet.flow, "192.0.2.7", 443);
	assert_int_equal(packet.flow.source_port, 40000);
	assert_int_equal(packet_sequence(&packet), 0x01020304);

	assert_true(PARSE(&packet, IPV6("\x3c") "\x11\0\0\0\0\0\0\0\x9c\x40\0\x35\0\x08\0\0"));
	assert_destination(&packet.flow, "2001:db8::7", 53);
	assert_int_equal(packet.flow.protocol, IPPROTO_UDP);

	assert_true(PARSE(&packet, IPV6("\x3a") "\x80\0\0\0\0\x09\0\0"));
	assert_true(flow_is_ping(&packet.flow));
	assert_int_equal(packet.flow.source_port, 9);

	assert_true(PARSE(&packet, IPV4("\x06") "\x9c"));
	assert_destination(&packet.flow, "192.0.2.7", 0);
}

static void the_kernels_own_packets_are_not(void **state)
{
	struct packet packet;

	(void)state;
	assert_false(PARSE(&packet, IPV4("\x02") "\x22\0\0\0\0\0\0\0"));
	assert_false(PARSE(&packet, IPV4("\x01") "\x03\x03\0\0\0\0\0\0"));
	assert_false(PARSE(&packet, IPV6("\0") "\x3a\0\x05\x02\0\0\x01\0\x8f\0\0\0\0\0\0\0"));
	assert_false(PARSE(&packet, IPV4("\x06") "\0\1\0\2\0\0\0\0\0\0\0\0\x50\x14\0\0"));
}

/* A message with a right checksum adds up to all ones. */
static void assert_checksum(uint32_t sum, const uint8_t *bytes, size_t len)
{
	for (size_t i = 0; i < len; i += 2)
		sum += wire_get16(bytes + i);
	assert_int_equal(sum % 0xffff, 0);
}

static void assert_answerable(const struct packet *syn)
{
	uint8_t reply[PACKET_UNREACHABLE_MAX];
	size_t len = packet_unreachable(syn, reply);
	struct packet ignored;

	if (syn->flow.family == AF_INET)
		assert_checksum(0, reply + 20, len - 20);
	else
		assert_checksum(len - 40 + IPPROTO_ICMPV6, reply + 8, len - 8);
	assert_memory_equal(reply + len - sizeof(syn->quote), syn->quote, sizeof(syn->quote));
	assert_false(packet_parse(&ignored, reply, len));
}

static void check_damaged_messages(const char *payload, size_t payload_len)
{
	struct netlink_batch batch = { 0 };
	struct nlmsghdr *message = netlink_add_netfilter(
		&batch, NFNL_SUBSYS_ULOG << 8 | NFULNL_MSG_PACKET, 0, AF_INET, 0);
	unsigned int seed = 1, accepted = 0;
	struct packet packet;

	mnl_attr_put_u32(message, NFULA_IFINDEX_OUTDEV, htonl(LOOPBACK_INDEX));
	mnl_attr_put(message, NFULA_PAYLOAD, payload_len, payload);
	for (int i = 0; i < MUTATION_ROUNDS; i++) {
		size_t len = message->nlmsg_len;
		AUTO_FREE uint8_t *bytes = mutate(&seed, message, &len);

		if (packet_log_parse(&packet, bytes, len)) {
			assert_answerable(&packet);
			accepted++;
		}
	}
	assert_in_range(accepted, MUTATION_ROUNDS / 10, MUTATION_ROUNDS * 9 / 10);
}

static void damaged_packets_are_refused_or_answerable(void **state)
{
	static const char ipv4[] = IPV4("\x06") SYN, ipv6[] = IPV6("\x2b") "\x06\0\0\0\0\0\0\0" SYN;

	(void)state;
	check_damaged_messages(ipv4, sizeof(ipv4) - 1);
	check_damaged_messages(ipv6, sizeof(ipv6) - 1);
}

static void a_line_of_proc_net_gives_the_socket(void **state)
{
	static const char line[] = "   0: 0100007F:9C40 070200C0:01BB 02 00000001:00000000 "
				   "01:00000064 00000000  1000        0 31337 2 0 100 0 0 10 -1\n";
	struct flow flow = { .protocol = IPPROTO_TCP,
			     .source_port = 40000,
			     .destination_port = 443 };
	struct socket_info info;

	(void)state;
	assert_true(socket_table_parse_line(line, &flow, &info));
	assert_int_equal(info.inode, 31337);
	assert_true(info.connecting);
	assert_false(socket_table_parse_line("  sl  local_address rem_address\n", &flow, &info));
	flow.destination_port = 80;
	assert_false(socket_table_parse_line(line, &flow, &info));
}

static void unrouted_packets_are_read_by_name(void **state)
{
	(void)state;
	assert_int_equal(
		dropped_packets_parse_snmp("Ip: Forwarding OutNoRoutes Last\nIp: 2 17 5\n"), 17);
	assert_int_equal(dropped_packets_parse_snmp("Ip: Forwarding OutNoRoutes Last\nIp:"), 0);
	assert_int_equal(dropped_packets_parse_snmp6("Ip6InNoRoutes \t4\nIp6OutNoRoutes   \t9\n"),
			 9);
	assert_int_equal(dropped_packets_parse_snmp6(""), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(attempts_are_read),
		cmocka_unit_test(the_kernels_own_packets_are_not),
		cmocka_unit_test(damaged_packets_are_refused_or_answerable),
		cmocka_unit_test(a_line_of_proc_net_gives_the_socket),
		cmocka_unit_test(unrouted_packets_are_read_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
