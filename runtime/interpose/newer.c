/* The names of the interposers whose functions came after glibc 2.28. A program must find one only
 * if its libc has the function, or it would take the function for present.
 *
 * An executable gets this file once for each GLIBC_MINOR that its libc has reached. The shared
 * library has all, in hidden versions, to which only a reference to that very version binds. */
#include "interpose/newer.h"

#ifdef GLIBC_MINOR
#define IS_WANTED(minor) (GLIBC_MINOR == (minor))
#define NAME(name, version, ...) INTERPOSE(int, name, __VA_ARGS__)
#else
#define IS_WANTED(minor) 1
#define NAME(name, version, ...)                                                                   \
	__asm__(".symver versioned_" #name ", " #name "@GLIBC_" version);                          \
	EXPORT int versioned_##name(__VA_ARGS__);                                                  \
	int versioned_##name(__VA_ARGS__)
#endif

#if IS_WANTED(34)
NAME(execveat, "2.34", EXECVEAT_PARAMETERS)
{
	return instprof_execveat(folder, file, arguments, variables, flags);
}
#endif

#if IS_WANTED(39)
NAME(pidfd_spawn, "2.39", SPAWN_PARAMETERS)
{
	return instprof_pidfd_spawn(child, file, actions, attributes, arguments, variables);
}

NAME(pidfd_spawnp, "2.39", SPAWN_PARAMETERS)
{
	return instprof_pidfd_spawnp(child, file, actions, attributes, arguments, variables);
}
#endif
