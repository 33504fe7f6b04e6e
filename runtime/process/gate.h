/* Whether this copy of the runtime records its process, and the one lock. */
#pragma once
#include "abi/services.h"
#include "cpu.h"
#include "format/launch.h"
#include "process/forget.h"
#include "system/compiler.h"

/* Alone in pages that the kernel zeroes in a child, however it was forked. */
struct gate {
	/* Set once the process records. Until then thread-local storage may not exist. Machine code
	 * knows its offset. */
	_Alignas(CPU_MAX_PAGE_BYTES) struct launch_page *_Atomic launch;
	_Atomic int lock;
	_Atomic bool is_serving; /* A request of `attach`. */
};

enum stage {
	STAGE_NEW,
	STAGE_OFF,
	STAGE_PASSIVE, /* Another copy of the runtime records. */
	STAGE_LAUNCHED,
	STAGE_RECORDING
};

/* A child keeps this. */
struct standing {
	_Atomic enum stage stage;
	const struct instprof_services *owner; /* Once a stage is reached. */
	_Atomic bool switches_stacks;          /* The program has been seen to, unannounced. */
	uint64_t forgotten;                    /* How many recordings have been. */
};

extern struct gate gate HIDDEN;
extern struct standing standing HIDDEN;

/* In the shelter, so that no handler can come to want the lock too. Never call into the dynamic
 * loader with it held: a thread that holds the loader's lock may be waiting for it. */
void process_lock(void);
void process_unlock(void);

/* With the lock held. Zeroed; NULL when memory has run out. The first lasts as long as the
 * recording, and the second as the process. */
void *lasting_memory(size_t size);
void *permanent_memory(size_t size);

/* Upcalls, which start/ defines, since a probe may run before any constructor. */

/* Opens the gate if this copy of the runtime is to record, and returns whether it is open.
 * Makes an image that was put off, if there is room.
 * Safe however early: until libc is ready the stage stays STAGE_NEW. Signal-safe. */
bool on_gate_needed(void);
