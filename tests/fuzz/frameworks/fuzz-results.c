#include <string.h>

#include "frameworks/result-reader.h"
#include "frameworks/test-call.h"

/* Each framework reads the same output, behind a start that takes it past its first checks. */
static const char start[] =
	"\036belljar 0\n"
	"{\"reason\":\"compiler-artifact\",\"package_id\":\"a#1\",\"executable\":\"a\","
	"\"target\":{\"kind\":[\"lib\"],\"name\":\"a\"}}\n"
	"     Running a\n"
	"{\"Action\":\"run\",\"Package\":\"a\",\"Test\":\"T\"}\n";

/* And with each of these before the first line. */
static const char *const leads[] = {
	"",
	"test ",
	"1/2 Test #1: ",
	"1/2 ",
	"PASS [1s] ",
	"\036belljar {\"state\":\"failed\",\"unit\":\"",
	"{\"Action\":\"run\",\"Package\":\"a\",\"Test\":\"T/",
};

static void select_each(const struct framework *row, const struct test_results *results)
{
	FOR_EACH(each, results) {
		char *keys[] = { (*each)->key, NULL }, *units[] = { (*each)->unit, NULL };
		const struct selection one = {
			0, { units, 1 }, true, { keys, *keys != NULL }, results
		};
		struct test_call call = { row, "kit", "/nowhere" };

		words_add(&call.head, "program");
		row->select(&call, &one);
		test_call_clear(&call);
	}
}

static void read_as(const struct framework *row, const char *lead, const uint8_t *data, size_t size)
{
	AUTO_TEST_RESULTS struct test_results results = { 0 }, copy = { 0 };
	AUTO_BUF struct buf packed = { 0 };
	struct result_reader reader = { &(struct test_calls){ &row, 1 }, &results };

	result_reader_feed(&reader, start, strlen(start), 1);
	result_reader_feed(&reader, lead, strlen(lead), 1);
	result_reader_feed(&reader, (const char *)data, size / 2, 2);
	result_reader_feed(&reader, (const char *)data + size / 2, size - size / 2, 3);
	result_reader_finish(&reader);
	test_results_pack(&results, &packed);
	if (test_results_unpack(&copy, packed.data, packed.len) < 0 || copy.len != results.len)
		abort();
	select_each(row, &copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_TEST_RESULTS struct test_results unpacked = { 0 };

	test_results_unpack(&unpacked, (const char *)data, size);
	for (const struct framework *row = frameworks; size && row->name; row++)
		read_as(row, leads[*data % ARRAY_SIZE(leads)], data + 1, size - 1);
	return 0;
}
