#include "thread/ending.h"

#include <string.h>

#include "process/gate.h"
#include "process/image.h"
#include "process/ring_dir.h"
#include "system/files.h"
#include "system/kernel.h"
#include "thread/recorder.h"
#include "thread/shelter.h"

static bool is_own_image(void)
{
	return own_image.header && system_call(SYS_getpid) == own_image.pid;
}

/* A thread notes a new name only at a gap, and it may have had none since. */
static void observe_name(const struct recorder *recorder)
{
	struct lane *lane = recorder->writer.lane;
	if (recorder == self.recorder) {
		thread_name(lane->observed_name);
		return;
	}
	/* No struct path, which is too large for a signal handler's stack. */
	char path[48] = "/proc/self/task/", name[sizeof(lane->observed_name) + 1];
	char *end = path + strlen(path);
	for (uint32_t rest = lane->tid; rest; rest /= 10)
		end++;
	memcpy(end, "/comm", sizeof("/comm"));
	for (uint32_t rest = lane->tid; rest; rest /= 10)
		*--end = (char)('0' + rest % 10);
	long length = file_read_start(path, name, sizeof(name));
	if (length > 0) {
		memset(lane->observed_name, 0, sizeof(lane->observed_name));
		memcpy(lane->observed_name, name, length - 1); /* Without the newline. */
	}
}

void image_mark_end(enum image_end end, int code)
{
	if (!gate.launch || !is_own_image())
		return;
	int saved = errno;
	struct clock_pair now = clock_pair_read(run.clock);
	image_refine_clock(now);
	threads_observe(UINT64_MAX);
	for (struct recorder *recorder = recorders_first(); recorder; recorder = recorder->next)
		if (recorder->writer.lane && recorder->writer.lane->observed_ticks >= now.ticks)
			observe_name(recorder);
	if (end == IMAGE_DETACHED)
		own_image.header->version = FORMAT_VERSION_2;
	own_image.header->end_code = code;
	own_image.header->end_ticks = end == IMAGE_NO_END ? 0 : now.ticks;
	own_image.header->end = end;
	errno = saved;
}

/* The rings alone would do for readers, but have no checksums. */
static void store_rings(void *unused)
{
	(void)unused;
	struct chunk_encoder *own = NULL;
	struct drain drain;
	if (!lane_drain_open(&drain, self.recorder ? &self.recorder->writer.encoder : &own))
		return;
	if (!(run.flags & SETTING_COLLECTOR))
		for (struct recorder *recorder = recorders_first(); recorder;
		     recorder = recorder->next)
			if (recorder->writer.lane && recorder->writer.lane->extent.magic)
				drain_all(&drain, recorder->writer.lane);
	ring_dir_leave(&drain, own_image.file.text);
}

void image_finish(int status)
{
	image_mark_end(IMAGE_EXITED, status);
	if (gate.launch && is_own_image())
		sheltered(store_rings, NULL);
}

void image_leave(void)
{
	if (!is_own_image())
		return;
	sheltered(store_rings, NULL);
	memory_unmap(own_image.life_lock, run.page_bytes);
}
