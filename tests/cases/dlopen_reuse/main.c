/* Plugins are loaded and unloaded in turn, so one address names different
 * functions at different times. They are found through the program's run path. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

NOINLINE static long use_plugin(const char *file, const char *entry, int steps)
{
	void *handle = dlopen(file, RTLD_NOW);
	if (!handle) {
		puts(dlerror());
		exit(1);
	}
	long (*run)(int) = (long (*)(int))dlsym(handle, entry);
	long result = run(steps);
	dlclose(handle);
	return result;
}

int main(void)
{
	long total = 0;
	for (int i = 0; i < 3; i++) {
		total += use_plugin("liboak.so", "oak_run", 10);
		total += use_plugin("libelm.so", "elm_run", 7);
	}
	printf("%ld\n", total);
	return 0;
}
