#include "trace/clues.h"

#include "base/pack.h"

void clues_clear(struct clues *clues)
{
	for (size_t kind = 0; kind < CLUE_KINDS; kind++)
		strv_clear(&clues->of[kind]);
	clues->met = 0;
}

void clues_pack(const struct clues *clues, struct buf *out)
{
	for (size_t kind = 0; kind < CLUE_KINDS; kind++)
		pack_texts(out, &clues->of[kind]);
	pack_number(out, clues->met);
}

int clues_unpack(struct clues *clues, const char *data, size_t len)
{
	struct unpacker in = { data, len };

	for (size_t kind = 0; kind < CLUE_KINDS; kind++)
		for (size_t count = unpack_number(&in, CLUES_MAX); count && !in.failed; count--)
			strv_take(&clues->of[kind], unpack_text(&in));
	clues->met = unpack_number(&in, (1U << DEVIATIONS) - 1);
	if (!in.failed && !in.left)
		return 0;
	clues_clear(clues);
	return -1;
}
