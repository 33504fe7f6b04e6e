/* Always called with the same factor, which invites a specialised clone. */
#define NOINLINE __attribute__((noinline))
static volatile long sink;

NOINLINE static void audit(void)
{
	sink++;
}

NOINLINE long scale(long value, long factor)
{
	audit();
	return value * factor;
}
