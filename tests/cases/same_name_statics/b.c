/* One of two files that each define a static function named helper. */
#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE static void helper(void)
{
	sink += 2;
}

NOINLINE long run_b(void)
{
	for (int i = 0; i < 70; i++)
		helper();
	return sink;
}
