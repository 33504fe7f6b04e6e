"""--args keeps values without harm to the program, or says why it cannot."""

import platform
import statistics

import pytest
from kept_values import SERVER, kept, lasting_warnings, record

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


@pytest.mark.parametrize("threaded", [0, 1])
def test_texts_at_the_edge_of_readable_memory(box, threaded):
    profile, _ = record(box, r"""
        #include <errno.h>
        #include <pthread.h>
        #include <string.h>
        #include <sys/mman.h>
        static char lasting[4096] __attribute__((aligned(4096))) = "lasting";
        static const char constant[4096] __attribute__((aligned(4096))) = "constant";
        void f(const char *text) {}
        void *idle(void *unused) { return unused; }
        int main(void) {
            if (THREADED)
                pthread_create(&(pthread_t){0}, NULL, idle, NULL);
            char *page = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            mprotect(page + 4096, 4096, PROT_NONE);
            char *end = strcpy(page + 4092, "end");
            errno = EDOM;
            f("literal"), f(end);
            end[3] = '!';
            f(end), f(lasting);
            mprotect(lasting, 4096, PROT_NONE);
            mprotect((void *)constant, 4096, PROT_NONE);
            f(lasting), f(constant), f((char *)-1);
            return errno != EDOM;
        }""", "-g", "-pthread", f"-DTHREADED={threaded}", patterns=["f"])
    assert kept(box, profile) == [["literal"], ["end"], [None], ["lasting"]] + [[None]] * 3


@pytest.mark.parametrize("threaded", [0, 1])
@pytest.mark.parametrize("pause_us", [0, 200])
def test_the_wait_for_a_text_on_disk_is_the_calls_own(box, threaded, pause_us):
    flags = ["-g", "-w", "-pthread", "-D_GNU_SOURCE", f"-DTHREADED={threaded}",
             f"-DPAUSE_US={pause_us}"]
    # Each call tells how long it took from outside, which is nearly all that wait.
    profile, done = record(box, r"""
        #include <fcntl.h>
        #include <pthread.h>
        #include <stdio.h>
        #include <sys/mman.h>
        #include <sys/resource.h>
        #include <time.h>
        #include <unistd.h>
        #define UNPROBED __attribute__((no_instrument_function))
        enum { PAGES = 201 };
        int f(const char *text) { return *text; }
        void *idle(void *unused) { return unused; }
        UNPROBED static long now(void) {
            struct timespec time;
            clock_gettime(CLOCK_MONOTONIC, &time);
            return time.tv_sec * 1000000000 + time.tv_nsec;
        }
        int main(void) {
            if (THREADED)
                pthread_create(&(pthread_t){0}, NULL, idle, NULL);
            int file = open("pages", O_RDWR | O_CREAT, 0600);
            for (int i = 0; i < PAGES; i++)
                write(file, (char[4096]){"cold"}, 4096);
            fsync(file);
            posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
            char *pages = mmap(0, PAGES * 4096, PROT_READ, MAP_PRIVATE, file, 0);
            madvise(pages, PAGES * 4096, MADV_RANDOM);
            for (int i = 0; i < PAGES; i++) {
                for (long end = now() + PAUSE_US * 1000; now() < end;) {}
                long start = now();
                f(pages + i * 4096);
                printf("%ld ", now() - start);
            }
            struct rusage usage;
            getrusage(RUSAGE_THREAD, &usage);
            printf("%ld", usage.ru_majflt);
        }""", *flags, probes="optimized", patterns=["f"])
    *outside, faults = map(int, done.stdout.split())
    if faults < len(outside):
        pytest.skip("the file system keeps its pages in memory")
    calls = box.json("replay", "-f", "f", profile)["calls"]
    assert kept(box, profile) == [["cold", ord("c")]] * len(outside)
    assert 0.5 < statistics.median(call["duration_ns"] / whole
                                   for call, whole in zip(calls, outside)) <= 1


def test_a_text_that_another_thread_takes_away(box):
    profile, _ = record(box, r"""
        #include <pthread.h>
        #include <sys/mman.h>
        static char page[4096] __attribute__((aligned(4096))) = "here";
        static _Atomic int is_done;
        void f(const char *text) {}
        void *hide(void *unused) {
            while (!is_done)
                mprotect(page, 4096, PROT_NONE), mprotect(page, 4096, PROT_READ);
            return unused;
        }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, NULL, hide, NULL);
            for (int calls = 0; calls < 200000; calls++)
                f(page);
            is_done = 1;
            pthread_join(thread, NULL);
            f(page);
        }""", "-g", "-pthread", patterns=["f"])
    groups = box.json("report", "-f", "f", "--by", "arg:text", profile)["groups"]
    assert {group["value"] for group in groups} | {None} == {"here", None}
    assert sum(group["calls"] for group in groups) == 200001


@pytest.mark.sanitized
def test_calls_that_are_left_or_suspended(box):
    profile, _ = record(box, r"""
        #include <setjmp.h>
        #include <ucontext.h>
        static jmp_buf back;
        static ucontext_t home, fiber;
        static char stack[1 << 16];
        int f_jump(int n) { longjmp(back, 1); }
        int f_wait(int n) { swapcontext(&fiber, &home); return n + 1; }
        void work(void) { f_wait(10), f_wait(20); }
        int main(void) {
            if (!setjmp(back)) f_jump(1);
            getcontext(&fiber);
            fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
            fiber.uc_link = &home;
            makecontext(&fiber, work, 0);
            for (int i = 0; i < 3; i++) swapcontext(&home, &fiber);
        }""", "-g", probes="optimized")
    assert kept(box, profile) == [[1, None], [10, None], [10, 11], [20, None], [20, 21]]
    assert kept(box, profile, "--where", "result == 21") == [[20, None], [20, 21]]
    groups = box.report("-f", "f_wait", "--by", "result", profile)["groups"]
    assert [(group["value"], group["calls"]) for group in groups] == [(11, 1), (21, 1)]


def test_what_to_do_without_debug_information_and_for_inlined_calls(box):
    profile, done = record(box, SERVER, "-g0", probes="optimized")
    assert "-g" in done.stderr and not kept(box, profile)
    assert "build it with -g" in box.instprof("replay", profile).stderr
    profile, _ = record(box, """
        static inline __attribute__((always_inline)) int f(int n) { return n; }
        int main(void) { return f(0); }""", "-O2", "-g", probes="source")
    assert "--instprof-probes=optimized" in box.instprof("replay", profile).stderr


def test_a_static_program_says_that_it_has_no_values(box):
    _, done = record(box, SERVER, "-g", "-static", probes="optimized")
    assert "static program" in done.stderr


def test_source_probes_keep_their_counts(box, compiler):
    profile, _ = record(box, SERVER, "-g", compiler=compiler, probes="source")
    report = box.report(profile)
    assert (report.edge("main", "fetch"), report.edge("fetch", "step")) == (200, 20100)
    assert report.calls("fib") == 177 and not lasting_warnings(report)
    assert kept(box, profile)[0] == ["a.txt", 1, {"x": 1, "y": 0}, 1]


def test_an_entry_that_is_patched_late_says_that_it_lacks_arguments(box):
    profile, _ = record(box, """
        volatile int sink;
        void relay(void) { sink++; }
        int first(int n) { relay(); return sink += n; }
        int main(void) { return first(41) != 42; }""", "-O1", "-g", "-fno-inline")
    assert kept(box, profile) == [[None, 42]]
    assert lasting_warnings(box.report(profile)) == {"values-unknown"}


@pytest.mark.parametrize("more", [[], ["--library-calls"]], ids=["alone", "library"])
def test_a_call_just_before_the_return_leaves_room(box, more):
    profile, done = record(box, r"""
        #include <stdio.h>
        #include <string.h>
        int f_length(const char *text) { return strlen(text) % 7; }
        int f_query(const char *text) { return f_length(text); }
        long f_sum(long n, long sum) { return n ? f_sum(n - 1, sum + n) : sum; }
        long f_start(long n, long sum) { for (; n > 2; n--) sum += n; return f_sum(n, sum); }
        int main(void) { printf("%d %ld", f_query("select 1"), f_start(4, 100)); }
        """, "-g", more=more)
    assert done.stdout == "1 110" and not lasting_warnings(box.report(profile))
    assert sorted(kept(box, profile), key=str) == [
        ["select 1", 1], ["select 1", 1],
        [0, 110, 110], [1, 109, 110], [2, 107, 110], [4, 100, 110]]


def test_a_return_without_room_names_a_build_that_has_values(box):
    source = """
        int lookup(int key) { return key + 1; }
        int f(int key) { return lookup(key); }
        int main(void) { return f(41) != 42; }"""
    profile, _ = record(box, source, "-g")
    assert "instprof-cc --instprof-probes=optimized" in box.instprof("replay", profile).stderr
    assert kept(box, record(box, source, "-g", probes="optimized")[0]) == [[41, 42]]


def test_library_functions_and_forked_children(box):
    profile, _ = record(box, r"""
        #include <fcntl.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(void) {
            int failed = open("/nowhere", O_RDONLY);
            if (!fork()) _exit(open("/nowhere/else", O_WRONLY) + 1);
            wait(NULL);
            return failed + 1;
        }""", "-O2", "-D_FILE_OFFSET_BITS=64", patterns=["open"], more=["--library-calls"])
    assert sorted(kept(box, profile)) == [["/nowhere", 0, -1], ["/nowhere/else", 1, -1]]
