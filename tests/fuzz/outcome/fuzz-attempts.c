#include "outcome/attempt.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ATTEMPTS struct attempts attempts = { 0 };
	AUTO_JSON struct json json = { 0 };
	AUTO_BUF struct buf packed = { 0 };

	if (attempts_unpack(&attempts, (const char *)data, size) < 0)
		return 0;
	attempts_add_json(&json, &attempts);
	attempts_pack(&attempts, &packed);
	if (attempts_unpack(&attempts, packed.data, packed.len) < 0)
		abort();
	return 0;
}
