/* Annotations for programs that are profiled with instprof, in C and C++.
 *
 * instprof-cc defines INSTPROF. In any other build everything here compiles to nothing, needs no
 * library, and does not evaluate its arguments. Any thread may use any of it, and errno is kept.
 *
 * SPDX-License-Identifier: MIT */
#ifndef INSTPROF_H
#define INSTPROF_H

#ifdef INSTPROF

#include <stdint.h>

/* Before a function: leave it without probes, so that its time goes to its caller. */
#define INSTPROF_SKIP __attribute__((no_instrument_function))

/* Shows the rest of the enclosing block as if it were a function. Names are string literals. */
#define INSTPROF_ZONE(name) INSTPROF_SCOPE_(name, __COUNTER__)

/* The same for a stretch that is not a block. Both stand in one function and give one name. */
#define INSTPROF_ZONE_BEGIN(name)                                                                  \
	do {                                                                                       \
		static const struct instprof_zone instprof_zone_ = {"" name, __FILE__, __LINE__};  \
		instprof_zone_begin(&instprof_zone_);                                              \
	} while (0)
#define INSTPROF_ZONE_END(name)                                                                    \
	do {                                                                                       \
		static const struct instprof_zone instprof_end_ = {"" name, __FILE__, 0};          \
		instprof_zone_end(&instprof_end_);                                                 \
	} while (0)

/* Wraps the statement that switches to another home-made fiber, and that returns when this fiber
 * runs again. swapcontext() needs no mark. */
#define INSTPROF_FIBER_SWITCH(...)                                                                 \
	do {                                                                                       \
		struct instprof_fiber instprof_fiber_;                                             \
		instprof_fiber_park(&instprof_fiber_);                                             \
		__VA_ARGS__;                                                                       \
		instprof_fiber_resume(&instprof_fiber_);                                           \
	} while (0)

#ifdef __cplusplus
extern "C" {
#endif

#define INSTPROF_API_ __attribute__((visibility("default"), nothrow))

/* Labels the current call or zone for `instprof slowest`. The text is copied. */
INSTPROF_API_ void instprof_tag(const char *text);
/* Gives the size of the current call's input to `instprof growth`. */
INSTPROF_API_ void instprof_size(uint64_t size);

/* Switch the recording off and on, for every thread. They do not nest. */
INSTPROF_API_ void instprof_pause(void);
INSTPROF_API_ void instprof_resume(void);

/* Show a home-made lock to `instprof locks`. Call them once the first attempt has failed, once the
 * lock is taken, when a wait is given up, and just before the lock is released. */
INSTPROF_API_ void instprof_lock_waiting(const volatile void *lock);
INSTPROF_API_ void instprof_lock_acquired(const volatile void *lock);
INSTPROF_API_ void instprof_lock_gave_up(const volatile void *lock);
INSTPROF_API_ void instprof_lock_releasing(const volatile void *lock);

/* The rest serves the macros above. */
struct instprof_zone {
	const char *name;
	const char *file;
	unsigned line;
};

struct instprof_fiber {
	uint64_t opaque[64];
};

INSTPROF_API_ void instprof_zone_begin(const struct instprof_zone *zone);
INSTPROF_API_ void instprof_zone_end(const struct instprof_zone *end);
INSTPROF_API_ const struct instprof_zone *instprof_scope_begin(const struct instprof_zone *zone);
INSTPROF_API_ void instprof_scope_end(const struct instprof_zone *const *zone);
INSTPROF_API_ void instprof_fiber_park(struct instprof_fiber *fiber);
INSTPROF_API_ void instprof_fiber_resume(struct instprof_fiber *fiber);

#ifdef __cplusplus
}
#endif

#define INSTPROF_SCOPE_(name, number) INSTPROF_NUMBERED_SCOPE_(name, number)
#define INSTPROF_NUMBERED_SCOPE_(name, number)                                                     \
	static const struct instprof_zone instprof_zone_##number = {"" name, __FILE__, __LINE__};  \
	const struct instprof_zone *const instprof_scope_##number                                  \
	        __attribute__((cleanup(instprof_scope_end), unused)) =                             \
	                instprof_scope_begin(&instprof_zone_##number)

#else

/* Keeps a variable that only an annotation uses from being reported as unused. */
#define INSTPROF_UNUSED_(value) ((void)(0 ? (void)(value) : (void)0))

#define INSTPROF_SKIP
#define INSTPROF_ZONE(name) ((void)sizeof("" name))
#define INSTPROF_ZONE_BEGIN(name) ((void)sizeof("" name))
#define INSTPROF_ZONE_END(name) ((void)sizeof("" name))
#define INSTPROF_FIBER_SWITCH(...)                                                                 \
	do {                                                                                       \
		__VA_ARGS__;                                                                       \
	} while (0)
#define instprof_tag(...) INSTPROF_UNUSED_((__VA_ARGS__))
#define instprof_size(...) INSTPROF_UNUSED_((__VA_ARGS__))
#define instprof_pause() ((void)0)
#define instprof_resume() ((void)0)
#define instprof_lock_waiting(lock) INSTPROF_UNUSED_(lock)
#define instprof_lock_acquired(lock) INSTPROF_UNUSED_(lock)
#define instprof_lock_gave_up(lock) INSTPROF_UNUSED_(lock)
#define instprof_lock_releasing(lock) INSTPROF_UNUSED_(lock)

#endif
#endif
