#include "base/text.h"
#include "check.h"
#include "frameworks/test-command.h"

static struct strv split(const char *line)
{
	AUTO(simple_command_clear) struct simple_command command = { 0 };
	struct strv argv = { 0 };

	assert_true(words_next_command(line, &(struct words){ 0 }, &command));
	words_export(&command.words, &argv);
	return argv;
}

TEST(frameworks_are_found_behind_launchers)
{
	static const char *const cases[][2] = {
		{ "pytest -x", "pytest" },
		{ "/venv/bin/python3.12 -W error -m pytest", "pytest" },
		{ "python3 -mpytest", "pytest" },
		{ "uv run --with pytest --frozen python -m coverage run -m pytest", "pytest" },
		{ "env A=1 timeout -k 1 60 poetry run py.test", "pytest" },
		{ "cargo +nightly --offline test", "cargo test" },
		{ "cargo nextest run", "nextest" },
		{ "node --import tsx --test a.ts", "node --test" },
		{ "node --experimental-vm-modules node_modules/jest/bin/jest.js", "Jest" },
		{ "npx --yes vitest@3 run", "Vitest" },
		{ "cross-env A=1 nyc --reporter html mocha", "Mocha" },
		{ "bash -euo pipefail -c 'cmake --build b && ctest 2>&1 | tee log'", "CTest" },
		{ "sh -c 'if true; then A=$(a \"b)\") meson test; fi; (go test) # jest'",
		  "meson test,go test" },
		{ "python script.py pytest", "" },
		{ "uv run --with pytest python a.py", "" },
		{ "node a.js --test", "" },
		{ "go vet test", "" },
		{ "sh -c 'echo \"; pytest\" pytest'", "" },
		{ "sh -c 'cat <<END\npytest\nEND'", "" },
		{ "sh pytest.sh", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_STRV struct strv argv = split(cases[i][0]), names = { 0 };
		struct test_calls calls = test_command_find(argv.items, "/nowhere");

		FOR_EACH(call, &calls)
			strv_add(&names, (*call)->name);
		free(calls.items);

		AUTO_FREE char *found = strv_join(&names, ",");

		assert_string_equal(found, cases[i][1]);
	}
}

TEST(a_selection_replaces_the_commands_own)
{
	/* The command, the unit, the keys with commas between, and the result. */
	static const char *const cases[][4] = {
		{ "pytest --timeout 5 --cov src/a -k b --slow tests/ -x", "t.py", "t.py::a",
		  "pytest --timeout 5 --cov src/a -k b --slow -x t.py::a" },
		{ "go test -race -run X ./... -timeout 1m -args -v", "m/a", "A,B,C/d,C/e,F",
		  "go test -race -timeout 1m -run '^(A|B)$|^C$/^(d|e)$|^F$' m/a -args -v" },
		{ "cargo test --workspace --tests x -- y --skip z --ignored", "p::bin/b", "t::a",
		  "cargo test --workspace --bin b -- --ignored --exact t::a" },
		{ "cargo nextest run -E a", "p", "a,b)",
		  "cargo nextest run -E 'binary_id(=p) & (test(=a) | test(=b\\)))'" },
		{ "vitest -t a src", "-a.js", "b", "vitest -t '^b$' --run ./-a.js" },
		{ "sh -c 'A=\"$B\" jest $C/*.js >log; mocha' ", "a b", "it's",
		  "sh -c 'A=\"$B\" jest -t '\\''^it'\\''\\'\\'''\\''s$'\\'' --runTestsByPath '\\''a b'\\'' "
		  ">log; true'" },
		{ "/bin/sh -ec 'exec ctest -R a \"$@\"' sh -j 2", "", "b", "ctest -j 2 -R '^b$'" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_STRV struct strv argv = split(cases[i][0]), keys = { 0 }, out = { 0 };
		char *units[] = { (char *)cases[i][1], NULL };

		strv_split(&keys, cases[i][2], ',');
		test_command_rewrite(argv.items, "/nowhere", NULL,
				     &(struct selection){ 0,
							  { units, **units != '\0' },
							  true,
							  keys,
							  &(struct test_results){ 0 } },
				     &out);

		AUTO_FREE char *line = text_shell_line(&out);

		assert_string_equal(line, cases[i][3]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frameworks_are_found_behind_launchers),
		cmocka_unit_test(a_selection_replaces_the_commands_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
