/*
 * The filters are classic BPF. A load past the end of a message would drop it from both sockets,
 * so every load beyond the IP header has a check before it.
 */
#include "watch/log-filter.h"

#include <arpa/nameser.h>
#include <ctype.h>
#include <errno.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <string.h>
#include <sys/param.h>

#include "base/buf.h"
#include "base/netlink.h"
#include "base/wire.h"

/* Instructions, leaving room for the walk over the labels and the longest pattern. */
#define CODE_MAX (BPF_MAXINSNS - 512)

/* Those of a reverse look-up in IPv6. The walk over them must fit in one jump. */
#define LABELS_MAX 34
#define LABEL_STEPS 7

/* What the code returns, until attach() puts in what that means for its socket. */
#define OTHER 0
#define EXEMPT 1

/* As a jump's target: where the next call of land() finds the end of the code. */
#define AHEAD 255

enum cell {
	CELL_ADDRESS, /* four words */
	CELL_VERSION = 4,
	CELL_PORT,
	CELL_NAME_START = 0,
	CELL_NAME_END,
	CELL_LAST_END, /* beyond which a name leaves no room for the rest of a question */
};

#define LOAD(size, offset) BPF_LD | (size) | BPF_IND, (offset)
#define ALU(operation, value) BPF_ALU | (operation) | BPF_K, (value)

static void emit(struct bpf_code *code, uint16_t what, uint32_t value)
{
	*LIST_ADD(code) = (struct sock_filter)BPF_STMT(what, value);
}

static void jump(struct bpf_code *code, uint16_t test, uint32_t value, uint8_t yes, uint8_t no)
{
	*LIST_ADD(code) = (struct sock_filter)BPF_JUMP(BPF_JMP | test, value, yes, no);
}

static void land(struct bpf_code *code, size_t from)
{
	for (size_t i = from; i < code->len; i++) {
		struct sock_filter *step = &code->items[i];

		step->jt = step->jt == AHEAD ? code->len - i - 1 : step->jt;
		step->jf = step->jf == AHEAD ? code->len - i - 1 : step->jf;
	}
}

/* Gives up unless @len bytes follow X. */
static void need_bytes(struct bpf_code *code, uint32_t len)
{
	emit(code, BPF_LD | BPF_LEN, 0);
	emit(code, ALU(BPF_SUB, len));
	jump(code, BPF_JGE | BPF_X, 0, 1, 0);
	emit(code, BPF_RET, OTHER);
}

/* Adds A and @more to X. */
static void advance(struct bpf_code *code, uint32_t more)
{
	emit(code, BPF_ALU | BPF_ADD | BPF_X, 0);
	emit(code, ALU(BPF_ADD, more));
	emit(code, BPF_MISC | BPF_TAX, 0);
}

/* Points X at the IP header. */
static void find_packet(struct bpf_code *code)
{
	emit(code, BPF_LD | BPF_IMM, NLMSG_SPACE(sizeof(struct nfgenmsg)));
	emit(code, BPF_LDX | BPF_IMM, NFULA_PAYLOAD);
	emit(code, BPF_LD | BPF_ABS, SKF_AD_OFF + SKF_AD_NLATTR);
	jump(code, BPF_JEQ, 0, 0, 1);
	emit(code, BPF_RET, OTHER);
	emit(code, ALU(BPF_ADD, MNL_ATTR_HDRLEN));
	emit(code, BPF_MISC | BPF_TAX, 0);
}

static void skip_ipv4_header(struct bpf_code *code, uint32_t more)
{
	emit(code, LOAD(BPF_B, 0));
	emit(code, ALU(BPF_AND, 0xf));
	emit(code, ALU(BPF_MUL, 4));
	advance(code, more);
}

/* The port stays 0 unless TCP or UDP follows the IP header at once. */
static void read_header(struct bpf_code *code, bool ipv6)
{
	uint32_t address = ipv6 ? offsetof(struct ip6_hdr, ip6_dst) : offsetof(struct iphdr, daddr);

	for (uint32_t word = 0; word < 4; word++) {
		emit(code, LOAD(BPF_W, address + (ipv6 ? 4 * word : 0)));
		emit(code, BPF_ST, CELL_ADDRESS + word);
	}
	emit(code, LOAD(BPF_B, ipv6 ? offsetof(struct ip6_hdr, ip6_nxt)
				    : offsetof(struct iphdr, protocol)));
	jump(code, BPF_JEQ, IPPROTO_TCP, 1, 0);
	jump(code, BPF_JEQ, IPPROTO_UDP, 0, AHEAD);
	if (ipv6) {
		emit(code, BPF_LD | BPF_IMM, 0);
		advance(code, sizeof(struct ip6_hdr));
	} else {
		skip_ipv4_header(code, 0);
	}
	need_bytes(code, sizeof(struct udphdr));
	emit(code, LOAD(BPF_H, offsetof(struct udphdr, dest)));
	emit(code, BPF_ST, CELL_PORT);
}

static void read_destination(struct bpf_code *code)
{
	emit(code, BPF_LD | BPF_IMM, 0);
	emit(code, BPF_ST, CELL_PORT);
	emit(code, LOAD(BPF_B, 0));
	emit(code, ALU(BPF_RSH, 4));
	emit(code, BPF_ST, CELL_VERSION);

	size_t fork = code->len;

	jump(code, BPF_JEQ, 4, 0, 0);
	read_header(code, false);
	jump(code, BPF_JEQ, 0, AHEAD, AHEAD);
	code->items[fork].jf = code->len - fork - 1;
	read_header(code, true);
	land(code, fork);
}

static void match_address(struct bpf_code *code, const struct host_pattern *pattern)
{
	emit(code, BPF_LD | BPF_MEM, CELL_VERSION);
	jump(code, BPF_JEQ, pattern->host.family == AF_INET ? 4 : 6, 0, AHEAD);
	for (unsigned int bit = 0; bit < pattern->prefix; bit += 32) {
		emit(code, BPF_LD | BPF_MEM, CELL_ADDRESS + bit / 32);
		emit(code, ALU(BPF_AND, UINT32_MAX << (32 - MIN(pattern->prefix - bit, 32))));
		jump(code, BPF_JEQ, wire_get32(pattern->host.address + bit / 8), 0, AHEAD);
	}
	if (pattern->port) {
		emit(code, BPF_LD | BPF_MEM, CELL_PORT);
		jump(code, BPF_JEQ, pattern->port, 0, AHEAD);
	}
}

static void find_name(struct bpf_code *code)
{
	skip_ipv4_header(code, sizeof(struct udphdr) + NS_HFIXEDSZ);
	emit(code, BPF_STX, CELL_NAME_START);
	emit(code, BPF_LD | BPF_LEN, 0);
	emit(code, ALU(BPF_SUB, 1 + NS_QFIXEDSZ));
	emit(code, BPF_ST, CELL_LAST_END);
}

/* Classic BPF has no loops, so the walk over the labels is written out. That is slow to attach. */
static void find_name_end(struct bpf_code *code)
{
	emit(code, BPF_LDX | BPF_MEM, CELL_NAME_START);

	size_t start = code->len, give_up = start + (LABELS_MAX + 1) * LABEL_STEPS;

	while (code->len < give_up) {
		emit(code, BPF_LD | BPF_MEM, CELL_LAST_END);
		jump(code, BPF_JGE | BPF_X, 0, 0, give_up - code->len - 1);
		emit(code, LOAD(BPF_B, 0));
		jump(code, BPF_JEQ, 0, AHEAD, 0);
		advance(code, 1);
	}
	emit(code, BPF_RET, OTHER);
	land(code, start);
	emit(code, BPF_STX, CELL_NAME_END);
	code->knows_name_end = true;
}

/* In a question each label has its length before it, and letters come in either case. */
static void match_name(struct bpf_code *code, const struct host_pattern *pattern)
{
	const char *name = pattern->host.text;
	uint8_t wire[HOST_TEXT_MAX + 8] = { 0 }, free_bits[sizeof(wire)];
	uint32_t len = strlen(name) + 1;

	memset(free_bits, 0xff, sizeof(free_bits));
	free_bits[len] = 0;
	for (uint32_t i = 0; i < len; i++) {
		wire[i] = !i || name[i - 1] == '.' ? strcspn(name + i, ".") : (uint8_t)name[i - 1];
		free_bits[i] = islower(wire[i]) ? 'a' - 'A' : 0;
	}
	if (pattern->subdomains && !code->knows_name_end)
		find_name_end(code);
	emit(code, BPF_LDX | BPF_MEM, CELL_NAME_START);
	emit(code, BPF_LD | BPF_MEM, pattern->subdomains ? CELL_NAME_END : CELL_LAST_END);
	emit(code, ALU(BPF_SUB, len));
	/* With that subtraction, a short message can wrap around. */
	jump(code, BPF_JGT, INT32_MAX, AHEAD, 0);
	jump(code, (pattern->subdomains ? BPF_JGT : BPF_JGE) | BPF_X, 0, 0, AHEAD);
	if (pattern->subdomains)
		emit(code, BPF_MISC | BPF_TAX, 0);
	for (uint32_t i = 0; i <= len; i += 4) {
		emit(code, LOAD(BPF_W, i));
		emit(code, ALU(BPF_OR, wire_get32(free_bits + i)));
		jump(code, BPF_JEQ, wire_get32(wire + i) | wire_get32(free_bits + i), 0, AHEAD);
	}
}

/* The zone of a range's reverse look-ups. One that ends within a label gets the zone above it. */
static struct host_pattern reverse_zone(const struct host_pattern *range)
{
	bool ipv4 = range->host.family == AF_INET;
	struct host_pattern zone = { .subdomains = range->prefix < (ipv4 ? 32 : 128) };
	const uint8_t *address = range->host.address;
	AUTO_BUF struct buf name = { 0 };

	for (unsigned int i = range->prefix / (ipv4 ? 8 : 4); i-- > 0;) {
		if (ipv4)
			buf_printf(&name, "%d.", address[i]);
		else
			buf_printf(&name, "%x.", address[i / 2] >> (i % 2 ? 0 : 4) & 0xf);
	}
	buf_printf(&name, "%s.arpa", ipv4 ? "in-addr" : "ip6");
	memcpy(zone.host.text, name.data, name.len);
	return zone;
}

static void add_pattern(struct bpf_code *code, const struct host_pattern *pattern, bool by_name)
{
	if (!code->len) {
		find_packet(code);
		(by_name ? find_name : read_destination)(code);
	}

	size_t start = code->len;
	bool reverse = by_name && pattern->host.family != AF_UNSPEC;
	struct host_pattern wanted = reverse ? reverse_zone(pattern) : *pattern;

	(by_name ? match_name : match_address)(code, &wanted);
	emit(code, BPF_RET, EXEMPT);
	land(code, start);
}

/* Adds either the @names or the addresses. */
static void add_patterns(struct bpf_code *code, const struct exemptions *exemptions, bool names,
			 bool by_name, size_t room)
{
	FOR_EACH(patterns, exemptions)
		FOR_EACH(pattern, *patterns)
			if (code->len < room && (pattern->host.family == AF_UNSPEC) == names)
				add_pattern(code, pattern, by_name);
}

/* Where nothing is exempt, the code is empty. */
static struct bpf_code compile(const struct exemptions *exemptions, bool by_name, size_t room)
{
	struct bpf_code code = { 0 };

	if (exemptions->all) {
		emit(&code, BPF_RET, EXEMPT);
		return code;
	}
	if (by_name)
		add_patterns(&code, exemptions, true, by_name, room);
	add_patterns(&code, exemptions, false, by_name, room);
	return code;
}

/* Makes @fd keep what @code calls @wanted. */
static int attach(int fd, const struct bpf_code *code, uint32_t wanted)
{
	struct bpf_code copy = { 0 };

	FOR_EACH(step, code)
		*LIST_ADD(&copy) = *step;
	emit(&copy, BPF_RET, OTHER);
	FOR_EACH(step, &copy)
		if (step->code == BPF_RET)
			step->k = step->k == wanted ? UINT32_MAX : 0;

	AUTO_FREE struct sock_filter *steps = copy.items;
	const struct sock_fprog program = { copy.len, steps };

	return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program));
}

static void detach(int fd)
{
	setsockopt(fd, SOL_SOCKET, SO_DETACH_FILTER, &(int){ 0 }, sizeof(int));
}

/* All that the exempt log has got so far, the others have got too. */
static int start_exempt_log(const struct log_filter *filter)
{
	int fd = filter->exempt->watch.fd;

	if (attach(fd, &(struct bpf_code){ 0 }, EXEMPT) < 0)
		return -1;
	while (recv(fd, NULL, 0, 0) >= 0 || errno == ENOBUFS)
		continue;
	packet_log_count_lost(filter->exempt);
	return packet_log_start(filter->exempt, filter->loop);
}

/* A packet that passes meanwhile may be seen twice, but is never missed. */
static bool install(const struct log_filter *filter, const struct bpf_code *code)
{
	detach(filter->exempt->watch.fd);
	for (const struct packet_log *log = filter->first; log < filter->exempt; log++) {
		if (!code->len)
			detach(log->watch.fd);
		else if (attach(log->watch.fd, code, OTHER) < 0)
			return false;
	}
	return attach(filter->exempt->watch.fd, code, EXEMPT) == 0;
}

/* A socket's allowance, net.core.optmem_max, may be small, and also pays for its old filter. */
static void install_what_fits(const struct log_filter *filter, const struct exemptions *exemptions)
{
	for (size_t room = CODE_MAX; room; room /= 2) {
		struct bpf_code code = compile(exemptions, filter->by_name, room);
		AUTO_FREE struct sock_filter *steps = code.items;

		install(filter, &(struct bpf_code){ 0 });
		if (install(filter, &(struct bpf_code){ steps, code.len }))
			return;
	}
	install(filter, &(struct bpf_code){ 0 });
}

void log_filter_update(struct log_filter *filter, const struct exemptions *exemptions)
{
	struct bpf_code code = compile(exemptions, filter->by_name, CODE_MAX);
	AUTO_FREE struct sock_filter *steps = code.items;

	if (code.len == filter->code.len &&
	    (!code.len || memcmp(steps, filter->code.items, code.len * sizeof(*steps)) == 0))
		return;
	if (!packet_log_is_started(filter->exempt) && start_exempt_log(filter) < 0)
		return;
	if (!install(filter, &code))
		install_what_fits(filter, exemptions);
	free(filter->code.items);
	filter->code = (struct bpf_code){ TAKE(steps), code.len };
}
