// Allocates in every way there is, and the same way each time.
#include <cassert>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <map>
#include <new>
#include <string>
#include <vector>

struct alignas(64) Wide {
	char bytes[64];
};

static volatile size_t too_much = SIZE_MAX / 4;
static void *volatile kept;

void family()
{
	void *block;
	free(malloc(10));
	free(calloc(4, 5));
	free(aligned_alloc(64, 128));
	free(memalign(32, 30));
	free(valloc(40));
	assert(posix_memalign(&block, 256, 50) == 0);
	free(block);
	free(strdup("12345"));
	free(malloc(0));
	free(nullptr);
}

void resize()
{
	void *block = realloc(nullptr, 100);
	block = realloc(block, 2000);
	block = reallocarray(block, 10, 30);
	kept = realloc(block, 0);
}

void operators()
{
	delete new int;
	delete[] new char[0];
	delete new (std::nothrow) long;
	delete new Wide;
	operator delete(operator new(10, std::align_val_t(64)), std::align_val_t(64));
}

void containers()
{
	std::map<int, std::string> names;
	std::vector<int> numbers;
	for (int i = 0; i < 1000; i++) {
		names[i] = std::string(20 + i % 50, 'x');
		numbers.push_back(i);
	}
}

void spike()
{
	free(malloc(1000000));
}

void leak(int depth)
{
	kept = malloc(1000);
	if (depth)
		leak(depth - 1);
}

void failures()
{
	void *block = malloc(77);
	errno = 0;
	assert(!malloc(too_much) && errno == ENOMEM);
	assert(!calloc(too_much, 8) && !realloc(block, too_much));
	assert(!reallocarray(block, too_much, 8) && !new (std::nothrow) char[too_much]);
	try {
		kept = operator new(too_much);
		abort();
	} catch (const std::bad_alloc &) {
		errno = 1234;
		free(malloc(5));
		assert(errno == 1234);
	}
}

int main(int argc, char **)
{
	puts("a stream gets its buffer");
	family();
	resize();
	operators();
	containers();
	leak(2);
	spike();
	if (argc > 1)
		failures();
}
