/* The JSON reader, and verify's agreement with the writer of records. */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/wait.h>

#include <cmocka.h>
#include <jansson.h>

#include "base/libc.h"
#include "base/text.h"
#include "cmd/selftest/checks.h"
#include "cmd/selftest/probe.h"
#include "cmd/verify/members.h"
#include "cmd/verify/rejudge.h"
#include "mutate.h"
#include "report/record.h"

static bool parses(const char *text)
{
	AUTO_ERROR struct error error = { 0 };
	json_auto_t *root = members_parse(text, strlen(text), &error);

	return root;
}

static void the_grammar_is_that_of_the_rfc(void **state)
{
	/* clang-format off */
	static const char *const good[] = {
		"0", "-0", "-1.50e+10", "2E-3", " [ ] ", "{}", "\"\"", "[null,true,false]",
		"{\"a\":{\"a\":[1,{}]},\"\":0}", "\t\r\n\"\\/\\b\\u00e9\x7f\"",
	};
	static const char *const bad[] = {
		"", "01", "+1", "1.", ".5", "1e", "1e+-1", "-", "NaN", "nul", "nulll", "[1,]", "[,1]",
		"[1 2]", "[1}", "{\"a\"}", "{\"a\":}", "{a:1}", "{\"a\":1,}", "'a'", "\"a", "\"\\", "\"\\x\"",
		"\"\\u12\"", "\"\\u0000\"", "\"\\ud800\"", "\"\\udc00\"", "\"\\ud800\\u0041\"", "\"\n\"",
		"\"\xff\"", "\"\xc0\x80\"", "1 1", "\f1",
	};
	/* clang-format on */

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(good); i++)
		assert_true(parses(good[i]));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(parses(bad[i]));
}

static void escapes_become_utf8(void **state)
{
	static const char text[] = "\"\\u0041\\u00E9\\u20ac\\ud83d\\udd14\\n\\\\\\\"\"";
	AUTO_ERROR struct error error = { 0 };
	json_auto_t *root = members_parse(text, strlen(text), &error);

	(void)state;
	assert_non_null(root);
	assert_string_equal(json_string_value(root), "A\xc3\xa9\xe2\x82\xac\xf0\x9f\x94\x94\n\\\"");
}

static void depth_has_a_limit(void **state)
{
	(void)state;
	for (size_t depth = RECORD_DEPTH_MAX; depth <= RECORD_DEPTH_MAX + 1; depth++) {
		AUTO_FREE char *text = xcalloc(2 * depth + 1, 1);

		memset(text, '[', depth);
		memset(text + depth, ']', depth);
		assert_int_equal(parses(text), depth == RECORD_DEPTH_MAX);
	}
}

static void the_number_of_values_has_a_limit(void **state)
{
	AUTO_BUF struct buf text = { 0 };

	(void)state;
	buf_add_text(&text, "[[ ],\"\\\",[\"");
	for (size_t values = 3; values < RECORD_VALUES_MAX; values++)
		buf_add_text(&text, ",null");
	buf_add_char(&text, ']');
	assert_true(parses(text.data));
	text.data[2] = '1';
	assert_false(parses(text.data));
}

static void a_count_has_63_bits_and_no_other_spelling(void **state)
{
	static const char text[] =
		"{\"a\": 9223372036854775807, \"b\": -1, \"c\": 1.0, \"d\": 1e1}";
	AUTO_ERROR struct error error = { 0 };
	json_auto_t *root = members_parse(text, strlen(text), &error);

	(void)state;
	assert_int_equal(member_count(root, "a", INT64_MAX, &error), INT64_MAX);
	for (char key[] = "b"; *key <= 'd'; ++*key) {
		assert_null(error.what);
		member_count(root, key, INT64_MAX, &error);
		assert_non_null(text_after(error.what, "malformed"));
		error_clear(&error);
	}
}

static bool now_and_then(unsigned int *seed)
{
	return rand_r(seed) % 6 == 0;
}

static void make_up_run(unsigned int *seed, struct settings *settings, struct outcome *outcome)
{
	static const int statuses[] = { 0, 0, 0, W_EXITCODE(3, 0), SIGSEGV, 40 };

	settings->attempts = rand_r(seed) % 3;
	settings->fail_on = rand_r(seed) % 4;
	outcome->ended = !now_and_then(seed);
	outcome->status = outcome->ended ? statuses[rand_r(seed) % ARRAY_SIZE(statuses)] : 0;
	outcome->timed_out = now_and_then(seed);
	outcome->interrupted = now_and_then(seed) ? SIGTERM : 0;
	outcome->attempts.names_watched = true;
	outcome->attempts.unlisted = now_and_then(seed);
	if (now_and_then(seed))
		error_set(&outcome->error, 0, "a \"failure\"\n\xff");
	while (now_and_then(seed))
		*LIST_ADD(&outcome->attempts) = (struct attempt){ .host = xstrdup("a.test"),
								  .count = 1,
								  .ignored = rand_r(seed) % 2,
								  .waived = now_and_then(seed) };
	while (now_and_then(seed)) {
		bool kept = rand_r(seed) % 2;

		*LIST_ADD(&outcome->changes) =
			(struct change){ xstrdup("f"), CHANGE_CREATED, kept };
		outcome->changes.not_kept += !kept;
	}
	while (now_and_then(seed))
		*LIST_ADD(&outcome->leaks) = (struct leak){ 7, xstrdup("sleep") };
	outcome_judge(outcome, settings);
}

static void write_run(struct json *json, const struct settings *settings,
		      const struct outcome *outcome)
{
	json_begin_object(json, NULL);
	record_add_run(json, &(struct plan){ .settings = settings }, outcome);
	json_end_object(json);
}

static int verify(const char *text, size_t len, struct verified *verified)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_FREE char *copy = memcpy(xcalloc(len + 1, 1), text, len);

	return verify_record(copy, len, verified, &error);
}

static void any_run_is_ruled_as_it_was_judged_and_no_other_way(void **state)
{
	unsigned int seed = 1, verdicts = 0;
	struct verified verified;

	(void)state;
	for (int round = 0; round < 5000; round++) {
		AUTO_OUTCOME struct outcome outcome = { 0 };
		AUTO_JSON struct json honest = { 0 };
		AUTO_JSON struct json false_one = { 0 };
		struct settings settings = { 0 };

		make_up_run(&seed, &settings, &outcome);
		verdicts |= 1U << outcome.verdict;
		write_run(&honest, &settings, &outcome);
		assert_int_equal(verify(honest.out.data, honest.out.len, &verified), 0);
		assert_string_equal(verified.verdict, verdict_name(outcome.verdict));
		assert_int_equal(verified.exit_code, outcome.exit_code);
		assert_int_equal(verify(honest.out.data, rand_r(&seed) % honest.out.len, &verified),
				 -1);

		outcome.verdict =
			(outcome.verdict + 1 + rand_r(&seed) % VERDICT_ERROR) % (VERDICT_ERROR + 1);
		write_run(&false_one, &settings, &outcome);
		assert_int_equal(verify(false_one.out.data, false_one.out.len, &verified), -1);
	}
	assert_int_equal(verdicts, (1U << (VERDICT_ERROR + 1)) - 1);
}

static void damage_never_turns_a_failure_into_a_pass(void **state)
{
	struct outcome outcome = { .ended = true, .status = W_EXITCODE(1, 0) };
	AUTO_JSON struct json json = { 0 };
	unsigned int seed = 1;

	(void)state;
	outcome.attempts.names_watched = true;
	outcome_judge(&outcome, &(struct settings){ 0 });
	write_run(&json, NULL, &outcome);
	for (int round = 0; round < MUTATION_ROUNDS / 5; round++) {
		size_t len = json.out.len;
		AUTO_FREE uint8_t *damaged = mutate(&seed, json.out.data, &len);
		struct verified verified;

		assert_true(verify((const char *)damaged, len, &verified) < 0 || !verified.passed);
	}
}

static void a_check_needs_its_control(void **state)
{
	struct check check = { "c", "", "refused", "reached", HAS_IPV6 };

	(void)state;
	assert_int_equal(check_judge(&check, HAS_IPV6, "refused: EPERM", "reached"), RESULT_PASSED);
	assert_int_equal(check_judge(&check, HAS_IPV6, "reached", "reached"), RESULT_FAILED);
	assert_int_equal(check_judge(&check, HAS_IPV6, "refused?", "reached"), RESULT_FAILED);
	assert_int_equal(check_judge(&check, HAS_IPV6, "refused", "refused"), RESULT_FAILED);
	assert_int_equal(check_judge(&check, HAS_IPV6, "refused", NULL), RESULT_FAILED);
	assert_int_equal(check_judge(&check, 0, NULL, NULL), RESULT_SKIPPED);
	check.host_may_refuse = true;
	assert_int_equal(check_judge(&check, HAS_IPV6, "refused", "refused"), RESULT_SKIPPED);
	assert_int_equal(check_judge(&check, HAS_IPV6, "reached", "refused"), RESULT_FAILED);
}

static void every_probe_serves_a_check(void **state)
{
	const struct probe *const tables[] = { local_probes, network_probes, filter_probes };
	AUTO_SELFTEST struct selftest selftest;

	(void)state;
	selftest_init(&selftest, SEAL_FILTER);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct probe *probe = tables[i]; probe->check; probe++)
			assert_non_null(selftest_find(&selftest, probe->check));
	assert_false(selftest_holds(&selftest));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_grammar_is_that_of_the_rfc),
		cmocka_unit_test(escapes_become_utf8),
		cmocka_unit_test(depth_has_a_limit),
		cmocka_unit_test(the_number_of_values_has_a_limit),
		cmocka_unit_test(a_count_has_63_bits_and_no_other_spelling),
		cmocka_unit_test(any_run_is_ruled_as_it_was_judged_and_no_other_way),
		cmocka_unit_test(damage_never_turns_a_failure_into_a_pass),
		cmocka_unit_test(a_check_needs_its_control),
		cmocka_unit_test(every_probe_serves_a_check),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
