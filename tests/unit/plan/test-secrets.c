#include "check.h"
#include "mutate.h"

#include "base/text.h"
#include "plan/git/git.h"
#include "plan/secrets/redact.h"

TEST(a_secret_goes_and_the_syntax_stays)
{
	static const char *const rows[][2] = {
		{ "url = https://me:p@ss@a.test/x@y", "url = https://a.test/x@y" },
		{ "git+https://t0ken@a.test ssh://git:pw@b.test",
		  "git+https://a.test ssh://git@b.test" },
		{ "u = https://a.test/?private_token=s&b=1",
		  "u = https://a.test/?private_token=&b=1" },
		{ "//a.test/:_authToken=s\r\nb=1\r\n", "//a.test/:_authToken=\r\nb=1\r\n" },
		{ "# PassWord : s s\n", "# PassWord : \n" },
		{ "export STRIPE_KEY='s\ns'; b=1", "export STRIPE_KEY=''; b=1" },
		{ "token = \"s\\\"s\" # note", "token = \"\" # note" },
		{ "token = '''\ns's\n'''\n", "token = ''''''\n" },
		{ "{\"a\": 1, \"secret\": \"s\", \"b\": [\"--password=s\"]}",
		  "{\"a\": 1, \"secret\": \"\", \"b\": [\"--password=\"]}" },
		{ "\"//a.test/:_authToken\" \"s\"\n", "\"//a.test/:_authToken\" \"\"\n" },
		{ "_password=[s9\nPASSWORD={s}", "_password=\nPASSWORD=" },
		{ "<password>{s=}</password>", "<password></password>" },
		{ "<add key=\"ClearTextPassword\" value=\"s\" />",
		  "<add key=\"ClearTextPassword\" value=\"\" />" },
		{ "Environment=\"HTTP_PROXY=me:s@a.test:1\"", "Environment=\"HTTP_PROXY=\"" },
		{ "key=\"-----BEGIN PRIVATE KEY-----\\ns\"", "key=\"\"" },
		{ "password =\r\n  s\r\n\r\n# a\r\n  s\r\nb = 1", "password =\r\n  \r\nb = 1" },
		{ " password: s\n\t\ts\n b: 1", " password: \n b: 1" },
		{ "a.password=s\\\ns\nb=1", "a.password=\nb=1" },
		{ "token: >\n  s\nb: 1", "token: \nb: 1" },
		{ "- https://a.test/t/s/own\n", "- https://a.test/own\n" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		assert_made(redact_settings(rows[i][0]), rows[i][1]);
		assert_null(redact_settings(rows[i][1]));
	}
}

TEST(what_only_looks_like_a_secret_stays)
{
	static const char *const texts[] = {
		"always-auth=true\ninit-author-name=Me\n",
		"_authToken=${TOKEN}\nTOKEN=$OTHER\nurl=https://${USER}:${PASS}@a.test\n",
		"tokens = []\nauth = { user = \"me\" }\nsecrets = [\n]\nauth = {a=\"b\"}\n",
		"# set the token: it is optional\n",
		"if [ \"$token\" = x ] || [ $token == y ]; then :; fi\n",
		"gpgkey=https://a.test/key\nsort_key = \"name\"\n",
		"proxy = http://a.test:3128\nurl = ssh://git@a.test/x\n",
		"<!-- <password> is optional --><password>proxypass</password><value>dev</value>",
		"{\"credentials\": {\"user\": \"me\"}, \"token\": null}",
		"auth:\n  user: me\nalways-auth=true\n  b=1\n# https://a.test/t/title/12\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_null(redact_settings(texts[i]));
}

TEST(a_file_of_unknown_meaning_loses_only_sure_secrets)
{
	assert_made(redact_any("bindpw s\nDB_PASSWORD='s'\n//a /b cifs user=me,password=s\n"),
		    "bindpw \nDB_PASSWORD=''\n//a /b cifs user=me,password=\n");
	assert_null(redact_any("# password = example\npassword required pam_unix.so\nauth plain\n"
			       "token_ttl = 30\nsecret = /run/a\nproxy a.test\nPassword no\n"));
}

TEST(a_git_config_loses_a_command_that_may_hold_a_password)
{
	static const char *const entries[] = {
		"sshCommand = sshpass -p s ssh",
		"sshCommand = A=s ssh",
		"helper = own s",
		"sshCommand = ssh -o 'ProxyCommand a me:s'",
		"up = !curl -u me:s a.test",
		"up = !tool --password s",
	};

	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		assert_made(redact_git_config(entries[i]), "");
	assert_null(redact_git_config("sshCommand = ssh -i key\nhelper = cache --timeout 9\n"
				      "helper = own\nurl = https://a.test/t/b/c\n"));
}

TEST(a_git_config_is_read_as_git_reads_it)
{
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	assert_true(git_config_parse(&config, "\xef\xbb\xbf[Core] Bare\r\n"
					      "\tA = \" x \"y\\\r\n z\\t ; note\n"
					      "[b \"C\\\"\"]d=\n"));
	assert_string_equal(git_config_get(&config, "core", "a"), " x y z\t");
	assert_made(git_config_format(&config),
		    "[core]\n\tbare\n\ta = \" x y z\t\"\n[b \"C\\\"\"]\n\td = \n");
	assert_false(git_config_parse(&config, "[a]\nb = \"open\n"));
}

TEST(a_git_config_loses_a_token_however_it_is_written)
{
	assert_made(redact_git_config("[remote \"o\"] url = ht\"tps:\"//s\\\ns@a.test\n"
				      "[HTTP] ExtraHeader = \"s\\\n s\"\n"),
		    "[remote \"o\"]\n\turl = https://a.test\n");
	assert_made(redact_git_config("[broken\nextraheader = s\n"), "[broken\nextraheader = \n");
	assert_null(redact_git_config("[user]\nsigningkey = ABCD\n[core]\naskPass = ask\n"));
}

TEST(sha1_gives_the_digests_of_its_rfc)
{
	static const char *const rows[][2] = {
		{ "abc", "a9993e364706816aba3e25717850c26c9cd0d89d" },
		{ "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq",
		  "84983e441c3bd26ebaae4aa1f95129e5e54670f1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct buf digest = { 0 };

		sha1_add_hex(&digest, rows[i][0], strlen(rows[i][0]));
		assert_made(buf_take(&digest), rows[i][1]);
	}
}

TEST(a_damaged_index_is_read_within_its_bounds)
{
	/* Version 4, with "ab" and then "ac", which drops one byte of it. */
	static const uint8_t good[] = {
		'D', 'I', 'R', 'C', [7] = 4, [11] = 2, [75] = 'a', 'b', 0, [140] = 1, 'c', 0
	};
	AUTO_GIT_INDEX struct git_index whole = { 0 };
	unsigned int seed = 1;

	git_index_start(&whole, good, sizeof(good), 20);
	assert_true(git_index_has(&whole, "ac") && git_index_has(&whole, "ab"));
	assert_false(git_index_has(&whole, "a"));
	for (int round = 0; round < MUTATION_ROUNDS; round++) {
		size_t len = sizeof(good);
		AUTO_FREE uint8_t *damaged = mutate(&seed, good, &len);
		AUTO_GIT_INDEX struct git_index index = { 0 };

		git_index_start(&index, damaged, len, 20);
		assert_false(git_index_has(&index, "\xff is not there"));
		assert_in_range(index.paths.len, 0, 2);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_secret_goes_and_the_syntax_stays),
		cmocka_unit_test(what_only_looks_like_a_secret_stays),
		cmocka_unit_test(a_file_of_unknown_meaning_loses_only_sure_secrets),
		cmocka_unit_test(a_git_config_loses_a_command_that_may_hold_a_password),
		cmocka_unit_test(a_git_config_is_read_as_git_reads_it),
		cmocka_unit_test(a_git_config_loses_a_token_however_it_is_written),
		cmocka_unit_test(sha1_gives_the_digests_of_its_rfc),
		cmocka_unit_test(a_damaged_index_is_read_within_its_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
