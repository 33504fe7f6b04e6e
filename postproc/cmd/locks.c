/* instprof locks: who waited for whom. */
#include <sys/param.h>

#include "analysis/results_json.h"
#include "cmd/analyse.h"
#include "report/functions.h"
#include "report/profile_json.h"
#include "text/safe.h"
#include "text/table.h"
#include "text/units.h"
#include "util/cleanup.h"

enum {
	TEXT_ROWS = 10,
	HEADLINES = 3,
	/* A wait this many times shorter than the longest is no headline. */
	HEADLINE_RATIO = 20,
	LABEL_WIDTH = 40,
};

struct view {
	FILE *out;
	const struct profile *profile;
	const struct lock_results *results;
	struct labels labels;
	size_t limit;
};

struct ranked_wait {
	const struct lock *lock;
	const struct lock_wait *wait;
};

struct ranked_waits {
	ARRAY(struct ranked_wait) list;
};

static void ranked_waits_cleanup(struct ranked_waits *waits)
{
	free(waits->list.items);
}

static int compare_waits(const void *left, const void *right)
{
	const struct ranked_wait *a = left, *b = right;
	return (a->wait->wait_ns < b->wait->wait_ns) - (a->wait->wait_ns > b->wait->wait_ns);
}

static struct ranked_waits rank_waits(const struct lock_results *results, bool idle)
{
	struct ranked_waits waits = {0};
	for (size_t i = 0; i < results->lock_count; i++) {
		const struct lock *lock = &results->locks[i];
		for (size_t k = 0; lock->idle == idle && k < lock->wait_count; k++)
			*ARRAY_PUSH(waits.list) = (struct ranked_wait){lock, &lock->waits[k]};
	}
	if (waits.list.count)
		qsort(waits.list.items, waits.list.count, sizeof(struct ranked_wait),
		      compare_waits);
	return waits;
}

static void print_blocked(const struct view *view, const struct lock_blocked *blocked)
{
	CLEANUP(free_cleanup)
	char *sentence = lock_blocked_sentence(view->profile, view->results, blocked);
	text_line(view->out, "  %s", sentence);
}

static void print_deadlocks(const struct view *view)
{
	const struct lock_blocked *blocked = view->results->blocked;
	const struct lock_blocked *end = blocked + view->results->blocked_count;
	while (blocked < end && blocked->deadlock) {
		const struct profile_thread *thread = &view->profile->threads[blocked->thread];
		styled_line(view->out, STYLE_BAD, "Deadlock in process %d:",
		            view->profile->processes[thread->process].pid);
		for (uint32_t number = blocked->deadlock;
		     blocked < end && blocked->deadlock == number;)
			print_blocked(view, blocked++);
		fputc('\n', view->out);
	}
}

static void print_left_waiting(const struct view *view)
{
	size_t count = 0;
	for (size_t i = 0; i < view->results->blocked_count; i++) {
		if (view->results->blocked[i].deadlock)
			continue;
		if (count++ == 0) {
			fputc('\n', view->out);
			styled_line(view->out, STYLE_BOLD, "Still waiting at the end");
		}
		if (count <= view->limit)
			print_blocked(view, &view->results->blocked[i]);
	}
	if (count > view->limit)
		styled_line(view->out, STYLE_DIM, "  %zu more; --limit 0 shows all",
		            count - view->limit);
}

static void print_headlines(const struct view *view, const struct ranked_waits *waits)
{
	if (!waits->list.count)
		text_line(view->out, "No thread had to wait for a lock that another held.");
	for (size_t i = 0; i < MIN(waits->list.count, HEADLINES); i++) {
		const struct ranked_wait *ranked = &waits->list.items[i];
		if (ranked->wait->wait_ns < waits->list.items[0].wait->wait_ns / HEADLINE_RATIO)
			break;
		CLEANUP(free_cleanup)
		char *sentence = lock_wait_sentence(view->profile, ranked->lock, ranked->wait);
		styled_line(view->out, i ? STYLE_PLAIN : STYLE_BOLD, "%s.", sentence);
	}
}

static void print_section(const struct view *view, const char *title, struct table *table,
                          size_t rows)
{
	if (!rows)
		return;
	if (rows > view->limit)
		table_note(table, STYLE_DIM, "%zu more; --limit 0 shows all", rows - view->limit);
	fputc('\n', view->out);
	styled_line(view->out, STYLE_BOLD, "%s", title);
	table_print(table, view->out);
}

static void print_locks(const struct view *view)
{
	static const char *const titles[] = {"waited", "waits",    "longest",     "held",
	                                     "taken",  "timeouts", "failed tries"};
	CLEANUP(table_cleanup) struct table *table = table_create();
	for (size_t i = 0; i < COUNT_OF(titles); i++)
		table_column(table, titles[i], ALIGN_RIGHT);
	table_column(table, "kind", ALIGN_LEFT);
	table_column(table, "lock", ALIGN_LEFT);

	size_t rows = 0;
	for (size_t i = 0; i < view->results->lock_count; i++) {
		const struct lock *lock = &view->results->locks[i];
		if (lock->idle || rows++ >= view->limit)
			continue;
		table_text(table, format_duration(lock->wait_ns).text);
		table_text(table, format_count(lock->contentions).text);
		table_text(table, format_duration(lock->max_wait_ns).text);
		table_text(table, format_duration(lock->hold_ns).text);
		table_text(table, format_count(lock->acquisitions).text);
		table_text(table, format_count(lock->timeouts).text);
		table_text(table, format_count(lock->failed_tries).text);
		table_text(table, lock_kind_name(lock->kind));
		if (lock->instances > 1)
			table_styled(table, STYLE_NAME, "%s (%s locks)", lock->name,
			             format_count(lock->instances).text);
		else
			table_styled(table, STYLE_NAME, "%s", lock->name);
	}
	print_section(view, "Locks", table, rows);
}

static void add_path_line(const struct view *view, struct table *table, const char *role,
                          uint32_t node)
{
	if (node == PROFILE_NONE)
		return;
	CLEANUP(free_cleanup) char *path = analysed_path_text(view->profile, &view->labels, node);
	for (int i = 0; i < 3; i++)
		table_text(table, "");
	table_cell(table, "  %-8s %s", role, path);
}

static void print_waits(const struct view *view, const struct ranked_waits *waits, bool idle)
{
	CLEANUP(table_cleanup) struct table *table = table_create();
	table_column(table, "waited", ALIGN_RIGHT);
	table_column(table, "waits", ALIGN_RIGHT);
	table_column(table, "longest", ALIGN_RIGHT);
	table_column(table, "for", ALIGN_LEFT);
	for (size_t i = 0; i < MIN(waits->list.count, view->limit); i++) {
		const struct lock_wait *wait = waits->list.items[i].wait;
		table_text(table, format_duration(wait->wait_ns).text);
		table_text(table, format_count(wait->count).text);
		table_text(table, format_duration(wait->max_ns).text);
		table_styled(table, STYLE_NAME, "%s", waits->list.items[i].lock->name);
		add_path_line(view, table, "waiter", wait->waiter);
		add_path_line(view, table, idle ? "ended by" : "holder", wait->holder);
	}
	print_section(view,
	              idle ? "Idle waiting: for work or an event, not contention"
	                   : "Contention: who waited for whom",
	              table, waits->list.count);
}

static void print_text(const struct invocation *inv, const struct profile *profile,
                       const struct lock_results *results)
{
	CLEANUP(labels_cleanup) struct labels labels = labels_create(profile, LABEL_WIDTH);
	CLEANUP(ranked_waits_cleanup) struct ranked_waits contention = rank_waits(results, false);
	CLEANUP(ranked_waits_cleanup) struct ranked_waits idle = rank_waits(results, true);
	struct view view = {inv->out, profile, results, labels, command_limit(inv, TEXT_ROWS)};
	print_deadlocks(&view);
	print_headlines(&view, &contention);
	styled_line(inv->out, STYLE_DIM,
	            "Summed over threads: %s of contention, %s of idle waiting.",
	            format_duration(results->contention_ns).text,
	            format_duration(results->idle_ns).text);
	print_locks(&view);
	print_waits(&view, &contention, false);
	print_waits(&view, &idle, true);
	print_left_waiting(&view);
}

static void narrowed_cleanup(struct lock_results *narrowed)
{
	for (size_t i = 0; i < narrowed->lock_count; i++)
		free(narrowed->locks[i].waits);
	free(narrowed->locks);
}

/* A copy with only the waits that have a wanted function on either side. Totals stay whole. */
static struct lock_results narrow(const struct lock_results *results,
                                  const struct analysed *analysed)
{
	CLEANUP(free_cleanup) bool *wanted = paths_through(analysed->profile, analysed->wanted);
	struct lock_results narrowed = *results;
	narrowed.locks = xcalloc(results->lock_count, sizeof(*narrowed.locks));
	for (size_t i = 0; i < results->lock_count; i++) {
		const struct lock *lock = &results->locks[i];
		struct lock *copy = &narrowed.locks[i];
		*copy = *lock;
		copy->waits = xcalloc(lock->wait_count, sizeof(*copy->waits));
		copy->wait_count = 0;
		for (size_t k = 0; k < lock->wait_count; k++) {
			const struct lock_wait *wait = &lock->waits[k];
			uint32_t holder = wait->holder_busy_in != PROFILE_NONE
			                          ? wait->holder_busy_in
			                          : wait->holder;
			if (wanted[wait->waiter] || (holder != PROFILE_NONE && wanted[holder]))
				copy->waits[copy->wait_count++] = *wait;
		}
	}
	return narrowed;
}

static bool run(struct invocation *inv, struct error *err)
{
	CLEANUP(analysed_cleanup) struct analysed analysed = {0};
	if (!command_analyse(inv, ANALYSIS_LOCKS, &analysed, err))
		return false;
	struct profile *profile = analysed.profile;
	if (!profile->with_locks) {
		fail(err, "%s was recorded without --locks", profile->path);
		return fail_hint(err, "record it again with: instprof record --locks PROGRAM");
	}
	if (!analysed.results->locks)
		profile_warn(profile, "no-locks",
		             "no lock was used; those of a static program cannot be seen, and "
		             "home-made ones need the marks of instprof.h");

	CLEANUP(narrowed_cleanup)
	struct lock_results results =
	        narrow(analysed.results->locks ?: &(struct lock_results){0}, &analysed);
	command_begin_output(inv, profile);
	if (!inv->json) {
		print_text(inv, profile, &results);
		return true;
	}
	struct json json = {.out = inv->out};
	json_begin_document(&json);
	json_profile_status(&json, profile);
	json_locks(&json, profile, &results, command_limit(inv, TEXT_ROWS));
	json_end_object(&json);
	return true;
}

const struct command locks_command = {
        .name = "locks",
        .summary = "Show who waited for which lock, and who held it",
        .usage = "[OPTIONS] [PROFILE]",
        .description =
                "Needs a profile from `instprof record --locks`. Puts every wait for a mutex, "
                "rwlock, spin lock or semaphore down to the call path that held the lock "
                "meanwhile. Waiting for a condition, a barrier or a thread is listed apart, as "
                "idle.\n"
                "If the program was deadlocked, the cycle comes first.",
        .examples = (const struct example[]){{"instprof record --locks ./server && instprof locks",
                                              "Find the contention"},
                                             {"instprof locks -f checkpoint",
                                              "Only the waits in or behind one function"},
                                             {0}},
        .operands = OPERANDS_PROFILE,
        .shared = SHARED_FUNCTION | SHARED_SELECTION | SHARED_LIMIT | SHARED_JSON | SHARED_OUTPUT,
        .paged = true,
        .run = run,
};
