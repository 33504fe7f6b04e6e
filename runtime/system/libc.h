/* All that the runtime needs from libc and the loader. It takes these functions out of libc itself,
 * so no definition in the program, a sanitizer or a preloaded library stands in between. */
#pragma once
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>

#include "system/compiler.h"

/* glibc's struct dl_find_object, which older headers lack. */
struct found_object {
	unsigned long long flags;
	void *start, *end;
	struct link_map *map;
	void *unwind_table;
	unsigned long long reserved[7];
};

struct libc {
	int (*iterate_objects)(int (*visit)(struct dl_phdr_info *, size_t, void *), void *);
	int (*on_exit)(void (*handler)(int, void *), void *);
	int (*on_fork)(void (*before)(void), void (*parent)(void), void (*child)(void), void *);
	pthread_t (*thread_self)(void);
	int (*save_jump)(struct __jmp_buf_tag *);
	/* NULL in a program without libpthread, before glibc 2.34. */
	int (*key_create)(pthread_key_t *, void (*destructor)(void *));
	int (*key_set)(pthread_key_t, const void *);
	/* NULL before glibc 2.32; the last, before 2.35. */
	const char *is_single_threaded;
	const char *(*describe_error)(int);
	int (*find_object)(void *, struct found_object *);
	/* NULL before 2.35. Importing them would keep an older loader from loading the runtime. */
	const ptrdiff_t *sequence_offset;
	const unsigned *sequence_size;
};

/* The first call, which start-up makes, looks them up. Signal-safe. */
const struct libc *libc(void);

static inline bool libc_may_have_threads(void)
{
	const char *is_alone = libc()->is_single_threaded;
	return !is_alone || !*is_alone;
}

/* With the loader's lock held. What a name means to the object with that dynamic section, or NULL.
 */
const void *libc_binding(const ElfW(Dyn) * caller, const char *name);
/* Needs no lock. The same for any object, if the program or one of its own libraries defines it. */
const void *libc_lasting_binding(const char *name);
