/* The event loop, and how belljar's processes start and talk. */
#include "check.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/loop.h"
#include "base/process.h"

struct alarm {
	struct loop_timer timer;
	struct buf *log;
	char name;
};

static void ring(void *data)
{
	struct alarm *alarm = data;

	buf_add_char(alarm->log, alarm->name);
}

TEST(timers_expire_in_the_order_of_their_deadlines)
{
	AUTO(loop_close) struct loop loop;
	AUTO_BUF struct buf log = { 0 };
	struct alarm alarms[4];

	assert_int_equal(loop_open(&loop), 0);
	for (int i = 0; i < 4; i++) {
		alarms[i] = (struct alarm){ { ring, &alarms[i] }, &log, 'a' + i };
		loop_timer_start(&loop, &alarms[i].timer, 3600 * SECOND);
	}
	loop_timer_start(&loop, &alarms[2].timer, MILLISECOND);
	loop_timer_start(&loop, &alarms[1].timer, MILLISECOND);
	loop_timer_start(&loop, &alarms[0].timer, 2 * MILLISECOND);
	loop_timer_stop(&loop, &alarms[1].timer);
	while (log.len < 2)
		assert_int_equal(loop_step(&loop, true), 0);
	assert_int_equal(loop_step(&loop, false), 0);
	assert_string_equal(log.data, "ca");
}

struct rivals {
	struct loop loop;
	struct loop_watch watches[2];
	int calls;
};

static void forget_both(void *data, uint32_t events)
{
	struct rivals *rivals = data;

	assert_int_equal(events, EPOLLOUT);
	rivals->calls++;
	for (int i = 0; i < 2; i++)
		assert_int_equal(loop_watch(&rivals->loop, &rivals->watches[i], 0), 0);
}

TEST(a_forgotten_watch_misses_its_pending_event)
{
	struct rivals rivals = { 0 };
	int ends[2];

	assert_int_equal(loop_open(&rivals.loop), 0);
	assert_int_equal(channel_open(ends), 0);
	for (int i = 0; i < 2; i++) {
		rivals.watches[i] = (struct loop_watch){ ends[i], forget_both, &rivals };
		assert_int_equal(loop_watch(&rivals.loop, &rivals.watches[i], EPOLLOUT), 0);
	}
	assert_int_equal(loop_step(&rivals.loop, true), 0);
	assert_int_equal(rivals.calls, 1);
	loop_close(&rivals.loop);
}

TEST(a_channel_carries_descriptors_and_errors_then_ends)
{
	AUTO_ERROR struct error sent = { 0 }, received = { 0 };
	AUTO_MESSAGE struct message first = MESSAGE_INIT, second = MESSAGE_INIT;
	int ends[2];

	error_set(&sent, ENOSPC, "what");
	error_remedy(&sent, "one\ntwo");
	assert_int_equal(channel_open(ends), 0);
	assert_int_equal(channel_send_fd(ends[0], 1, -7, STDERR_FILENO), 0);
	assert_int_equal(channel_send_error(ends[0], 2, &sent), 0);
	close(ends[0]);

	assert_int_equal(channel_receive(ends[1], &first), 0);
	assert_true(first.type == 1 && first.value == -7);
	assert_int_equal(fcntl(first.fd, F_GETFD), FD_CLOEXEC);
	assert_int_equal(channel_receive(ends[1], &second), 0);
	assert_int_equal(second.fd, -1);
	message_to_error(&second, &received);
	assert_made(error_describe(&received), "what: No space left on device");
	assert_string_equal(received.remedy, "one\ntwo");

	message_clear(&first);
	assert_true(channel_receive(ends[1], &first) < 0 && errno == EPIPE);
	assert_true(channel_send(ends[1], 1, 0) < 0 && errno == EPIPE);
}

TEST(a_message_larger_than_the_socket_arrives_whole)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;
	AUTO_FREE char *data = xcalloc(MESSAGE_MAX, 1);
	int ends[2];

	data[MESSAGE_MAX - 1] = 'z';
	assert_int_equal(channel_open(ends), 0);

	pid_t child = fork();

	if (!child)
		_exit(channel_send_data(ends[0], 1, 0, data, MESSAGE_MAX) < 0 ? 1 : 7);
	close(ends[0]);
	assert_int_equal(channel_receive(ends[1], &message), 0);
	assert_int_equal(message.len, MESSAGE_MAX);
	assert_int_equal(message.data[MESSAGE_MAX - 1], 'z');
	assert_int_equal(process_exit_code(process_wait(child)), 7);
}

TEST(a_process_name_may_hold_brackets)
{
	AUTO_CLOSE int proc = open("/proc", O_PATH | O_CLOEXEC);
	struct process_info info;

	prctl(PR_SET_NAME, "a) Z 1 (\n");
	assert_int_equal(process_read(proc, getpid(), &info), 0);
	assert_string_equal(info.name, "a) Z 1 (\n");
	assert_int_equal(info.state, 'R');
	assert_int_equal(info.parent, getppid());
	assert_int_equal(process_exit_code(SIGSEGV), 139);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(timers_expire_in_the_order_of_their_deadlines),
		cmocka_unit_test(a_forgotten_watch_misses_its_pending_event),
		cmocka_unit_test(a_channel_carries_descriptors_and_errors_then_ends),
		cmocka_unit_test(a_message_larger_than_the_socket_arrives_whole),
		cmocka_unit_test(a_process_name_may_hold_brackets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
