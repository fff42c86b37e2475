#include "base/buf.h"
#include "base/text.h"
#include "cmd/selftest/checks.h"
#include "cmd/verify/rejudge.h"
#include "report/record.h"

static void verify(const char *text, size_t len)
{
	AUTO_ERROR struct error error = { 0 };
	struct verified verified;

	if (verify_record(text, len, &verified, &error) < 0) {
		if (!error.what)
			abort();
	} else if (verified.passed != (verified.exit_code == 0) ||
		   verified.passed != streq(verified.verdict, "passed")) {
		abort();
	}
}

static void write_run(struct json *json)
{
	char host[] = "api.test", path[] = "f", program[] = "sleep";
	struct attempt attempt = { .host = host, .count = 1, .ignored = true };
	struct change change = { .path = path };
	struct leak leak = { 3, program };
	const struct outcome outcome = {
		.ended = true,
		.attempts = { &attempt, 1, .names_watched = true },
		.changes = { &change, 1, .not_kept = 1 },
		.leaks = { &leak, 1 },
	};

	json_begin_object(json, NULL);
	json_string(json, "stage", "unit");
	record_add_run(json, &(struct plan){ 0 }, &outcome);
	json_end_object(json);
}

static void write_sound_record(struct json *json, unsigned int kind)
{
	AUTO_SELFTEST struct selftest selftest = { 0 };

	if (kind == 0) {
		write_run(json);
	} else if (kind == 1) {
		buf_add_text(&json->out, "{\"format\": 1, \"exit_code\": 0, \"error\": null, "
					 "\"skipped\": [], \"stages\": [");
		write_run(json);
		buf_add_text(&json->out, "]}");
	} else {
		selftest_init(&selftest, SEAL_FILTER);
		selftest_note(&selftest, "env-listed", SIDE_JAR, "present");
		selftest_record(&selftest, json);
	}
}

/*
 * Random bytes would rarely get past the first missing member. So the input is also read as an edit
 * of a sound record: its kind, an offset, how many bytes to cut there, and what to put in.
 */
static void verify_edited(const uint8_t *data, size_t size)
{
	AUTO_JSON struct json sound = { 0 };
	AUTO_BUF struct buf edited = { 0 };

	write_sound_record(&sound, data[0] % 3);

	size_t start = (data[1] << 8 | data[2]) % sound.out.len;
	size_t end = start + data[3] % (sound.out.len - start + 1);

	buf_add(&edited, sound.out.data, start);
	buf_add(&edited, data + 4, size - 4);
	buf_add(&edited, sound.out.data + end, sound.out.len - end);
	verify(buf_text(&edited), edited.len);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = memcpy(xcalloc(size + 1, 1), data, size);

	verify(text, size);
	if (size >= 4)
		verify_edited(data, size);
	return 0;
}
