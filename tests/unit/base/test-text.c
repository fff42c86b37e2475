#include "check.h"

#include "base/buf.h"
#include "base/error.h"
#include "base/json.h"
#include "base/strv.h"
#include "base/text.h"

#define ODD_BYTES "a '\"\\$\n\x1b\x7f\x80\x9b\xa8\xc2\xc3\xe2\xed\xf0\xf4\xff"

TEST(numbers_are_digits_up_to_a_limit)
{
	static const char *const bad[] = { "", "-1", "+1", " 1", "1 ", "0x1", "1.0", "256" };
	uint64_t number;

	assert_true(text_to_number("0255", 255, &number));
	assert_int_equal(number, 255);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(text_to_number(bad[i], 255, &number));
	assert_true(text_to_number("18446744073709551615", UINT64_MAX, &number));
	assert_false(text_to_number("18446744073709551616", UINT64_MAX, &number));
}

TEST(only_well_formed_utf8_is_a_character)
{
	static const char *const bad[] = { "\x80",	   "\xc3",	   "\xc0\xaf",
					   "\xe0\x80\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80",
					   "\xff" };
	uint32_t point;

	assert_int_equal(text_utf8("\xc3\xa9", &point), 2);
	assert_int_equal(point, 0xe9);
	assert_int_equal(text_utf8("\xf4\x8f\xbf\xbf", &point), 4);
	assert_int_equal(point, 0x10ffff);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(text_utf8(bad[i], &point), 0);
}

TEST(printable_text_cannot_steer_a_terminal)
{
	unsigned int seed = 1;
	char text[16];

	assert_made(text_printable("caf\xc3\xa9\x1b[0m\xc2\x9b"), "caf\xc3\xa9\\x1b[0m\\xc2\\x9b");
	for (int round = 0; round < 20000; round++) {
		random_text(&seed, ODD_BYTES, text, sizeof(text));

		AUTO_FREE char *printable = text_printable(text);
		uint32_t point;
		size_t len;

		for (const char *c = printable; *c; c += len) {
			len = text_utf8(c, &point);
			assert_true(len && point >= 0x20 && (point < 0x7f || point > 0x9f));
		}
		assert_made(text_printable(printable), printable);
	}
}

TEST(a_shell_word_is_quoted_only_where_it_must_be)
{
	assert_made(text_shell_word("/a/b-c.d"), "/a/b-c.d");
	assert_made(text_shell_word(""), "''");
	assert_made(text_shell_word("~/*"), "'~/*'");
	assert_made(text_shell_word("it's"), "'it'\\''s'");
	assert_made(text_shell_word("a\n'\\"), "$'a\\x0a\\'\\\\'");
}

TEST(the_nearest_word_is_close_or_absent)
{
	static const char *const words[] = { "read", "write", "workspace", "workspace-mode", NULL };

	assert_string_equal(text_nearest("wirte", words), "write");
	assert_string_equal(text_nearest("READ", words), "read");
	assert_string_equal(text_nearest("work", words), "workspace");
	assert_string_equal(text_nearest("workspace_mod", words), "workspace-mode");
	assert_null(text_nearest("network", words));
	assert_null(text_nearest("", words));
}

TEST(trimming_and_prefixes)
{
	char padded[] = " \t a b\r\n", blank[] = "  ";

	assert_string_equal(text_trim(padded), "a b");
	assert_string_equal(text_trim(blank), "");
	assert_string_equal(text_after("abc", "ab"), "c");
	assert_null(text_after("a", "ab"));
}

TEST(a_buffer_always_ends_in_a_nul)
{
	AUTO_BUF struct buf buf = { 0 };

	assert_string_equal(buf_text(&buf), "");
	for (size_t len = 1; len < 5000; len++) {
		buf_printf(&buf, "%c", 'x');
		assert_int_equal(strlen(buf_text(&buf)), len);
	}
	buf_truncate(&buf, 2);
	assert_made(buf_take(&buf), "xx");
	assert_made(buf_take(&buf), "");
}

TEST(joining_undoes_splitting)
{
	unsigned int seed = 2;
	char text[80];

	for (int round = 0; round < 2000; round++) {
		AUTO_STRV struct strv pieces = { 0 };

		random_text(&seed, "ab::", text, sizeof(text));
		strv_split(&pieces, text, ':');
		assert_null(pieces.items[pieces.len]);
		assert_made(strv_join(&pieces, ":"), text);
	}
}

TEST(json_nests_and_escapes)
{
	AUTO_JSON struct json json = { 0 };

	json_begin_object(&json, NULL);
	json_begin_array(&json, "a");
	json_int(&json, NULL, INT64_MIN);
	json_strings(&json, NULL, &(struct strv){ 0 });
	json_string(&json, NULL, NULL);
	json_end_array(&json);
	json_string(&json, "\"", "\\\n\xff\xc3\xa9");
	json_seconds(&json, "s", 1002003004);
	json_end_object(&json);
	assert_string_equal(buf_text(&json.out),
			    "{\"a\": [-9223372036854775808, [], null], "
			    "\"\\\"\": \"\\\\\\u000a\\\\xff\xc3\xa9\", \"s\": 1.002003}");
}

TEST(an_error_gathers_context_and_keeps_its_remedy)
{
	AUTO_ERROR struct error error = { 0 };

	assert_int_equal(error_set(&error, 2, "cannot open %s", "f"), -1);
	error_remedy(&error, "make it");
	error_context(&error, "step %d", 1);
	assert_made(error_describe(&error), "step 1: cannot open f: No such file or directory");
	assert_string_equal(error.remedy, "make it");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_digits_up_to_a_limit),
		cmocka_unit_test(only_well_formed_utf8_is_a_character),
		cmocka_unit_test(printable_text_cannot_steer_a_terminal),
		cmocka_unit_test(a_shell_word_is_quoted_only_where_it_must_be),
		cmocka_unit_test(the_nearest_word_is_close_or_absent),
		cmocka_unit_test(trimming_and_prefixes),
		cmocka_unit_test(a_buffer_always_ends_in_a_nul),
		cmocka_unit_test(joining_undoes_splitting),
		cmocka_unit_test(json_nests_and_escapes),
		cmocka_unit_test(an_error_gathers_context_and_keeps_its_remedy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
