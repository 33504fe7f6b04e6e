/* A profile's folder, and ID.launch in it: one for each start of a program, with all that it
 * forks and executes, on one host. The file starts with a page that those processes map, and goes
 * on with records: RECORD_LAUNCH, then a RECORD_IMAGE for each image. Signal-safe; failures set
 * errno. */
#pragma once
#include <stdatomic.h>

#include "format/counter.h"
#include "format/record.h"
#include "format/sample.h"
#include "system/files.h"

#define RUNS_DIRECTORY "instprof.data"
/* In a profile, or beside the numbered runs that share it. */
#define STORE_DIRECTORY "symbols"
/* Marks a folder as a profile. Holds FORMAT_TEXT, the version and a newline. */
#define FORMAT_FILE "format"
#define FORMAT_TEXT "instprof profile "
#define LAUNCH_SUFFIX ".launch"
#define LAUNCH_MAGIC 0x6e75722d70736e69ULL /* "insp-run" */

#define OUTPUT_VARIABLE "INSTPROF_OUTPUT"
#define OPTIONS_VARIABLE "INSTPROF_OPTIONS"
/* The id of the launch in INSTPROF_OUTPUT to join. Its settings then stand for INSTPROF_OPTIONS. */
#define LAUNCH_VARIABLE "INSTPROF_LAUNCH"

enum {
	LAUNCH_RECORDS_OFFSET = 4096
};

enum launch_stop {
	LAUNCH_RECORDING,
	LAUNCH_AT_MAX_SIZE = 1 << 0,
	LAUNCH_DISK_LOW = 1 << 1
};

struct launch_page {
	uint64_t magic;
	uint32_t version;
	uint32_t clock; /* enum clock_kind */
	/* A stretch longer than this makes a probe leave its fast path; so 0, while the launch is
	 * paused or stopped, gets every thread's attention at no cost the rest of the time. */
	_Atomic uint64_t gap_ticks;
	uint64_t usual_gap_ticks;
	_Atomic uint32_t paused;
	_Atomic uint32_t stopped; /* enum launch_stop */
	uint64_t max_bytes;

	_Alignas(64) _Atomic uint64_t stored_bytes; /* Whoever deletes chunks subtracts them. */
	_Atomic uint64_t lost_calls;                /* Of threads that could get no lane. */
	_Atomic int32_t fault;                      /* The errno of the first failure to record. */
	_Atomic uint32_t warned;                    /* The one warning has been given. */
	_Atomic uint32_t was_paused;
	_Atomic uint32_t resumes;     /* So that a collector can tell that it missed one. */
	_Atomic uint32_t past_stops;  /* Each launch_stop that it has gone on from. */
	_Atomic uint64_t image_bytes; /* Sealing and a summary take from it. */

	_Alignas(64) char ring_directory[1024];

	/* enum sampler. A collector that has perf says so before it starts the program. */
	_Atomic uint32_t sampler;
	uint32_t sample_hertz; /* 0 leaves the rate to the sampler. */

	/* The rest is a collector's. It has stored every sample up to this reading of the clock;
	 * 0 once it has finished. */
	_Alignas(64) _Atomic uint64_t sampled_ticks;
	_Atomic uint64_t lost_samples, throttlings;
	uint32_t used_perf;
	int32_t perf_refusal;  /* An errno: ENOMEM stands for the limit on locked memory. */
	int32_t perf_paranoia; /* kernel.perf_event_paranoid */

	/* Futexes. A process raises the first after it has added a RECORD_PLAN_REQUEST, and the
	 * collector the second after it has stored a plan, or failed to. */
	_Atomic uint32_t plan_requests, plan_answers;
	_Atomic uint32_t plans_failed; /* Whoever waits gives up when it grows. */

	struct launch_counter counters[MAX_COUNTERS];
};

struct launch {
	struct launch_page *page;
	const struct launch_record *record;
	const char *rules;
	size_t mapped_bytes;
	char id[ID_BYTES];
};

/* Makes the next numbered folder in `runs`, with the shared store and a .gitignore beside it. */
bool profile_make_numbered(const char *runs, struct path *profile);
/* Makes the folder, if need be, and marks it as a profile. */
bool profile_prepare(const char *profile);
/* The folder that keeps copies of this profile's modules. */
const char *profile_store(const char *profile, struct path *store);

uint64_t nonce_make(void);
void host_name(char name[HOST_BYTES]);
/* HOST-PID-NONCE */
void id_make(char id[ID_BYTES], uint64_t nonce);

/* Launches that belong together, as an MPI job's do, are given one nonce. */
bool launch_create(struct launch *launch, const char *profile, uint64_t nonce,
                   const struct run_options *options);
bool launch_open(struct launch *launch, const char *profile, const char *id);
void launch_close(struct launch *launch);
bool launch_list_image(const struct launch *launch, const char *profile, const char *image_id);
/* Asks the collector for the plan of a module, whose file `path` opens. */
bool launch_request_plan(const struct launch *launch, const char *profile, uint64_t variant,
                         const char *key, const char *path);
/* A collector locks its launch's file for as long as it runs. */
bool launch_has_collector(const struct launch *launch, const char *profile);

void launch_set_paused(struct launch_page *page, bool paused);
/* Stops the launch when that takes it to its size limit, or the disk is nearly full. `stem`
 * is any name in the profile. */
void launch_count_bytes(struct launch_page *page, const char *stem, size_t bytes);
/* The same for the disk blocks of an image, and for those that sealing it has freed. */
void launch_count_image_bytes(struct launch_page *page, const char *stem, size_t bytes);
void launch_forget_image_bytes(struct launch_page *page, size_t bytes);
/* What counts towards the limit. */
uint64_t launch_counted_bytes(const struct launch_page *page);
/* For whoever has deleted events or images. */
void launch_go_on_if_room(struct launch_page *page, const char *stem, uint64_t low_water_bytes);

/* What an image of that size counts once its process has ended. A short process takes little but
 * whole disk blocks, the last of its chunk file among them. */
static inline uint64_t ended_image_room(uint64_t bytes)
{
	const uint64_t block = 4096;
	return (bytes + block - 1) / block * block + block;
}
