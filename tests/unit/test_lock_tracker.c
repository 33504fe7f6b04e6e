/* Blame is shared out to the nanosecond, on notes whose times are chosen here. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#undef fail /* The project has a function of that name. */

#include "analysis/lock_tracker.h"
#include "model/symbol_table.h"

/* Thread T always runs at node 1 + T. Addresses follow from kinds. */
enum {
	A,
	B,
	C,
	THREADS
};
#define NODE(thread) (1U + (thread))

struct step {
	uint64_t time_ns;
	uint32_t thread;
	enum lock_action action;
	enum lock_kind kind;
};

static struct profile_process process = {.end_ns = 100000};
static struct profile_function function = {.name = "f"};
static struct profile_node nodes[1 + THREADS] = {
        {.parent = PROFILE_NONE}, {.depth = 1}, {.depth = 1}, {.depth = 1}};
static struct symbol_table no_symbols;
static const struct profile profile = {
        .symbols = &no_symbols, .processes = &process, .functions = &function, .nodes = nodes};

static int set_up(void **state)
{
	*state = lock_tracker_create();
	return 0;
}

static int tear_down(void **state)
{
	lock_tracker_destroy(*state);
	return 0;
}

static const struct lock_results *play(struct lock_tracker *tracker, const struct step *steps,
                                       size_t count)
{
	for (const struct step *step = steps; step < steps + count; step++) {
		uint64_t words[LOCK_WORDS] = {
		        [LOCK_WORD_SUBJECT] = lock_subject(step->action, step->kind, 8),
		        [LOCK_WORD_TIMEOUT_NS] = LOCK_NO_TIMEOUT,
		        [LOCK_WORD_MUTEX] = 8,
		};
		struct replay_note note = {.thread = step->thread,
		                           .node = NODE(step->thread),
		                           .depth = 1,
		                           .time_ns = step->time_ns,
		                           .kind = NOTE_LOCK,
		                           .words = words,
		                           .word_count = LOCK_WORDS};
		lock_tracker_note(tracker, &profile, &note, true);
	}
	return lock_tracker_finish(tracker, &profile);
}

static void assert_wait(const struct lock_wait *wait, uint32_t waiter, uint32_t holder,
                        uint64_t wait_ns)
{
	assert_int_equal(wait->waiter, NODE(waiter));
	assert_int_equal(wait->holder, NODE(holder));
	assert_int_equal(wait->wait_ns, wait_ns);
}

static void a_wait_is_split_among_holders(void **state)
{
	const struct step steps[] = {
	        {0, A, LOCK_ACQUIRED, LOCK_MUTEX},     {100, B, LOCK_WAITING, LOCK_MUTEX},
	        {1000, A, LOCK_RELEASING, LOCK_MUTEX}, {1010, C, LOCK_ACQUIRED, LOCK_MUTEX},
	        {1040, C, LOCK_RELEASING, LOCK_MUTEX}, {1100, B, LOCK_ACQUIRED, LOCK_MUTEX},
	        {1105, B, LOCK_RELEASING, LOCK_MUTEX},
	};
	const struct lock *lock = play(*state, steps, sizeof(steps) / sizeof(*steps))->locks;
	assert_int_equal(lock->wait_count, 2);
	assert_wait(&lock->waits[0], B, A, 970);
	assert_int_equal(lock->waits[0].handover_ns, 70);
	assert_wait(&lock->waits[1], B, C, 30);
	assert_int_equal(lock->hold_ns, 1035);
}

static void the_longest_reader_is_blamed(void **state)
{
	const struct step steps[] = {
	        {0, A, LOCK_ACQUIRED_SHARED, LOCK_RWLOCK},   {100, B, LOCK_WAITING, LOCK_RWLOCK},
	        {200, C, LOCK_ACQUIRED_SHARED, LOCK_RWLOCK}, {300, C, LOCK_RELEASING, LOCK_RWLOCK},
	        {800, C, LOCK_ACQUIRED_SHARED, LOCK_RWLOCK}, {900, A, LOCK_RELEASING, LOCK_RWLOCK},
	        {950, C, LOCK_RELEASING, LOCK_RWLOCK},       {950, B, LOCK_ACQUIRED, LOCK_RWLOCK},
	};
	const struct lock *lock = play(*state, steps, sizeof(steps) / sizeof(*steps))->locks;
	assert_wait(&lock->waits[0], B, A, 800);
	assert_wait(&lock->waits[1], B, C, 50);
}

static void a_signal_may_wake_a_later_waiter(void **state)
{
	const struct step steps[] = {
	        {0, A, LOCK_ACQUIRED, LOCK_MUTEX},    {10, A, LOCK_WAITING, LOCK_CONDITION},
	        {20, B, LOCK_ACQUIRED, LOCK_MUTEX},   {30, B, LOCK_WAITING, LOCK_CONDITION},
	        {500, C, LOCK_ACQUIRED, LOCK_MUTEX},  {600, C, LOCK_SIGNALING, LOCK_CONDITION},
	        {900, C, LOCK_RELEASING, LOCK_MUTEX}, {910, B, LOCK_ACQUIRED, LOCK_CONDITION},
	        {920, B, LOCK_RELEASING, LOCK_MUTEX},
	};
	const struct lock_results *results = play(*state, steps, sizeof(steps) / sizeof(*steps));
	assert_int_equal(results->contention_ns, 300);
	assert_wait(&results->locks[0].waits[0], B, C, 300);
	assert_wait(&results->locks[1].waits[1], B, C, 580);
	assert_int_equal(results->blocked_count, 1);
	assert_int_equal(results->locks[results->blocked[0].lock].kind, LOCK_CONDITION);
}

static void a_late_release_does_not_end_the_next_hold(void **state)
{
	const struct step steps[] = {
	        {0, A, LOCK_ACQUIRED, LOCK_MUTEX},
	        {100, B, LOCK_ACQUIRED, LOCK_MUTEX},
	        {101, A, LOCK_RELEASING, LOCK_MUTEX},
	        {500, B, LOCK_RELEASING, LOCK_MUTEX},
	};
	assert_int_equal(play(*state, steps, sizeof(steps) / sizeof(*steps))->locks->hold_ns, 500);
}

/* What a damaged profile may hold. */
static void senseless_notes_still_add_up(void **state)
{
	(void)state;
	unsigned short seed[3] = {7};
	for (int trial = 0; trial < 300; trial++) {
		struct step steps[300];
		for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++)
			steps[i] = (struct step){
			        10 * i + nrand48(seed) % 15, nrand48(seed) % THREADS,
			        nrand48(seed) % (LOCK_PAUSED + 2), nrand48(seed) % LOCK_KINDS};
		struct lock_tracker *tracker = lock_tracker_create();
		const struct lock_results *results =
		        play(tracker, steps, sizeof(steps) / sizeof(*steps));
		assert_true(results->contention_ns + results->idle_ns <= THREADS * process.end_ns);
		for (size_t i = 0; i < results->blocked_count; i++)
			assert_true(results->blocked[i].lock < results->lock_count);
		lock_tracker_destroy(tracker);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test_setup_teardown(a_wait_is_split_among_holders, set_up, tear_down),
	        cmocka_unit_test_setup_teardown(the_longest_reader_is_blamed, set_up, tear_down),
	        cmocka_unit_test_setup_teardown(a_signal_may_wake_a_later_waiter, set_up,
	                                        tear_down),
	        cmocka_unit_test_setup_teardown(a_late_release_does_not_end_the_next_hold, set_up,
	                                        tear_down),
	        cmocka_unit_test(senseless_notes_still_add_up),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
