/* The program behind the stored profiles. It uses most of the format: several chunks, threads that
 * share a lane, a forked child, a jump, a zone, a sleep, and an end with frames open. */
#include <instprof.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static jmp_buf landing;

static int fibonacci(int n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void *worker(void *result)
{
	*(int *)result = fibonacci(10);
	return NULL;
}

static void give_up(void)
{
	longjmp(landing, 1);
}

static void nap(void)
{
	INSTPROF_ZONE("napping");
	usleep(20000);
}

static void crash(void)
{
	raise(SIGKILL);
}

int main(void)
{
	int result = fibonacci(20);
	for (int i = 0; i < 2; i++) {
		pthread_t thread;
		pthread_create(&thread, NULL, worker, &result);
		pthread_join(thread, NULL);
	}
	if (!setjmp(landing))
		give_up();
	if (fork() == 0) {
		nap();
		crash();
	}
	wait(NULL);
	return 0;
}
