"""--counters gives perf's events to the right functions and paths."""

import contextlib
import errno
import os
import platform
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from browser import start_browser
from counting import (COUNT_FAULTS, FAULTS, FLAGS, SCALE, SOURCES, about, build_probed, export_csv,
                      own, whole)
from support import BIN, cpu_ns, need_perf, perf_counts, wait_until

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
PARANOIA = Path("/proc/sys/kernel/perf_event_paranoid")

needs_patching = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")

SWITCHES = """
#define _GNU_SOURCE
#include <sched.h>
#include <unistd.h>
void nap(void) { usleep(2000); }
void hop(int cpu) {
    cpu_set_t one = {0};
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}
int main(void) {
    cpu_set_t all;
    sched_getaffinity(0, sizeof all, &all);
    int cpus[2], found = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
        if (CPU_ISSET(cpu, &all)) cpus[found++] = cpu;
    for (int i = 0; i < 20; i++) hop(cpus[i % found]);
    for (int i = 0; i < 40; i++) nap();
}
"""
FILL = """
#include <sys/mman.h>
#include <unistd.h>
__attribute__((noipa)) void put(char *at) { *at = 1; __asm__ volatile(".nops 16" ::: "memory"); }
int main(void) {
    long size = 4000 * sysconf(_SC_PAGESIZE);
    char *pages = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, size, MADV_NOHUGEPAGE);
    for (long at = 0; at < size; at += 64) put(pages + at);
}
"""
SPIN = """
#include <time.h>
void spin(void) { while (clock() < CLOCKS_PER_SEC / 5) for (volatile int i = 0; i < 100000; i++); }
int main(void) { spin(); }
"""


@pytest.fixture(scope="module")
def with_perf():
    need_perf()


pytestmark = [pytest.mark.usefixtures("with_perf"), pytest.mark.xdist_group("counters")]


@pytest.fixture(scope="module")
def probed(module_box):
    return build_probed(module_box)


@pytest.fixture(scope="module")
def native(module_box):
    module_box.run("gcc", *FLAGS, SOURCES / "known_faults.c", "-o", "native")
    return module_box.path / "native"


@pytest.fixture(scope="module")
def pretend_pmu(module_box):
    module_box.run("gcc", "-D_GNU_SOURCE", "-shared", "-fPIC", SOURCES / "pretend_pmu.c", "-o",
                   "pmu.so", "-ldl")
    return {"LD_PRELOAD": module_box.path / "pmu.so"}


def check_faults(report):
    assert {name: own(report.function(name)) for name in FAULTS} == about(FAULTS)
    assert whole(report.function("burst")) == about(4 * SCALE)
    assert whole(report.function("scatter")) == about(SCALE)
    assert whole(report.function("work")) == about(7 * SCALE)
    assert whole(report.edges("worker", "touch")[0]) == about(SCALE)
    assert own(report.edges("scatter", "poke")[0]) == about(SCALE)
    assert own(report.function("calm")) <= 1
    assert sum(map(own, report["functions"])) == own(report["totals"]) == about(8 * SCALE)
    assert sorted(map(own, report["threads"])) == about([SCALE, 7 * SCALE])
    assert "counters-lost" not in report.warning_codes()


@pytest.mark.parametrize("flags", [
    "", "--lean", "--lean --sample-rate 0", "--summary", "--lean --summary",
    "--summary --max-paths 2", "--lean --summary --max-paths 2"])
def test_faults_go_to_their_functions(box, probed, flags):
    report = box.report(box.record(probed, SCALE, flags=[*COUNT_FAULTS, *flags.split()]))
    check_faults(report)
    assert (report["sampling"] is not None) == ("--lean" in flags and "rate" not in flags)
    assert (report.function("poke")["untimed_calls"] > 0) == ("--lean" in flags)


@needs_patching
def test_a_patched_program(box, native):
    report = box.report(box.record(native, SCALE, flags=[*COUNT_FAULTS, "--patch"]))
    check_faults(report)
    assert report.function("poke")["untimed_calls"]


@needs_patching
def test_a_fault_at_a_counted_function_s_first_instruction(box):
    (box.path / "fill.c").write_text(FILL)
    box.run("gcc", *FLAGS, "fill.c", "-o", "fill")
    report = box.report(box.record(box.path / "fill", flags=[*COUNT_FAULTS, "--patch"]))
    assert report.function("put")["untimed_calls"] and own(report.function("put")) == about(4000)
    assert cpu_ns(report.function("put")) > cpu_ns(report.function("main"))


@contextlib.contextmanager
def waiting(box, *command):
    with box.start(*command, SCALE, "wait", stdin=subprocess.PIPE) as process:
        assert process.stdout.readline() == "waiting\n"
        yield process


def answer(process, key="\n"):
    process.stdin.write(key)
    process.stdin.flush()
    assert process.stdout.readline() == "waiting\n"


@needs_patching
def test_attach(box, native):
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if yama.exists() and int(yama.read_text()) > (2 if os.geteuid() == 0 else 0):
        pytest.skip("ptrace is forbidden")
    with waiting(box, native) as program:
        def is_recorded():
            answer(program, "?")
            return '"await_key"' in box.instprof("report", "--json", "out", status=None).stdout

        command = BIN / "instprof", "attach", *COUNT_FAULTS, "-o", "out", program.pid
        with box.start(*command) as attach:
            wait_until(is_recorded, "the attach")
            answer(program)
            attach.send_signal(signal.SIGINT)
            assert attach.wait() == 0
    check_faults(box.report("out"))


def record_with_a_stall(box, program):
    with waiting(box, BIN / "instprof", "record", *COUNT_FAULTS, "-o", "out", program) as record:
        record.send_signal(signal.SIGSTOP)
        answer(record)
        record.send_signal(signal.SIGCONT)
        record.communicate("\n")
    return box.report("out")


def test_coarser_samples_stand_in_while_the_collector_stalls(box, probed):
    report = record_with_a_stall(box, probed)
    check_faults(report)
    assert report["counter_events"][0]["step"] > 1
    assert "bursts in steps of" in " ".join(box.instprof("report", "out").stdout.split())


def test_faults_that_nothing_stands_in_for_leave_a_warning(box):
    program = box.compile("""
        #include <pthread.h>
        #include <stdio.h>
        #include <sys/mman.h>
        void *brief(void *unused) {
            for (int i = 0; i < 10; i++)
                *(char *)mmap(0, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
            return unused;
        }
        void await_line(void) { puts("waiting"); fflush(stdout); getchar(); }
        int main(void) {
            await_line();
            for (int i = 0; i < 400; i++) {
                pthread_t thread;
                pthread_create(&thread, NULL, brief, NULL);
                pthread_join(thread, NULL);
            }
            await_line();
        }""", "-pthread")
    report = record_with_a_stall(box, program)
    assert "counters-lost" in report.warning_codes() or own(report["totals"]) == about(4000)


def test_a_killed_collector_leaves_a_warning(box, probed):
    with waiting(box, BIN / "instprof", "record", *COUNT_FAULTS, "-o", "out", probed) as record:
        assert "counters-lost" not in box.report("out").warning_codes()
        record.kill()
        record.communicate("\n\n")
    assert "counters-lost" in box.report("out").warning_codes()


def test_the_runtimes_faults_go_to_no_function(box):
    functions = [f"f{number}" for number in range(300)]
    source = "".join(f"void {name}(void) {{}}\n" for name in functions)
    calls = "".join(f"{name}();" for name in functions)
    program = box.compile(source + "int main(void) { for (int i = 0; i < 999; i++) {%s} }" % calls)
    for flags in [], ["--lean"]:
        assert own(box.report(box.record(program, flags=[*COUNT_FAULTS, *flags]))["totals"]) <= 8


def test_each_process_of_a_script_has_its_own(box, probed):
    profile = box.record("sh", "-c", f"{probed} 100; {probed} 300", flags=COUNT_FAULTS)
    assert list(map(own, box.report(profile)["processes"])) == about([800, 2400])


def test_a_forked_child_counts_and_a_pause_does_not(box):
    program = box.compile("""
        #include <instprof.h>
        #include <sys/mman.h>
        #include <sys/wait.h>
        #include <unistd.h>
        void touch(long pages) {
            long size = sysconf(_SC_PAGESIZE);
            char *at = mmap(0, pages * size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            madvise(at, pages * size, MADV_NOHUGEPAGE);
            while (pages--) at[pages * size] = 1;
        }
        void in_child(void) { touch(500); }
        int main(void) {
            if (!fork()) return in_child(), 0;
            wait(0);
            instprof_pause();
            touch(400);
            instprof_resume();
            touch(300);
        }""")
    report = box.report(box.record(program, flags=COUNT_FAULTS))
    assert whole(report.function("in_child")) == about(500)
    assert whole(report.edges("main", "touch")[0]) == about(300)
    assert own(report.function("main")) < 100


def check_switches(report):
    # A thread may also be preempted, any number of times.
    assert own(report.function("nap"), "cs") >= 38
    assert own(report.function("nap"), "migrations") == 0
    if len(os.sched_getaffinity(0)) > 1:
        assert 18 <= own(report.function("hop"), "migrations") <= 22


def test_switches_and_migrations(box):
    flags = ["--counters", "cs", "--counters", "migrations"]
    check_switches(box.report(box.record(box.compile(SWITCHES), flags=flags)))


def test_a_user_who_may_not_see_the_kernel(box, probed):
    if os.geteuid() != 0:
        pytest.skip("only root can change user")
    if int(PARANOIA.read_text()) != 2:
        pytest.skip("perf_event_paranoid is not 2")
    with tempfile.TemporaryDirectory() as name:
        shared = Path(name)
        shared.chmod(0o777)
        for part in "bin/instprof", "runtime/libinstprof.so":
            (shared / part).parent.mkdir()
            shutil.copy(BIN.parent / part, shared / part)
        (shared / "runtime/include/wrapper").mkdir(parents=True)

        def record(program, *arguments, flags):
            box.run(shared / "bin/instprof", "record", "--force", "-o", "out", *flags,
                    shutil.copy(program, shared), *arguments, cwd=shared, **NOBODY)
            return box.report(shared / "out")

        report = record(probed, SCALE, flags=[*COUNT_FAULTS, "--lean"])
        check_faults(report)
        assert report["counter_events"][0]["user_only"]
        assert "counters-user-only" in report.warning_codes()
        report = record(box.compile(SWITCHES), flags=["--counters", "cs,migrations"])
        check_switches(report)
        assert "counters-without-stacks" in report.warning_codes()


def test_launches_with_different_counters(box, probed):
    for flags in COUNT_FAULTS, ["--append"]:
        box.instprof("record", *flags, "-o", "out", probed, 100)
    report = box.report("out")
    assert own(report["totals"]) == about(800) and "counters-partial" in report.warning_codes()


def check_refusal(box, probed, events, *phrases, **options):
    done = box.instprof("record", "--counters", events, "-o", "out", probed, 1, "wait", status=125,
                        **options)
    assert all(phrase in done.stderr for phrase in phrases), done.stderr
    assert not done.stdout and not (box.path / "out").exists()


@pytest.mark.parametrize("events, phrase", [
    ("cs,page-fualts", "no event 'page-fualts'\nhint: did you mean 'page-faults'?"),
    ("cs,", "no event ''"),
    ("cs,context-switches", "context-switches twice"),
    ("cs,faults,cycles,branches,migrations,task-clock,minor-faults", "at most 6")])
def test_a_bad_list_is_refused(box, probed, events, phrase):
    check_refusal(box, probed, events, phrase)


def test_what_the_machine_refuses_is_named(box, probed, pretend_pmu):
    check_refusal(box, probed, "cs,cache-misses", "cannot count cache-misses", "not that one",
                  env=pretend_pmu)
    check_refusal(box, probed, "cycles", "cannot count cycles", "no hardware counters",
                  env=pretend_pmu | {"PMU_ERRNO": errno.ENOENT})
    check_refusal(box, probed, "cs", "cannot count cs", "not permitted",
                  env=pretend_pmu | {"PMU_ERRNO": errno.EPERM})
    check_refusal(box, probed, "cs", "ulimit -n",
                  env=pretend_pmu | {"PMU_ERRNO_LATE": errno.EMFILE})


def test_multiplexed_counts_are_scaled_and_marked(box, pretend_pmu):
    profile = box.record(box.compile(SPIN), flags=["--counters", "cycles,instructions"],
                         env=pretend_pmu)
    report = box.report(profile)
    assert [event["scaled"] for event in report["counter_events"]] == [False, True]
    assert report["counter_events"][1]["running_share"] == about(0.5)
    assert "counters-scaled" in report.warning_codes()
    spin = report.function("spin")
    rate = spin["counter_ratios"]["instructions_per_cycle"]["exclusive"]
    assert rate == pytest.approx(own(spin, "instructions") / own(spin, "cycles"), rel=1e-3)
    assert rate == pytest.approx(2, rel=0.25)
    assert float(export_csv(box, profile)["spin"]["instructions_per_cycle"]) == about(rate)
    text = " ".join(box.instprof("report", "--flat", profile).stdout.split())
    assert f" {own(spin, 'cycles'):,} ~{own(spin, 'instructions'):,} ~{rate:.2f} " in text

    box.instprof("export", "-o", "page.html", "-f", "spin", profile)
    with start_browser() as browser:
        browser.open(box.path / "page.html")
        assert "cycles instructions (scaled) IPC" in " ".join(browser.texts("#functions th"))
        assert any(f"{own(spin, 'cycles'):,}" in row and f"{rate:.2f}" in row
                   for row in browser.rows("#functions"))


def test_hardware_events(box):
    if not perf_counts("instructions"):
        pytest.skip("there is no PMU")
    flags = ["--counters", "cycles,instructions,branches,branch-misses"]
    report = box.report(box.record(box.compile(SPIN), flags=flags))
    spin = report.function("spin")
    assert own(spin, "instructions") > 0.9 * own(report["totals"], "instructions") > 0
    assert 0.05 < spin["counter_ratios"]["instructions_per_cycle"]["exclusive"] < 10
    assert spin["counter_ratios"]["branch_miss_rate"]["exclusive"] < 0.05
