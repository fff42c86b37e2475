/*
 * A job's answer as bytes. One walk over its members both writes and reads them, so the two cannot
 * drift apart. Both ends are the same program with the same rights.
 */
#include "batch/pool.h"

#include <string.h>

#include "base/fd.h"

struct transfer {
	struct buf bytes;
	bool reading;
	size_t at;
	bool cut; /* the bytes ended early */
};

static void pass_bytes(struct transfer *transfer, void *data, size_t len)
{
	if (!transfer->reading) {
		buf_add(&transfer->bytes, data, len);
	} else if (transfer->cut || len > transfer->bytes.len - transfer->at) {
		transfer->cut = true;
	} else {
		memcpy(data, buf_text(&transfer->bytes) + transfer->at, len);
		transfer->at += len;
	}
}

/* For a member that holds no pointer. */
#define PASS(transfer, member) pass_bytes(transfer, &(member), sizeof(member))

static size_t pass_count(struct transfer *transfer, size_t count)
{
	PASS(transfer, count);
	return count;
}

/* A reader's list grows to the length of the writer's. */
#define PASS_LEN(transfer, list)                                                     \
	for (size_t count = pass_count(transfer, (list)->len); (list)->len < count;) \
	(void)LIST_ADD(list)

static void pass_text(struct transfer *transfer, char **text)
{
	size_t size = pass_count(transfer, *text ? strlen(*text) + 1 : 0);

	if (!size)
		return;
	*text = *text ?: xcalloc(size, 1);
	pass_bytes(transfer, *text, size - 1);
}

static void pass_error(struct transfer *transfer, struct error *error)
{
	pass_text(transfer, &error->what);
	PASS(transfer, error->code);
	pass_text(transfer, &error->remedy);
}

static void pass_lists(struct transfer *transfer, struct outcome *outcome)
{
	PASS_LEN(transfer, &outcome->fallbacks);
	FOR_EACH(fallback, &outcome->fallbacks) {
		PASS(transfer, fallback->kind);
		PASS(transfer, fallback->code);
		pass_text(transfer, &fallback->path);
		PASS(transfer, fallback->obstacle);
	}
	PASS_LEN(transfer, &outcome->changes);
	FOR_EACH(change, &outcome->changes) {
		pass_text(transfer, &change->path);
		PASS(transfer, change->kind);
		PASS(transfer, change->kept);
	}
	PASS(transfer, outcome->changes.unlisted);
	PASS(transfer, outcome->changes.dirt);
	PASS_LEN(transfer, &outcome->keeps);
	FOR_EACH(keep, &outcome->keeps) {
		pass_text(transfer, &keep->glob);
		PASS(transfer, keep->matched);
	}
	PASS_LEN(transfer, &outcome->leaks);
	FOR_EACH(leak, &outcome->leaks) {
		PASS(transfer, leak->pid);
		pass_text(transfer, &leak->program);
	}
	PASS_LEN(transfer, &outcome->hints);
	FOR_EACH(hint, &outcome->hints)
		pass_text(transfer, hint);
}

/* What only advice or a record is made from stays behind: any other member arrives as zero. */
static void pass_job(struct transfer *transfer, struct job *job)
{
	struct outcome *outcome = &job->outcome;

	pass_text(transfer, &job->record);
	PASS(transfer, outcome->verdict);
	PASS(transfer, outcome->exit_code);
	pass_error(transfer, &outcome->error);
	pass_error(transfer, &outcome->exec_error);
	PASS(transfer, outcome->ended);
	PASS(transfer, outcome->status);
	PASS(transfer, outcome->timed_out);
	PASS(transfer, outcome->interrupted);
	PASS(transfer, outcome->wall_time);
	pass_lists(transfer, outcome);
}

/* The attempts have a packed form already. It comes last, and shows whether the answer is whole. */
int job_answer(struct job *job)
{
	struct transfer transfer = { 0 };

	pass_job(&transfer, job);

	AUTO_BUF struct buf bytes = transfer.bytes;

	attempts_pack(&job->outcome.attempts, &bytes);
	return fd_write_all(job->channel, bytes.data, bytes.len);
}

int job_receive(struct job *job, int channel)
{
	AUTO_BUF struct buf bytes = { 0 };

	if (fd_read_all(channel, SIZE_MAX, &bytes) < 0)
		return -1;

	struct transfer transfer = { bytes, .reading = true };

	pass_job(&transfer, job);
	if (!transfer.cut && attempts_unpack(&job->outcome.attempts, bytes.data + transfer.at,
					     bytes.len - transfer.at) == 0)
		return 0;
	outcome_clear(&job->outcome);
	free(TAKE(job->record));
	return -1;
}
