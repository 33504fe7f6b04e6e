// Many short-lived threads run instrumented code after their entry function
// has returned: thread_local destructors and three rounds of key destructors.
#include <cstdint>
#include <cstdio>
#include <pthread.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;
static pthread_key_t key;

NOINLINE void flush()
{
	sink += 1;
}

struct Cache {
	int hits = 0;
	NOINLINE ~Cache()
	{
		flush();
		sink += hits;
	}
};
static thread_local Cache cache;

NOINLINE void drop_slot(void *value)
{
	auto rounds = reinterpret_cast<std::uintptr_t>(value);
	flush();
	if (rounds > 1)
		pthread_setspecific(key, reinterpret_cast<void *>(rounds - 1));
}

NOINLINE void *worker(void *)
{
	cache.hits++;
	pthread_setspecific(key, reinterpret_cast<void *>(3));
	return nullptr;
}

int main()
{
	pthread_key_create(&key, drop_slot);
	for (int i = 0; i < 300; i++) {
		pthread_t thread;
		pthread_create(&thread, nullptr, worker, nullptr);
		pthread_join(thread, nullptr);
	}
	std::printf("%ld\n", sink);
	return 0;
}
