/* The settings, their units, and the lists that a plan is made of. */
#include "check.h"

#include <inttypes.h>

#include "base/buf.h"
#include "base/clock.h"
#include "config/config.h"
#include "config/settings.h"
#include "plan/env.h"
#include "plan/mounts.h"

typedef int unit_reader(const char *text, uint64_t *number, struct error *error);

/* What @text means, or 0 if it is refused, which must come with a remedy. */
static uint64_t quantity(unit_reader *read, const char *text)
{
	AUTO_ERROR struct error error = { 0 };
	uint64_t number;

	if (read(text, &number, &error) == 0) {
		assert_true(number > 0);
		return number;
	}
	assert_non_null(error.remedy);
	return 0;
}

TEST(durations)
{
	static const char *const bad[] = {
		"", "0", "-1s", "s", "1m30", "1e3", "inf", "1x", "99999d"
	};

	assert_int_equal(quantity(units_duration, "90"), 90 * SECOND);
	assert_int_equal(quantity(units_duration, "1.5s"), 1500 * MILLISECOND);
	assert_int_equal(quantity(units_duration, "500ms"), 500 * MILLISECOND);
	assert_int_equal(quantity(units_duration, "1h30m"), 5400 * SECOND);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(quantity(units_duration, bad[i]), 0);
}

TEST(sizes)
{
	static const char *const bad[] = { "", "G", "1023K", "-2G", "1G1M", "50%", "9999999T" };

	assert_int_equal(quantity(units_size, "1048576"), 1 << 20);
	assert_int_equal(quantity(units_size, "1.5g"), 3ULL << 29);
	assert_int_equal(quantity(units_size, "2GiB"), 2ULL << 30);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(quantity(units_size, bad[i]), 0);
}

TEST(the_terms_of_a_duration_add_up)
{
	unsigned int seed = 1;

	for (int round = 0; round < 5000; round++) {
		uint64_t hours = rand_r(&seed) % 100, seconds = 1 + rand_r(&seed) % 1000;
		AUTO_FREE char *text = xasprintf("%" PRIu64 "h%" PRIu64 "s", hours, seconds);

		assert_int_equal(quantity(units_duration, text), (hours * 3600 + seconds) * SECOND);
	}
}

static void set(struct settings *settings, const char *name, const char *text)
{
	AUTO(assignments_clear) struct assignments layer = { 0 };
	AUTO_ERROR struct error error = { 0 };

	assert_int_equal(assignments_add(&layer, setting_find(name), text, "/", NULL, &error), 0);
	settings_apply(settings, &layer);
}

TEST(lists_add_up_and_other_settings_are_replaced)
{
	AUTO_SETTINGS struct settings settings = { 0 };

	set(&settings, "read", "a");
	set(&settings, "read", "b");
	set(&settings, "fail-on", "leak");
	set(&settings, "fail-on", "dirty");
	set(&settings, "workspace-mode", "empty");
	set(&settings, "workspace-mode", "copy");
	assert_int_equal(settings.read.len, 2);
	assert_int_equal(settings.fail_on, FAIL_ON_DIRTY | FAIL_ON_LEAK);
	assert_int_equal(settings.workspace_mode, WORKSPACE_COPY);
}

TEST(an_empty_value_restores_every_default)
{
	static const struct settings defaults;
	struct settings settings = { 0 };

	set(&settings, "env", "A");
	set(&settings, "workspace", "w");
	set(&settings, "timeout", "1s");
	set(&settings, "io-uring", "yes");
	for (const struct setting *setting = settings_table; setting->name; setting++)
		set(&settings, setting->name, "");
	assert_memory_equal(&settings, &defaults, sizeof(settings));
}

TEST(a_refusal_names_its_origin_but_no_value_of_a_variable)
{
	struct assignments layer = { 0 };
	AUTO_ERROR struct error error = { 0 };

	assert_null(setting_find("time"));
	assert_int_equal(
		assignments_add(&layer, setting_find("env"), "A B=made-up", "/", "f:3", &error),
		-1);
	assert_int_equal(layer.len, 0);
	assert_string_equal(error.what, "f:3: env 'A B'...: not a variable");
}

TEST(a_variable_is_set_once)
{
	AUTO(env_clear) struct env env = { 0 };
	AUTO_STRV struct strv envp = { 0 };

	env_set(&env, "A", "1", "");
	env_set(&env, "AB", "", "");
	env_set(&env, "A", env_get(&env, "A"), "");
	env_export(&env, &envp);
	assert_made(strv_join(&envp, " "), "A=1 AB=");
	assert_null(env_get(&env, "B"));
}

struct row {
	enum mount_kind kind;
	enum mount_rank rank;
	const char *path;
};

/* What is left of @rows, added from the one at @first on and round again. */
static char *settled(const struct row *rows, size_t count, size_t first)
{
	AUTO(mounts_clear) struct mounts mounts = { 0 };
	struct buf out = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct row *row = &rows[(first + i) % count];

		mounts_add(&mounts, row->kind, row->rank, row->path, "");
	}
	mounts_settle(&mounts);
	FOR_EACH(mount, &mounts)
		buf_printf(&out, "%s %s;", mount_kind_name(mount->kind), mount->path);
	return buf_take(&out);
}

TEST(mounts_settle_alike_in_any_order)
{
	static const struct row rows[] = {
		{ MOUNT_READ, RANK_TOOL, "/usr/bin" }, /* shown already */
		{ MOUNT_READ, RANK_SYSTEM, "/usr" },
		{ MOUNT_HIDE, RANK_USER, "/usr/share" },
		{ MOUNT_READ, RANK_TOOL, "/usr/share/tool" }, /* under the cover */
		{ MOUNT_READ, RANK_USER, "/usr/share/asked" },
		{ MOUNT_READ, RANK_USER, "/w-x" },
		{ MOUNT_THROWAWAY, RANK_WORKSPACE, "/w" },
		{ MOUNT_READ, RANK_USER, "/w/out" }, /* gives way to the wider grant */
		{ MOUNT_WRITE, RANK_USER, "/w/out" },
		{ MOUNT_HIDE, RANK_USER, "/unshown" }, /* covers nothing */
	};

	for (size_t first = 0; first < ARRAY_SIZE(rows); first++)
		assert_made(settled(rows, ARRAY_SIZE(rows), first),
			    "read /usr;hide /usr/share;read /usr/share/asked;"
			    "throwaway /w;write /w/out;read /w-x;");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations),
		cmocka_unit_test(sizes),
		cmocka_unit_test(the_terms_of_a_duration_add_up),
		cmocka_unit_test(lists_add_up_and_other_settings_are_replaced),
		cmocka_unit_test(an_empty_value_restores_every_default),
		cmocka_unit_test(a_refusal_names_its_origin_but_no_value_of_a_variable),
		cmocka_unit_test(a_variable_is_set_once),
		cmocka_unit_test(mounts_settle_alike_in_any_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
