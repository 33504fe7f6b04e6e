/* Small traces with samples, whose true times are known. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "model/reader.h"
#include "model/samples.h"
#include "trace_builder.h"

/* Last, since it defines fail() as a macro. */
#include <cmocka.h>

/* A and B are timed, and the others counted. */
enum {
	A = EVENT_FIRST_ID,
	B,
	C,
	D,
	E,
	IDS
};

#define PERIOD UINT64_C(1000)
#define LIST(...) (const uint32_t[]){__VA_ARGS__}, COUNT_OF(((const uint32_t[]){__VA_ARGS__}))
#define NO_CHAIN NULL, 0
#define BUILDER()                                                                                  \
	(void)state;                                                                               \
	CLEANUP(builder_cleanup) struct builder *builder = start(SETTING_LEAN, 0, 0)

static void begin_thread(struct builder *builder)
{
	builder_begin_thread(builder, builder->lanes);
	builder_enter(builder, builder->lanes, A);
}

static struct builder *start(uint64_t flags, uint64_t event_ns, uint64_t counted_ns)
{
	struct builder *builder = builder_create(IDS, flags | SETTING_SAMPLE, "");
	builder->costs = (struct calibration_note){event_ns * COST_SCALE, counted_ns * COST_SCALE};
	for (uint32_t id = C; id < IDS; id++)
		builder_record(builder, RECORD_TIMING, &(struct timing_record){id, false},
		               sizeof(struct timing_record));
	begin_thread(builder);
	return builder;
}

/* The thread runs in one place for this many samples. */
static void run(struct builder *builder, unsigned samples, unsigned flags, const uint32_t *chain,
                size_t depth)
{
	for (; samples; samples--) {
		builder->ticks += PERIOD;
		builder_sample(
		        builder, builder->lanes,
		        (struct sample_note){.weight_ns = PERIOD, .flags = flags, .depth = depth},
		        chain);
	}
}

static void count(struct builder *builder, uint32_t caller, uint32_t callee, uint64_t calls)
{
	builder_note(builder, builder->lanes, NOTE_COUNTS,
	             &(struct counts_note){callee, caller, calls}, sizeof(struct counts_note));
}

static void enter(struct builder *builder, uint32_t id)
{
	builder_enter(builder, builder->lanes, id);
}

static void leave(struct builder *builder, uint64_t after_ns)
{
	builder->ticks += after_ns;
	builder_exit(builder, builder->lanes);
}

static void check_sums(const struct profile *profile)
{
	uint64_t of_functions = 0, of_threads = 0, total = profile->totals.exclusive[METRIC_TIME];
	for (size_t i = 0; i < profile->function_count; i++)
		of_functions += profile->functions[i].totals.exclusive[METRIC_TIME];
	for (size_t i = 0; i < profile->thread_count; i++)
		of_threads += profile->threads[i].totals.exclusive[METRIC_TIME];
	assert_int_equal(of_functions, total);
	assert_int_equal(of_threads, total);
}

static struct profile *load(struct builder *builder, struct profile_options options)
{
	while (builder->lanes->depth)
		leave(builder, 0);
	builder_end(builder, IMAGE_EXITED);
	struct profile *profile = NULL;
	struct error err;
	if (!profile_load(builder->directory, &options, NULL, &profile, &err))
		fail_msg("%s", err.message);
	check_sums(profile);
	return profile;
}

#define LOAD(name, ...)                                                                            \
	CLEANUP(profile_cleanup)                                                                   \
	struct profile *name = load(builder, (struct profile_options){__VA_ARGS__})

static const struct profile_function *function(const struct profile *profile, uint32_t id)
{
	size_t i = 0;
	while (i < profile->function_count && profile->functions[i].address != id)
		i++;
	assert_true(i < profile->function_count);
	return &profile->functions[i];
}

static uint64_t exclusive(const struct profile *profile, uint32_t id)
{
	return function(profile, id)->totals.exclusive[METRIC_TIME];
}

static uint64_t inclusive(const struct profile *profile, uint32_t id)
{
	return function(profile, id)->totals.inclusive[METRIC_TIME];
}

/* NULL when there is no such edge. */
static const struct profile_edge *edge(const struct profile *profile, uint32_t caller,
                                       uint32_t callee)
{
	for (const struct profile_edge *at = profile->edges;
	     at < profile->edges + profile->edge_count; at++)
		if (profile->functions[at->caller].address == caller &&
		    profile->functions[at->callee].address == callee)
			return at;
	return NULL;
}

/* C is called as often from A as from B, but is slow only under B. */
static void two_callers(struct builder *builder)
{
	run(builder, 100, 0, NO_CHAIN);
	run(builder, 10, 0, LIST(C));
	enter(builder, B);
	run(builder, 60, 0, LIST(C));
	run(builder, 30, SAMPLE_UNPROBED, LIST(C));
	run(builder, 200, 0, LIST(C, D));
	leave(builder, 0);
	count(builder, A, C, 1000);
	count(builder, B, C, 1000);
	count(builder, C, D, 700);
}

static void check_two_callers(const struct profile *profile)
{
	assert_int_equal(profile->sampling.samples, 400);
	assert_int_equal(exclusive(profile, A), 100 * PERIOD);
	assert_int_equal(inclusive(profile, B), 290 * PERIOD);
	assert_int_equal(exclusive(profile, C), 100 * PERIOD);
	assert_int_equal(inclusive(profile, C), 300 * PERIOD);
	assert_int_equal(function(profile, C)->self_ns, 70 * PERIOD);
	assert_int_equal(function(profile, C)->samples, 100);
	assert_int_equal(function(profile, D)->totals.calls, 700);
	assert_int_equal(edge(profile, A, C)->totals.inclusive[METRIC_TIME], 10 * PERIOD);
	assert_int_equal(edge(profile, B, C)->totals.inclusive[METRIC_TIME], 290 * PERIOD);
	assert_int_equal(profile->unprobed_count, 1);
	assert_int_equal(profile->unprobed->callers->self_ns, 30 * PERIOD);
}

static void time_goes_where_the_samples_fell(void **state)
{
	BUILDER();
	two_callers(builder);
	LOAD(profile, 0);
	check_two_callers(profile);
	assert_int_equal(profile->node_count, 1 + 5); /* D has no path through A > C. */
	assert_true(!function(profile, C)->timed && function(profile, C)->inclusive_sampled);
	assert_true(function(profile, B)->exclusive_sampled &&
	            !function(profile, B)->inclusive_sampled);
	/* A quarter of 400 samples: 1.96 * sqrt(400 / 4 * 3 / 4) is 17. */
	assert_int_equal(profile_margin_ns(profile, 100 * PERIOD) / PERIOD, 17);
	struct profile preempted = *profile;
	preempted.totals.exclusive[METRIC_TIME] += 1200 * PERIOD;
	preempted.totals.exclusive[METRIC_OFF_CPU] += 1200 * PERIOD;
	preempted.totals.exclusive[METRIC_PREEMPTED] += 1200 * PERIOD;
	assert_int_equal(profile_margin_ns(&preempted, 400 * PERIOD) / PERIOD / 4, 17);
	assert_int_equal(profile_cpu_margin_ns(&preempted, 100 * PERIOD) / PERIOD, 17);

	for (uint64_t paths = 1; paths <= 4; paths++) {
		LOAD(folded, .max_paths = paths);
		assert_true(folded->folded);
		check_two_callers(folded);
	}
	LOAD(window, .from_ns = 170 * PERIOD + 1, .to_ns = 300 * PERIOD + 1);
	assert_in_range(exclusive(window, D), 99 * PERIOD, 101 * PERIOD);
}

static void save_summary(struct builder *builder)
{
	struct error err;
	struct profile_poll poll;
	CLEANUP(profile_reader_cleanup) struct profile_reader *reader = NULL;
	assert_true(profile_reader_open(builder->directory, NULL, &reader, &err) &&
	            profile_reader_poll(reader, 0, &poll, &err));
	profile_destroy(profile_reader_snapshot(reader));
	assert_true(profile_reader_save(reader, &err));
}

static void hiding_and_summaries_keep_the_samples(void **state)
{
	BUILDER();
	two_callers(builder);
	for (int summarized = 0; summarized < 2; summarized++) {
		LOAD(profile, 0);
		check_two_callers(profile);
		LOAD(hidden, .hide = {(const char *[]){"0x3", "0x4"}, 2});
		assert_int_equal(exclusive(hidden, A), 200 * PERIOD);
		assert_int_equal(exclusive(hidden, D), 200 * PERIOD);
		assert_int_equal(function(hidden, D)->totals.calls, 700);
		save_summary(builder);
	}
}

static void later_samples_share_out_summarized_time_anew(void **state)
{
	BUILDER();
	builder->ticks += 100 * PERIOD;
	run(builder, 50, 0, LIST(C));
	save_summary(builder);
	run(builder, 50, 0, LIST(D));
	LOAD(profile, 0);
	assert_int_equal(exclusive(profile, C), 100 * PERIOD);
	assert_int_equal(exclusive(profile, D), 100 * PERIOD);
}

static void time_that_counting_may_have_filled_is_marked(void **state)
{
	(void)state;
	CLEANUP(builder_cleanup) struct builder *builder = start(SETTING_LEAN, 0, 5);
	run(builder, 300, SAMPLE_IN_RUNTIME, LIST(C));
	run(builder, 100, 0, LIST(C));
	run(builder, 100, 0, LIST(D));
	run(builder, 100, 0, LIST(E));
	/* Each has 100 periods taken out and 100 left. Counting costs 250, 150 and 5. */
	count(builder, A, C, 50 * PERIOD);
	count(builder, A, D, 30 * PERIOD);
	count(builder, A, E, PERIOD);
	for (int raw = 0; raw <= 1; raw++) {
		LOAD(profile, .raw = raw);
		assert_int_equal(exclusive(profile, C), (raw ? 200 : 100) * PERIOD);
		assert_true(function(profile, C)->distorted);
		assert_false(function(profile, D)->distorted || function(profile, E)->distorted);
	}
}

static void counting_within_the_margin_is_not_marked(void **state)
{
	(void)state;
	CLEANUP(builder_cleanup) struct builder *builder = start(SETTING_LEAN, 0, 5);
	run(builder, 200, 0, LIST(C));
	count(builder, A, C, 10);
	count(builder, A, D, 10);
	LOAD(profile, 0);
	assert_int_equal(exclusive(profile, D), 0);
	assert_false(function(profile, D)->distorted);
}

static void counting_cost_is_taken_out_once(void **state)
{
	(void)state;
	/* The calibration says that half of the time is counting, and the samples a fifth. */
	for (unsigned fifth = 1; fifth <= 100; fifth *= 100) {
		CLEANUP(builder_cleanup) struct builder *builder = start(SETTING_LEAN, 0, 5);
		run(builder, fifth, SAMPLE_IN_RUNTIME, LIST(C));
		run(builder, 4 * fifth, 0, LIST(C));
		count(builder, A, C, fifth * PERIOD / 2);
		LOAD(profile, 0);
		assert_int_equal(exclusive(profile, C), fifth == 1 ? 5 * PERIOD / 2 : 400 * PERIOD);
		assert_false(function(profile, A)->distorted);
		LOAD(raw, .raw = true);
		assert_int_equal(exclusive(raw, C), 5 * fifth * PERIOD);
	}
}

static void enough_samples_overrule_the_calibration(void **state)
{
	(void)state;
	/* The calibration says that a tenth of B's time is its probe's, and the samples half. */
	for (unsigned calls = 4; calls <= 400; calls *= 100) {
		CLEANUP(builder_cleanup) struct builder *builder = start(0, PERIOD / 10, 0);
		for (unsigned i = 0; i < calls; i++) {
			enter(builder, B);
			builder_sample(builder, builder->lanes,
			               (struct sample_note){.weight_ns = PERIOD,
			                                    .flags = i % 2 ? SAMPLE_IN_RUNTIME : 0},
			               NULL);
			leave(builder, PERIOD);
		}
		LOAD(profile, 0);
		assert_int_equal(exclusive(profile, B), calls * PERIOD * (calls == 4 ? 9 : 5) / 10);
	}
}

static void short_threads_pool_their_samples(void **state)
{
	BUILDER();
	for (unsigned i = 0; i < 200; i++) {
		/* Each runs for a tenth of the period, all of it in C. */
		if (i % 10 == 0)
			builder_sample(builder, builder->lanes,
			               (struct sample_note){.weight_ns = PERIOD, .depth = 1},
			               (uint32_t[]){C});
		count(builder, A, C, 10);
		leave(builder, PERIOD / 10);
		begin_thread(builder);
	}
	LOAD(profile, .thread_nodes = true);
	assert_int_equal(exclusive(profile, C), 20 * PERIOD);
	const struct profile_thread *unsampled = &profile->threads[1];
	assert_int_equal(unsampled->nodes[unsampled->node_count - 1].totals.calls, 10);
	assert_int_equal(unsampled->nodes[unsampled->node_count - 1].totals.exclusive[METRIC_TIME],
	                 PERIOD / 10);
}

static void short_paths_of_one_function_pool_their_samples(void **state)
{
	BUILDER();
	for (unsigned depth = 0; depth < 200; depth++) {
		enter(builder, B);
		if (depth % 10 == 0)
			builder_sample(
			        builder, builder->lanes,
			        (struct sample_note){.weight_ns = PERIOD, .depth = depth % 20 == 0},
			        (uint32_t[]){C});
		builder->ticks += PERIOD / 10;
	}
	count(builder, B, C, 1000);
	LOAD(profile, 0);
	assert_int_equal(exclusive(profile, C), 10 * PERIOD);
	assert_int_equal(exclusive(profile, B), 10 * PERIOD);
}

static void warm_up_calls_keep_their_time(void **state)
{
	BUILDER();
	enter(builder, C);
	leave(builder, 77);
	run(builder, 20, 0, LIST(C));
	count(builder, A, C, 50);
	LOAD(profile, 0);
	assert_int_equal(exclusive(profile, C), 20 * PERIOD + 77);
	assert_int_equal(function(profile, C)->totals.calls, 51);
}

static void cut_chains_follow_counted_edges(void **state)
{
	BUILDER();
	run(builder, 10, SAMPLE_CUT, LIST(D));
	run(builder, 10, SAMPLE_CUT, LIST(E));
	count(builder, A, C, 5);
	count(builder, C, D, 5);
	LOAD(profile, 0);
	assert_null(edge(profile, A, D));
	assert_int_equal(inclusive(profile, C), 10 * PERIOD);
	assert_true(edge(profile, C, D)->exact);
	assert_false(edge(profile, A, E)->exact);
	assert_int_equal(profile->warning_count, 0);
}

static void a_guess_between_callers_is_told_of(void **state)
{
	(void)state;
	/* The second way to D is only its own recursion, and then one through E. */
	for (int has_two_ways = 0; has_two_ways < 2; has_two_ways++) {
		CLEANUP(builder_cleanup) struct builder *builder = start(SETTING_LEAN, 0, 0);
		run(builder, 20, SAMPLE_CUT, LIST(D));
		count(builder, A, C, 5);
		count(builder, C, D, 5);
		count(builder, has_two_ways ? A : D, E, 5);
		count(builder, E, D, 5);
		LOAD(profile, 0);
		assert_int_equal(profile->warning_count, has_two_ways);
		if (has_two_ways)
			assert_string_equal(profile->warnings[0].code, "stacks-cut");
	}
}

static void deep_recursion_makes_a_small_tree(void **state)
{
	BUILDER();
	uint32_t chain[SAMPLE_MAX_DEPTH];
	for (size_t i = 0; i < COUNT_OF(chain); i++)
		chain[i] = i == 300 ? E : C + i % 2;
	for (size_t depth = 1; depth <= 500; depth++)
		run(builder, 1, 0, chain, depth);
	const struct counts_note rows[] = {
	        {D, C, 9000}, {C, D, 8000}, {C, A, 3}, {E, D, 40}, {D, E, 40}};
	builder_note(builder, builder->lanes, NOTE_COUNTS, rows, sizeof(rows));
	LOAD(profile, 0);
	assert_in_range(profile->node_count, 16, 40);
	assert_int_equal(profile->edge_count, COUNT_OF(rows));
	assert_int_equal(exclusive(profile, D), 250 * PERIOD);
	assert_int_equal(inclusive(profile, E), 200 * PERIOD);
	assert_int_equal(profile->nodes[PROFILE_ROOT].totals.calls, profile->totals.calls);
}

static void counted_recursion_finds_paths_without_samples(void **state)
{
	BUILDER();
	const struct counts_note rows[] = {
	        {E, D, 7}, {C, D, 80}, {D, D, 5}, {D, C, 90}, {C, A, 10}};
	builder_note(builder, builder->lanes, NOTE_COUNTS, rows, sizeof(rows));
	leave(builder, 5000);
	LOAD(profile, 0);
	assert_false(profile_has_samples(profile));
	assert_int_equal(exclusive(profile, A), 5000);
	assert_int_equal(profile->nodes[PROFILE_ROOT].totals.calls, 193);
}

/* How many of a whole chain's functions are found to have no frame. */
static size_t frameless(const uint32_t *frames, size_t frame_count, const uint32_t *chain,
                        size_t depth)
{
	struct symbol_table *symbols = symbol_table_create(symbolizer_open(NULL));
	uint32_t entries[IDS] = {ENTRY_UNKNOWN | UNKNOWN_ROUTINE};
	for (uint32_t id = A; id < E; id++)
		entries[id] = symbol_table_function(symbols, NULL, id, NULL);
	entries[E] = symbol_table_zone(symbols, NULL, "zone", "", 0);
	struct catalog catalog = {.entries = {entries, IDS, IDS}};
	struct tally tally;
	tally_init(&tally, false);
	struct replay replay = {.tally = &tally, .symbols = symbols};
	struct lane_replay lane = {0};
	stack_init(&lane.stack, &replay, &catalog, 0);
	stack_set_view(&lane.stack, true);
	for (size_t i = 0; i < frame_count; i++)
		stack_inherit(&lane.stack, frames[i], NULL);
	lane_sample(&lane, &(struct sample){.weight_ns = 1,
	                                    .chain = chain,
	                                    .depth = depth,
	                                    .with_open_frames = true});
	size_t found = tally.sample_names.links.count;
	stack_clear(&lane.stack);
	tally_clear(&tally);
	symbol_table_release(symbols);
	return found;
}

static void whole_chains_are_aligned_with_the_frames(void **state)
{
	(void)state;
	assert_int_equal(frameless(LIST(A, B), LIST(A, B, C, D)), 2);
	/* A zone, a prologue, and recursion whose outer calls have frames. */
	assert_int_equal(frameless(LIST(A, E, B, E), LIST(A, B, C)), 1);
	assert_int_equal(frameless(LIST(A), LIST(A, B)), 1);
	assert_int_equal(frameless(LIST(A, C, C), LIST(A, C, C, C, C, C)), 3);
	/* Frames of inlined functions, one of which is also called further out. */
	assert_int_equal(frameless(LIST(A, D, B, D), LIST(A, B, C)), 1);
	assert_int_equal(frameless(LIST(A, B, C, B), LIST(A, B, C)), 0);
	/* Cut chains. */
	assert_int_equal(frameless(LIST(A, B, C, D, A, B), LIST(A, B, C)), 1);
	assert_int_equal(frameless(LIST(A, B), LIST(C, D)), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(time_goes_where_the_samples_fell),
	        cmocka_unit_test(hiding_and_summaries_keep_the_samples),
	        cmocka_unit_test(later_samples_share_out_summarized_time_anew),
	        cmocka_unit_test(time_that_counting_may_have_filled_is_marked),
	        cmocka_unit_test(counting_within_the_margin_is_not_marked),
	        cmocka_unit_test(counting_cost_is_taken_out_once),
	        cmocka_unit_test(enough_samples_overrule_the_calibration),
	        cmocka_unit_test(short_threads_pool_their_samples),
	        cmocka_unit_test(short_paths_of_one_function_pool_their_samples),
	        cmocka_unit_test(warm_up_calls_keep_their_time),
	        cmocka_unit_test(cut_chains_follow_counted_edges),
	        cmocka_unit_test(a_guess_between_callers_is_told_of),
	        cmocka_unit_test(deep_recursion_makes_a_small_tree),
	        cmocka_unit_test(counted_recursion_finds_paths_without_samples),
	        cmocka_unit_test(whole_chains_are_aligned_with_the_frames),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
