#include "trace/locate.h"

#include <errno.h>
#include <string.h>

#include "trace/listing.h"
#include "trace/records.h"
#include "util/cleanup.h"

#define RECORD_HINT                                                                                \
	"build with instprof-cc and run the program, or use `instprof record PROGRAM`; "           \
	"`instprof check PROGRAM` tells whether it has probes"

static bool is_number(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}

static int compare_runs(const void *left, const void *right)
{
	unsigned long a = *(const unsigned long *)left, b = *(const unsigned long *)right;
	return (a > b) - (a < b);
}

static bool is_directory(const char *path)
{
	struct stat info;
	return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

unsigned long *trace_list_runs(const char *folder, size_t *count)
{
	ARRAY(unsigned long) runs = {0};
	CLEANUP(dir_cleanup) DIR *dir = opendir(folder);
	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		if (!is_number(entry->d_name) || entry->d_name[0] == '0')
			continue;
		CLEANUP(free_cleanup) char *path = xasprintf("%s/%s", folder, entry->d_name);
		if (is_directory(path))
			*ARRAY_PUSH(runs) = strtoul(entry->d_name, NULL, 10);
	}
	if (runs.count)
		qsort(runs.items, runs.count, sizeof(*runs.items), compare_runs);
	*count = runs.count;
	return runs.items;
}

/* The version that the `format` file gives, or 0. */
static unsigned long read_version(const char *directory)
{
	CLEANUP(free_cleanup) char *path = xasprintf("%s/" FORMAT_FILE, directory);
	CLEANUP(trace_file_close) struct trace_file file = TRACE_FILE_CLOSED;
	char text[64] = "";
	if (!trace_file_open(&file, path) ||
	    !trace_file_read(&file, 0, text,
	                     file.size < sizeof(text) ? file.size : sizeof(text) - 1) ||
	    strncmp(text, FORMAT_TEXT, strlen(FORMAT_TEXT)) != 0)
		return 0;
	return strtoul(text + strlen(FORMAT_TEXT), NULL, 10);
}

bool trace_check(const char *path, unsigned *version, struct error *err)
{
	struct stat info;
	if (stat(path, &info) != 0) {
		fail_errno(err, "%s: cannot open profile", path);
		return errno == ENOENT ? fail_hint(err, RECORD_HINT) : false;
	}
	if (!S_ISDIR(info.st_mode)) {
		fail(err, "%s is not a profile: a profile is a directory", path);
		return fail_hint(err,
		                 "leave the argument out to read the newest run in " RUNS_DIRECTORY
		                 "/; to profile a program, use `instprof record PROGRAM`");
	}

	unsigned long found = read_version(path);
	if (found > FORMAT_VERSION) {
		fail(err,
		     "%s has format version %lu, newer than the version %d that this instprof "
		     "reads",
		     path, found, FORMAT_VERSION);
		return fail_hint(err, "read it with the instprof that recorded it, or a newer one");
	}
	if (version)
		*version = found;
	if (found)
		return true;

	/* Losing one small file should not cost the whole profile. */
	CLEANUP(trace_listing_clear) struct trace_listing listing = {0};
	if (!trace_list(path, &listing, err))
		return false;
	if (listing.images.count && listing.launch_paths.count)
		return true;
	fail(err, "%s is not a profile: it has no valid `" FORMAT_FILE "` file", path);
	return fail_hint(err, RECORD_HINT);
}

/* NULL when the folder has no runs. */
static char *newest_run(const char *folder)
{
	size_t count;
	CLEANUP(free_cleanup) unsigned long *runs = trace_list_runs(folder, &count);
	return count ? xasprintf("%s/%lu", folder, runs[count - 1]) : NULL;
}

static bool locate_numbered(const char *number, char **path, struct error *err)
{
	*path = xasprintf(RUNS_DIRECTORY "/%lu", strtoul(number, NULL, 10));
	if (is_directory(*path))
		return true;
	fail(err, "there is no run %s in " RUNS_DIRECTORY "/", number);
	CLEANUP(free_cleanup) char *newest = newest_run(RUNS_DIRECTORY);
	if (is_directory(number))
		return fail_hint(err, "write ./%s for the directory of that name", number);
	return newest ? fail_hint(err, "the newest is %s", newest) : fail_hint(err, RECORD_HINT);
}

static bool locate(const char *argument, char **path, struct error *err)
{
	if (argument && is_number(argument))
		return locate_numbered(argument, path, err);
	const char *output = getenv(OUTPUT_VARIABLE);
	if (!argument && output && *output)
		argument = output;
	if (!argument) {
		if ((*path = newest_run(RUNS_DIRECTORY)))
			return true;
		if (access(RUNS_DIRECTORY, R_OK) != 0 && errno != ENOENT)
			return fail_errno(err, "cannot read " RUNS_DIRECTORY "/");
		fail(err, "no profile: there is no run in " RUNS_DIRECTORY "/ here");
		return fail_hint(err, RECORD_HINT);
	}

	if (!read_version(argument) && (*path = newest_run(argument)))
		return true;
	size_t length = strlen(argument);
	while (length > 1 && argument[length - 1] == '/')
		length--;
	*path = xstrndup(argument, length);
	return true;
}

bool trace_locate(const char *argument, char **path, struct error *err)
{
	CLEANUP(free_cleanup) char *found = NULL;
	if (!locate(argument, &found, err) || !trace_check(found, NULL, err))
		return false;
	*path = TAKE(found);
	return true;
}
