/* One link of the chain: the build names this function and the next. */
#include <setjmp.h>

#ifndef THIS
#define THIS source
#define NEXT optimized
#endif

extern jmp_buf landing;
extern volatile long sink;
void NEXT(int depth, int jump);

void THIS(int depth, int jump)
{
	if (depth)
		NEXT(depth - 1, jump);
	else if (jump)
		longjmp(landing, 1);
	sink++;
}
