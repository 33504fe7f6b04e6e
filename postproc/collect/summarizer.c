/* Feeds the incremental replay and saves its summary, taking turns with other collectors. */
#include "collect/summarizer.h"

#include "analysis/analysis.h"
#include "collect/ended_images.h"
#include "collect/fault_guard.h"
#include "collect/folded_files.h"
#include "collect/profile_lock.h"
#include "collect/retention.h"
#include "collect/worker.h"
#include "model/reader.h"
#include "symbols/symbolizer.h"
#include "system/clock.h"
#include "text/terminal.h"
#include "util/cleanup.h"
#include "util/memory.h"

#define POLL_EVERY_NS (50 * MILLISECOND_NS)
#define SAVE_EVERY_NS (2 * NS_PER_SECOND)
/* With a budget, replay takes turns, between which threads are folded. */
#define ENDLESS_NS (UINT64_MAX / 2)
/* Saves start early and thin out, so that a short run stays small too. */
#define FIRST_SAVE_NS (SAVE_EVERY_NS / 32)

enum {
	/* A process takes room until a save has folded it, however few its events. */
	PROCESSES_PER_SAVE = 64,
	/* After the last save nobody else would delete the files of folded processes. */
	LAST_PATIENCE_MS = 5000,
};

struct summarizer {
	const char *profile;
	const struct launch *launch;
	struct namer *namer;
	struct symbolizer *symbolizer; /* Outlasts the readers. */
	struct settings settings;
	uint64_t freed_bytes;              /* Not yet taken off the launch's count. */
	uint64_t stored_bytes;             /* That count. */
	uint64_t counted_bytes;            /* The same with the images. */
	uint64_t image_bytes, ended_bytes; /* Their count before a look at the disk, and by it. */
	struct worker worker;
	struct profile_reader *reader;
	struct analysis *analysis; /* Of locks and heap. It goes with the reader. */
	struct stat summary; /* The file that the reader started from or saved; zero for none. */
	bool shared;         /* Another collector saves it too. */
	bool unsaved;
	bool tells_failure;                /* Until it has told of one. */
	size_t finished, finished_at_save; /* As in profile_poll. */
	uint64_t save_every_ns, next_save_ns;
	uint64_t rested_ns; /* Saving before this would take too much of our time. */
};

static struct stat summary_on_disk(const struct summarizer *summarizer)
{
	struct path path;
	struct stat facts;
	bool found = file_stat(path_set(&path, summarizer->profile, "/summary", NULL), &facts);
	return found ? facts : (struct stat){0};
}

static void close_reader(struct summarizer *summarizer)
{
	profile_reader_close(TAKE(summarizer->reader));
	analysis_destroy(TAKE(summarizer->analysis));
}

/* Whoever saved a newer summary may have deleted events that our reader has not seen. */
static bool start_from_newest(struct summarizer *summarizer, struct error *err)
{
	struct stat newest = summary_on_disk(summarizer);
	const struct stat *ours = &summarizer->summary;
	if (summarizer->reader && newest.st_ino == ours->st_ino &&
	    newest.st_mtim.tv_sec == ours->st_mtim.tv_sec &&
	    newest.st_mtim.tv_nsec == ours->st_mtim.tv_nsec)
		return true;
	summarizer->shared |= summarizer->reader != NULL;
	close_reader(summarizer);
	summarizer->summary = newest;
	summarizer->analysis = analysis_create(ANALYSIS_LOCKS | ANALYSIS_HEAP, NULL);
	struct profile_options options = {.max_paths = summarizer->settings.max_paths,
	                                  .symbolizer = summarizer->symbolizer};
	return profile_reader_open_to_save(summarizer->profile, &options,
	                                   analysis_listener(summarizer->analysis)->annex,
	                                   &summarizer->reader, err);
}

static bool replay(struct summarizer *summarizer, uint64_t budget_ns, struct profile_poll *poll,
                   struct error *err)
{
	if (!start_from_newest(summarizer, err) ||
	    !profile_reader_poll(summarizer->reader, budget_ns, poll, err))
		return false;
	summarizer->unsaved |= poll->events > 0;
	summarizer->finished = poll->finished;
	return true;
}

/* Stops at zero: a drainer does not count the bytes that it had to write twice. */
static void update_stored_bytes(void *context)
{
	struct summarizer *summarizer = context;
	_Atomic uint64_t *count = &summarizer->launch->page->stored_bytes;
	uint64_t stored = *count, freed = summarizer->freed_bytes;
	do
		summarizer->stored_bytes = stored > freed ? stored - freed : 0;
	while (freed && !atomic_compare_exchange_weak(count, &stored, summarizer->stored_bytes));
	summarizer->freed_bytes = 0;
	summarizer->counted_bytes = launch_counted_bytes(summarizer->launch->page);
	uint64_t kept = summarizer->settings.keep_bytes;
	struct path stem;
	launch_go_on_if_room(summarizer->launch->page,
	                     path_set(&stem, summarizer->profile, "/", NULL),
	                     kept + (summarizer->settings.max_bytes - kept) / 2);
}

static void read_image_bytes(void *context)
{
	struct summarizer *summarizer = context;
	summarizer->image_bytes = summarizer->launch->page->image_bytes;
}

/* Keeps what processes have added since read_image_bytes(). */
static void correct_image_bytes(void *context)
{
	struct summarizer *summarizer = context;
	struct launch_page *page = summarizer->launch->page;
	if (summarizer->ended_bytes > summarizer->image_bytes)
		page->image_bytes += summarizer->ended_bytes - summarizer->image_bytes;
	else
		launch_forget_image_bytes(page, summarizer->image_bytes - summarizer->ended_bytes);
}

/* From the disk, so that no error adds up over millions of processes. */
static void recount_images(struct summarizer *summarizer)
{
	run_guarded(read_image_bytes, summarizer);
	summarizer->ended_bytes = ended_images_bytes(summarizer->profile, summarizer->launch->id);
	run_guarded(correct_image_bytes, summarizer);
}

static bool save(struct summarizer *summarizer, bool last, struct error *err)
{
	size_t folded = 0;
	if (!profile_reader_fold(summarizer->reader, summarizer->launch->id, &folded, err))
		return false;
	summarizer->unsaved |= folded > 0;
	summarizer->finished_at_save = summarizer->finished -= folded;
	if (summarizer->unsaved || last) {
		if (!profile_reader_save(summarizer->reader, err))
			return false;
		summarizer->summary = summary_on_disk(summarizer);
		summarizer->unsaved = false;
	}
	summarizer->freed_bytes +=
	        drop_folded_files(summarizer->profile, summarizer->launch->id, summarizer->reader,
	                          summarizer->namer, last ? LAST_PATIENCE_MS : 0);
	summarizer->freed_bytes +=
	        drop_summarized_events(summarizer->profile, summarizer->launch->id,
	                               summarizer->settings.keep_bytes, summarizer->reader, last);
	recount_images(summarizer);
	run_guarded(update_stored_bytes, summarizer);
	/* Every table of a reader is indexed by process, so only a new one is rid of them. */
	if (folded)
		close_reader(summarizer);
	return true;
}

/* A service may run for weeks before summarizer_finish() meets the failure again. A folder
 * that is gone keeps no events, and the program tells of that itself. */
static void tell_failure(struct summarizer *summarizer, const struct error *err)
{
	if (access(summarizer->profile, F_OK) != 0)
		return;
	if (summarizer->tells_failure)
		print_warning(
		        "%s; events are kept, up to --max-size, until the summary can be saved",
		        err->message);
	summarizer->tells_failure = false;
}

static uint64_t make_round(void *context)
{
	struct summarizer *summarizer = context;
	uint64_t start = clock_ns(CLOCK_MONOTONIC);
	/* A small --max-size is kept to by saving early. */
	run_guarded(update_stored_bytes, summarizer);
	uint64_t kept = summarizer->settings.keep_bytes;
	uint64_t plenty = kept + (summarizer->settings.max_bytes - kept) / 4;
	/* A save may free no image, so those wait for the rest between saves. */
	bool due = start >= summarizer->next_save_ns || summarizer->stored_bytes > plenty ||
	           (summarizer->counted_bytes > plenty && start >= summarizer->rested_ns);
	/* What we replayed between saves would be thrown away at the other collector's next. */
	if (summarizer->shared && !due)
		return POLL_EVERY_NS;
	CLEANUP(fd_cleanup) int lock = profile_lock(summarizer->profile, LOCK_SUMMARY, 0);
	if (lock < 0)
		return POLL_EVERY_NS;
	struct error err = {0};
	struct profile_poll poll;
	if (!replay(summarizer, summarizer->save_every_ns / 2, &poll, &err)) {
		tell_failure(summarizer, &err);
		return POLL_EVERY_NS;
	}
	if (due || (start >= summarizer->rested_ns &&
	            poll.finished >= summarizer->finished_at_save + PROCESSES_PER_SAVE)) {
		uint64_t before = clock_ns(CLOCK_MONOTONIC);
		if (!save(summarizer, false, &err))
			tell_failure(summarizer, &err);
		uint64_t after = clock_ns(CLOCK_MONOTONIC);
		if (summarizer->save_every_ns < SAVE_EVERY_NS)
			summarizer->save_every_ns *= 2;
		summarizer->rested_ns = after + 4 * (after - before);
		summarizer->next_save_ns = summarizer->rested_ns + summarizer->save_every_ns;
	}
	return poll.behind ? 0 : POLL_EVERY_NS;
}

struct summarizer *summarizer_start(const char *profile, const struct launch *launch,
                                    struct namer *namer, bool may_print)
{
	struct summarizer *summarizer = xcalloc(1, sizeof(*summarizer));
	*summarizer = (struct summarizer){
	        .profile = profile,
	        .launch = launch,
	        .namer = namer,
	        .tells_failure = may_print,
	        .symbolizer = symbolizer_open(profile),
	        .settings = launch->record->settings,
	        .save_every_ns = FIRST_SAVE_NS,
	        .next_save_ns = clock_ns(CLOCK_MONOTONIC) + FIRST_SAVE_NS,
	};
	worker_start(&summarizer->worker, "summary", make_round, summarizer);
	return summarizer;
}

bool summarizer_finish(struct summarizer *summarizer, struct error *err)
{
	worker_stop(&summarizer->worker);
	CLEANUP(fd_cleanup)
	int lock = profile_lock(summarizer->profile, LOCK_SUMMARY, LOCK_PATIENCE_MS);
	struct profile_poll poll;
	bool done = lock < 0 ? fail_errno(err, "%s: cannot save the summary", summarizer->profile)
	                     : replay(summarizer, ENDLESS_NS, &poll, err) &&
	                               save(summarizer, true, err);
	close_reader(summarizer);
	symbolizer_close(summarizer->symbolizer);
	free(summarizer);
	return done;
}
