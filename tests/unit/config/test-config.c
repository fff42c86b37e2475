#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/text.h"
#include "config/config.h"
#include "config/ini.h"
#include "config/script.h"

static void parse(struct config *config, const char *bytes, size_t len)
{
	AUTO_ERROR struct error error = { 0 };

	config->folder = xstrdup("/project");
	if (config_parse(config, "f", bytes, len, &error) < 0)
		fail_msg("%s", error.what);
}

static void describe_section(struct buf *out, const struct section *section)
{
	buf_printf(out, "[%s]", section->name ?: "");
	FOR_EACH(assignment, &section->settings)
		buf_printf(out, "%s<%s>", assignment->setting->name, assignment->value.text);
	FOR_EACH(index, &section->earlier)
		buf_printf(out, "needs<%zu>", *index);
	FOR_EACH(run, &section->run)
		buf_printf(out, "run<%s>", run->text);
}

static void assert_bytes_mean(const char *bytes, size_t len, const char *expected)
{
	AUTO_CONFIG struct config config = { 0 };
	AUTO_BUF struct buf out = { 0 };

	parse(&config, bytes, len);
	describe_section(&out, &config.sandbox);
	FOR_EACH(stage, &config.stages)
		describe_section(&out, stage);
	assert_string_equal(out.data, expected);
}

static void assert_means(const char *text, const char *expected)
{
	assert_bytes_mean(text, strlen(text), expected);
}

static void files_as_people_save_them_read_like_the_clean_one(void **state)
{
	static const char *const forms[] = {
		"[sandbox]\nread = a b\n[stage x]\ntimeout = 1m\nrun = t; u # v\n",
		"[sandbox]\r\nread = a b\r\n[stage x]\r\ntimeout = 1m\r\nrun = t; u # v\r\n",
		"[sandbox]\rread = a b\r[stage x]\rtimeout = 1m\rrun = t; u # v",
		"\xef\xbb\xbf[sandbox]\nread=a b\n\xef\xbb\xbf[stage x]\ntimeout=1m\nrun=t; u # v",
		"[sandbox]\nread\u00a0=\u00a0a\u00a0b\u200b\n[stage\u00a0x]\ntimeout = 1m\nrun = t;\u00a0u # v",
		"[sandbox]\nread = a b\n[stage x]\ntimeout = '1m'\nrun = \"t; u # v\"",
		"[SANDBOX]\nRead = a b\n[Stage x]\nTIMEOUT = 1M\nRUN = t; u # v\n",
		"  [ sandbox ]\n\tread\t=\ta\tb \n  [stage  x ]\n    timeout : 1m\n    run: t; u # v\n",
		"[sandbox]\nread = a b\n  [stage x]\ntimeout = 1m\n  run = t; u # v\n",
		"; a\n[sandbox] # b\nread = a b ; c\n#d \\\n[stage x];e\ntimeout = 1m # f\nrun = t; u # v",
		"[sandbox]\nread =\n  a # 1\n\n  # 2\n; 3\n  b\n[stage \"x\"]\ntimeout = \"1m\"\nrun =\n t; u # v",
		"[sandbox]\nread = a \\\r\nb\n[stage x]\ntimeout = 1m\nrun = t; \\ \nu # v\n",
		"[sandbox]\nread = 'a'\nread = \"b\"\n[stage x]\ntimeout = 1m\ntimeout = 1m\nrun = t; u # v",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		assert_means(forms[i], "[]read<a>read<b>[x]timeout<1m>run<t; u # v>");
}

static void utf16_is_read_in_both_byte_orders(void **state)
{
	static const uint16_t text[] = u"\ufeff[stage é]\r\nrun = echo €😀";

	(void)state;
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		AUTO_BUF struct buf bytes = { 0 };

		for (const uint16_t *unit = text; *unit; unit++) {
			buf_add_char(&bytes, (char)(big_endian ? *unit >> 8 : *unit));
			buf_add_char(&bytes, (char)(big_endian ? *unit : *unit >> 8));
		}
		assert_bytes_mean(bytes.data, bytes.len, "[][é]run<echo €😀>");
	}
}

static void deeper_lines_that_only_look_like_entries_stay_in_the_value(void **state)
{
	(void)state;
	assert_means("[sandbox]\nenv =\n  TIMEOUT=5\n  proc=1\n", "[]env<TIMEOUT=5>env<proc=1>");
	assert_means("[stage a]\nrun =\n  [ -f x ]\n  timeout = 5\n",
		     "[][a]run<[ -f x ]\ntimeout = 5>");
	assert_means("[stage a]\nrun =\n  env=prod ./x\n", "[][a]run<env=prod ./x>");
	assert_means("[stage a]\nrun = cat <<E\n  #!/bin/sh\n    x\n  E\n",
		     "[][a]run<cat <<E\n#!/bin/sh\n  x\nE>");
}

static void quotes_that_mean_something_stay(void **state)
{
	(void)state;
	assert_means("[sandbox]\nread = 'a\u00a0b'", "[]read<a\u00a0b>");
	assert_means("[stage a]\nrun = \"./my test\"", "[][a]run<\"./my test\">");
	assert_means("[stage a]\nrun = 'a b' 'c'", "[][a]run<'a b' 'c'>");
	assert_means("[stage a]\nrun = \"echo \\\"a\\\"\"", "[][a]run<echo \"a\">");
}

static void needs_takes_commas_any_case_and_later_stages(void **state)
{
	(void)state;
	assert_means("[stage a]\nneeds = B, c\nrun = x\n[stage b]\nrun = x\n[stage c]\nrun = x",
		     "[][a]needs<1>needs<2>run<x>[b]run<x>[c]run<x>");
}

static void a_long_line_is_read_whole(void **state)
{
	AUTO_FREE char *text = xasprintf("[stage a]\nrun = echo %050000d", 7);
	AUTO_FREE char *expected = xasprintf("[][a]run<echo %050000d>", 7);

	(void)state;
	assert_means(text, expected);
}

static void each_fault_names_its_line_and_remedy(void **state)
{
	static const char *const cases[][3] = {
		{ "[sandbox]\n\ntimout = 1m", "f:3: unknown key 'timout'", "'timeout'" },
		{ "[sandbox]\nworkspace_mode = copy", "f:2: unknown key", "'workspace-mode'" },
		{ "[sandbox]\n--read = x", "f:2: unknown key", "'read'" },
		{ "[sandbx]", "f:1: unknown section", "'sandbox'" },
		{ "[stage:unit]", "f:1: unknown section", "[stage unit]" },
		{ "[stage]", "f:1: this stage has no name", "[stage unit]" },
		{ "[stage a b]", "f:1: this is no name", "one word" },
		{ "[stage a\033]", "f:1: this is no name", "one word" },
		{ "[stage a\nrun = x", "f:1: this header lacks", "]" },
		{ "[stage a] run = x", "f:1: text follows", "own" },
		{ "read = x", "f:1: read stands before any section", "[sandbox]" },
		{ "[sandbox]\nrun = x", "f:2: run has no meaning", "[stage NAME]" },
		{ "[prepare]\nwrite = x", "f:2: write has no meaning", "run, dir, env" },
		{ "[prepare b]\nrun = x\n[stage a]\nrun = x", "f:1: [prepare NAME]", "" },
		{ "[sandbox]\n[sandbox]", "f:2: [sandbox] is repeated", "merge" },
		{ "[stage a]\nrun = x\n[stage A]\nrun = y", "f:3: [stage A] is repeated", "merge" },
		{ "[stage a]\nrun =", "f:2: run is empty", "make test" },
		{ "[stage a]\nrun = # later", "f:2: run is empty", "make test" },
		{ "[stage a]\nrun = ; later", "f:2: run is empty", "make test" },
		{ "[stage a]\nrun = \"\"", "f:2: run is empty", "make test" },
		{ "[stage a]\n[stage b]\nrun = x", "f:1: [stage a] has nothing to run", "run =" },
		{ "[stage a]\nrun = x\nmake test", "f:3: 'make test' is neither", "indent" },
		{ "[stage build]\nrun = x\nneeds = biuld", "f:3: needs: there is no", "'build'" },
		{ "[stage a]\nrun = x\nneeds = a",
		  "f:3: the stages need each other in a cycle: a -> a", "needs" },
		{ "[stage z]\nneeds = a\n[stage a]\nneeds = b\n[stage b]\nneeds = a",
		  "f:6: the stages need each other in a cycle: a -> b -> a", "needs" },
		{ "[sandbox]\nattempts = wran", "f:2: attempts wran", "warn" },
		{ "[sandbox]\nfail-on = dirty\n  laek", "f:3: fail-on laek", "leak" },
		{ "[sandbox]\ntimeout = 1m\ntimeout = 2m", "f:3: timeout has another value",
		  "one" },
		{ "[sandbox]\nread = it's", "f:2: read: the quote '", "close" },
		{ "[sandbox]\nwrite = $HOME/x", "f:2: write: $HOME is not expanded", "~" },
		{ "[sandbox]\nwrite = a, b", "f:2: write: a word ends in a comma", "spaces" },
		{ "[sandbox]\nwrite = a\n  timout = 1m", "f:3: write: a lone =", "indent" },
		{ "[sandbox]\nwrite = “a b”", "f:2: write: a word starts with the typographic",
		  "\"" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_CONFIG struct config config = { .folder = xstrdup("/project") };
		AUTO_ERROR struct error error = { 0 };

		if (config_parse(&config, "f", cases[i][0], strlen(cases[i][0]), &error) == 0)
			fail_msg("accepted: %s", cases[i][0]);
		else if (!text_after(error.what, cases[i][1]) ||
			 !strstr(error.remedy ?: "", cases[i][2]))
			fail_msg("%s gave: %s / %s", cases[i][0], error.what, error.remedy ?: "");
	}
}

static void lists_add_up_and_the_nearest_layer_wins(void **state)
{
	static const char text[] = "[sandbox]\nread = a\nenv = A\ntimeout = 1s\nattempts = warn\n"
				   "[stage s]\nread = b\nenv =\nenv = B\ntimeout = 2s\nrun = x\n";
	AUTO_CONFIG struct config config = { 0 };
	AUTO_SETTINGS struct settings settings = { 0 };
	AUTO_ERROR struct error error = { 0 };
	AUTO(assignments_clear) struct assignments options = { 0 };

	(void)state;
	parse(&config, text, strlen(text));
	assignments_add(&options, setting_find("attempts"), "stop", "/", NULL, &error);
	assert_int_equal(config_settings(&config, "s", &options, &settings, &error), 0);
	assert_int_equal(settings.read.len, 2);
	assert_string_equal(settings.read.items[1].base, "/project");
	assert_string_equal(settings.read.items[1].origin, "f:7");
	assert_int_equal(settings.env.len, 1);
	assert_string_equal(settings.env.items[0].text, "B");
	assert_int_equal(settings.timeout, 2 * SECOND);
	assert_int_equal(settings.attempts, ATTEMPTS_STOP);
}

static void the_longest_chain_that_fits_needs_no_stack(void **state)
{
	AUTO_CONFIG struct config config = { 0 };
	AUTO_BUF struct buf text = { 0 };
	size_t count = 0;

	(void)state;
	for (; text.len < CONFIG_SIZE_MAX - 100; count++)
		buf_printf(&text, "[stage %zu]\nneeds=%zu\nrun=:\n", count, count + 1);
	buf_printf(&text, "[stage %zu]\nrun=:\n", count);
	parse(&config, text.data, text.len);

	AUTO_FREE bool *chosen = xcalloc(count + 1, sizeof(bool));

	chosen[1] = true;
	config_add_needs(&config, chosen);
	assert_false(chosen[0]);
	assert_true(chosen[count]);
}

static void any_words_survive_shell_quoting(void **state)
{
	static const char alphabet[] = "ab \"'\\$#;,=~*{}";
	unsigned int seed = 5;

	(void)state;
	for (int round = 0; round < 5000; round++) {
		AUTO_STRV struct strv words = { 0 };
		AUTO_STRV struct strv read_back = { 0 };
		AUTO_ERROR struct error error = { 0 };
		AUTO_BUF struct buf line = { 0 };

		for (int count = 1 + rand_r(&seed) % 4; count--;) {
			struct buf word = { 0 };

			buf_add_text(&line, " '");
			for (int len = rand_r(&seed) % 6; len--;) {
				char c = alphabet[rand_r(&seed) % strlen(alphabet)];

				buf_add_char(&word, c);
				buf_add(&line, c == '\'' ? "'\\''" : &c, c == '\'' ? 4 : 1);
			}
			buf_add_char(&line, '\'');
			strv_take(&words, buf_take(&word));
		}
		assert_int_equal(ini_split(line.data, &read_back, NULL, &error), 0);
		assert_int_equal(read_back.len, words.len);
		for (size_t i = 0; i < words.len; i++)
			assert_string_equal(read_back.items[i], words.items[i]);
	}
}

static void any_mix_of_tokens_is_read_or_blamed_on_a_line(void **state)
{
	static const char *const tokens[] = {
		"\n[stage a]\n",
		"\n[stage b]\n",
		"[sandbox]",
		"\nrun = ",
		"\nneeds = ",
		"\nenv = ",
		"\n",
		"\r",
		"  ",
		"a",
		"b",
		"\\",
		"'",
		"\"",
		"#",
		";",
		"<<E",
		"=",
		"\xff",
		"[",
		"(",
	};
	unsigned int seed = 6;
	int accepted = 0;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		AUTO_CONFIG struct config config = { .folder = xstrdup("/project") };
		AUTO_ERROR struct error error = { 0 };
		AUTO_BUF struct buf text = { 0 };

		buf_add_text(&text, "[stage c]\nrun = x");
		for (int count = rand_r(&seed) % 10; count--;)
			buf_add_text(&text, tokens[rand_r(&seed) % ARRAY_SIZE(tokens)]);
		if (config_parse(&config, "f", text.data, text.len, &error) == 0)
			accepted++;
		else
			assert_non_null(text_after(error.what, "f:"));
	}
	assert_in_range(accepted, 1000, 19000);
}

static void a_script_of_spaces_that_do_not_show_is_empty(void **state)
{
	AUTO_ERROR struct error error = { 0 };

	(void)state;
	assert_int_equal(script_check("\u00a0\n\u200b# later", &error), -1);
	assert_string_equal(error.what, "run is empty");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_as_people_save_them_read_like_the_clean_one),
		cmocka_unit_test(utf16_is_read_in_both_byte_orders),
		cmocka_unit_test(deeper_lines_that_only_look_like_entries_stay_in_the_value),
		cmocka_unit_test(quotes_that_mean_something_stay),
		cmocka_unit_test(needs_takes_commas_any_case_and_later_stages),
		cmocka_unit_test(a_long_line_is_read_whole),
		cmocka_unit_test(each_fault_names_its_line_and_remedy),
		cmocka_unit_test(a_script_of_spaces_that_do_not_show_is_empty),
		cmocka_unit_test(lists_add_up_and_the_nearest_layer_wins),
		cmocka_unit_test(the_longest_chain_that_fits_needs_no_stack),
		cmocka_unit_test(any_words_survive_shell_quoting),
		cmocka_unit_test(any_mix_of_tokens_is_read_or_blamed_on_a_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
