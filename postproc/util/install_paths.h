/* Finds instprof's own files from where the running program is, so that the build tree works
 * without installing and an installed tree works after being moved. */
#pragma once

enum install_dir {
	INSTALL_PROGRAMS, /* instprof, instprof-cc, instprof-c++ */
	INSTALL_SHARED,   /* libinstprof.so */
	INSTALL_PRIVATE,  /* The runtime's objects, the hook libraries and include/instprof.h. */
};

/* Returns the absolute path that `name` has in that folder, whether or not the file is there, or
 * the folder itself when name is NULL. The caller frees it. */
char *install_path(enum install_dir dir, const char *name) __attribute__((returns_nonnull));
