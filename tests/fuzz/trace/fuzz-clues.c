#include "trace/clues.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(clues_clear) struct clues clues = { 0 };
	AUTO_BUF struct buf packed = { 0 };

	if (clues_unpack(&clues, (const char *)data, size) < 0)
		return 0;
	clues_pack(&clues, &packed);
	if (packed.len > size || clues.met >> DEVIATIONS)
		abort();
	return 0;
}
