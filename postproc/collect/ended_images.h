/* What a launch's images count towards --max-size under --summary. Processes add what they take,
 * so the limit holds without us. But only the files of those that have ended can be given back: if
 * the rings of living ones went on counting, a burst of threads would end the recording for good.
 */
#pragma once
#include "format/launch.h"

/* The room of the launch's images that no process uses any longer. */
uint64_t ended_images_bytes(const char *profile, const char *launch_id);
