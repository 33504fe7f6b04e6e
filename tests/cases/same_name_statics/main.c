/* Two files define different static functions with the same name. A report
 * that is keyed by name alone merges them. */
#include <stdio.h>

long run_a(void);
long run_b(void);

int main(void)
{
	long a = run_a(), b = run_b();
	printf("%ld %ld\n", a, b);
	return 0;
}
