/* A real interpreter: `script ROUNDS`, about 2.1 million source-level calls a round. */
#include <stdlib.h>

#include "script.h"

int main(int argc, char **argv)
{
	printf("%ld\n", run_script(argc > 1 ? atoi(argv[1]) : 20));
	return 0;
}
