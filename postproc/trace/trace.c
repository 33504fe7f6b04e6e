#include "trace/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "trace/locate.h"
#include "util/cleanup.h"

/* Ids hold a random nonce, so 64 bits of hash tell them apart. */
static uint64_t id_hash(const char *id)
{
	return checksum_of(id, strlen(id), 0);
}

static bool is_id(const char *id)
{
	return *id && !strpbrk(id, "./");
}

bool trace_open(struct trace *trace, const char *directory, struct error *err)
{
	trace->directory = xstrdup(directory);
	if (!trace_check(directory, &trace->version, err))
		return false;
	if (!trace->version) {
		damage_add(&trace->damage,
		           "%s/" FORMAT_FILE ": at byte 0: the file is missing or damaged",
		           directory);
		trace->version = FORMAT_VERSION;
	}
	return true;
}

void trace_clear(struct trace *trace)
{
	for (size_t i = 0; i < trace->images.count; i++)
		trace_image_close(trace->images.items[i]);
	for (size_t i = 0; i < trace->launches.count; i++) {
		free(trace->launches.items[i].id);
		free(trace->launches.items[i].path);
	}
	for (size_t i = 0; i < trace->passed_over.count; i++)
		free(trace->passed_over.items[i]);
	free(trace->passed_over.items);
	id_map_clear(&trace->passed_over_slots);
	free(trace->images.items);
	free(trace->launches.items);
	id_map_clear(&trace->launch_slots);
	id_map_clear(&trace->image_slots);
	damage_clear(&trace->damage);
	trace_listing_clear(&trace->listing);
	free(trace->directory);
	*trace = (struct trace){0};
}

uint32_t trace_find_image(const struct trace *trace, const char *id)
{
	return id_map_find(&trace->image_slots, id_hash(id));
}

const struct trace_launch *trace_find_launch(const struct trace *trace, const char *id)
{
	uint32_t slot = id_map_find(&trace->launch_slots, id_hash(id));
	return slot == ID_NONE ? NULL : &trace->launches.items[slot];
}

const struct listed_image *trace_listed(const struct trace *trace, const char *id)
{
	return trace_listing_find(&trace->listing, id);
}

void trace_pass_over(struct trace *trace, const char *id)
{
	size_t fresh = trace->passed_over.count;
	if (id_map_intern(&trace->passed_over_slots, id_hash(id), fresh) == fresh)
		*ARRAY_PUSH(trace->passed_over) = xstrdup(id);
}

bool trace_passes_over(const struct trace *trace, const char *id)
{
	return id_map_find(&trace->passed_over_slots, id_hash(id)) != ID_NONE;
}

int trace_lock_images(const char *directory, bool to_remove, unsigned patience_ms)
{
	CLEANUP(free_cleanup) char *path = xasprintf("%s/" FORMAT_FILE, directory);
	int fd = open(path, (to_remove ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct flock lock = {.l_type = to_remove ? F_WRLCK : F_RDLCK};
	for (unsigned waited_ms = 0;
	     fd >= 0 && fcntl(fd, F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES);
	     waited_ms++) {
		if (waited_ms >= patience_ms) {
			close(fd);
			return -1;
		}
		usleep(1000);
	}
	return fd;
}

static void add_image(struct trace *trace, const char *id, bool expected)
{
	if (!is_id(id) || trace_find_image(trace, id) != ID_NONE || trace_passes_over(trace, id))
		return;
	struct trace_image *image = trace_image_open(trace->directory, id, expected);
	if (!image)
		return;
	id_map_intern(&trace->image_slots, id_hash(id), trace->images.count);
	*ARRAY_PUSH(trace->images) = image;
}

static void add_launch(struct trace *trace, const char *id)
{
	size_t fresh = trace->launches.count;
	if (is_id(id) && id_map_intern(&trace->launch_slots, id_hash(id), fresh) == fresh)
		*ARRAY_PUSH(trace->launches) = (struct trace_launch){
		        .id = xstrdup(id),
		        .path = xasprintf("%s/%s" LAUNCH_SUFFIX, trace->directory, id),
		        .scanned = LAUNCH_RECORDS_OFFSET,
		};
}

static void read_sampling(struct trace_launch *launch, const struct launch_page *page)
{
	launch->sampled_ticks = launch->has_collector ? page->sampled_ticks : 0;
	launch->sampler_died = page->sampler == SAMPLER_PERF && !launch->sampled_ticks;
	launch->lost_samples = page->lost_samples;
	launch->throttlings = page->throttlings;
	launch->used_perf = page->used_perf;
	launch->perf_refusal = page->perf_refusal;
	launch->perf_paranoia = page->perf_paranoia;
	memcpy(launch->counters, page->counters, sizeof(launch->counters));
}

static void read_launch_page(struct trace *trace, struct trace_launch *launch,
                             const struct trace_file *file)
{
	struct launch_page page;
	if (file->size <= LAUNCH_RECORDS_OFFSET || !trace_file_read(file, 0, &page, sizeof(page))) {
		damage_at(&trace->damage, launch->path, file->size, "the file is cut short");
	} else if (page.magic != LAUNCH_MAGIC || !format_is_readable(page.version) ||
	           page.stopped > LAUNCH_DISK_LOW || page.was_paused > 1) {
		damage_at(&trace->damage, launch->path, 0, "the header is damaged");
	} else {
		launch->lost_calls = page.lost_calls;
		launch->fault = page.fault;
		launch->was_paused = page.was_paused;
		launch->stops = page.stopped | page.past_stops;
		launch->has_collector = trace_file_locked(file);
		read_sampling(launch, &page);
	}
}

static uint64_t skip_zeroes(struct trace_file *file, uint64_t offset)
{
	enum {
		STEP_BYTES = 4096
	};
	while (offset < file->size) {
		size_t size = MIN(file->size - offset, STEP_BYTES), zeroes = 0;
		const char *bytes = trace_file_view(file, offset, size);
		while (bytes && zeroes < size && !bytes[zeroes])
			zeroes++;
		if (zeroes < size)
			return offset + zeroes;
		off_t data = lseek(file->fd, offset + size, SEEK_DATA);
		offset = data >= 0 ? (uint64_t)data : errno == ENXIO ? file->size : offset + size;
	}
	return offset;
}

/* A collector blanks out the records of the images that its summary has folded. Whoever follows
 * the run from an older summary, and has not read them by then, lacks those processes. */
static bool next_record(struct trace *trace, const struct trace_launch *launch,
                        struct record_scan *scan, struct record *record)
{
	if (launch->record.settings.flags & SETTING_SUMMARY) {
		uint64_t offset = skip_zeroes(scan->file, scan->offset);
		if (offset > scan->offset && launch->scanned > LAUNCH_RECORDS_OFFSET)
			damage_add(&trace->damage,
			           "%s: some processes were summed up and deleted before they were "
			           "read",
			           launch->path);
		scan->offset = offset;
	}
	return record_next(scan, record);
}

static void read_launch(struct trace *trace, struct trace_launch *launch)
{
	CLEANUP(trace_file_close) struct trace_file file = TRACE_FILE_CLOSED;
	if (!trace_file_open(&file, launch->path)) {
		damage_add(&trace->damage, "%s: %s", launch->path,
		           errno == ENOENT ? "the file is missing" : strerror(errno));
		return;
	}
	read_launch_page(trace, launch, &file);

	/* An append this small is never seen half done, so the file need not count as growing. */
	struct record_scan scan = {.file = &file,
	                           .offset = launch->scanned,
	                           .end = file.size,
	                           .damage = &trace->damage};
	for (struct record record; next_record(trace, launch, &scan, &record);) {
		size_t at = 0;
		if (record.type == RECORD_LAUNCH)
			launch->described =
			        record_fixed(&record, &launch->record, sizeof(launch->record));
		else if (record.type == RECORD_IMAGE)
			add_image(trace, record_text(&record, &at), true);
	}
	launch->scanned = scan.offset;
}

static int compare_starts(const void *left, const void *right)
{
	const struct trace_image *a = *(void *const *)left, *b = *(void *const *)right;
	if (a->described != b->described)
		return a->described ? -1 : 1;
	if (a->process.start_unix_ns != b->process.start_unix_ns)
		return a->process.start_unix_ns < b->process.start_unix_ns ? -1 : 1;
	if (a->process.first_id != b->process.first_id)
		return a->process.first_id < b->process.first_id ? -1 : 1;
	return strcmp(a->id, b->id);
}

static void sort_images(struct trace *trace, size_t first)
{
	if (first == trace->images.count)
		return;
	struct trace_image **images = trace->images.items;
	qsort(images + first, trace->images.count - first, sizeof(*images), compare_starts);
	for (size_t i = first; i < trace->images.count; i++)
		id_map_slot(&trace->image_slots, id_hash(images[i]->id))->id = i;
}

bool trace_check_image(const struct trace_image *image, struct error *err)
{
	if (!image->newer)
		return true;
	fail(err, "%s was recorded in a format newer than the version %d that this instprof reads",
	     image->stem, FORMAT_NEWEST_VERSION);
	return fail_hint(err, "read it with the instprof that recorded it, or a newer one");
}

bool trace_refresh(struct trace *trace, struct error *err)
{
	trace_listing_clear(&trace->listing);
	if (!trace_list(trace->directory, &trace->listing, err))
		return false;

	size_t first_new = trace->images.count;
	for (size_t i = 0; i < trace->listing.images.count; i++) {
		const struct listed_image *listed = &trace->listing.images.items[i];
		add_image(trace, listed->id, listed->chunk_paths.count);
	}
	for (size_t i = 0; i < trace->listing.launch_paths.count; i++) {
		const char *name = strrchr(trace->listing.launch_paths.items[i], '/') + 1;
		CLEANUP(free_cleanup) char *id = xstrndup(name, strcspn(name, "."));
		add_launch(trace, id);
	}
	for (size_t i = first_new; i < trace->images.count; i++)
		add_launch(trace, trace->images.items[i]->process.launch);
	for (size_t i = 0; i < trace->launches.count; i++)
		read_launch(trace, &trace->launches.items[i]);
	sort_images(trace, first_new);
	return true;
}
