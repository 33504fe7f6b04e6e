#include "process/ring_dir.h"

bool ring_dir_place(struct path *file)
{
	path_set(file, process.stem.text, IMAGE_SUFFIX, NULL);
	return true;
}

void ring_dir_leave(const struct drain *drain, const char *file)
{
	(void)drain;
	(void)file;
}
