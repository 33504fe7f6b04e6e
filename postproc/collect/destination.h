/* Chooses and prepares the folder that `record` writes to. */
#pragma once
#include "collect/recording.h"
#include "format/job.h"

/* `output` and `existing` are as in struct recording_request. The ranks of a job get one folder,
 * which only the first of them checks and clears. *directory is absolute; free it. */
bool destination_prepare(const char *output, enum existing_profile existing, struct job job,
                         char **directory, struct error *err);

/* For a program that never started: removes its launch, and the profile if that was all of it. */
void destination_abandon(const char *directory, const char *launch_id);

/* Removes a profile that is not live, with the rings that it has in a --ring-dir. Files that
 * instprof did not write stay, and so then does the folder, which is a failure. */
bool destination_remove(const char *directory, struct error *err);
