/* Paths, descriptors and whole files, in a folder of the test's own. */
#include "check.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define assert_fails(failed, code)             \
	do {                                   \
		assert_true(failed);           \
		assert_int_equal(errno, code); \
	} while (0)

static int enter_tree(void **state)
{
	char name[] = "/tmp/belljar-test-XXXXXX";

	*state = mkdtemp(name) ? realpath(name, NULL) : NULL;
	return !*state || chdir(*state) || mkdir("a", 0755) || mkdir("a/b", 0755) ||
	       file_create(AT_FDCWD, "a/b/f", "12345", 0644) || symlink("a/b", "link") ||
	       symlink("loop", "loop") || mkfifo("fifo", 0644);
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *st,
			__attribute__((unused)) int type, __attribute__((unused)) struct FTW *at)
{
	return remove(path);
}

static int remove_tree(void **state)
{
	AUTO_FREE char *top = *state;

	return nftw(top, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TEST(names_are_joined_and_taken_apart)
{
	assert_made(path_join("/a/", "./b//../c/"), "/a/b/../c");
	assert_made(path_join("/a", "/b"), "/b");
	assert_made(path_join("/", "."), "/");
	assert_made(path_join("", "a"), "a");
	assert_made(path_parent("/a/b"), "/a");
	assert_made(path_parent("/a"), "/");
	assert_made(path_parent("/"), "/");
	assert_string_equal(path_name("/a/b"), "b");
}

TEST(below_means_whole_names)
{
	assert_string_equal(path_below("/a/b/c", "/a"), "b/c");
	assert_string_equal(path_below("/a", "/a"), "");
	assert_string_equal(path_below("/a", "/"), "a");
	assert_null(path_below("/ab", "/a"));
	assert_null(path_below("/", "/a"));
}

TEST(nothing_sorts_between_a_folder_and_its_content)
{
	unsigned int seed = 1;
	char text[8];

	for (int round = 0; round < 20000; round++) {
		random_text(&seed, "a/- \x01\xff", text, sizeof(text));

		AUTO_FREE char *other = path_join("/", text);

		if (!path_below(other, "/a"))
			assert_int_equal(path_compare(other, "/a") < 0,
					 path_compare(other, "/a/\xff") < 0);
	}
}

TEST(resolving_agrees_with_realpath)
{
	static const char *const names[] = { "a", "b", "link", "..", ".", "f" };
	unsigned int seed = 2;
	int compared = 0;

	for (int round = 0; round < 5000; round++) {
		AUTO_BUF struct buf path = { 0 };

		buf_add_text(&path, *state);
		for (int n = rand_r(&seed) % 5; n; n--)
			buf_printf(&path, "/%s", names[rand_r(&seed) % ARRAY_SIZE(names)]);

		AUTO_FREE char *real = realpath(path.data, NULL);

		if (real)
			assert_made(path_resolve(path.data, NULL), real);
		compared += real != NULL;
	}
	assert_true(compared > 500);
}

TEST(resolving_notes_its_route_and_needs_no_end)
{
	AUTO_FREE char *path = path_join(*state, "link/new/er"), *loop = path_join(*state, "loop");
	AUTO_STRV struct strv route = { 0 };
	AUTO_FREE char *real = path_resolve(path, &route);

	assert_string_equal(path_below(real, *state), "a/b/new/er");
	assert_int_equal(route.len, 1);
	assert_string_equal(path_below(route.items[0], *state), "link");
	assert_fails(!path_resolve(loop, NULL), ELOOP);
}

TEST(opening_below_follows_no_link_and_never_climbs)
{
	AUTO_CLOSE int top = open(".", O_PATH | O_CLOEXEC);
	AUTO_CLOSE int file = fd_open_below(top, "a/b/f", O_RDONLY);
	AUTO_CLOSE int made = fd_make_folders(top, "a/c/d", 0755);

	assert_int_equal(fcntl(file, F_GETFD), FD_CLOEXEC);
	assert_true(fd_open_below(top, "link/f", O_RDONLY) < 0);
	assert_true(fd_open_below(top, "link", O_RDONLY) < 0);
	assert_fails(fd_open_below(top, "..", O_RDONLY) < 0, EXDEV);
	assert_true(made >= 0);
	assert_int_equal(path_type(*state, "a/c/d"), S_IFDIR);
	assert_true(fd_make_folders(top, "link/x", 0755) < 0);
	assert_int_equal(path_type(*state, "a/b/x"), 0);
}

TEST(reading_is_bounded_and_never_waits)
{
	assert_made(file_read(AT_FDCWD, "a/b/f", 5), "12345");
	assert_fails(!file_read(AT_FDCWD, "a/b/f", 4), EFBIG);
	assert_fails(!file_read(AT_FDCWD, "fifo", 5), EINVAL);
	assert_fails(!file_read(AT_FDCWD, "a", 5), EISDIR);
}

TEST(a_draft_shows_only_once_it_is_committed)
{
	AUTO_CLOSE int dir = fd_make_folders(AT_FDCWD, "drafts", 0755);
	AUTO_DRAFT struct draft draft = DRAFT_INIT;

	assert_int_equal(file_create(dir, "f", "old", 0644), 0);
	assert_int_equal(draft_open(&draft, dir, 0644), 0);
	draft_discard(&draft);
	assert_int_equal(draft_open(&draft, dir, 0644), 0);
	assert_int_equal(fd_write_all(draft.fd, "new", 3), 0);
	assert_made(file_read(dir, "f", 9), "old");
	assert_int_equal(draft_commit(&draft, "f", NULL), 0);
	assert_made(file_read(dir, "f", 9), "new");

	AUTO_CLOSEDIR DIR *listing = fd_opendir(dir, ".");

	assert_string_equal(fd_readdir(listing)->d_name, "f");
	assert_null(fd_readdir(listing));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_are_joined_and_taken_apart),
		cmocka_unit_test(below_means_whole_names),
		cmocka_unit_test(nothing_sorts_between_a_folder_and_its_content),
		cmocka_unit_test(resolving_agrees_with_realpath),
		cmocka_unit_test(resolving_notes_its_route_and_needs_no_end),
		cmocka_unit_test(opening_below_follows_no_link_and_never_climbs),
		cmocka_unit_test(reading_is_bounded_and_never_waits),
		cmocka_unit_test(a_draft_shows_only_once_it_is_committed),
	};

	return cmocka_run_group_tests(tests, enter_tree, remove_tree);
}
