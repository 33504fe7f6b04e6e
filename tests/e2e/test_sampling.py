"""Samples give counted functions and unprobed code their time. A loaded machine must not matter, so
the programs run by their CPU clock, and the tests look at wide gaps in CPU time."""

import csv
import io
import resource
import shutil
import time

import pytest
from support import Box, Json, Report, Word, cpu_ns

CLOCK_MONOTONIC_COARSE = 6

PROGRAM = r"""
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#define OPAQUE __attribute__((noinline))
#define TIMES(n) for (int i = 0; i < (n); i++)
char from[4096], to[4096];
volatile size_t size = sizeof(to);
OPAQUE void copy(void) { memcpy(to, from, size); __asm__ volatile("" ::: "memory"); }
OPAQUE void work(long n) { while (n--) __asm__ volatile("" : "+r"(n)); }
OPAQUE void light(void) { TIMES(2000) work(20); }
OPAQUE void heavy(void) { TIMES(2000) work(600); }
OPAQUE void copies(void) { TIMES(10000) copy(); }
OPAQUE void *request(void *unused) { heavy(); return unused; }
int main(int count, char **words)
{
    while (clock() < CLOCKS_PER_SEC * 6 / 10) {
        pthread_t thread;
        if (count == 1) {
            light();
            heavy();
            copies();
        } else if (pthread_create(&thread, NULL, request, words) || pthread_join(thread, NULL)) {
            return 1;
        }
    }
}
"""

# Like a distribution's libc: only exported names are left, and an ifunc picks the code that runs.
LIBRARY = r"""
#define SPIN for (long n = 100000; n--;) __asm__ volatile("" : "+r"(n))
void neighbour(void) {}
__attribute__((noinline)) static void helper(void) { SPIN; }
void outer(void) { helper(); __asm__ volatile(""); }
static void __chosen_fast(void) { SPIN; __asm__ volatile("nop"); }
static void *choose(void) { return __chosen_fast; }
void chosen(void) __attribute__((ifunc("choose")));
void plain(void) { SPIN; __asm__ volatile("nop; nop"); }
"""


def unprobed(report: Report) -> dict[str, Json]:
    return {code["name"]: code for code in report["unprobed"]}


@pytest.fixture(scope="module")
def program(module_box):
    return module_box.compile(PROGRAM, "-O2", "-pthread", probes="optimized")


@pytest.fixture(scope="module")
def profile(module_box, program):
    return module_box.record(program, flags=["--lean"])


def check_shares(report: Report) -> None:
    whole = cpu_ns(report["totals"])
    work, copy = report.function("work"), report.function("copy")
    assert not work["timed"] and work["p50_ns"] is None
    assert cpu_ns(work) + cpu_ns(copy) > 0.7 * whole
    assert 0 < work["exclusive_margin_ns"] < work["exclusive_ns"]
    (light,), (heavy,) = report.edges("light", "work"), report.edges("heavy", "work")
    assert light["calls"] == heavy["calls"] and cpu_ns(heavy) > 3 * cpu_ns(light)
    assert sum(f["exclusive_ns"] for f in report["functions"]) == report["totals"]["exclusive_ns"]
    assert sum(f["self_ns"] for f in report["functions"] + report["unprobed"]) == whole
    memcpy = unprobed(report)["memcpy"]
    assert memcpy["module"].startswith("libc.so") and memcpy["callers"][0]["id"] == copy["id"]
    assert memcpy["self_ns"] > copy["self_ns"]


def test_counted_functions_have_their_time(module_box, profile):
    check_shares(module_box.report(profile))


def record_by_timer(box: Box, refuse_perf: Word, *command: Word) -> Report:
    box.run(refuse_perf, "instprof", "record", "--lean", "-o", "timed", *command)
    report = box.report("timed")
    assert report["sampling"]["source"] == "timer"
    return report


def test_the_timer_gives_the_same(box, program, refuse_perf):
    check_shares(record_by_timer(box, refuse_perf, program))


def test_a_summary_keeps_the_samples(box, program):
    check_shares(box.report(box.record(program, flags=["--lean", "--summary"])))


def test_no_samples_no_time(box, program):
    report = box.report(box.record(program, flags=["--lean", "--sample-rate", "0"]))
    work = report.function("work")
    assert report["sampling"] is None and report["unprobed"] == []
    assert (work["exclusive_ns"], work["self_ns"], work["exclusive_margin_ns"]) == (0, None, None)


def test_a_timer_that_cannot_start_gives_a_warning(box, program):
    profile = box.direct(program, flags=["--lean"],
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_SIGPENDING, (0, 0)))
    assert "no sample was taken" in box.instprof("report", profile).stderr


def test_a_thread_for_each_request(box, program, refuse_perf):
    report = record_by_timer(box, refuse_perf, program, "threads")
    assert report["sampling"]["samples"] < len(report["threads"])
    # A thread's only sample stands for a tick, however early it comes.
    assert report["sampling"]["period_ns"] > 0.9e9 * time.clock_getres(CLOCK_MONOTONIC_COARSE)
    assert cpu_ns(report.function("work")) > 0.7 * cpu_ns(report.function("request"), "inclusive")
    assert sum(t["exclusive_ns"] for t in report["threads"]) == report["totals"]["exclusive_ns"]


def test_a_counted_function_under_an_unprobed_host_has_its_time(box, refuse_perf):
    program = box.compile("""
        #include <instprof.h>
        #include <time.h>
        __attribute__((noinline)) void work(long n) { while (n--) __asm__ volatile("" : "+r"(n)); }
        __attribute__((noinline)) void entry(void) { work(400); __asm__ volatile(""); }
        INSTPROF_SKIP int main(void)
        {
            while (clock() < CLOCKS_PER_SEC / 2)
                for (int i = 0; i < 10000; i++)
                    entry();
        }""", "-O2", probes="optimized")
    by_perf = box.report(box.record(program, flags=["--lean"]))
    for report in by_perf, record_by_timer(box, refuse_perf, program):
        assert not report.function("entry")["timed"]
        assert 0.3e9 < cpu_ns(report.edges("entry", "work")[0]) < 0.7e9


def test_short_resumed_stretches_keep_their_samples(box):
    program = box.compile("""
        #include <instprof.h>
        #include <time.h>
        #include <unistd.h>
        __attribute__((noinline)) void work(long n) { while (n--) __asm__ volatile("" : "+r"(n)); }
        int main(void)
        {
            for (int round = 0; round < 100; round++) {
                instprof_resume();
                for (clock_t end = clock() + CLOCKS_PER_SEC / 400; clock() < end;)
                    for (int i = 0; i < 100; i++)
                        work(400);
                instprof_pause();
                usleep(10000);
            }
        }""", "-O2", probes="optimized")
    sampling = box.report(box.record(program, flags=["--lean", "--sample-rate", 1000]))["sampling"]
    assert sampling["samples"] * sampling["period_ns"] > 0.15e9


def test_time_in_the_kernel_stays_with_its_caller(box, refuse_perf):
    program = box.compile("""
        #include <fcntl.h>
        #include <time.h>
        #include <unistd.h>
        char bytes[1 << 15];
        __attribute__((noinline)) void work(long n) { while (n--) __asm__ volatile("" : "+r"(n)); }
        __attribute__((noinline)) int get(int fd) { return read(fd, bytes, sizeof(bytes)) > 0; }
        int main(void)
        {
            for (int fd = open("/dev/zero", O_RDONLY); clock() < CLOCKS_PER_SEC / 2;)
                for (int i = 0; i < 1000 && get(fd); i++)
                    work(30);
        }""", "-O2", probes="optimized")
    by_perf = box.report(box.record(program, flags=["--lean"]))
    for report in by_perf, record_by_timer(box, refuse_perf, program):
        assert cpu_ns(report.function("get")) > 3 * cpu_ns(report.function("work"))


def test_views_and_exports(module_box, profile):
    box = module_box
    report = box.report(profile)
    work_ns = report.function("work")["exclusive_ns"]
    tree = box.json("tree", profile)["nodes"]
    assert sum(node["exclusive_ns"] for node in tree if node["name"] == "work") == work_ns
    table = box.instprof("export", "--format", "csv", "-o", "-", profile).stdout
    rows = {row["name"]: row for row in csv.DictReader(io.StringIO(table))}
    assert int(rows["work"]["exclusive_ns"]) == work_ns
    hidden = box.report(profile, "--hide", "work")
    assert cpu_ns(hidden.function("heavy")) > 0.7 * cpu_ns(report.function("work"))

    text = box.instprof("report", "-f", "memcpy", profile).stdout
    assert "from copy" in text and "heavy" not in text
    assert "memcpy" in box.instprof("report", "-f", "copy", profile).stdout
    lines = box.instprof("report", "--by", "module", profile).stdout.splitlines()
    assert len({line.index(f" {name}") for line in lines for name in ("memcpy", "work")
                if line.endswith(f" {name}")}) == 1
    groups = box.report(profile, "--by", "module")["groups"]
    (libc,) = (group for group in groups if "/libc.so" in group["name"])
    assert cpu_ns(libc) >= unprobed(report)["memcpy"]["self_ns"]
    assert sum(group["exclusive_ns"] for group in groups) == report["totals"]["exclusive_ns"]


@pytest.mark.parametrize("flags, mode, by_timer", [
    ([], [], False), (["-fno-plt"], [], False), ([], ["--summary"], False),
    ([], [], True), ([], ["--summary"], True),
], ids=["plt", "no-plt", "summary", "timer", "timer-summary"])
def test_names_in_a_stripped_library_outlast_it(box, flags, mode, by_timer, refuse_perf):
    library = box.write("lib/code.c", LIBRARY).parent
    box.run("gcc", "-O2", "-fno-toplevel-reorder", "-shared", "-fPIC", "-s", "code.c", "-o",
            "libcode.so", cwd=library)
    program = box.compile("""
        #include <time.h>
        void outer(void), chosen(void), plain(void);
        int main(void) { while (clock() < CLOCKS_PER_SEC / 3) { outer(); chosen(); plain(); } }
        """, "-O2", *flags, f"-L{library}", "-lcode", f"-Wl,-rpath,{library}")
    profile = box.unused("profile")
    box.run(*([refuse_perf] if by_timer else []), "instprof", "record", "--sample", *mode,
            "-o", profile, program)
    shutil.rmtree(library)
    shutil.rmtree(profile / "symbols")
    program.unlink()
    report = box.report(profile)
    names = {code["name"] for code in report["unprobed"] if code["module"] == "libcode.so"}
    assert names - {"outer", "(unnamed)"} == {"(in outer)", "chosen", "plain"}
    assert "module-missing" not in report.warning_codes()
