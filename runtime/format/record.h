/* Typed, length-prefixed, checksummed records: the content of chunk files, of an image's catalog
 * and of a launch file. Little-endian. Readers skip types that they do not know. Signal-safe. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format/settings.h"

enum {
	/* What is written, except where a reader of it would go wrong. */
	FORMAT_VERSION = 1,
	FORMAT_VERSION_2 = 2,
	FORMAT_NEWEST_VERSION = FORMAT_VERSION_2,
	RECORD_MAGIC = 0x8d52509a,
	RECORD_MAX_BYTES = 4 << 20,
	/* Of a launch's or an image's id, with its null byte. An id holds no dot. */
	ID_BYTES = 96,
	HOST_BYTES = 72,
	BUILD_ID_MAX_BYTES = 32,
};

/* Every version that was ever released stays readable. */
static inline bool format_is_readable(uint64_t version)
{
	return version >= 1 && version <= FORMAT_NEWEST_VERSION;
}

enum record_type {
	RECORD_CHUNK = 1,    /* struct chunk_record, in chunk.h */
	RECORD_PROCESS = 2,  /* The first of a catalog. */
	RECORD_MODULE = 3,   /* Comes before whatever names it. */
	RECORD_FUNCTION = 4, /* struct address_record */
	RECORD_ADDRESS = 5,  /* struct address_record: a return address or a variable. */
	RECORD_ZONE = 6,
	RECORD_TIMING = 7,
	RECORD_LAUNCH = 8, /* The first of a launch file. */
	RECORD_IMAGE = 9,  /* In a launch file: an image's id and a null byte. */
	RECORD_OWN_CODE = 10,
	RECORD_CUT = 11,
	/* Written by a collector; see postproc/trace/samples.h. */
	RECORD_SAMPLES = 16,
	RECORD_PLACE = 17,
	RECORD_KERNEL_PLACE = 18,
	/* In a launch file: a process waits for KEY.plan. The plan's variant in 8 bytes, then the
	 * key and a path that opens the module's file, each with its null byte. */
	RECORD_PLAN_REQUEST = 19,
	RECORD_TRAMPOLINES = 20,
	/* An image that has one of these two is of version 2. */
	RECORD_LIBRARY_FUNCTION = 24,
	RECORD_RECIPE = 25, /* A function's id in 8 bytes, then a struct recipe. */
};

/* The payload follows, then null bytes up to a multiple of 8. */
struct record_header {
	uint32_t magic;
	uint16_t type;
	uint16_t version;
	uint64_t size; /* Of the payload. */
	uint64_t checksum;
};

/* Then texts, each with its null byte: the directory, the rule text, and each argument. */
struct process_record {
	uint64_t nonce;        /* As in the image's header and its chunks. */
	uint64_t launch_nonce; /* The same for all processes of one launch, or of one MPI job. */
	uint64_t start_ticks, start_monotonic_ns;
	int64_t start_unix_ns;
	int32_t pid, parent_pid;
	int32_t rank; /* -1 outside an MPI job. */
	uint32_t argument_count;
	/* A forked child shares its parent's numbering: catalog ids below this one, and module ids
	 * below the next, are defined by the image `forked_from`, or by its own ancestors. */
	uint32_t first_id, first_module;
	uint16_t machine; /* EM_X86_64 and so on. */
	uint16_t clock;   /* enum clock_kind */
	uint32_t reserved;
	struct settings settings;
	char host[HOST_BYTES];
	char launch[ID_BYTES];
	char forked_from[ID_BYTES]; /* Empty unless forked. */
};

enum {
	MODULE_EXECUTABLE = 1,
	MODULE_ONLY_SAMPLED = 2, /* It is named for its samples, and has no copy in the store. */
};

/* Then the path and the key of its copy in the symbol store, each with its null byte. A library
 * that is loaded again gets a new id. */
struct module_record {
	uint32_t id; /* From 1. */
	uint32_t flags;
	uint64_t build_id_size;
	uint8_t build_id[BUILD_ID_MAX_BYTES];
};

enum {
	ADDRESS_EXCLUDED = 1 /* A filter keeps its calls out of the events. */
};

/* Several ids may name one function. */
struct address_record {
	uint32_t id;
	uint32_t module;  /* 0 when the address lies in none. */
	uint64_t address; /* Link-time. A function's may lie a few bytes past its start. */
	uint32_t probe_module;
	uint32_t flags;
};

/* Then the name and the file, each with its null byte. Entered like a function. */
struct zone_record {
	uint32_t id, module, line, reserved;
};

/* --lean changed its mind about a function; the last record holds. A function that is timed in
 * the end may still have calls that were only counted. */
struct timing_record {
	uint32_t function;
	uint32_t timed;
};

enum cut_cause {
	CUT_BY_LEAN = 1 << 0, /* The callee was counted, which --timed would have prevented. */
	CUT_BY_CODE = 1 << 1, /* Any other. */
};

/* A call of the function has been closed at a tail call, since no probe would see its end. */
struct cut_record {
	uint32_t function;
	uint32_t cause;
};

/* Machine code that is the runtime's, so that a collector can tell whose its samples are. A forked
 * child also has what its parent had. */
struct own_code_record {
	uint64_t start; /* In the process. */
	uint32_t size;
	/* For a shortcut: whose calls it counts. It has no unwind table and never moves the stack
	 * pointer. Its first instruction stands where the function's would. */
	uint32_t function;
	/* Unless 0, these are the program's own instructions, copied from that address, and the
	 * first byte of the jump back. */
	uint64_t copy_of;
};

/* A module has been patched by its plan. A forked child also has what its parent had. */
struct trampolines_record {
	uint64_t start, base; /* In the process. */
	uint32_t module, size;
	uint64_t variant; /* Of the plan. */
};

/* Then its symbol and a null byte, and one more. Entered like a function. */
struct library_record {
	uint32_t id;
	uint32_t module; /* That defines it, or 0. */
	/* The module that calls it, and its slot in that one's GOT, by which samples know it. */
	uint32_t caller_module, reserved;
	uint64_t slot;
};

/* Then the rule text and its null byte. */
struct launch_record {
	uint64_t nonce;
	int64_t start_unix_ns;
	struct settings settings;
	char host[HOST_BYTES];
};

uint64_t checksum_of(const void *bytes, size_t size, uint64_t seed);

static inline size_t record_span(size_t payload_size)
{
	return sizeof(struct record_header) + (payload_size + 7) / 8 * 8;
}

/* Completes a record whose payload already follows `start`, and returns its span. */
size_t record_finish_as(uint16_t version, void *start, enum record_type type, size_t payload_size);

static inline size_t record_finish(void *start, enum record_type type, size_t payload_size)
{
	return record_finish_as(FORMAT_VERSION, start, type, payload_size);
}

enum record_state {
	RECORD_SOUND,
	RECORD_CUT_SHORT,
	RECORD_DAMAGED,
	RECORD_NEWER
};

/* Checks the record at `bytes`, which need not be aligned. `header` is filled unless fewer bytes
 * than a header's are available. A killed writer leaves a torn record of any length, and others
 * may append after it: look for the next RECORD_MAGIC. */
enum record_state record_check(const void *bytes, size_t available, struct record_header *header);
