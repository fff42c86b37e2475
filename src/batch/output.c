#include "batch/output.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"

void output_init(struct output *output, const struct suite *suite, struct loop *loop,
		 const struct loop_watch *signals)
{
	*output = (struct output){ .loop = loop, .spool = SPOOL_INIT };
	console_init(&output->console, suite, signals);
	if (suite->jobs > 1)
		output->piece = xcalloc(1, sizeof(*output->piece));
}

static void drop_first(struct output *output)
{
	AUTO_FREE struct turn *turn = output->first;

	output->first = turn->next;
	if (!output->first)
		output->last = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(turn->outlets); i++)
		fd_close(&turn->outlets[i].watch.fd);
	free(turn->held);
}

void output_clear(struct output *output)
{
	while (output->first)
		drop_first(output);
	spool_close(&output->spool);
	free(TAKE(output->piece));
}

/* After a failure the rest is dropped, so that no stage waits for ever. */
static void show(struct output *output, const struct spool_piece *piece)
{
	if (!output->failure && console_write(&output->console, piece) < 0)
		output->failure = errno;
}

static void listen_to(struct turn *turn, uint32_t events)
{
	struct output *output = turn->output;

	for (size_t i = 0; i < ARRAY_SIZE(turn->outlets); i++) {
		struct loop_watch *watch = &turn->outlets[i].watch;

		if (watch->fd >= 0 && loop_watch(output->loop, watch, events) < 0) {
			output->failure = output->failure ?: errno;
			fd_close(&watch->fd);
		}
	}
}

static void outlet_ready(void *data, uint32_t events)
{
	struct outlet *outlet = data;
	struct turn *turn = outlet->turn;
	struct output *output = turn->output;
	struct spool_piece *piece = output->piece;
	ssize_t len = TEMP_FAILURE_RETRY(read(outlet->watch.fd, piece->data, sizeof(piece->data)));

	(void)events;
	if (len <= 0) {
		loop_watch(output->loop, &outlet->watch, 0);
		fd_close(&outlet->watch.fd);
		return;
	}
	piece->stream = outlet->stream;
	piece->len = len;
	if (turn == output->first) {
		show(output, piece);
	} else if (spool_add(&output->spool, &turn->chain, piece) < 0) {
		turn->held = piece;
		output->piece = xcalloc(1, sizeof(*output->piece));
		listen_to(turn, 0);
	}
}

int output_enter(struct output *output, const struct stage *stage, int ends[2])
{
	struct turn *turn = xcalloc(1, sizeof(*turn));
	/* Where both streams go to one place, one pipe keeps their order. */
	size_t pipes = output->console.one_stream ? 1 : 2;

	*turn = (struct turn){ output, stage };
	for (int i = 0; i < 2; i++)
		turn->outlets[i] = (struct outlet){ { -1, outlet_ready, &turn->outlets[i] },
						    turn,
						    STDOUT_FILENO + i };
	*(output->last ? &output->last->next : &output->first) = turn;
	output->last = turn;
	if (turn == output->first)
		console_open(&output->console, stage);

	for (size_t i = 0; ends && i < pipes; i++) {
		int pair[2];

		if (pipe2(pair, O_CLOEXEC) < 0)
			return -1;
		turn->outlets[i].watch.fd = pair[0];
		ends[i] = pair[1];
		if (loop_watch(output->loop, &turn->outlets[i].watch, EPOLLIN) < 0) {
			fd_close(&turn->outlets[i].watch.fd);
			return -1;
		}
	}
	return 0;
}

static void catch_up(struct turn *turn)
{
	struct output *output = turn->output;

	console_open(&output->console, turn->stage);
	while (turn->chain.pieces && !output->failure) {
		if (spool_take(&output->spool, &turn->chain, output->piece) < 0)
			output->failure = errno;
		else
			show(output, output->piece);
	}
	if (turn->held) {
		show(output, turn->held);
		free(TAKE(turn->held));
		listen_to(turn, EPOLLIN);
	}
}

static bool is_over(const struct turn *turn)
{
	return turn->stage->state == STAGE_ENDED && turn->outlets[0].watch.fd < 0 &&
	       turn->outlets[1].watch.fd < 0;
}

void output_advance(struct output *output)
{
	while (output->first && is_over(output->first)) {
		console_close(&output->console, output->first->stage);
		drop_first(output);
		if (output->first)
			catch_up(output->first);
	}
}
