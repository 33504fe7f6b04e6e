/* MPI imbalance. Each rank gets as many hypotenuses to try, but longer ones take more work, so the
 * last rank is still counting while the others wait for it in add_up(). */
#include <mpi.h>
#include <stdio.h>

#define LONGEST 1200

/* Right triangles with whole sides, and a hypotenuse above `from` and up to `to`. */
static long count_triangles(long from, long to)
{
	long triangles = 0;
	for (long c = from + 1; c <= to; c++)
		for (long b = 1; b < c; b++)
			for (long a = 1; a < b; a++)
				triangles += a * a + b * b == c * c;
	return triangles;
}

static long add_up(long own)
{
	long sum;
	MPI_Allreduce(&own, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
	return sum;
}

int main(int argc, char **argv)
{
	int rank, ranks;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	long sum = add_up(count_triangles(LONGEST * rank / ranks, LONGEST * (rank + 1) / ranks));
	if (rank == 0)
		printf("%ld right triangles\n", sum);
	MPI_Finalize();
	return 0;
}
