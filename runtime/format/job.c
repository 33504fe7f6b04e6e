#include "format/job.h"

#include "format/launch.h"

struct job job_identify(const char *(*variable)(const char *name))
{
	(void)variable;
	return (struct job){.rank = -1};
}

bool job_make_numbered(struct job job, const char *runs, struct path *profile)
{
	(void)job;
	return profile_make_numbered(runs, profile);
}
