#include "jar/filter/calls/payload.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>

#include "jar/filter/calls/arguments.h"

int payload_find(const struct trap *trap, size_t index, struct payload *payload)
{
	const uint64_t *arguments = trap->arguments;
	uint8_t header[HEADER_WORDS * sizeof(uint64_t)];
	size_t word = trap->word;

	if (trap->name == TRAP_SENDTO || trap->name == TRAP_RECVFROM) {
		*payload = (struct payload){ 0, arguments[4], arguments[5], arguments[1],
					     arguments[2] };
		if (trap->name == TRAP_SENDTO || !payload->name)
			return 0;
		return call_read(&trap->call, arguments[5], &payload->name_len, sizeof(uint32_t));
	}

	uint64_t at = arguments[1] + index * HEADER_WORDS * word;

	if (call_read(&trap->call, at, header, HEADER_SENT * word) < 0)
		return -1;
	*payload = (struct payload){
		at,
		arguments_word(header, HEADER_NAME, word),
		arguments_word(header, HEADER_NAME_LEN, word),
		arguments_word(header, HEADER_PARTS, word),
		arguments_word(header, HEADER_PART_COUNT, word),
		arguments_word(header, HEADER_CONTROL, word),
		arguments_word(header, HEADER_CONTROL_LEN, word),
	};
	return 0;
}

int64_t payload_copy(const struct trap *trap, const struct payload *payload, void *bytes,
		     size_t len, bool to_task)
{
	uint64_t parts = payload->header ? payload->count : 1, total = 0;

	errno = EMSGSIZE;
	if (parts > IOV_MAX)
		return -1;
	for (uint64_t i = 0; i < parts; i++) {
		uint64_t at = payload->data, size = payload->count;
		uint8_t part[2 * sizeof(uint64_t)];

		if (payload->header) {
			if (call_read(&trap->call, at + 2 * i * trap->word, part, 2 * trap->word) <
			    0)
				return -1;
			at = arguments_word(part, 0, trap->word);
			size = arguments_word(part, 1, trap->word);
		}

		size_t due = total < len ? MIN(size, len - total) : 0;

		if (due && (to_task ? call_write(&trap->call, at, (char *)bytes + total, due)
				    : call_read(&trap->call, at, (char *)bytes + total, due)) < 0)
			return -1;
		total += MIN(size, INT_MAX);
	}
	return (int64_t)MIN(total, INT_MAX);
}

static int set_member(const struct trap *trap, const struct payload *payload,
		      enum header_word member, uint32_t value)
{
	return call_write(&trap->call, payload->header + member * trap->word, &value,
			  sizeof(value));
}

int payload_set_source(const struct trap *trap, const struct payload *payload, const void *address,
		       uint32_t len)
{
	if (payload->header && (set_member(trap, payload, HEADER_CONTROL_LEN, 0) < 0 ||
				set_member(trap, payload, HEADER_FLAGS, 0) < 0))
		return -1;
	if (!payload->name)
		return 0;
	if (call_write(&trap->call, payload->name, address, MIN(len, payload->name_len)) < 0)
		return -1;
	return payload->header ? set_member(trap, payload, HEADER_NAME_LEN, len)
			       : call_write(&trap->call, trap->arguments[5], &len, sizeof(len));
}

int payload_set_sent(const struct trap *trap, const struct payload *payload, uint32_t len)
{
	return set_member(trap, payload, HEADER_SENT, len);
}
