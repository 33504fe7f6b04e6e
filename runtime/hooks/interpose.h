/* What the preloaded libraries share: how they reach the runtime and the functions they hide. */
#pragma once
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

#include "services.h"

#define EXPORTED __attribute__((visibility("default")))
#define ALWAYS_INLINE inline __attribute__((always_inline))
/* The other models may allocate on first use. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* Missing if a program passes only part of LD_PRELOAD on to its children. */
#pragma weak instprof_services

extern const struct instprof_services *_Atomic settled_services
        __attribute__((visibility("hidden")));

/* NULL when the process has no runtime. */
static inline const struct instprof_services *runtime_services(void)
{
	const struct instprof_services *services =
	        atomic_load_explicit(&settled_services, memory_order_relaxed);
	return __builtin_expect(!services, 0) && instprof_services ? instprof_services() : services;
}

/* The definition that this library hides, of that symbol version unless it is NULL. */
static inline void *next_definition(const char *name, const char *version)
{
	int saved_errno = errno;
	void *function = version ? dlvsym(RTLD_NEXT, name, version) : dlsym(RTLD_NEXT, name);
	errno = saved_errno;
	return function;
}
