#include "format/launch.h"

#include <dirent.h>
#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/random.h>
#include <sys/statfs.h>
#include <sys/utsname.h>

#include "format/store_key.h"
#include "system/clock.h"
#include "system/kernel.h"

/* Reading a thread's CPU clock costs about 1 µs, so only longer stretches are worth it. */
enum {
	GAP_NS = 40000
};

/* Creates a small file unless it is there. */
static bool write_once(const char *path, const char *text)
{
	AUTO_CLOSE int fd = file_open(path, O_WRONLY | O_CREAT | O_EXCL);
	if (fd < 0)
		return errno == EEXIST;
	if (file_write(fd, text, strlen(text)))
		return true;
	int cause = errno;
	file_remove(path);
	errno = cause;
	return false;
}

/* 0 unless the whole name is a number. */
static uint64_t run_number(const char *name)
{
	uint64_t number = 0;
	for (; *name >= '0' && *name <= '9' && number < UINT32_MAX; name++)
		number = number * 10 + (*name - '0');
	return *name ? 0 : number;
}

static uint64_t highest_run(const char *runs)
{
	AUTO_CLOSE int fd = file_open(runs, O_RDONLY | O_DIRECTORY);
	_Alignas(struct dirent64) char entries[4096];
	uint64_t highest = 0;
	for (long size; (size = system_call(SYS_getdents64, fd, entries, sizeof(entries))) > 0;)
		for (long offset = 0; offset < size;) {
			const struct dirent64 *entry = (const void *)(entries + offset);
			uint64_t number = run_number(entry->d_name);
			highest = number > highest ? number : highest;
			offset += entry->d_reclen;
		}
	return highest;
}

bool profile_make_numbered(const char *runs, struct path *profile)
{
	if (!directory_ensure(path_set(profile, runs, "/" STORE_DIRECTORY, NULL)) ||
	    !write_once(path_set(profile, runs, "/.gitignore", NULL), "*\n"))
		return false;
	/* mkdir lets just one of several racing runs have a number. */
	for (uint64_t number = highest_run(runs) + 1;; number++) {
		path_set(profile, runs, "/", NULL);
		if (system_call(SYS_mkdirat, AT_FDCWD, path_add_number(profile, number, 10),
		                0777) == 0)
			return profile_prepare(profile->text);
		if (errno != EEXIST)
			return false;
	}
}

bool profile_prepare(const char *profile)
{
	struct path path, text;
	path_set(&text, FORMAT_TEXT, NULL);
	path_add_number(&text, FORMAT_VERSION, 10);
	return directory_ensure(profile) &&
	       write_once(path_set(&path, profile, "/" FORMAT_FILE, NULL),
	                  path_add(&text, "\n", NULL));
}

const char *profile_store(const char *profile, struct path *store)
{
	const char *slash = strrchr(profile, '/');
	struct stat info;
	if (run_number(slash ? slash + 1 : profile) &&
	    file_stat(path_set(store, profile, "/../.gitignore", NULL), &info) &&
	    file_stat(path_set(store, profile, "/../" STORE_DIRECTORY, NULL), &info))
		return store->text;
	return path_set(store, profile, "/" STORE_DIRECTORY, NULL);
}

uint64_t nonce_make(void)
{
	uint64_t random = 0;
	system_call(SYS_getrandom, &random, sizeof(random), GRND_NONBLOCK);
	uint64_t now = clock_ns(CLOCK_REALTIME);
	return checksum_of(&now, sizeof(now), random + system_call(SYS_gettid));
}

void host_name(char name[HOST_BYTES])
{
	struct utsname system = {0};
	system_call(SYS_uname, &system);
	memset(name, 0, HOST_BYTES);
	text_copy(name, HOST_BYTES, system.nodename);
}

void id_make(char id[ID_BYTES], uint64_t nonce)
{
	char host[HOST_BYTES];
	host_name(host);
	for (char *c = host; *c; c++)
		if (!(*c >= '0' && *c <= '9') && !((*c | ' ') >= 'a' && (*c | ' ') <= 'z'))
			*c = '_';
	struct path text;
	path_set(&text, host, "-", NULL);
	path_add_number(&text, system_call(SYS_getpid), 10);
	path_add(&text, "-", NULL);
	memset(id, 0, ID_BYTES);
	text_copy(id, ID_BYTES, path_add_number(&text, nonce, 16));
}

static const char *launch_path(struct path *path, const char *profile, const char *id)
{
	return path_set(path, profile, "/", id, LAUNCH_SUFFIX, NULL);
}

static void fill_page(struct launch_page *page, const struct run_options *options)
{
	uint64_t flags = options->settings.flags;
	page->magic = LAUNCH_MAGIC;
	page->version = FORMAT_VERSION;
	page->clock = flags & SETTING_MONOTONIC ? CLOCK_KIND_MONOTONIC : clock_choose();
	page->usual_gap_ticks =
	        page->clock == CLOCK_KIND_COUNTER ? counter_rough_ticks(GAP_NS) : GAP_NS;
	page->max_bytes = options->settings.max_bytes;
	memcpy(page->ring_directory, options->ring_directory, sizeof(page->ring_directory));
	page->sampler = run_options_sample(options) ? SAMPLER_TIMER : SAMPLER_NONE;
	page->sample_hertz = options->sample_hertz > 0 ? options->sample_hertz : 0;
	launch_set_paused(page, flags & SETTING_PAUSED);
}

bool launch_create(struct launch *launch, const char *profile, uint64_t nonce,
                   const struct run_options *options)
{
	size_t payload_size = sizeof(struct launch_record) + options->rules_length + 1;
	size_t size = LAUNCH_RECORDS_OFFSET + record_span(payload_size);
	char *content = memory_map(-1, 0, size);
	if (!content)
		return false;
	fill_page((struct launch_page *)content, options);
	struct record_header *header = (void *)(content + LAUNCH_RECORDS_OFFSET);
	struct launch_record *record = (void *)(header + 1);
	*record = (struct launch_record){nonce, clock_ns(CLOCK_REALTIME), options->settings, ""};
	/* From here on the flag says whether samples are taken. */
	record->settings.flags &= ~(uint64_t)SETTING_SAMPLE;
	record->settings.flags |= run_options_sample(options) ? SETTING_SAMPLE : 0;
	host_name(record->host);
	if (options->rules_length)
		memcpy(record + 1, options->rules, options->rules_length);
	record_finish(header, RECORD_LAUNCH, payload_size);

	/* Readers of a live profile must never see the file half written. */
	char id[ID_BYTES];
	struct path path;
	id_make(id, nonce_make());
	bool made = file_replace_with(launch_path(&path, profile, id), content, size);
	memory_unmap(content, size);
	return made && launch_open(launch, profile, id);
}

bool launch_open(struct launch *launch, const char *profile, const char *id)
{
	struct path path;
	struct stat info;
	AUTO_CLOSE int fd = file_open(launch_path(&path, profile, id), O_RDWR);
	if (fd < 0 || !file_stat(path.text, &info))
		return false;
	char *content = memory_map(fd, 0, info.st_size);
	if (!content)
		return false;

	struct record_header header;
	struct launch_page *page = (void *)content;
	const char *start = content + LAUNCH_RECORDS_OFFSET;
	if (info.st_size < LAUNCH_RECORDS_OFFSET || page->magic != LAUNCH_MAGIC ||
	    !format_is_readable(page->version) ||
	    record_check(start, info.st_size - LAUNCH_RECORDS_OFFSET, &header) != RECORD_SOUND ||
	    header.type != RECORD_LAUNCH || header.size <= sizeof(struct launch_record) ||
	    start[sizeof(header) + header.size - 1]) {
		memory_unmap(content, info.st_size);
		errno = EBADMSG;
		return false;
	}
	const struct launch_record *record = (const void *)(start + sizeof(header));
	*launch = (struct launch){page, record, (const char *)(record + 1), info.st_size, ""};
	text_copy(launch->id, ID_BYTES, id);
	return true;
}

void launch_close(struct launch *launch)
{
	memory_unmap(launch->page, launch->mapped_bytes);
	*launch = (struct launch){0};
}

/* `record` has room for the header, and then holds the payload. */
static bool append(const struct launch *launch, const char *profile, void *record,
                   enum record_type type, size_t size)
{
	struct path path;
	AUTO_CLOSE int fd = file_open(launch_path(&path, profile, launch->id), O_WRONLY | O_APPEND);
	return fd >= 0 && file_write(fd, record, record_finish(record, type, size));
}

bool launch_list_image(const struct launch *launch, const char *profile, const char *image_id)
{
	char record[sizeof(struct record_header) + ID_BYTES];
	size_t size = strlen(image_id) + 1;
	memcpy(record + sizeof(struct record_header), image_id, size);
	return append(launch, profile, record, RECORD_IMAGE, size);
}

bool launch_request_plan(const struct launch *launch, const char *profile, uint64_t variant,
                         const char *key, const char *path)
{
	char record[sizeof(struct record_header) + sizeof(variant) + STORE_KEY_BYTES +
	            sizeof(struct path)];
	char *payload = record + sizeof(struct record_header);
	char *end = mempcpy(payload, &variant, sizeof(variant));
	end = mempcpy(mempcpy(end, key, strlen(key) + 1), path, strlen(path) + 1);
	if (!append(launch, profile, record, RECORD_PLAN_REQUEST, end - payload))
		return false;
	launch->page->plan_requests++;
	kernel_call(SYS_futex, &launch->page->plan_requests, FUTEX_WAKE, INT_MAX);
	return true;
}

bool launch_has_collector(const struct launch *launch, const char *profile)
{
	struct path path;
	AUTO_CLOSE int fd = file_open(launch_path(&path, profile, launch->id), O_RDONLY);
	struct flock lock = {.l_type = F_WRLCK};
	return system_call(SYS_fcntl, fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static bool is_idle(struct launch_page *page)
{
	return page->paused || page->stopped;
}

/* Loops, so that of several racing callers the last leaves the right value. */
static void update_gap(struct launch_page *page)
{
	bool idle;
	do {
		idle = is_idle(page);
		page->gap_ticks = idle ? 0 : page->usual_gap_ticks;
	} while (idle != is_idle(page));
}

void launch_set_paused(struct launch_page *page, bool paused)
{
	page->was_paused |= paused;
	page->resumes += !paused;
	page->paused = paused;
	update_gap(page);
}

/* Leaves the program 64 MiB, or on a small disk a twentieth of it. */
static bool disk_is_low(const char *stem)
{
	struct path folder;
	struct statfs disk;
	char *slash = strrchr(path_set(&folder, stem, NULL), '/');
	if (slash)
		slash[1] = '\0';
	if (system_call(SYS_statfs, folder.text, &disk) != 0 || !disk.f_blocks)
		return false;
	return disk.f_bavail * disk.f_bsize < (64 << 20) && disk.f_bavail < disk.f_blocks / 20;
}

uint64_t launch_counted_bytes(const struct launch_page *page)
{
	enum {
		/* One thread's image, so that a small limit is not spent before the first chunk. */
		SPARED_IMAGE_BYTES = 3 << 19,
	};
	uint64_t images = page->image_bytes;
	return page->stored_bytes + (images > SPARED_IMAGE_BYTES ? images - SPARED_IMAGE_BYTES : 0);
}

static void check_size(struct launch_page *page, const char *stem, uint64_t before, size_t bytes)
{
	enum {
		DISK_CHECK_BYTES = 1 << 20
	};
	if (launch_counted_bytes(page) >= page->max_bytes)
		page->stopped = LAUNCH_AT_MAX_SIZE;
	else if (before / DISK_CHECK_BYTES != (before + bytes) / DISK_CHECK_BYTES &&
	         disk_is_low(stem))
		page->stopped = LAUNCH_DISK_LOW;
	else
		return;
	update_gap(page);
}

void launch_count_bytes(struct launch_page *page, const char *stem, size_t bytes)
{
	check_size(page, stem, atomic_fetch_add(&page->stored_bytes, bytes), bytes);
}

void launch_count_image_bytes(struct launch_page *page, const char *stem, size_t bytes)
{
	check_size(page, stem, atomic_fetch_add(&page->image_bytes, bytes), bytes);
}

/* Stops at zero, since the runtime of release 0.1.0 counts none. */
void launch_forget_image_bytes(struct launch_page *page, size_t bytes)
{
	for (uint64_t old = page->image_bytes; !atomic_compare_exchange_weak(
	             &page->image_bytes, &old, old > bytes ? old - bytes : 0);)
		continue;
}

void launch_go_on_if_room(struct launch_page *page, const char *stem, uint64_t low_water_bytes)
{
	enum launch_stop cause = page->stopped;
	if (!cause || launch_counted_bytes(page) > low_water_bytes || disk_is_low(stem))
		return;
	page->past_stops |= cause;
	page->resumes++;
	page->stopped = LAUNCH_RECORDING;
	update_gap(page);
}
