"""--lean: tiny functions are only counted, exactly, whatever else the program does."""

import re

import pytest
from support import ROOT

PRELUDE = r"""
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <instprof.h>
#define OPAQUE __attribute__((noinline))
#define TIMES(n) for (long i = 0; i < (n); i++)
static __thread volatile long sink;
OPAQUE void tiny(void) { sink++; }
INSTPROF_SKIP static void spin(long ns)
{
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do
        clock_gettime(CLOCK_MONOTONIC, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < ns);
}
"""


@pytest.fixture(params=["gcc-optimized", "gcc-source", "clang-optimized"])
def lean(request, box):
    """Builds a program, runs it under --lean, and returns the report."""
    compiler, probes = request.param.split("-")

    def run(source, status=0, flags=()):
        program = box.compile(PRELUDE + source, "-O2", "-pthread", compiler=compiler, probes=probes)
        report = box.report(box.direct(program, flags=["--lean", *flags], status=status))
        assert report["complete"], report["warnings"]
        return report
    return run


def test_counted_calls_keep_their_callers(lean):
    report = lean("""
        void (*volatile pointer)(void) = tiny;
        OPAQUE void direct(void) { TIMES(300000) tiny(); }
        OPAQUE void indirect(void) { TIMES(200000) pointer(); }
        OPAQUE void slow(void) { spin(5000); }
        int main(void) { direct(); indirect(); TIMES(2000) slow(); }""")
    tiny = report.function("tiny")
    assert (tiny["timed"], tiny["calls"]) == (False, 500000)
    for caller, calls in ("direct", 300000), ("indirect", 200000):
        assert [(e["calls"], e["exact"]) for e in report.edges(caller, "tiny")] == [(calls, True)]
    assert report.function("slow")["timed"]


def test_tree_marks_the_calls_that_are_estimates(box):
    program = box.compile(PRELUDE + """
        OPAQUE void middle(long n) { TIMES(n) tiny(); sink++; }
        OPAQUE void *few(void *unused) { TIMES(30000) middle(1); return unused; }
        OPAQUE void *many(void *unused) { TIMES(30000) middle(9); return unused; }
        int main(int count, char **words) {
            pthread_t thread;
            if (count > 1 && !pthread_create(&thread, NULL, few, words)) pthread_join(thread, NULL);
            else few(words);
            many(words);
        }""", "-O2", "-pthread", probes="optimized")

    def calls_of(name, profile, *flags):
        nodes = box.json("tree", "--limit", 0, *flags, profile)["nodes"]
        return sorted((node["calls"], node["calls_estimated"]) for node in nodes
                      if node["name"] == name)

    together, apart = (box.record(program, *words, flags=["--lean"]) for words in ([], ["apart"]))
    assert calls_of("middle", together) == [(30000, False)] * 2
    assert {estimated for _, estimated in calls_of("tiny", together)} == {True}
    assert calls_of("tiny", together, "-f", "middle") == [(300000, False)]
    assert re.search(r" ~[\d,]+ .*tiny", box.instprof("tree", "--limit", 0, together).stdout)
    assert calls_of("tiny", apart) == [(30000, False), (270000, False)]


def test_a_function_with_more_callers_than_its_table_has_places(lean):
    callers = range(300)
    source = "".join(f"OPAQUE void c{n}(void) {{ TIMES({9000 + n}) tiny(); }}" for n in callers)
    report = lean(source + "int main(void) { TIMES(2) {" + "".join(f"c{n}();" for n in callers)
                  + "} }")
    assert [report.edge(f"c{n}", "tiny") for n in callers] == [2 * (9000 + n) for n in callers]


def test_call_through_unprobed_code_is_not_claimed_exact(lean):
    report = lean("""
        #include <search.h>
        OPAQUE int differs(const void *a, const void *b) { sink++; return a != b; }
        static char table[100000];
        int main(void) { size_t n = sizeof table; return !!lfind(&n, table, &n, 1, differs); }""")
    assert [(e["calls"], e["exact"]) for e in report.edges("main", "differs")] == [(100000, False)]


def test_rare_timed_callee_of_a_counted_function_keeps_its_caller(lean):
    report = lean("""
        OPAQUE void grow(void) { spin(100000); }
        OPAQUE void push(long i) { if (i % 50000 == 49999) grow(); sink++; }
        OPAQUE void add(long i) { push(i); sink++; }
        int main(void) { TIMES(1000000) add(i); }""")
    assert not report.function("push")["timed"]
    assert report.edge("add", "push") == 1000000
    assert [e for e in report.edges("main", "push") if e["exact"] or e["calls"]] == []
    assert report.edge("push", "grow") == report.calls("grow") == 20


def test_function_that_becomes_slow_is_timed_again(lean):
    report = lean("""
        OPAQUE void changing(long ns) { if (ns) spin(ns); sink++; }
        int main(void) { TIMES(20000) changing(0); TIMES(20000) changing(20000); }""")
    changing = report.function("changing")
    assert (changing["timed"], changing["calls"]) == (True, 40000)
    assert changing["inclusive_ns"] > 0


def test_threads_signals_and_forks(lean):
    report = lean("""
        static volatile int ticks;
        OPAQUE void counted_in_handler(void) { sink++; }
        OPAQUE void on_tick(int number) { ticks++; TIMES(100) counted_in_handler(); }
        OPAQUE void *work(void *result) { TIMES(200000) tiny(); return result; }
        int main(void)
        {
            signal(SIGALRM, on_tick);
            setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
            for (int round = 0; round < 5; round++) {
                pthread_t threads[3];
                TIMES(3) pthread_create(&threads[i], NULL, work, NULL);
                TIMES(3) pthread_join(threads[i], NULL);
            }
            work(NULL);
            pid_t first = fork(), second = first ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : 0;
            work(NULL);
            if (!second)
                _exit(0);
            while (wait(NULL) > 0)
                continue;
            signal(SIGALRM, SIG_IGN);
        }""")
    assert report.calls("tiny") == report.edge("work", "tiny") == 19 * 200000
    assert report.calls("counted_in_handler") == 100 * report.calls("on_tick")


def test_threads_whose_counters_can_have_no_mirror(lean):
    report = lean(r"""
        #include <sys/mman.h>
        /* These lie closer than a table is long. A later thread takes the place itself. */
        static char stacks[4][96 << 10] __attribute__((aligned(4096)));
        OPAQUE void burst(void) { TIMES(200000) tiny(); }
        void *run(void *size)
        {
            char *place = (char *)((pthread_self() - (1UL << 31) - 8192) & -4096L);
            if (size)
                place = mmap(place, (long)size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            burst();
            TIMES((long)size) if (place[i]) exit(4);
            return size;
        }
        int main(void)
        {
            pthread_t threads[4];
            pthread_attr_t small;
            burst();
            pthread_attr_init(&small);
            TIMES(4) {
                pthread_attr_setstack(&small, stacks[i], sizeof(*stacks));
                pthread_create(&threads[i], &small, run, NULL);
            }
            TIMES(4) pthread_join(threads[i], NULL);
            TIMES(3) {
                pthread_create(threads, NULL, run, (void *)(i ? 0L : 300000));
                pthread_join(*threads, NULL);
            }
            burst();
        }""")
    assert report.edge("burst", "tiny") == 9 * 200000


@pytest.mark.slow
def test_forks_while_other_threads_move_their_mirrors(box):
    source = (ROOT / "tests/workloads/service.c").read_text()
    program = box.compile(source.replace("FORK_EVERY = 10", "FORK_EVERY = 2"), "-O2", "-pthread")
    report = box.report(box.record(program, 8000, flags=["--lean", "--summary"]))
    assert report.edge("parse", "mix") == 12000 * 200


def test_a_signal_in_the_probe_of_a_timed_function_opens_no_second_frame(lean):
    report = lean("""
        OPAQUE void on_tick(int number) { sink++; }
        OPAQUE void kept(void) { sink++; }
        OPAQUE void step(void) { kept(); tiny(); sink++; }
        int main(void)
        {
            instprof_pause();
            TIMES(100000) step();
            instprof_resume();
            signal(SIGALRM, on_tick);
            setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
            TIMES(100000) step();
            signal(SIGALRM, SIG_IGN);
        }""", flags=["--timed", "kept", "--timed", "on_tick"])
    assert report.calls("kept") == report.edge("step", "kept") == 100000


def test_a_threads_entry_function_stays_timed(lean):
    report = lean("""
        OPAQUE void *start(void *result) { return result; }
        int main(void)
        {
            pthread_t thread;
            TIMES(1500) pthread_create(&thread, NULL, start, NULL), pthread_join(thread, NULL);
        }""")
    assert (report.calls("start"), report.function("start")["untimed_calls"]) == (1500, 0)


def test_counts_survive_sigkill(lean):
    report = lean("int main(void) { TIMES(777777) tiny(); raise(SIGKILL); }", status=137)
    assert report.calls("tiny") == 777777


def test_calls_made_while_paused_are_not_counted(lean):
    report = lean("""
        OPAQUE void burst(void) { TIMES(100000) tiny(); }
        int main(void) { burst(); instprof_pause(); burst(); instprof_resume(); burst(); }""")
    assert report.calls("tiny") == 200000


def test_code_that_cannot_be_patched(lean):
    report = lean("""
        #include <errno.h>
        #include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/mman.h>
        int main(void)
        {
            struct sock_filter code[] = {
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 1),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
            if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
                prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}))
                return 1;
            TIMES(500000) tiny();
        }""")
    assert (report.function("tiny")["timed"], report.edge("main", "tiny")) == (False, 500000)
    assert report.warning_codes() == []


def test_recursion_is_counted_with_exact_edges(lean):
    report = lean("""
        OPAQUE int odd(int n);
        OPAQUE int even(int n) { sink++; int r = n ? odd(n - 1) : 1; sink++; return r; }
        OPAQUE int odd(int n) { sink++; int r = n ? even(n - 1) : 0; sink++; return r; }
        OPAQUE void down(int n) { if (n) down(n - 1); sink++; }
        int main(void) { TIMES(5000) { even(100); down(200); } }""")
    assert not any(report.function(name)["timed"] for name in ("even", "odd", "down"))
    for caller, callee, calls in [("main", "even", 5000), ("even", "odd", 250000),
                                  ("odd", "even", 250000), ("down", "down", 1000000)]:
        assert [(e["calls"], e["exact"]) for e in report.edges(caller, callee)] == [(calls, True)]


@pytest.mark.parametrize("depth", [3, 500])
def test_timed_call_lies_on_its_whole_counted_path(box, depth):
    program = box.compile(PRELUDE + """
        OPAQUE void rare(void) { usleep(1000); sink++; }
        OPAQUE void down(int n, int go) { if (n) down(n - 1, go); else if (go) rare(); sink++; }
        OPAQUE void outer(int go) { down(go ? %d : 1, go); sink++; }
        int main(void) { TIMES(100000) outer(0); outer(1); }""" % depth, "-O2", probes="optimized")
    profile = box.direct(program, flags=["--lean"])
    assert not box.report(profile).function("down")["timed"]
    stacks = box.instprof("export", "--format", "folded", profile).stdout
    paths = [line.rsplit(" ", 1)[0].split(";") for line in stacks.splitlines() if ";rare " in line]
    assert [path[path.index("main"):] for path in paths] == [
        ["main", "outer"] + ["down"] * (depth + 1) + ["rare"]]


@pytest.mark.parametrize("calls_before, level", [(0, 0), (100000, 0), (0, 200)])
def test_deep_recursion_over_a_named_function_is_timed_to_spare_walks(box, calls_before, level):
    program = box.compile(PRELUDE + """
        OPAQUE void down(int n, int go)
        { if (n == %d) TIMES(go) tiny(); if (n) down(n - 1, go); sink++; }
        int main(void) { TIMES(%d) down(0, 0); TIMES(100) down(300, 100); }"""
                          % (level, calls_before), "-O2", probes="optimized")
    report = box.report(box.direct(program, flags=["--lean", "--timed", "tiny"]))
    down = report.function("down")
    assert down["calls"] == calls_before + 100 * 301
    assert down["calls"] - down["untimed_calls"] > 70 * 301
    assert [(e["calls"], e["exact"]) for e in report.edges("down", "tiny")] == [(10000, True)]


def test_calls_from_unlikely_code_keep_their_caller(lean):
    report = lean("""
        OPAQUE __attribute__((cold)) void unlikely(void) { sink++; }
        OPAQUE void host(long i) { if (i % 4 == 3) { unlikely(); sink += 3; } sink++; }
        int main(void) { TIMES(400000) host(i); }""")
    assert [(e["calls"], e["exact"]) for e in report.edges("host", "unlikely")] == [(100000, True)]


def test_a_jump_out_of_a_timed_call_closes_its_counted_callers(lean):
    report = lean("""
        #include <setjmp.h>
        static jmp_buf back;
        OPAQUE void fail(void) { _longjmp(back, 1); }
        OPAQUE void check(int bad) { if (bad) fail(); sink++; }
        OPAQUE void guarded(int bad) { if (!_setjmp(back)) check(bad); sink++; }
        int main(void) { TIMES(100000) guarded(0); guarded(1); usleep(200000); }""")
    assert report.edge("check", "fail") == 1
    assert report.function("main")["exclusive_ns"] > 190e6


def test_timed_keeps_a_function_timed(box):
    program = box.compile(PRELUDE + """
        OPAQUE void other(void) { sink++; }
        int main(void) { TIMES(100000) { tiny(); other(); } }""", "-O2", probes="optimized")
    report = box.report(box.record(program, flags=["--lean", "--timed", "ti*", "--timed", "typo"]))
    assert (report.function("tiny")["timed"], report.function("other")["timed"]) == (True, False)
    assert ["typo" in warning["message"] for warning in report["warnings"]] == [True]


def test_a_wait_that_no_collector_saw_is_told_of(box):
    program = box.compile(PRELUDE + """
        OPAQUE void nap(int us) { if (us) usleep(us); sink++; }
        int main(void) { TIMES(300000) nap(0); nap(100000); }""",
                          "-O2", probes="optimized")

    def warnings(*flags):
        report = box.report(box.direct(program, flags=["--lean", *flags]))
        return [each["message"] for each in report["warnings"] if each["code"] == "waits-unseen"]

    message, = warnings()
    assert "waiting in main may belong to" in message and "'instprof record --lean'" in message
    assert not warnings("--timed", "nap")


def test_the_timer_is_invisible_to_the_program(lean):
    report = lean("""
        #include <errno.h>
        #include <poll.h>
        static volatile int caught;
        OPAQUE void catch(int number) { caught++; }
        OPAQUE void *wait_for_ever(void *unused) { for (;;) { tiny(); pthread_testcancel(); } }
        OPAQUE void after_cancel(void) { TIMES(30000000) tiny(); }
        int main(void)
        {
            struct sigaction seen;
            sigset_t all, pending;
            for (int number = 1; number <= SIGRTMAX; number++) {
                if (sigaction(number, NULL, &seen) == 0 && seen.sa_handler > SIG_IGN)
                    return 1;
                signal(number, catch);
            }
            TIMES(200) {
                spin(300000);
                if (poll(NULL, 0, i % 20 == 0) != 0 || usleep(1) != 0)
                    return 2;
            }
            sigfillset(&all);
            sigprocmask(SIG_SETMASK, &all, NULL);
            pthread_t thread;
            pthread_create(&thread, NULL, wait_for_ever, NULL);
            spin(20000000);
            pthread_cancel(thread);
            pthread_join(thread, NULL);
            while (clock() < CLOCKS_PER_SEC / 2)
                after_cancel();
            sigpending(&pending);
            return caught || !sigisemptyset(&pending) ? 3 : 0;
        }""")
    assert report["sampling"]["source"] == "timer"
    assert report["sampling"]["samples"] > 40  # Of 50 or more ticks, most after the cancellation.
