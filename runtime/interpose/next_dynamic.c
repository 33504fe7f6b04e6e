/* Finds the next definitions through the dynamic loader. */
#include <dlfcn.h>

#include "interpose/interpose.h"

static void *_Atomic found[NEXT_FUNCTIONS];

void *next_function(enum next_function which)
{
#define AS_NAME(name) #name,
	static const char *const names[] = {INTERPOSED_FUNCTIONS(AS_NAME)};
	if (!found[which])
		found[which] = dlsym(RTLD_NEXT, names[which]);
	return found[which];
}

void interposers_resolve(void)
{
	for (int which = 0; which < NEXT_FUNCTIONS; which++)
		next_function(which);
}

/* A plug-in's libstdc++ may be outside the global scope, where RTLD_NEXT does not look. The handle
 * is kept, and with it the library. */
static void *find_beside(const void *caller, const char *name, const char *neighbour_name)
{
	Dl_info info;
	void *module =
	        dladdr(caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	void *neighbour = module ? dlsym(module, neighbour_name) : NULL;
	void *library = neighbour && dladdr(neighbour, &info)
	                        ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
	                        : NULL;
	if (module)
		NEXT(dlclose, __typeof__(dlclose))(module);
	return library ? dlsym(library, name) : NULL;
}

void *next_beside(void *_Atomic *cache, const char *name, const char *neighbour, const void *caller)
{
	if (!*cache)
		*cache = dlsym(RTLD_NEXT, name);
	if (!*cache)
		*cache = find_beside(caller, name, neighbour);
	return *cache;
}
