/* Makes, checks or clears the profile's folder. Removes only what instprof writes. */
#include "collect/destination.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "collect/profile_lock.h"
#include "format/seal.h"
#include "trace/listing.h"
#include "trace/locate.h"
#include "trace/run_words.h"
#include "trace/samples.h"
#include "util/cleanup.h"

/* Holds the nonce of the MPI job whose ranks may join without --append. */
#define JOB_FILE "job"

static bool is_recorded_data(const char *name)
{
	static const char *const patterns[] = {
	        "*-*-*" LAUNCH_SUFFIX,
	        "*-*-*" IMAGE_SUFFIX,
	        "*-*-*.*" CHUNKS_SUFFIX,
	        "*-*-*" PLACES_SUFFIX,
	        DRAFT_PREFIX "*", /* A killed process was replacing a file. */
	        "*-*-*.*.new",    /* The same, in format 1. */
	        "names",
	        "summary",
	        JOB_FILE,
	        OLD_SIDE_FILE,
	        SOURCES_FILE,
	        REQUEST_FILE,
	};
	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

/* A folder with nothing else is as good as empty. */
static bool is_frame(const char *name)
{
	return strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || strcmp(name, LOCK_FILE) == 0 ||
	       strcmp(name, FORMAT_FILE) == 0;
}

static bool has_content(const char *directory)
{
	CLEANUP(dir_cleanup) DIR *folder = opendir(directory);
	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (!is_frame(entry->d_name))
			return true;
	return false;
}

/* With a NULL test, every file. Follows no link, so it cannot reach outside the profile. */
static bool remove_files(const char *directory, bool (*test)(const char *name), struct error *err)
{
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	CLEANUP(dir_cleanup) DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if ((!test || test(entry->d_name)) && unlinkat(fd, entry->d_name, 0) != 0 &&
		    errno != EISDIR && errno != ENOENT)
			return fail_errno(err, "cannot remove %s/%s", directory, entry->d_name);
	return true;
}

static void remove_local_rings(const char *directory)
{
	CLEANUP(trace_listing_clear) struct trace_listing listing = {0};
	trace_list(directory, &listing, &(struct error){0});
	struct path target;
	for (size_t i = 0; i < listing.images.count; i++)
		if (listing.images.items[i].path &&
		    image_link_target(listing.images.items[i].path, &target))
			file_remove(target.text);
}

static bool clear_profile(const char *directory, struct error *err)
{
	if (trace_alive(directory)) {
		fail(err, "%s is still being recorded", directory);
		return fail_hint(err, "wait for that program, or choose another folder");
	}
	remove_local_rings(directory);
	CLEANUP(free_cleanup) char *itself = xasprintf("%s/.", directory);
	CLEANUP(free_cleanup) char *store = xasprintf("%s/" STORE_DIRECTORY, directory);
	if (!remove_files(itself, is_recorded_data, err) || !remove_files(store, NULL, err))
		return false;
	rmdir(store);
	return true;
}

static bool check_is_profile(const char *directory, struct error *err)
{
	struct path path;
	char text[64];
	/* Content first: whoever makes a profile at this moment writes its mark before the rest. */
	bool empty = !has_content(directory);
	long length = file_read_start(path_set(&path, directory, "/" FORMAT_FILE, NULL), text,
	                              sizeof(text));
	if (empty && length <= 0)
		return true;
	if (strncmp(text, FORMAT_TEXT, strlen(FORMAT_TEXT)) == 0)
		return trace_check(directory, NULL, err);
	fail(err, "%s is not empty, and is not a profile", directory);
	return fail_hint(err, "name a new or empty folder");
}

static bool fail_to_create(const char *directory, struct error *err)
{
	fail_errno(err, "cannot create a profile in %s", directory);
	return fail_hint(err, "name another folder with -o DIR");
}

static bool prepare_named(const char *directory, enum existing_profile existing, struct job job,
                          struct error *err)
{
	if (!check_is_profile(directory, err))
		return false;
	if (!profile_prepare(directory))
		return fail_to_create(directory, err);
	if (existing == EXISTING_APPEND)
		return true;
	CLEANUP(fd_cleanup) int lock = profile_lock(directory, LOCK_FOLDER, LOCK_PATIENCE_MS);
	if (lock < 0)
		return fail_to_create(directory, err);

	struct path job_file, ours;
	char theirs[32];
	path_set(&job_file, directory, "/" JOB_FILE, NULL);
	path_set(&ours, NULL);
	path_add_number(&ours, job.nonce, 16);
	if (file_read_start(job_file.text, theirs, sizeof(theirs)) > 0 &&
	    !strcmp(theirs, ours.text))
		return true;

	if (existing == EXISTING_REFUSE && has_content(directory)) {
		fail(err, "%s already holds a profile", directory);
		return fail_hint(err, "add to it with --append, or replace it with --force");
	}
	if (existing == EXISTING_REPLACE && !clear_profile(directory, err))
		return false;
	return !job.nonce || file_append(job_file.text, ours.text, ours.length) ||
	       fail_to_create(directory, err);
}

bool destination_prepare(const char *output, enum existing_profile existing, struct job job,
                         char **directory, struct error *err)
{
	const char *variable = getenv(OUTPUT_VARIABLE);
	if (!output && variable && *variable) {
		output = variable;
		existing = existing == EXISTING_REFUSE ? EXISTING_APPEND : existing;
	}
	if (output ? !*output : existing != EXISTING_REFUSE)
		return fail_usage(err, "%s needs the name of a folder",
		                  output ? "-o" : "with --append or --force, -o");

	struct path numbered;
	if (output && !prepare_named(output, existing, job, err))
		return false;
	if (!output && !job_make_numbered(job, RUNS_DIRECTORY, &numbered))
		return fail_to_create(RUNS_DIRECTORY, err);
	const char *chosen = output ? output : numbered.text;
	*directory = realpath(chosen, NULL);
	return *directory || fail_to_create(chosen, err);
}

static bool remove_if_empty(const char *directory, struct error *err)
{
	if (has_content(directory)) {
		errno = ENOTEMPTY;
		return fail_errno(err, "cannot remove %s", directory);
	}
	return remove_files(directory, is_frame, err) &&
	       (rmdir(directory) == 0 || fail_errno(err, "cannot remove %s", directory));
}

void destination_abandon(const char *directory, const char *launch_id)
{
	struct path path;
	file_remove(path_set(&path, directory, "/", launch_id, LAUNCH_SUFFIX, NULL));
	/* `attach` may have got some way. */
	CLEANUP(trace_listing_clear) struct trace_listing listing = {0};
	trace_list(directory, &listing, &(struct error){0});
	if (!listing.launch_paths.count &&
	    (listing.images.count ||
	     !access(path_set(&path, directory, "/" STORE_DIRECTORY, NULL), F_OK)))
		clear_profile(directory, &(struct error){0});
	remove_if_empty(directory, &(struct error){0});
}

bool destination_remove(const char *directory, struct error *err)
{
	return check_is_profile(directory, err) && clear_profile(directory, err) &&
	       remove_if_empty(directory, err);
}
