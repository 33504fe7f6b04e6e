/* This constructor runs before the program's, and this destructor after. */
#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE long lib_touch(void)
{
	return ++sink;
}
NOINLINE __attribute__((constructor)) static void lib_init(void)
{
	lib_touch();
	sink++;
}
NOINLINE __attribute__((destructor)) static void lib_fini(void)
{
	lib_touch();
	sink++;
}
