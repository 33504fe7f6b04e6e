/* Wraps operator new and delete. The C++ libraries build them on malloc, but round the size, and
 * allocators such as jemalloc bypass malloc. No state is held across new, which may throw. */
#include <stdlib.h>

#include "hooks/heap.h"

#if __SIZEOF_SIZE_T__ == __SIZEOF_INT__
#define SIZE "j"
#else
#define SIZE "m"
#endif
#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

/* A plug-in of a C program brings its C++ library along, out of the reach of RTLD_NEXT. All the
 * operators are taken from one provider, since they have to match. */
static void *definition_beside(const void *caller, const char *symbol)
{
	static const char *_Atomic provider;
	Dl_info info;
	const char *modules[] = {provider, dladdr(caller, &info) ? info.dli_fname : NULL,
	                         "libstdc++.so.6", "libc++.so.1"};
	for (size_t i = 0; i < sizeof(modules) / sizeof(*modules); i++) {
		void *module = modules[i] ? dlopen(modules[i], RTLD_LAZY | RTLD_NOLOAD) : NULL;
		if (!module)
			continue;
		void *function = dlsym(module, symbol);
		/* What defines it is kept loaded, though the plug-in may go. */
		bool usable = function && function != dlsym(RTLD_DEFAULT, symbol) &&
		              dladdr(function, &info) &&
		              dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
		dlclose(module);
		if (usable) {
			atomic_compare_exchange_strong(&provider, &(const char *){NULL},
			                               info.dli_fname);
			return function;
		}
	}
	return NULL;
}

static __attribute__((noinline)) void *find_operator(const char *symbol, const void *caller)
{
	int saved_errno = errno;
	bool nested = heap_thread.inside;
	heap_thread.inside = true;
	void *function = next_definition(symbol, NULL);
	if (!function) {
		function = definition_beside(caller, symbol);
		dlerror(); /* Or the program would be handed the failures. */
	}
	heap_thread.inside = nested;
	errno = saved_errno;
	return function;
}

/* In an exported function: the operator that it hides. */
#define REAL(name, symbol)                                                                         \
	({                                                                                         \
		static __typeof__(name) *_Atomic real;                                             \
		if (!real)                                                                         \
			real = find_operator(symbol, __builtin_return_address(0));                 \
		(__typeof__(name) *)real;                                                          \
	})

static ALWAYS_INLINE void *note_new(void *block, size_t size)
{
	if (!block || heap_thread.inside)
		return block;
	if (block != heap_thread.block)
		heap_note(HEAP_ALLOCATED, block, size);
	else if (size != heap_thread.size)
		heap_note(HEAP_REQUESTED, block, size);
	heap_thread.block = block;
	heap_thread.size = size;
	return block;
}

#define NEW(name, symbol, parameters, arguments)                                                   \
	EXPORTED void *name parameters __asm__(symbol);                                            \
	void *name parameters                                                                      \
	{                                                                                          \
		__auto_type real_new = REAL(name, symbol);                                         \
		heap_thread.block = NULL;                                                          \
		return note_new(real_new arguments, size);                                         \
	}

#define DELETE(name, symbol, parameters, arguments)                                                \
	EXPORTED void name parameters __asm__(symbol);                                             \
	void name parameters                                                                       \
	{                                                                                          \
		__auto_type real_delete = REAL(name, symbol);                                      \
		const void *outer = heap_thread.freeing;                                           \
		if (block && block != outer && !heap_thread.inside)                                \
			heap_note(HEAP_FREEING, block, 0);                                         \
		heap_thread.freeing = block;                                                       \
		real_delete arguments;                                                             \
		heap_thread.freeing = outer;                                                       \
	}

/* Every form of the operators for one object, or for an array. */
#define OPERATORS(shape, new, delete)                                                              \
	NEW(new_##shape, new SIZE, (size_t size), (size))                                          \
	NEW(new_##shape##_nothrow, new SIZE NOTHROW, (size_t size, void *tag), (size, tag))        \
	NEW(new_##shape##_aligned, new SIZE ALIGNED, (size_t size, size_t align), (size, align))   \
	NEW(new_##shape##_aligned_nothrow, new SIZE ALIGNED NOTHROW,                               \
	    (size_t size, size_t align, void *tag), (size, align, tag))                            \
	DELETE(delete_##shape, delete, (void *block), (block))                                     \
	DELETE(delete_##shape##_sized, delete SIZE, (void *block, size_t size), (block, size))     \
	DELETE(delete_##shape##_nothrow, delete NOTHROW, (void *block, void *tag), (block, tag))   \
	DELETE(delete_##shape##_aligned, delete ALIGNED, (void *block, size_t align),              \
	       (block, align))                                                                     \
	DELETE(delete_##shape##_sized_aligned, delete SIZE ALIGNED,                                \
	       (void *block, size_t size, size_t align), (block, size, align))                     \
	DELETE(delete_##shape##_aligned_nothrow, delete ALIGNED NOTHROW,                           \
	       (void *block, size_t align, void *tag), (block, align, tag))

OPERATORS(object, "_Znw", "_ZdlPv")
OPERATORS(array, "_Zna", "_ZdaPv")
