/* Releases resources when their variable leaves scope. */
#pragma once
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEANUP(function) __attribute__((cleanup(function)))

/* Yields a pointer and disarms its cleanup. */
#define TAKE(pointer)                                                                              \
	({                                                                                         \
		__auto_type taken_ = (pointer);                                                    \
		(pointer) = NULL;                                                                  \
		taken_;                                                                            \
	})

static inline void free_cleanup(void *pointer)
{
	free(*(void **)pointer);
}

static inline void fd_cleanup(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void file_cleanup(FILE **file)
{
	if (*file)
		fclose(*file);
}

static inline void dir_cleanup(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}
