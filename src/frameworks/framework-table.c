#include "base/text.h"
#include "frameworks/framework.h"

#define CARGO_VALUED                                                                            \
	"-p --package --exclude --bin --test --bench --example -F --features --target "         \
	"--target-dir --profile --manifest-path --lockfile-path -j --jobs --config -Z --color " \
	"--message-format "
#define CARGO_RIVALS \
	"-q --quiet -v -vv --verbose --color --message-format --no-fail-fast --no*capture "

/* clang-format off */
const struct framework frameworks[] = {
	{ "pytest", "pytest, pytest-3*, py.test*",
	  .valued = "-[kmcopnrW] --rootdir --confcutdir --basetemp --ignore* --deselect --junit*xml "
		    "--log-file --cov --cov-config --cov-report --html --config-file --override-ini "
		    "--belljar-*baseline --belljar-args --report-log --doctest-glob",
	  .has_plugins = true,
	  .report = "-p belljar_report --continue-on-collection-errors",
	  .rivals = "--pdb --trace --sw --stepwise",
	  .filters = "--lf --last-failed",
	  .select = pytest_select, .before_tests = "import" },
	{ "go test", "go test",
	  .valued = "-[Cop] -run -skip -list -bench -benchtime -count -cpu -parallel -timeout -shuffle "
		    "-fuzz -fuzztime -fuzzminimizetime -exec -vet -tags -*flags -mod -modfile -overlay "
		    "-covermode -coverpkg -*profile -*profilerate -*profilefraction -trace -outputdir "
		    "-buildmode -compiler -installsuffix -pgo -pkgdir -toolexec --run --timeout --count "
		    "--tags --parallel -test.run -test.timeout",
	  .handover = "-args",
	  .report = "-json -count=1",
	  .rivals = "-json --json -count --count -failfast --failfast",
	  .filters = "-run --run -test.run -bench --bench -fuzz",
	  .select = go_select, .read = go_read, .before_tests = "build or start-up",
	  .finish = go_finish, .no_subtest = "/$." },
	{ "cargo test", "cargo test, cargo t",
	  .valued = CARGO_VALUED "--test-threads --skip --format --logfile",
	  .handover = "--",
	  .report = "--no-fail-fast --color=never --message-format=json-render-diagnostics",
	  .rivals = CARGO_RIVALS "--format --fail-fast",
	  .filters = "--exact --skip",
	  .select = cargo_select, .read = cargo_read, .before_tests = "build or start-up",
	  .one_unit_at_a_time = true },
	{ "nextest", "cargo nextest run, cargo nextest r",
	  .valued = CARGO_VALUED "-[EP] --filterset --filter-expr --cargo-profile --build-jobs "
		    "--test-threads --retries --max-fail --run-ignored --partition --no-tests --skip "
		    "--*-output --*status-level --*config-file --archive-file --show-progress",
	  .handover = "--",
	  .report = "--no-fail-fast --color=never --status-level=skip --final-status-level=none "
		    "--failure-output=never --success-output=never",
	  .rivals = CARGO_RIVALS "--fail-fast --ff --nff --max-fail --*-output --*status-level "
		    "--show-progress",
	  .filters = "-E --filterset --filter-expr --partition --exact --skip",
	  .select = nextest_select, .read = nextest_read, .before_tests = "build or start-up",
	  .starts_for_each_test = true, .one_unit_at_a_time = true },
	{ "node --test", "node, nodejs, tsx", .sign = "--test",
	  .valued = "-[rC] --require --import --*loader --conditions --env-file* --test-reporter* "
		    "--test-*-pattern --test-concurrency --test-timeout --test-shard --*test-isolation "
		    "--test-coverage-* --test-global-setup --disable-warning --tsconfig",
	  .report = "--test-reporter=KIT/node.cjs",
	  .rivals = "--test-reporter* --watch",
	  .filters = "--test-name-pattern --test-shard",
	  .select = node_select, .before_tests = "import" },
	{ "Jest", "jest",
	  .valued = "-[ctw] --config --rootDir --roots --projects --testMatch --testRegex --testPath* "
		    "--test-path-* --coverageDirectory --collectCoverageFrom --outputFile --env "
		    "--testEnvironment --setupFiles* --global[ST]* --reporters --cacheDirectory --bail",
	  .has_plugins = true,
	  .report = "--reporters=KIT/jest.cjs --bail=0",
	  .rivals = "--reporters -b --bail --watch* --json",
	  .filters = "-t --testNamePattern --test-name-pattern",
	  .select = jest_select, .before_tests = "import" },
	{ "Vitest", "vitest run, vitest watch, vitest",
	  .valued = "-[crt] --config --root --dir --exclude --workspace --project --reporter "
		    "--outputFile* --coverage.*Directory --coverage.??clude --environment --bail",
	  .has_plugins = true,
	  .report = "--run --reporter=KIT/vitest.mjs --bail=0",
	  .rivals = "--run --reporter --bail -w --watch --no-watch --ui",
	  .filters = "-t --testNamePattern --test-name-pattern",
	  .select = vitest_select, .before_tests = "import" },
	{ "Mocha", "mocha, _mocha",
	  .valued = "-[rRgfOjnstu] --require --file --config --package --reporter* --ignore --exclude "
		    "--loader --import --watch-* --node-option --grep --fgrep",
	  .has_plugins = true,
	  .report = "--reporter=KIT/mocha.cjs",
	  .rivals = "-[RObw] --reporter* --bail --no-bail --watch",
	  .filters = "-[gfi] --grep --fgrep --invert",
	  .select = mocha_select, .before_tests = "import" },
	{ "CTest", "ctest",
	  .valued = "-[CRELIOj] -LE -F[ASC] --test-dir --preset --*-regex --timeout --parallel "
		    "--repeat* --output-junit --output-log --build-config --tests-information "
		    "--*-from-file --test-load --resource-spec-file",
	  .rivals = "-[QV] -VV --quiet --*verbose --progress --output-on-failure --stop-on-failure",
	  .filters = "-[RIU] --tests-regex --tests-information --union --rerun-failed --tests-from-file",
	  .select = ctest_select, .read = ctest_read },
	{ "meson test", "meson test",
	  .valued = "-[Ctj] --suite --no-suite --setup --logbase --wrapper --num-processes --repeat "
		    "--timeout-multiplier --test-args --maxfail --max-lines --slice --exclude",
	  .rivals = "-[qv] --quiet --verbose --print-errorlogs --maxfail",
	  .filters = "--slice",
	  .select = meson_select, .read = meson_read },
	{ NULL },
};
/* clang-format on */

char *frameworks_list(void)
{
	struct buf list = { 0 };

	for (const struct framework *row = frameworks; row->name; row++)
		buf_printf(&list, "%s%s",
			   row == frameworks ? ""
			   : row[1].name     ? ", "
					     : " and ",
			   row->name);
	return buf_take(&list);
}

static bool is_listed(const char *list, const struct word *word)
{
	AUTO_FREE char *name = xstrndup(word->text, strcspn(word->text, "="));

	return *name == '-' && list_matches(list, name);
}

void options_drop(struct words *words, const char *list)
{
	struct words kept = { 0 };
	bool drops = false;

	for (size_t i = 0; i < words->len; i++) {
		if (!words->items[i].is_value)
			drops = is_listed(list, &words->items[i]);
		if (!drops)
			words_copy(&kept, words, i, i + 1);
	}
	words_clear(words);
	*words = kept;
}

char *pattern_escape(const char *text)
{
	struct buf pattern = { 0 };

	buf_add_escaped(&pattern, text, "\\^$.|?*+()[]{}");
	return buf_take(&pattern);
}

char *pattern_join(const struct strv *keys)
{
	AUTO_FREE char *any = strv_join(keys, "|");

	return xasprintf(keys->len > 1 ? "^(%s)$" : "^%s$", any);
}
