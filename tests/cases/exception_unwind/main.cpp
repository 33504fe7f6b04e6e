// Some compilers call no exit hook for frames that an exception unwinds.
// Destructors run during the unwinding, and one handler throws again.
#include <cstdio>

#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE void release()
{
	sink += 1;
}
NOINLINE void note()
{
	sink += 1;
}
NOINLINE void after()
{
	sink += 1;
}

struct Guard {
	NOINLINE ~Guard()
	{
		release();
		sink += 1;
	}
};

NOINLINE void thrower(bool fail)
{
	sink += 1;
	if (fail)
		throw 7;
}

NOINLINE void holder(bool fail)
{
	Guard guard;
	thrower(fail);
}

NOINLINE void relay(bool fail)
{
	try {
		holder(fail);
	} catch (int) {
		note();
		throw;
	}
}

NOINLINE void catcher(bool fail)
{
	try {
		relay(fail);
	} catch (int) {
		after();
	}
}

int main()
{
	for (int i = 0; i < 200; i++)
		catcher(i % 2 == 0);
	std::printf("%ld\n", sink);
	return 0;
}
