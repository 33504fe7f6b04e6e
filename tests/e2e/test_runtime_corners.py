"""Features that are each tested elsewhere, where they meet."""

import pytest

COMMON = """
#include <dlfcn.h>
#include <instprof.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#define APART __attribute__((noinline))
static volatile int sink;
APART void leaf(void) { sink = sink + 1; }
"""
PLUGIN = COMMON + """
void bad(void (*fail)(void)) { fail(); sink++; }
void good(void (*fail)(void)) { leaf(); sink++; }
"""


def test_vfork_from_a_thread_that_has_made_no_call(box):
    program = box.compile(COMMON + """
        pthread_barrier_t forked;
        void child(void) { _exit(0); }
        void *loop(void *unused) { for (int i = 0; i < 1000000; i++) leaf(); return 0; }
        INSTPROF_SKIP void *forker(void *unused)
        {
            if (!vfork())
                child();
            wait(0);
            pthread_barrier_wait(&forked);
            return loop(0);
        }
        int main(void)
        {
            pthread_t first, second;
            pthread_barrier_init(&forked, 0, 2);
            pthread_create(&first, 0, forker, 0);
            pthread_barrier_wait(&forked);
            pthread_create(&second, 0, loop, 0);
            pthread_join(first, 0);
            pthread_join(second, 0);
        }""", "-pthread")
    report = box.report(box.direct(program))
    assert report.edge("loop", "leaf") == report.calls("leaf") == 2000000


def test_resuming_a_busy_thread_loses_no_call(box):
    program = box.compile(COMMON + """
        volatile int done;
        void *worker(void *unused) { while (!done) leaf(); return 0; }
        int main(void)
        {
            pthread_t thread;
            pthread_create(&thread, 0, worker, 0);
            for (int i = 0; i < 40; i++) {
                instprof_pause();
                usleep(2000);
                instprof_resume();
                usleep(200);
            }
            done = 1;
            pthread_join(thread, 0);
        }""", "-pthread")
    report = box.report(box.direct(program))
    assert (report["complete"], report["lost_calls"]) == (True, 0)


def test_lean_counts_nothing_after_a_jump_out_of_the_root(box, compiler):
    program = box.compile(COMMON + """
        jmp_buf landing;
        APART void helper(void) { for (int i = 0; i < 5000; i++) leaf(); }
        APART void root(void) { helper(); longjmp(landing, 1); }
        int main(void)
        {
            for (volatile int i = 0; i < 10; i++) {
                if (!setjmp(landing))
                    root();
                helper();
            }
        }""", "-O2", compiler=compiler, probes="optimized")
    assert box.report(box.direct(program, flags=["--lean", "--only=root"])).calls("leaf") == 50000


def test_lean_proves_no_edge_past_a_zone(box):
    program = box.compile(COMMON + """
        int main(void) { INSTPROF_ZONE("phase"); for (int i = 0; i < 100000; i++) leaf(); }
        """, "-O2", probes="optimized")
    report = box.report(box.direct(program, flags=["--lean"]))
    assert report.calls("leaf") == 100000
    assert not any(edge["exact"] for edge in report.edges("main", "leaf"))


def test_unprobed_host_jumps_out_of_a_plugin(box, compiler):
    box.compile(PLUGIN, "-shared", "-fPIC", name="plugin.so", compiler=compiler)
    box.run("gcc", "-o", "host", box.write("host.c", """
        #include <dlfcn.h>
        #include <setjmp.h>
        jmp_buf landing;
        void fail(void) { longjmp(landing, 1); }
        void protect(void (*function)(void (*)(void))) { if (!setjmp(landing)) function(fail); }
        int main(void)
        {
            void *plugin = dlopen("./plugin.so", RTLD_NOW);
            for (int i = 0; i < 10; i++) {
                protect(dlsym(plugin, "bad"));
                protect(dlsym(plugin, "good"));
            }
        }"""))
    report = box.report(box.direct("./host"))
    assert report.function("good")["root_calls"] == report.function("bad")["root_calls"] == 10


def test_jump_leaves_a_function_inlined_in_an_excluded_one(box):
    program = box.compile(COMMON + """
        jmp_buf landing;
        APART void fail(void) { longjmp(landing, 1); }
        static inline __attribute__((always_inline)) void inlined(void) { fail(); }
        APART void host(void) { if (!setjmp(landing)) inlined(); leaf(); }
        int main(void) { for (int i = 0; i < 10; i++) host(); }""", "-O2")
    assert box.report(box.direct(program, flags=["--exclude=host"])).edge("main", "leaf") == 10


def test_unloaded_modules_leave_no_mappings(box):
    box.compile(PLUGIN, "-shared", "-fPIC", name="plugin.so")
    program = box.compile(COMMON + r"""
        int main(void)
        {
            for (int i = 0; i < 100; i++) {
                void *plugin = dlopen("./plugin.so", RTLD_NOW);
                ((void (*)(void *))dlsym(plugin, "good"))(0);
                dlclose(plugin);
            }
            FILE *maps = fopen("/proc/self/maps", "r");
            for (int c; (c = getc(maps)) != EOF;)
                putchar(c);
        }""")
    maps = box.run(program, env={"INSTPROF_OPTIONS": "--exclude=leaf"}).stdout
    assert "[stack]" in maps and "plugin.so" not in maps


@pytest.mark.parametrize("linkage", ["-pie", "-static"])
def test_destructor_calls_back_while_an_exception_unwinds(box, compiler, linkage):
    program = box.compile("""
        #include <ostream>
        #define APART __attribute__((noinline))
        struct Buffer : std::streambuf { APART int sync() override { return 0; } };
        struct Flush {
            std::ostream &stream;
            __attribute__((always_inline)) ~Flush() { stream.flush(); }
        };
        APART void thrower() { throw 1; }
        APART void writer(std::ostream &stream) { Flush flush{stream}; thrower(); }
        int main()
        {
            Buffer buffer;
            std::ostream stream(&buffer);
            try { writer(stream); } catch (int) {}
        }""", "-O2", "-fPIE", linkage, cxx=True, compiler=compiler, probes="optimized")
    assert box.report(box.direct(program)).edge("writer", "Buffer::sync") == 1


def test_an_ignored_signal_wakes_no_other_thread(box):
    program = box.compile(r"""
        #include <pthread.h>
        #include <stdio.h>
        #include <sys/epoll.h>
        #include <sys/wait.h>
        #include <unistd.h>
        static _Atomic int interruptions;
        __attribute__((noinline)) void leaf(void) { __asm__ volatile(""); }
        void *wait_for_ever(void *unused)
        {
            for (int poller = epoll_create1(0);; interruptions++)
                epoll_wait(poller, &(struct epoll_event){0}, 1, -1);
        }
        int main(void)
        {
            pthread_create(&(pthread_t){0}, NULL, wait_for_ever, NULL);
            for (int round = 0; round < 40; round++) {
                if (!fork())
                    _exit(usleep(1000));
                do
                    for (int i = 0; i < 20000; i++) leaf();
                while (!waitpid(-1, NULL, WNOHANG));
            }
            printf("%d\n", interruptions);
        }""", "-O2", "-pthread")
    assert box.run(program).stdout == "0\n"


def test_a_blocked_signal_without_a_handler_keeps_waiting(box):
    program = box.compile(r"""
        #include <pthread.h>
        #include <signal.h>
        void *leaf(void *unused) { return unused; }
        int main(void) {
            sigset_t set = {0};
            sigaddset(&set, SIGCHLD);
            sigprocmask(SIG_BLOCK, &set, NULL);
            pthread_create(&(pthread_t){0}, NULL, leaf, NULL);
            raise(SIGCHLD);
            for (int i = 0; i < 100000; i++) leaf(NULL);
            sigpending(&set);
            return sigismember(&set, SIGCHLD);
        }""", "-pthread")
    assert box.run(program, status=None).returncode == 1
