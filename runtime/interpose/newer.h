/* Interposers of functions that a program's glibc may lack; newer.c gives them their names. */
#pragma once
#include <spawn.h>

#include "interpose/interpose.h"

#define EXECVEAT_PARAMETERS                                                                        \
	int folder, const char *file, char *const *arguments, char *const *variables, int flags
#define SPAWN_PARAMETERS                                                                           \
	int *child, const char *file, const posix_spawn_file_actions_t *actions,                   \
	        const posix_spawnattr_t *attributes, char *const *arguments,                       \
	        char *const *variables

EXPORT int instprof_execveat(EXECVEAT_PARAMETERS);
EXPORT int instprof_pidfd_spawn(SPAWN_PARAMETERS);
EXPORT int instprof_pidfd_spawnp(SPAWN_PARAMETERS);

/* Starts the definition. A static link wraps only the functions that its libc has. */
#ifdef INTERPOSE_BY_WRAP
#define INTERPOSE_NEWER INTERPOSE
#else
#define INTERPOSE_NEWER(type, name, ...) type instprof_##name(__VA_ARGS__)
#endif
