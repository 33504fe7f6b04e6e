"""No wait shows as work, no work as a wait, and none of instprof's time as the program's."""

import os
import time

import pytest
from support import cpu_ns

COMMON = """
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>
#define UNPROBED __attribute__((no_instrument_function))
UNPROBED static long cpu_ms(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
UNPROBED static void burn(long ms) {
    for (long end = cpu_ms(CLOCK_THREAD_CPUTIME_ID) + ms; cpu_ms(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 10000; i++) continue;
}
"""
# One thread waits and one computes, both without events, while the first ticks.
SERVER = COMMON + """
void *idle(void *unused) { pause(); return unused; }
void *busy(void *unused) { burn(1000000); return unused; }
void tick(void) { usleep(5000); }
int main(int count, char **words) {
    pthread_t thread;
    clockid_t clock;
    pthread_create(&thread, NULL, idle, NULL);
    pthread_create(&thread, NULL, busy, NULL);
    pthread_getcpuclockid(thread, &clock);
    while (cpu_ms(clock) < 400) tick();
    printf("%ld\\n", cpu_ms(clock));
    fflush(stdout);
    if (count > 1) pause();
    raise(SIGKILL);
}"""
TINY_CALLS = COMMON + """
void tiny(void) {}
void *work(void *unused) { for (int i = 0; i < 8000000; i++) tiny(); return unused; }
int main(int count, char **words) {
    pthread_t thread;
    if (count > 1) pthread_create(&thread, NULL, work, NULL), pthread_join(thread, NULL);
    else work(NULL);
}"""
LAUNCHERS = ["direct", "record"]


def on_one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


@pytest.fixture
def rival(box):
    """Keeps the core of on_one_core() busy."""
    with box.start("sh", "-c", "while :; do :; done", preexec_fn=on_one_core):
        yield


@pytest.mark.parametrize("flags", [[], ["--lean"]], ids=["timed", "lean"])
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_threads_without_events_in_a_killed_process(box, launcher, flags):
    program = box.compile(SERVER, "-pthread")
    report = box.report(getattr(box, launcher)(program, flags=flags, status=137))
    assert report.function("idle")["exclusive_ns"] > 300e6
    assert cpu_ns(report.function("idle")) < 30e6
    assert 280e6 < cpu_ns(report.function("busy")) < 600e6
    assert not report["warnings"]


@pytest.mark.parametrize("launcher", [[], ["instprof", "record"]], ids=LAUNCHERS)
def test_threads_without_events_in_a_live_report(box, launcher):
    program = box.compile(SERVER, "-pthread")
    with box.start(*launcher, program, "stay", env={"INSTPROF_OUTPUT": "p"}) as server:
        burnt_ns = int(server.stdout.readline()) * 1e6
        time.sleep(0.3)
        report = box.report("p")
    assert report.function("main")["exclusive_ns"] > 250e6
    assert cpu_ns(report.function("main")) + cpu_ns(report.function("idle")) < 40e6
    assert cpu_ns(report.function("busy")) > 0.8 * burnt_ns


def test_a_waiting_thread_does_not_dilute_the_slowdown(box):
    profile = box.record(box.compile(TINY_CALLS, "-pthread"), "in a thread")
    report = box.report(profile)
    tid = max(report["threads"], key=lambda thread: thread["calls"])["tid"]
    worker = box.report("--thread", tid, profile)
    assert worker.names() == ["tiny", "work"] and worker["slowdown"] > 1.2
    assert report["slowdown"] == pytest.approx(worker["slowdown"], rel=0.25)


@pytest.mark.parametrize("flags", [[], ["--summary"]], ids=["events", "summary"])
def test_preemption_is_told_from_blocking(box, rival, flags):
    program = box.compile(COMMON + """
        void computing(void) { burn(150); }
        void sleeping(void) { usleep(200000); }
        void both(void) { burn(150); usleep(400000); }
        int main(void) { computing(); sleeping(); both(); }""")
    report = box.report(box.record(program, flags=flags, preexec_fn=on_one_core))
    computing, sleeping, both = map(report.function, ["computing", "sleeping", "both"])
    assert computing["exclusive_preempted_ns"] > 0.9 * computing["exclusive_off_cpu_ns"] > 20e6
    assert sleeping["exclusive_preempted_ns"] < 0.2 * sleeping["exclusive_off_cpu_ns"]
    assert both["exclusive_preempted_ns"] > 10e6
    assert 140e6 < cpu_ns(computing) < 170e6 and not report["warnings"]


def test_a_sleep_among_brief_preemptions_stays_with_the_sleeper(box):
    # A thread that wakes often takes the core many times, for far less than a turn.
    program = box.compile(COMMON + """
        UNPROBED static void *wake(void *unused) { for (;;) usleep(200); }
        void work(void) { for (volatile int i = 0; i < 100; i++) continue; }
        void nap(int i) { if (i % 400000 == 399999) usleep(150000); }
        int main(void) {
            pthread_create(&(pthread_t){0}, NULL, wake, NULL);
            for (int i = 0; i < 1600000; i++) work(), nap(i);
        }""", "-pthread")
    report = box.report(box.record(program, flags=["--lean"], preexec_fn=on_one_core))
    nap = report.function("nap")
    assert nap["exclusive_off_cpu_ns"] - nap["exclusive_preempted_ns"] > 400e6


def test_preemption_of_probes_goes_out_with_them(box, rival):
    profile = box.direct(box.compile(TINY_CALLS, "-pthread"), preexec_fn=on_one_core)
    report, raw = box.report(profile), box.report("--raw", profile)["totals"]
    assert raw["exclusive_ns"] == report["totals"]["exclusive_ns"] + report["overhead_ns"]
    assert raw["exclusive_preempted_ns"] > 0.1 * raw["exclusive_ns"]
    # The program keeps about the share of the waiting that it had of the running.
    kept = report["totals"]["exclusive_off_cpu_ns"] / raw["exclusive_off_cpu_ns"]
    assert kept < cpu_ns(report["totals"]) / cpu_ns(raw) + 0.15
    assert report["slowdown"] == pytest.approx(cpu_ns(raw) / cpu_ns(report["totals"]), rel=0.01)


@pytest.mark.parametrize("words", [[], ["rival"]], ids=["alone", "rival"])
def test_the_collector_leaves_a_busy_thread_its_core(box, words):
    # The program tells how much its parent, the collector, wrote meanwhile, and how much it did.
    program = box.compile(COMMON + """
        UNPROBED static long written(int pid) {
            char path[32];
            long bytes = -1;
            sprintf(path, "/proc/%d/io", pid);
            fscanf(fopen(path, "r"), "rchar: %*d wchar: %ld", &bytes);
            return bytes;
        }
        UNPROBED static void *spin(void *unused) { burn(1000000); return unused; }
        void tiny(void) {}
        int main(int count, char **words) {
            pthread_t rival;
            if (count > 1) pthread_create(&rival, NULL, spin, NULL);
            for (int i = 0; i < 2000000; i++) tiny();
            long before = written(getppid()), own = written(getpid());
            for (int i = 0; i < 20000000; i++) tiny();
            printf("%ld %ld", written(getppid()) - before, written(getpid()) - own);
        }""", "-pthread")
    done = box.instprof("record", "-o", "p", program, *words, preexec_fn=on_one_core)
    collector_bytes, own_bytes = map(int, done.stdout.split())
    assert collector_bytes < 0.1 * own_bytes
    assert box.report("p").calls("tiny") == 22000000


def test_the_collector_still_writes_for_a_slow_thread_on_its_core(box):
    program = box.compile(COMMON + """
        #include <sys/resource.h>
        void step(void) { for (volatile int i = 0; i < 200; i++) cpu_ms(CLOCK_MONOTONIC); }
        int main(void) {
            setrlimit(RLIMIT_NOFILE, &(struct rlimit){0});
            for (int i = 0; i < 100000; i++) step();
        }""")
    box.instprof("record", "-o", "p", program, preexec_fn=on_one_core)
    report = box.report("p")
    assert report["complete"] and report.calls("step") == 100000


def test_short_waits_that_pass_for_running_give_a_warning(box):
    program = box.compile(COMMON + """
        void nap(void) { nanosleep(&(struct timespec){.tv_nsec = 15000}, NULL); }
        int main(void) {
            prctl(PR_SET_TIMERSLACK, 1);
            for (int i = 0; i < 20000; i++) nap();
            printf("%ld", cpu_ms(CLOCK_THREAD_CPUTIME_ID));
        }""")
    kernel_ns = int(box.instprof("record", "-o", "p", program).stdout) * 1e6
    report = box.report("--raw", "p")
    # How many of the waits stay short depends on the machine.
    excess_ns = cpu_ns(report["totals"]) - 1.15 * kernel_ns
    if abs(excess_ns - 50e6) > 20e6:
        assert ("cpu-time-disagrees" in report.warning_codes()) == (excess_ns > 50e6)


def test_time_that_is_left_out_on_purpose_gives_no_warning(box):
    program = box.compile(COMMON + """
        #include <instprof.h>
        UNPROBED void *unprobed(void *unused) { burn(120); return unused; }
        void *worker(void *unused) { burn(120); return unused; }
        void chosen(void) { burn(10); }
        int main(void) {
            pthread_t threads[2];
            pthread_create(&threads[0], NULL, unprobed, NULL);
            pthread_create(&threads[1], NULL, worker, NULL);
            for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
            instprof_pause(); chosen(); burn(120); instprof_resume();
            chosen();
        }""", "-pthread")
    whole, only = box.record(program), box.direct(program, flags=["--only=chosen"])
    for arguments in [whole], [only], ["--from", "60ms", whole], ["--hide", "worker", whole]:
        assert box.report(*arguments).warning_codes() == ["paused"]
    # Its wait for the threads ends at the pause, with no event of its own.
    assert cpu_ns(box.report(whole).function("main")) < 30e6


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_thread_has_its_last_name(box, launcher):
    program = box.compile(COMMON + """
        static _Atomic int named;
        void *ends(void *unused) { prctl(PR_SET_NAME, "ended"); return unused; }
        void *stays(void *unused) { prctl(PR_SET_NAME, "fifteen-letters"); named = 1; pause(); }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, NULL, ends, NULL);
            pthread_join(thread, NULL);
            pthread_create(&thread, NULL, stays, NULL);
            while (!named) usleep(100);
            prctl(PR_SET_NAME, "first");
            exit(0);
        }""", "-pthread")
    profile = getattr(box, launcher)(program)
    names = [thread["name"] for thread in box.report(profile)["threads"]]
    assert sorted(names) == ["ended", "fifteen-letters", "first"]
    assert box.report("--thread", "fifteen*", profile).names() == ["stays"]
