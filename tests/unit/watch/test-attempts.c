#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/channel.h"
#include "base/pack.h"
#include "mutate.h"
#include "watch/attempt-table.h"
#include "watch/control/request.h"

#define AUTO_TABLE AUTO(attempt_table_clear)

static int add(struct attempt_table *table, struct attempt like, const char *host, enum tally tally)
{
	AUTO_FREE char *copy = xstrdup(host);
	uint64_t added;

	like.host = copy;
	return attempt_table_add(table, &like, tally, &added);
}

static void add_hosts(struct attempt_table *table, struct attempt like, int count)
{
	for (int i = 0; i < count; i++) {
		AUTO_FREE char *host = xasprintf("h%d.test", i);

		add(table, like, host, TALLY_PLAIN);
	}
}

static void like_joins_like(void **state)
{
	AUTO_TABLE struct attempt_table table = { 0 };
	char label[] = "a test";

	(void)state;
	assert_int_equal(add(&table, (struct attempt){ .pid = 2 }, "a.test", TALLY_A), 0);
	assert_int_equal(add(&table, (struct attempt){ .pid = 3 }, "a.test", TALLY_A), 0);
	assert_int_equal(add(&table, (struct attempt){ .pid = 3 }, "a.test", TALLY_AAAA), 0);
	assert_int_equal(table.attempts.items[0].count, 2);
	assert_int_equal(table.attempts.items[0].pid, 2);
	assert_int_equal(add(&table, (struct attempt){ .test = label }, "a.test", TALLY_A), 1);
	assert_int_equal(add(&table, (struct attempt){ .waived = true }, "a.test", TALLY_A), 2);
}

static void floods_leave_room_for_an_offender(void **state)
{
	AUTO_TABLE struct attempt_table table = { 0 };

	(void)state;
	add_hosts(&table, (struct attempt){ .protocol = PROTOCOL_UDP, .ignored = true }, 20000);
	add_hosts(&table, (struct attempt){ .waived = true }, 20000);
	assert_int_equal(table.attempts.len, 15000);
	assert_false(attempts_offend(&table.attempts));
	add_hosts(&table, (struct attempt){ .protocol = PROTOCOL_ICMP }, 20000);
	add(&table, (struct attempt){ .protocol = PROTOCOL_TCP }, "last.test", TALLY_PLAIN);

	struct attempts excerpt = attempt_table_excerpt(&table);

	assert_int_equal(excerpt.len, ATTEMPTS_MAX);
	assert_string_equal(excerpt.items[ATTEMPTS_MAX - 1].host, "last.test");
	assert_int_equal(excerpt.unlisted, 15000);
	assert_int_equal(excerpt.unlisted_excused, 40000 - 4999);
	free(excerpt.items);
}

static void the_fullest_list_fits_in_a_message(void **state)
{
	AUTO_TABLE struct attempt_table table = { 0 };
	AUTO_FREE char *label = xasprintf("%*d", REQUEST_MAX, 0);
	AUTO_BUF struct buf packed = { 0 };

	(void)state;
	add_hosts(&table, (struct attempt){ .test = label }, ATTEMPTS_MAX);

	struct attempts excerpt = attempt_table_excerpt(&table);

	attempts_pack(&excerpt, &packed);
	assert_in_range(packed.len, ATTEMPT_TABLE_TEXT_MAX / 2, MESSAGE_MAX / 2);
	assert_int_equal(excerpt.len + excerpt.unlisted, ATTEMPTS_MAX);
	free(excerpt.items);
}

static void make_sample(struct attempt_table *table)
{
	char label[] = "t", first[] = "sh", second[] = "curl", *names[] = { first, second };
	struct attempt like = { PROTOCOL_TCP, .port = 443, .pid = 4000, .programs = { names, 2 } };

	like.test = label;
	add(table, like, "192.0.2.7", TALLY_PLAIN);
	add(table, (struct attempt){ .candidates = { names, 2 }, .waived = true }, "\xff", TALLY_A);
	table->attempts.unlisted = 1ULL << 40;
	table->attempts.names_watched = true;
}

static void a_list_arrives_whole_in_the_record(void **state)
{
	AUTO_TABLE struct attempt_table table = { 0 };
	AUTO_ATTEMPTS struct attempts copy = { 0 };
	AUTO_BUF struct buf packed = { 0 };
	AUTO_JSON struct json json = { 0 };

	(void)state;
	make_sample(&table);
	attempts_pack(&table.attempts, &packed);
	for (size_t len = 0; len < packed.len; len++)
		assert_int_equal(attempts_unpack(&copy, packed.data, len), -1);
	assert_int_equal(attempts_unpack(&copy, packed.data, packed.len), 0);
	attempts_add_json(&json, &copy);
	assert_string_equal(
		json.out.data,
		"\"attempts\": [{\"protocol\": \"tcp\", \"host\": \"192.0.2.7\", \"port\": 443, \"count\": 1, "
		"\"pid\": 4000, \"programs\": [\"sh\", \"curl\"], \"test\": \"t\", \"candidates\": [], "
		"\"ignored\": false, \"waived\": false, \"repeat\": [], "
		"\"unblamed\": null}, {\"protocol\": \"dns\", \"host\": \"\\\\xff\", "
		"\"port\": null, \"count\": 1, \"pid\": null, \"programs\": [], \"test\": null, "
		"\"candidates\": [\"sh\", \"curl\"], \"ignored\": false, \"waived\": true, "
		"\"repeat\": [], \"unblamed\": null}], "
		"\"attempts_unlisted\": 1099511627776, \"attempts_unlisted_excused\": 0, "
		"\"attempts_unrouted\": 0, \"watched\": \"names\"");
}

static void a_damaged_list_is_refused_or_usable(void **state)
{
	AUTO_TABLE struct attempt_table table = { 0 };
	AUTO_ATTEMPTS struct attempts copy = { 0 };
	AUTO_BUF struct buf packed = { 0 };
	unsigned int seed = 1;

	(void)state;
	make_sample(&table);
	attempts_pack(&table.attempts, &packed);
	for (int i = 0; i < MUTATION_ROUNDS; i++) {
		size_t len = packed.len;
		AUTO_FREE uint8_t *bytes = mutate(&seed, packed.data, &len);

		attempts_unpack(&copy, (const char *)bytes, len);
		FOR_EACH(attempt, &copy) {
			assert_in_range(attempt->protocol, PROTOCOL_DNS, PROTOCOL_OTHER);
			assert_in_range(attempt->port, 0, UINT16_MAX);
			assert_non_null(attempt->host);
		}
	}
}

static pid_t count_up(void *data)
{
	return ++*(pid_t *)data;
}

static size_t count_lines(const void *bytes, size_t len)
{
	size_t lines = 0;

	for (size_t i = 0; i < len; i++)
		lines += ((const char *)bytes)[i] == '\n';
	return lines;
}

static void damaged_requests_get_one_reply_each_and_erase_nothing(void **state)
{
	static const char script[] =
		"hello\ntest a b\nwaive *.a.test:80\nwaive-attempt 0\ntake\nlist 1\nwaive *\ntest\n";
	const struct settings settings = { .waivers = WAIVERS_NO }, lenient = { 0 };
	AUTO_TABLE struct attempt_table table = { 0 };
	AUTO(runner_clear) struct runner runner = { 0 };
	struct request_scope scope = { &settings, &table.attempts, &(struct skips){ 0 },  &runner,
				       count_up,  &(pid_t){ 0 },   &(struct runners){ 0 } };
	unsigned int seed = 1;

	(void)state;
	make_sample(&table);
	for (int i = 0; i < MUTATION_ROUNDS / 5; i++) {
		size_t len = strlen(script), at = 0, used;
		AUTO_FREE uint8_t *bytes = mutate(&seed, script, &len);
		AUTO_BUF struct buf replies = { 0 };

		if (i == MUTATION_ROUNDS / 10) {
			assert_false(table.attempts.items[0].waived);
			scope.settings = &lenient;
		}
		while ((used = request_serve(&scope, (const char *)bytes + at, len - at, &replies)))
			at += used;
		assert_int_equal(count_lines(replies.data, replies.len), count_lines(bytes, len));
	}
	assert_true(table.attempts.items[0].waived);
	assert_int_equal(table.attempts.len, 2);
}

static void only_its_message_limits_a_list_of_texts(void **state)
{
	AUTO_STRV struct strv sent = { 0 };
	AUTO_STRV struct strv received = { 0 };
	AUTO_BUF struct buf packed = { 0 };

	(void)state;
	while (sent.len < 70000)
		strv_add(&sent, "");
	pack_texts(&packed, &sent);

	struct unpacker in = { .next = packed.data, .left = packed.len };

	unpack_texts(&in, &received);
	assert_false(in.failed);
	assert_int_equal(received.len, sent.len);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(like_joins_like),
		cmocka_unit_test(floods_leave_room_for_an_offender),
		cmocka_unit_test(the_fullest_list_fits_in_a_message),
		cmocka_unit_test(a_list_arrives_whole_in_the_record),
		cmocka_unit_test(only_its_message_limits_a_list_of_texts),
		cmocka_unit_test(a_damaged_list_is_refused_or_usable),
		cmocka_unit_test(damaged_requests_get_one_reply_each_and_erase_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
