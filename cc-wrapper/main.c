/* Built once for each language, so that a link to a wrapper may have any name. */
#include "wrapper.h"

int main(int argc, char **argv)
{
	return wrapper_run(argv + (argc > 0), WRAPS_CXX);
}
