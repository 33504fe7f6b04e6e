/* Finds the running profile that a command means, and sets its launches' pause flag. */
#include "collect/switch.h"

#include <string.h>

#include "collect/mapped_image.h"
#include "text/terminal.h"
#include "trace/listing.h"
#include "trace/locate.h"
#include "util/cleanup.h"

static char *newest_live_run(void)
{
	size_t count;
	CLEANUP(free_cleanup) unsigned long *runs = trace_list_runs(RUNS_DIRECTORY, &count);
	while (count--) {
		CLEANUP(free_cleanup) char *path = xasprintf(RUNS_DIRECTORY "/%lu", runs[count]);
		if (trace_alive(path))
			return TAKE(path);
	}
	return NULL;
}

/* Counts the launch in *here if it is this host's: mappings are not coherent across hosts. */
static bool switch_launch(const char *profile, const char *path, bool paused, size_t *here,
                          struct error *err)
{
	const char *name = strrchr(path, '/') + 1;
	CLEANUP(free_cleanup) char *id = xstrndup(name, strlen(name) - strlen(LAUNCH_SUFFIX));
	CLEANUP(launch_close) struct launch launch = {0};
	if (!launch_open(&launch, profile, id))
		return fail_errno(err, "cannot change %s", path);
	if (host_is_this(launch.record->host)) {
		launch_set_paused(launch.page, paused);
		++*here;
	}
	return true;
}

bool switch_recording(const char *argument, bool paused, struct error *err)
{
	CLEANUP(free_cleanup)
	char *live = argument || getenv(OUTPUT_VARIABLE) ? NULL : newest_live_run();
	CLEANUP(free_cleanup) char *profile = NULL;
	CLEANUP(trace_listing_clear) struct trace_listing listing = {0};
	if (!trace_locate(live ? live : argument, &profile, err) ||
	    !trace_list(profile, &listing, err))
		return false;
	if (!trace_alive(profile))
		return fail(err, "the program of %s is not running", profile);

	size_t here = 0;
	for (size_t i = 0; i < listing.launch_paths.count; i++)
		if (!switch_launch(profile, listing.launch_paths.items[i], paused, &here, err))
			return false;
	if (!here)
		return fail(err, "the program of %s is not running on this host", profile);
	print_note("%s: recording is %s", profile, paused ? "paused" : "on");
	if (here < listing.launch_paths.count)
		print_warning("processes on other hosts are unchanged; run the command there too");
	return true;
}
