/* One of two files that each define a static function named helper. */
#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE static void helper(void)
{
	sink += 1;
}

NOINLINE long run_a(void)
{
	for (int i = 0; i < 30; i++)
		helper();
	return sink;
}
