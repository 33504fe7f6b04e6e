/* MPI imbalance. Each rank gets as many numbers to test, but larger numbers take longer, so the
 * last rank works while the others wait for it in add_up(). */
#include <mpi.h>
#include <stdio.h>

#define NUMBERS 60000

static long count_primes(long from, long to)
{
	long primes = 0;
	for (long number = from < 2 ? 2 : from; number < to; number++) {
		long divisor = 2;
		while (number % divisor != 0)
			divisor++;
		primes += divisor == number;
	}
	return primes;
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
	long primes = add_up(count_primes(NUMBERS * rank / ranks, NUMBERS * (rank + 1L) / ranks));
	if (rank == 0)
		printf("%ld primes below %d\n", primes, NUMBERS);
	MPI_Finalize();
	return 0;
}
