#include "base/text.h"
#include "check.h"
#include "frameworks/result-reader.h"

#define CALL "\036belljar 0\n"
#define REPORT "\036belljar {\"unit\":\"f\",\"name\":\"t\",\"key\":\"t\",\"state\":\"passed\"}\n"

static const struct framework *named(const char *name)
{
	const struct framework *row = frameworks;

	while (!streq(row->name, name))
		row++;
	return row;
}

/* It is fed byte by byte. */
static void expect(const char *name, const char *output, const char *expected)
{
	const struct framework *row = named(name);
	AUTO_TEST_RESULTS struct test_results results = { 0 };
	AUTO_BUF struct buf list = { 0 };
	struct result_reader reader = { &(struct test_calls){ &row, 1 }, &results };

	for (; *output; output++)
		result_reader_feed(&reader, output, 1, 0);
	result_reader_finish(&reader);
	FOR_EACH(each, &results)
		buf_printf(&list, "%s=%s %s;", (*each)->name, (*each)->key ?: "",
			   test_state_name((*each)->state));
	assert_string_equal(buf_text(&list), expected);
}

TEST(a_report_may_follow_an_unfinished_line)
{
	expect("Jest", REPORT CALL "dots..." REPORT "\036belljar 7\n\036belljar {\n",
	       "t=t passed;");
}

TEST(cargo_is_not_misled_by_a_tests_output)
{
	expect("cargo test",
	       CALL
	       "{\"reason\":\"compiler-artifact\",\"package_id\":\"p-q 0.1.0 (path+file:///a)\","
	       "\"target\":{\"kind\":[\"lib\"],\"name\":\"p-q\"},\"executable\":null}\n"
	       "{\"reason\":\"compiler-artifact\",\"package_id\":\"path+file:///a/p-q#0.1.0\","
	       "\"target\":{\"kind\":[\"test\"],\"name\":\"i\"},\"executable\":\"/t/i-12\"}\n"
	       "     Running tests/i.rs (t/i-12)\n"
	       "test a - should panic ... a child's line\nok\n"
	       "test b ... FAILED\nfailures:\ntest c ... ok\ntest result: FAILED.\n"
	       "error: test failed, to rerun pass `--test i`\n"
	       "   Doc-tests p-q\ntest src/l.rs - f (line 5) - compile ... ignored, why\n",
	       "p-q::i= failed;p-q::i a=a passed;p-q::i b=b failed;p-q::doc/p_q= passed;"
	       "p-q::doc/p_q src/l.rs - f (line 5)=5) skipped;");
}

TEST(a_go_test_that_never_ends_has_failed)
{
	expect("go test",
	       CALL
	       "{\"Action\":\"run\",\"Package\":\"p\",\"Test\":\"T/a.b\"}\n"
	       "{\"Action\":\"output\",\"Package\":\"p\",\"Test\":\"T/a.b\",\"Output\":\"pass\"}\n",
	       "p T/a.b=T/a\\.b failed;");
}

TEST(the_last_try_of_nextest_counts)
{
	expect("nextest",
	       CALL
	       "  TRY 1 FAIL [ 1s] (───) p a\n SLOW [> 60s] p a\n  TRY 2 PASS [ 1s] (1/2) p a\n"
	       " SIGSEGV [ 1s] p::i b\n Summary [ 1s] 2 tests\n FAIL [ 1s] p c\n",
	       "p a=a passed;p::i b=b failed;");
}

TEST(names_may_look_like_the_rest_of_the_line)
{
	expect("CTest",
	       CALL "    Test #1: a: b... ....   Passed    0.00 sec\n"
		    "1/2 Test #1: a: b... ....***Not Run (Disabled)   0.00 sec\n"
		    " 2/12 Test  #2: Passed ....***Exception: SegFault  0.00 sec\n",
	       "a: b...=a: b\\.\\.\\. skipped;Passed=Passed failed;");
	expect("meson test",
	       CALL "1/3 is OK   FAIL  0.01s   exit status 1\n2/3 p:s / a / b OK 0.0s\n"
		    "3/3 s - p_q:a[1] SKIP 0.0s\nSummary of Failures:\n1/3 is OK   FAIL  0.01s\n",
	       "is OK=:is OK failed;p:s / a / b=p:a / b passed;s - p_q:a[1]=p?q:a[[]1] skipped;");
}

TEST(past_a_limit_the_results_say_so)
{
	const struct framework *row = named("Jest");
	AUTO_FREE char *filler = xcalloc(RESULT_LINE_MAX, 1);

	memset(filler, 'x', RESULT_LINE_MAX);
	for (int is_report = false; is_report <= true; is_report++) {
		AUTO_TEST_RESULTS struct test_results results = { 0 };
		struct result_reader reader = { &(struct test_calls){ &row, 1 }, &results };

		result_reader_feed(&reader, CALL REPORT, strlen(CALL) + 20 * is_report, 0);
		for (int i = 0; i < 8; i++)
			result_reader_feed(&reader, filler, RESULT_LINE_MAX, 0);
		assert_int_equal(reader.line.len, RESULT_LINE_MAX);
		result_reader_finish(&reader);
		assert_int_equal(results.overflowed, is_report);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_report_may_follow_an_unfinished_line),
		cmocka_unit_test(cargo_is_not_misled_by_a_tests_output),
		cmocka_unit_test(a_go_test_that_never_ends_has_failed),
		cmocka_unit_test(the_last_try_of_nextest_counts),
		cmocka_unit_test(names_may_look_like_the_rest_of_the_line),
		cmocka_unit_test(past_a_limit_the_results_say_so),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
