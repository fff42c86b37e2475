#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/text.h"
#include "config/host.h"

static struct host host_of(const char *text)
{
	struct host host;

	if (!host_parse(&host, text, strlen(text)))
		fail_msg("%s is no host", text);
	return host;
}

static struct host_patterns patterns_of(const char *text)
{
	AUTO_ERROR struct error error = { 0 };
	struct host_patterns patterns = { 0 };

	if (host_patterns_add(&patterns, text, &error) < 0)
		fail_msg("%s: %s", text, error.what);
	return patterns;
}

static bool allows(const char *rule, const char *text, uint16_t port)
{
	AUTO_HOST_PATTERNS struct host_patterns patterns = patterns_of(rule);
	struct host host = host_of(text);

	return host_patterns_allow(&patterns, &host, port);
}

static bool ignores(const char *rule, const char *host, int port)
{
	AUTO_HOST_PATTERNS struct host_patterns patterns = patterns_of(rule);

	return host_patterns_ignore(&patterns, host, port);
}

static void test_each_pattern_has_one_spelling(void **state)
{
	static const char *const rows[][2] = {
		{ "API.Test.", "api.test" },
		{ "*.A_b.test:0443", "*.a_b.test:443" },
		{ "1.test", "1.test" },
		{ "0x7f.1", "127.0.0.1" },
		{ "2130706433:1", "127.0.0.1:1" },
		{ "0300.0.2.1.", "192.0.2.1" },
		{ "[::FFFF:192.0.2.1]:80", "192.0.2.1:80" },
		{ "2001:DB8:0::1", "[2001:db8::1]" },
		{ "192.0.2.0/24:22", "192.0.2.0/24:22" },
		{ "192.0.2.7/32", "192.0.2.7" },
		{ "2001:db8::/32", "[2001:db8::]/32" },
		{ "2001:db8::/32:22", "[2001:db8::]/32:22" },
		{ "[2001:db8::/32]:22", "[2001:db8::]/32:22" },
		{ "::ffff:192.0.2.0/120", "192.0.2.0/24" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		AUTO_HOST_PATTERNS struct host_patterns patterns = patterns_of(rows[i][0]);
		AUTO_FREE char *text = host_pattern_format(patterns.items);

		assert_string_equal(text, rows[i][1]);
	}
}

static void test_a_bad_pattern_is_refused_with_its_fault(void **state)
{
	static const char *const rows[][2] = {
		{ "", "not a host" },
		{ "*", "not a host" },
		{ "a.*.test", "not a host" },
		{ "*a.test", "not a host" },
		{ "*.192.0.2.1", "not a host" },
		{ "a..test", "not a host" },
		{ "a.test..", "not a host" },
		{ "192.0.2.256", "not a host" },
		{ "a.0x1", "not a host" },
		{ "192.0.2.1 x", "not a host" },
		{ "[a.test]", "not a host" },
		{ "[192.0.2.1]", "not a host" },
		{ "fe80::1%lo", "not a host" },
		{ "[::1", "not a host" },
		{ ".a.test", "*.a.test" },
		{ "a.test,b.test", "one host" },
		{ "b\303\274ro.test", "xn--" },
		{ "8080", "HOST:8080" },
		{ "a.test:0", "port" },
		{ "a.test:", "port" },
		{ "a.test:65536", "port" },
		{ "a.test:+1", "port" },
		{ "http://a.test", "URL" },
		{ "a.test/x", "no path" },
		{ "192.0.2.0/33", "0 to 32" },
		{ "192.0.2.7/24", "192.0.2.0/24" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		AUTO_ERROR struct error error = { 0 };

		if (host_pattern_check(rows[i][0], &error) == 0)
			fail_msg("%s passed", rows[i][0]);

		AUTO_FREE char *said = xasprintf("%s %s", error.what, error.remedy ?: "");

		if (!strstr(said, rows[i][1]))
			fail_msg("%s: %s", rows[i][0], said);
	}
}

static void test_a_name_is_as_long_as_dns_allows(void **state)
{
	char name[HOST_TEXT_MAX + 1];
	struct host host;

	(void)state;
	memset(name, 'a', sizeof(name));
	assert_false(host_parse(&host, name, 64));
	name[63] = name[127] = name[191] = '.';
	assert_true(host_parse(&host, name, HOST_TEXT_MAX));
	assert_false(host_parse(&host, name, HOST_TEXT_MAX + 1));
	assert_false(host_parse(&host, "a.test\0b", 8));
}

static void test_allow(void **state)
{
	(void)state;
	assert_true(allows("a.test", "A.test.", 80) && allows("a.test", "a.test", 443));
	assert_false(allows("a.test", "a.test", 22) || allows("a.test:22", "a.test", 80));
	assert_false(allows("a.test", "b.a.test", 80));
	assert_true(allows("*.a.test", "c.b.a.test", 80));
	assert_false(allows("*.a.test", "a.test", 80) || allows("*.a.test", "ba.test", 80));
	assert_false(allows("0.0.0.0/0", "a.test", 80) || allows("::/0", "192.0.2.1", 80));
}

static void test_a_wide_range_opens_no_local_address(void **state)
{
	static const char *const locals[] = { "127.0.0.1", "0.0.0.0", "169.254.1.1",
					      "::1",	   "::",      "febf::1" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(locals); i++) {
		assert_false(allows("0.0.0.0/0", locals[i], 80) || allows("::/0", locals[i], 80));
		assert_true(allows(locals[i], locals[i], 80));
	}
	assert_true(allows("127.0.0.0/8", "127.1.2.3", 80));
	assert_true(allows("0.0.0.0/0", "192.0.2.1", 80) && allows("::/0", "2001:db8::1", 80));
}

static void test_ignore(void **state)
{
	(void)state;
	assert_true(ignores("192.0.2.1", "192.0.2.1", 22) && ignores("192.0.2.1", "192.0.2.1", 0));
	assert_false(ignores("192.0.2.1:80", "192.0.2.1", 22));
	assert_false(ignores("192.0.2.1:80", "192.0.2.1", 0));
	assert_true(ignores("a.test:443", "a.test", 0) && ignores("a.test:443", "a.test", -1));
	assert_false(ignores("a.test:443", "a.test", 80));
	assert_true(ignores("*.test", "My Printer.TEST", 0));
	assert_false(ignores("a.test", "a.test b", 0));
}

static uint32_t next_random(uint32_t *seed)
{
	*seed ^= *seed << 13;
	*seed ^= *seed >> 17;
	return *seed ^= *seed << 5;
}

static void test_a_range_holds_what_shares_its_prefix(void **state)
{
	uint32_t seed = 1;

	(void)state;
	for (int i = 0; i < 5000; i++) {
		unsigned int prefix = 1 + next_random(&seed) % 32, bit = next_random(&seed) % 32;
		uint32_t base = next_random(&seed) >> (32 - prefix) << (32 - prefix);
		AUTO_FREE char *rule = xasprintf("%#x/%u", base, prefix);
		AUTO_FREE char *other = xasprintf("%#o", base ^ 0x80000000U >> bit);

		assert_int_equal(ignores(rule, other, 80), bit >= prefix);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_pattern_has_one_spelling),
		cmocka_unit_test(test_a_bad_pattern_is_refused_with_its_fault),
		cmocka_unit_test(test_a_name_is_as_long_as_dns_allows),
		cmocka_unit_test(test_allow),
		cmocka_unit_test(test_a_wide_range_opens_no_local_address),
		cmocka_unit_test(test_ignore),
		cmocka_unit_test(test_a_range_holds_what_shares_its_prefix),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
