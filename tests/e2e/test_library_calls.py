"""--library-calls counts and times the calls into libraries without probes."""

import platform

import pytest
from builds import LIBRARY, MAIN, assert_counts
from support import CXX_FOR

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")

PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define APART __attribute__((noinline))
static volatile long sink;
static const char *volatile text = "123";
APART long parse(void) { long n = strtol(text, NULL, 10); return n + sink; }
APART void two_in_a_row(void) { sink = getppid(); getppid(); getpid(); sink++; }
APART void sometimes(int n) { if (n % 4 == 0) getuid(); sink += n; }
APART int last(const char *s) { return puts(s); }
APART void nap(void) { usleep(30000); sink++; }
APART int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
int main(void) {
    int numbers[] = {2, 1};
    for (int i = 0; i < 20000; i++) { sink += parse(); sometimes(i); }
    for (int i = 0; i < 7; i++) two_in_a_row();
    qsort(numbers, 2, sizeof(int), compare);
    nap();
    printf("%d %d %d %d %d %d %d %d %.1f\n", numbers[0], 2, 3, 4, 5, 6, 7, 8, 9.5);
    last("done");
    return 0;
}
"""


def check(box, program, *flags):
    done = box.instprof("record", "--library-calls", *flags, "-o", "p", "--force", program)
    assert (done.stdout, done.stderr) == ("1 2 3 4 5 6 7 8 9.5\ndone\n", "")
    report = box.report("p")
    for caller, callee, calls in [("parse", "strtol", 20000), ("sometimes", "getuid", 5000),
                                  ("two_in_a_row", "getppid", 14), ("two_in_a_row", "getpid", 7),
                                  ("main", "qsort", 1), ("qsort", "compare", 1),
                                  ("nap", "usleep", 1), ("last", "puts", 1), ("main", "printf", 1)]:
        assert report.edge(caller, callee) == report.calls(callee) == calls, callee
    sleep = report.function("usleep")
    assert (sleep["kind"], sleep["module"]) == ("library", "libc.so.6")
    assert sleep["timed"] and sleep["exclusive_ns"] > 29e6
    assert report["complete"] and not report["warnings"]
    return report


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -Wl,-z,now -fcf-protection", "-O0 -fno-plt",
                                   "-O2 -fno-pie -no-pie"])
def test_a_patched_program(box, compiler, flags):
    box.run(compiler, box.write("prog.c", PROGRAM), *flags.split(), "-o", "prog")
    check(box, "./prog", "--patch")


@pytest.mark.parametrize("probes", ["source", "optimized"])
def test_a_probed_program(box, compiler, probes):
    flags = ["-fno-plt"] if compiler == "gcc" else []
    program = box.compile(PROGRAM, "-O2", *flags, compiler=compiler, probes=probes)
    assert check(box, program).function("strtol")["timed"]
    check(box, program, "--lean")


def test_a_library_with_probes_is_not_counted_twice(box):
    box.compile(LIBRARY, "-shared", "-fPIC", name="libwork.so")
    report = box.report(box.record(box.compile(MAIN, "./libwork.so"), flags=["--library-calls"]))
    assert_counts(report)
    assert [function["kind"] for function in report.matching("work")] == ["function"]


def test_timed_is_not_advised_where_it_was_given(box):
    box.run("gcc", "-O2", "-o", "prog", box.write("prog.c", """
        #include <unistd.h>
        __attribute__((noipa)) int parent(void) { return getppid(); }
        int main(void) { return !parent(); }"""))
    box.instprof("record", "--patch", "--library-calls", "--timed=getppid", "-o", "run", "./prog")
    said = box.instprof("slowest", "-f", "getppid", "run", status=1).stderr
    assert "instprof-cc" in said and "--timed" not in said


def test_a_counted_library_function_gets_its_time_from_samples(box):
    box.run("gcc", "-O2", "-o", "prog", box.write("prog.c", """
        #include <stdio.h>
        #include <time.h>
        int main(void) {
            char text[32];
            while (clock() < CLOCKS_PER_SEC / 4)
                for (int i = 0; i < 10000; i++) snprintf(text, sizeof(text), "%d", i);
        }"""))
    report = box.report(box.record("./prog", flags=["--patch", "--library-calls"]))
    main, library = report.function("main"), report.function("snprintf")
    assert not library["timed"] and library["calls"] % 10000 == 0
    assert library["exclusive_ns"] > 2 * main["exclusive_ns"]


UNUSUAL = r"""
#include <dlfcn.h>
#include <execinfo.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>
static jmp_buf target;
__attribute__((noinline)) void jump(int n) { longjmp(target, n); }
__attribute__((noinline)) void after() { puts("after"); }
__attribute__((noinline)) int out_of_range(size_t i) { return std::vector<int>(1).at(i); }
static void leave() { after(); }
int main(int count, char **) {
    volatile int jumps = 0;
    if (setjmp(target) < 3) jump(++jumps);
    after();
    int status;
    pid_t child = vfork();
    if (!child) _exit(5);
    waitpid(child, &status, 0);
    try { out_of_range(count); } catch (const std::exception &) { after(); }
    void *library = dlopen("libnear.so", RTLD_NOW), *frames[16];
    printf("%d %d %d %d %d\n", jumps, WEXITSTATUS(status), !!library,
           dlsym(RTLD_NEXT, "puts") != nullptr, backtrace(frames, 16));
    atexit(leave);
    exit(3);
}
"""


@pytest.mark.parametrize("probed", [False, True], ids=["patched", "probed"])
def test_functions_that_care_who_calls_them_behave_as_before(box, compiler, probed):
    (box.path / "near").mkdir()
    box.run("gcc", "-shared", box.write("near.c", "int near;"), "-o", "near/libnear.so")
    flags = ["-O2", "-Wl,-rpath,$ORIGIN/near"]
    if probed:
        box.compile(UNUSUAL, *flags, cxx=True, compiler=compiler, probes="optimized")
    else:
        box.run(CXX_FOR[compiler], box.write("prog.cpp", UNUSUAL), *flags, "-o", "prog")
    done = box.instprof("record", "--patch", "--library-calls", "-o", "p", "./prog", status=3)
    assert done.stdout == box.run("./prog", status=3).stdout and "3 5 1 1" in done.stdout
    report = box.report("p")
    assert report.edge("main", "after") == 2 and report.calls("after") == 3
    assert report.edge("main", "dlopen") == report.edge("main", "exit") == 1
    assert report.edge("main", "jump") == 3


FORKS_UNDER_LOCK = r"""
#include <link.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
static _Atomic int is_inside;
static int stay(struct dl_phdr_info *info, size_t size, void *unused) {
    for (is_inside = 1;;) pause();
}
static void *lock_loader(void *unused) { return (void *)(long)dl_iterate_phdr(stay, unused); }
int main(void) {
    pthread_t thread;
    int status;
    pthread_create(&thread, NULL, lock_loader, NULL);
    while (!is_inside) usleep(100);
    if (!fork()) _exit(getppid() < 0);
    return wait(&status) < 0 || status;
}
"""


def test_a_first_call_does_not_wait_for_the_loaders_lock(box):
    box.run("gcc", "-O2", "-D_GNU_SOURCE", "-pthread", box.write("prog.c", FORKS_UNDER_LOCK),
            "-o", "prog")
    report = box.report(box.record("./prog", flags=["--patch", "--library-calls"]))
    assert report.edge("main", "getppid") == report.edge("main", "wait") == 1
