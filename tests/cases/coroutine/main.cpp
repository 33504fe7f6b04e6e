// A C++20 coroutine is split into pieces that compilers instrument differently.
// The ordinary functions around it and inside it must still come out right.
#include <coroutine>
#include <cstdio>

#define NOINLINE __attribute__((noinline))
static volatile long sink;

// Ends a coroutine by naming the one that runs next.
struct Transfer : std::suspend_always {
	std::coroutine_handle<> await_suspend(std::coroutine_handle<>) noexcept
	{
		return std::noop_coroutine();
	}
};

struct Stream {
	struct promise_type {
		long value;
		Stream get_return_object()
		{
			return {Handle::from_promise(*this)};
		}
		std::suspend_always initial_suspend()
		{
			return {};
		}
		Transfer final_suspend() noexcept
		{
			return {};
		}
		std::suspend_always yield_value(long v)
		{
			value = v;
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
		}
	};
	using Handle = std::coroutine_handle<promise_type>;
	Handle handle;
};

NOINLINE void leaf()
{
	sink = sink + 1;
}
NOINLINE long square(long n)
{
	leaf();
	return n * n;
}
NOINLINE void collect(long value)
{
	sink = sink + value;
}

Stream squares(long count)
{
	for (long n = 1; n <= count; n++)
		co_yield square(n);
}

NOINLINE bool pull(Stream stream)
{
	stream.handle.resume();
	if (stream.handle.done())
		return false;
	collect(stream.handle.promise().value);
	return true;
}

int main()
{
	Stream finished = squares(20), dropped = squares(20);
	while (pull(finished)) {
	}
	for (int i = 0; i < 5; i++)
		pull(dropped);
	finished.handle.destroy();
	dropped.handle.destroy();
	std::printf("%ld\n", sink);
	return 0;
}
