/*
 * A job's answer as bytes. One walk over its members both writes and reads them, so the two cannot
 * drift apart. Both ends are the same program with the same rights.
 */
#include "batch/pool.h"

#include "base/fd.h"
#include "base/pack.h"

struct transfer {
	struct buf *out; /* NULL for the reader */
	struct unpacker in;
};

static uint64_t pass_number(struct transfer *transfer, uint64_t number)
{
	if (!transfer->out)
		return unpack_number(&transfer->in, UINT64_MAX);
	pack_number(transfer->out, number);
	return number;
}

#define PASS(transfer, member) ((member) = (__typeof__(member))pass_number(transfer, member))

/* A reader's list grows to the length of the writer's. */
#define PASS_LEN(transfer, list)                                                      \
	for (size_t count = pass_number(transfer, (list)->len); (list)->len < count;) \
	(void)LIST_ADD(list)

static void pass_text(struct transfer *transfer, char **text)
{
	if (transfer->out)
		pack_optional_text(transfer->out, *text);
	else
		*text = unpack_optional_text(&transfer->in);
}

static void pass_error(struct transfer *transfer, struct error *error)
{
	pass_text(transfer, &error->what);
	PASS(transfer, error->code);
	pass_text(transfer, &error->remedy);
}

static void pass_processes(struct transfer *transfer, struct leaks *leaks)
{
	PASS_LEN(transfer, leaks);
	FOR_EACH(leak, leaks) {
		PASS(transfer, leak->pid);
		pass_text(transfer, &leak->program);
	}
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
	PASS(transfer, outcome->changes.not_kept);
	PASS_LEN(transfer, &outcome->keeps);
	FOR_EACH(keep, &outcome->keeps) {
		pass_text(transfer, &keep->glob);
		PASS(transfer, keep->matched);
	}
	pass_processes(transfer, &outcome->leaks);
	pass_processes(transfer, &outcome->running);
	PASS_LEN(transfer, &outcome->hints);
	FOR_EACH(hint, &outcome->hints)
		pass_text(transfer, hint);
}

/* What serves only to make the advice and the record is not named, and arrives as zero. */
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
	PASS(transfer, outcome->offers_blame);
	pass_lists(transfer, outcome);
}

/* The attempts have a packed form already. It comes last, and shows whether the answer is whole. */
int job_answer(struct job *job)
{
	AUTO_BUF struct buf bytes = { 0 };

	pass_job(&(struct transfer){ &bytes }, job);
	attempts_pack(&job->outcome.attempts, &bytes);
	return fd_write_all(job->channel, bytes.data, bytes.len);
}

int job_receive(struct job *job, int channel)
{
	AUTO_BUF struct buf bytes = { 0 };

	if (fd_read_all(channel, SIZE_MAX, &bytes) < 0)
		return -1;

	struct transfer transfer = { .in = { bytes.data, bytes.len } };
	const struct unpacker *rest = &transfer.in;

	pass_job(&transfer, job);
	if (!rest->failed && attempts_unpack(&job->outcome.attempts, rest->next, rest->left) == 0)
		return 0;
	outcome_clear(&job->outcome);
	free(TAKE(job->record));
	return -1;
}
