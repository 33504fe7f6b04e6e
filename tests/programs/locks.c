/* Scenes for `instprof locks`, chosen by the first argument. A thread that is to block another
 * first sees it asleep, so the outcome does not depend on the scheduler. */
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <instprof.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#define HOLD_MS 30

struct actor {
	pthread_t thread;
	atomic_int tid; /* Set when nothing but the wait is left to sleep in. */
};

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, other = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t shards[4];
pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
pthread_spinlock_t spin;
pthread_barrier_t barrier;
sem_t semaphore;
mtx_t c11_mutex;
atomic_flag home_made = ATOMIC_FLAG_INIT;
static const char *form;
static int ready;

INSTPROF_SKIP static int is(const char *name)
{
	return !strcmp(form, name);
}

INSTPROF_SKIP static struct timespec *in_ms(clockid_t clock, long ms)
{
	static _Thread_local struct timespec time;
	clock_gettime(clock, &time);
	time.tv_sec += ms / 1000 + (time.tv_nsec + ms % 1000 * 1000000) / 1000000000;
	time.tv_nsec = (time.tv_nsec + ms % 1000 * 1000000) % 1000000000;
	return &time;
}

#define LATER in_ms(CLOCK_REALTIME, 600000)
#define CLOCK_LATER CLOCK_MONOTONIC, in_ms(CLOCK_MONOTONIC, 600000)

INSTPROF_SKIP static void arrive(struct actor *actor)
{
	actor->tid = gettid();
}

INSTPROF_SKIP static void until_asleep(struct actor *actor)
{
	for (char state = 0; state != 'S'; usleep(500)) {
		char path[64];
		snprintf(path, sizeof(path), "/proc/self/task/%d/stat", actor->tid);
		FILE *file = fopen(path, "r");
		if (file) {
			assert(fscanf(file, "%*d %*s %c", &state) == 1);
			fclose(file);
		}
	}
}

INSTPROF_SKIP static long cpu_ms(struct actor *actor)
{
	clockid_t clock;
	struct timespec time;
	pthread_getcpuclockid(actor->thread, &clock);
	clock_gettime(clock, &time);
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

INSTPROF_SKIP static void until_spinning(struct actor *actor)
{
	while (!actor->tid)
		usleep(500);
	for (long start = cpu_ms(actor); cpu_ms(actor) < start + 20;)
		usleep(500);
}

INSTPROF_SKIP static struct actor *start(void *(*function)(void *))
{
	struct actor *actor = calloc(1, sizeof(*actor));
	assert(pthread_create(&actor->thread, NULL, function, actor) == 0);
	return actor;
}

static void linger(void)
{
	usleep(HOLD_MS * 1000);
}

static void take_home_made(void)
{
	while (atomic_flag_test_and_set(&home_made))
		instprof_lock_waiting(&home_made);
	instprof_lock_acquired(&home_made);
}

/* The holder's form is "": it takes the lock plainly, and an rwlock so as to block the waiter. */
static void take(const char *how)
{
	int result = 0;
	if (is("mutex"))
		result = how[0] == 't'   ? pthread_mutex_timedlock(&mutex, LATER)
		         : how[0] == 'c' ? pthread_mutex_clocklock(&mutex, CLOCK_LATER)
		                         : pthread_mutex_lock(&mutex);
	else if (is(how[0] ? "read" : "write"))
		result = how[0] == 't'   ? pthread_rwlock_timedrdlock(&rwlock, LATER)
		         : how[0] == 'c' ? pthread_rwlock_clockrdlock(&rwlock, CLOCK_LATER)
		                         : pthread_rwlock_rdlock(&rwlock);
	else if (is("read") || is("write"))
		result = how[0] == 't'   ? pthread_rwlock_timedwrlock(&rwlock, LATER)
		         : how[0] == 'c' ? pthread_rwlock_clockwrlock(&rwlock, CLOCK_LATER)
		                         : pthread_rwlock_wrlock(&rwlock);
	else if (is("semaphore"))
		result = how[0] == 't'   ? sem_timedwait(&semaphore, LATER)
		         : how[0] == 'c' ? sem_clockwait(&semaphore, CLOCK_LATER)
		                         : sem_wait(&semaphore);
	else if (is("c11"))
		result = how[0] == 't' ? mtx_timedlock(&c11_mutex, LATER) : mtx_lock(&c11_mutex);
	else if (is("spin"))
		result = pthread_spin_lock(&spin);
	else
		take_home_made();
	assert(result == 0);
}

static void give_back(void)
{
	if (is("mutex")) {
		pthread_mutex_unlock(&mutex);
	} else if (is("read") || is("write")) {
		pthread_rwlock_unlock(&rwlock);
	} else if (is("semaphore")) {
		sem_post(&semaphore);
	} else if (is("c11")) {
		mtx_unlock(&c11_mutex);
	} else if (is("spin")) {
		pthread_spin_unlock(&spin);
	} else {
		instprof_lock_releasing(&home_made);
		atomic_flag_clear(&home_made);
	}
}

static const char *waiter_form;

static void *waiter(void *actor)
{
	arrive(actor);
	errno = 1234;
	take(waiter_form);
	assert(errno == 1234);
	give_back();
	return NULL;
}

static struct actor *holder(void)
{
	take("");
	struct actor *actor = start(waiter);
	is("spin") || is("custom") ? until_spinning(actor) : until_asleep(actor);
	linger();
	give_back();
	return actor;
}

static void *give_up(void *unused)
{
	assert(pthread_mutex_trylock(&mutex) == EBUSY);
	assert(pthread_mutex_trylock(&mutex) == EBUSY);
	assert(pthread_mutex_timedlock(&mutex, in_ms(CLOCK_REALTIME, HOLD_MS)) == ETIMEDOUT);
	assert(pthread_rwlock_tryrdlock(&rwlock) == EBUSY);
	assert(pthread_rwlock_trywrlock(&rwlock) == EBUSY);
	assert(pthread_spin_trylock(&spin) == EBUSY);
	assert(sem_trywait(&semaphore) == -1 && errno == EAGAIN);
	return unused;
}

static void tries(void)
{
	assert(!pthread_mutex_trylock(&mutex) && !pthread_rwlock_trywrlock(&rwlock));
	assert(!pthread_spin_trylock(&spin) && !sem_trywait(&semaphore));
	pthread_join(start(give_up)->thread, NULL);
	pthread_mutex_unlock(&mutex);
}

static void unlock_mutex(void *unused)
{
	(void)unused;
	pthread_mutex_unlock(&mutex);
}

static void *consumer(void *actor)
{
	pthread_mutex_lock(&mutex);
	pthread_cleanup_push(unlock_mutex, NULL);
	arrive(actor);
	while (!ready)
		pthread_cond_wait(&changed, &mutex);
	pthread_cleanup_pop(1);
	return NULL;
}

static void announce(void)
{
	pthread_mutex_lock(&mutex);
	ready = 1;
	pthread_cond_signal(&changed);
	if (is("retake"))
		usleep(10 * HOLD_MS * 1000);
	pthread_mutex_unlock(&mutex);
}

static void condition(void)
{
	struct actor *actor = start(consumer);
	until_asleep(actor);
	linger();
	is("cancel") ? (void)pthread_cancel(actor->thread) : announce();
	pthread_join(actor->thread, NULL);
	assert(pthread_mutex_trylock(&mutex) == 0);
}

static void *early(void *actor)
{
	arrive(actor);
	is("barrier") ? pthread_barrier_wait(&barrier) : sem_wait(&semaphore);
	return NULL;
}

static void late(void)
{
	sem_init(&semaphore, 0, 0);
	struct actor *actor = start(early);
	until_asleep(actor);
	linger();
	is("barrier") ? pthread_barrier_wait(&barrier) : sem_post(&semaphore);
	pthread_join(actor->thread, NULL);
}

static struct actor first_thread;

static void *refund(void *actor)
{
	pthread_mutex_lock(&other);
	arrive(actor);
	pthread_mutex_lock(&mutex);
	return NULL;
}

static void *executioner(void *unused)
{
	until_asleep(&first_thread);
	raise(SIGKILL);
	return unused;
}

static void transfer(void)
{
	pthread_mutex_lock(&mutex);
	struct actor *actor = start(refund);
	until_asleep(actor);
	if (!is("hang"))
		start(executioner);
	arrive(&first_thread);
	if (is("deadlock") || is("hang"))
		pthread_mutex_lock(&other);
	else if (is("join-deadlock"))
		pthread_join(actor->thread, NULL);
	else
		pthread_mutex_timedlock(&other, LATER);
}

static void use(pthread_mutex_t *lock)
{
	pthread_mutex_lock(lock);
	pthread_mutex_unlock(lock);
}

static void names(void)
{
	use(&shards[2]);
	for (int i = 0; i < 5; i++) {
		pthread_mutex_t *unnamed = calloc(1, sizeof(*unnamed));
		pthread_mutex_lock(unnamed); /* First use. */
		pthread_mutex_unlock(unnamed);
		use(unnamed);
		pthread_mutex_destroy(unnamed);
		free(unnamed);
	}
}

static void *die_holding(void *lock)
{
	pthread_mutex_lock(lock);
	return NULL;
}

/* Everything here must behave as it does without the wrappers. */
static void semantics(void)
{
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
	pthread_mutex_init(&shards[0], &attributes);
	pthread_mutex_lock(&shards[0]);
	use(&shards[0]);
	linger();
	pthread_mutex_unlock(&shards[0]);

	pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&other, &attributes);
	pthread_t thread;
	pthread_create(&thread, NULL, die_holding, &other);
	pthread_join(thread, NULL);
	assert(pthread_mutex_lock(&other) == EOWNERDEAD && !pthread_mutex_consistent(&other));
	assert(pthread_mutex_lock(&other) == EDEADLK && !pthread_mutex_unlock(&other));
	assert(pthread_mutex_unlock(&other) == EPERM);

	struct timespec bad = {0, -1};
	assert(pthread_rwlock_timedrdlock(&rwlock, &bad) == EINVAL);
	assert(sem_timedwait(&semaphore, &bad) == -1 && errno == EINVAL);
	pthread_mutex_lock(&mutex);
	assert(pthread_cond_timedwait(&changed, &mutex, in_ms(CLOCK_REALTIME, 1)) == ETIMEDOUT);
	assert(pthread_cond_clockwait(&changed, &mutex, CLOCK_MONOTONIC,
	                              in_ms(CLOCK_MONOTONIC, 1)) == ETIMEDOUT);
	int status;
	if (fork() == 0) {
		pthread_mutex_unlock(&mutex);
		use(&mutex);
		_exit(0);
	}
	assert(wait(&status) > 0 && status == 0);
	pthread_mutex_unlock(&mutex);
}

static void paused(void)
{
	for (int i = 0; i < 3; i++) {
		pthread_mutex_lock(&mutex);
		instprof_pause();
		pthread_mutex_unlock(&mutex);
		use(&mutex);
		instprof_resume();
		use(&mutex);
	}
}

int main(int argc, char **argv)
{
	form = argv[1];
	waiter_form = argv[argc - 1];
	pthread_spin_init(&spin, 0);
	pthread_barrier_init(&barrier, NULL, 2);
	sem_init(&semaphore, 0, 1);
	mtx_init(&c11_mutex, mtx_timed);
	if (argc == 3)
		pthread_join(holder()->thread, NULL);
	else if (is("tries"))
		tries();
	else if (is("signal") || is("retake") || is("cancel"))
		condition();
	else if (is("barrier") || is("post"))
		late();
	else if (is("names"))
		names();
	else if (is("semantics"))
		semantics();
	else if (is("paused"))
		paused();
	else
		transfer();
	return 0;
}
