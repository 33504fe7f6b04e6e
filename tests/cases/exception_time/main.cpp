// Time passes just before a throw and again inside the handler, with no
// instrumented call in between. Each part belongs to a different frame.
#include <cstdio>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE void thrower()
{
	usleep(50000);
	if (sink == 0)
		throw 7;
}

NOINLINE void middle()
{
	thrower();
	sink += 1;
}

NOINLINE void catcher()
{
	try {
		middle();
	} catch (int code) {
		usleep(600000);
		sink += code;
	}
}

int main()
{
	catcher();
	std::printf("%ld\n", sink);
	return 0;
}
