"""`attach` records a running process, and leaves it as it was."""

import contextlib
import os
import platform
import random
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from attach_sessions import attached, build_native, check_rounds, running, shows_main
from attaching import EVERYTHING, FLAGS, SOURCE, changed_files
from support import BIN, need, wait_until

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


@pytest.fixture(scope="module")
def native(module_box):
    return build_native(module_box)


@pytest.mark.parametrize("flags", [[], ["--summary"], ["--timed", "*"]], ids=str)
def test_counts_are_exact_and_the_code_is_restored_each_time(box, native, flags):
    with running(box, native) as program:
        sizes = []
        for rounds in 300, 70, 5:
            with program.attached(*flags) as profile:
                assert program.changed_files("native") == {"native"}
                program.ask(rounds)
            assert not program.changed_files()
            sizes.append(len(program.mappings()))
            report = box.report(profile)
            check_rounds(report, rounds)
            assert report["complete"] and report["processes"][0]["end"] == "detached"
        assert sizes[2] <= sizes[0]
        program.finish()


def test_open_calls_get_their_place_also_in_threads_that_reach_no_probe(box, native):
    def has_begun(thread):
        """It waits in read() or pause(), or has computed for two ticks."""
        user_ticks = int((thread / "stat").read_text().split()[13])
        return user_ticks > 1 or (thread / "syscall").read_text().split()[0] in ("0", "34")

    def is_all_there(report):
        return {"spin", "sleep_for_good"} <= set(report.names()) and report.calls("one_round") > 1

    with running(box, native, "spin", "sleep", "compute") as program:
        wait_until(lambda: all(map(has_begun, Path(f"/proc/{program.pid}/task").iterdir())))
        with program.attached() as profile:
            wait_until(lambda: is_all_there(box.report(profile)))
            time.sleep(0.2)
        program.finish()
    report = box.report("--raw", profile)
    for name in "main", "spin", "sleep_for_good", "compute":
        assert report.calls(name) == 0 and report.function(name)["inclusive_ns"] > 100e6
    asleep, spinning = report.function("sleep_for_good"), report.function("spin")
    assert asleep["exclusive_off_cpu_ns"] > 0.8 * asleep["exclusive_ns"]
    assert spinning["exclusive_ns"] > spinning["exclusive_off_cpu_ns"]
    assert report.edge("compute", "one_round") == report.calls("one_round") > 0


def test_a_loop_within_an_entry_is_no_call_and_holds_up_the_detach(box, native):
    with running(box, native, "stall") as program:
        wait_until(lambda: any(int((thread / "stat").read_text().split()[13]) > 1
                               for thread in Path(f"/proc/{program.pid}/task").iterdir()))
        done = box.instprof("attach", "--duration", "50ms", "-o", "p", program.pid, status=1)
        assert "has a thread that stays inside the runtime" in done.stderr
        program.ask(10)
        program.finish()
    stall = box.report("--raw", "p").function("stall")
    assert stall["calls"] == 0 and stall["inclusive_ns"] > 0


@pytest.mark.parametrize("probes", ["source", "optimized"])
@pytest.mark.usefixtures("native")
def test_a_program_whose_probes_are_switched_off(box, probes):
    built = box.compile(SOURCE, *FLAGS, probes=probes)
    with running(box, built, env={"INSTPROF_OPTIONS": "--off"}) as program:
        for rounds in 200, 30:
            program.ask(100)
            assert program.changed_files() == {"prog"}
            with program.attached() as profile:
                program.ask(rounds)
            assert not program.changed_files()
            check_rounds(box.report(profile), rounds)
        program.finish()
    assert not (box.path / "instprof.data").exists()


@pytest.mark.usefixtures("native")
def test_a_program_that_records_itself_goes_on_with_that_afterwards(box):
    with running(box, box.compile(SOURCE, *FLAGS), env={"INSTPROF_OUTPUT": "own"}) as program:
        program.ask(3)
        with program.attached() as profile:
            program.ask(50)
        program.ask(4)
        program.finish()
    check_rounds(box.report(profile), 50)
    own = box.report("own")
    assert own.edge("answer", "one_round") == 7 and own.edge("main", "answer") == 3
    assert own.warning_codes() == ["paused"]


def test_values_and_library_calls(box, native):
    with running(box, native) as program:
        with program.attached("--library-calls", "--args", "answer", "--args", "strtol") as profile:
            program.ask(12)
        assert not program.changed_files()
        program.finish()
    calls = {call["name"]: call for call in box.json("replay", "--depth", 3, profile)["calls"]}
    assert calls["answer"]["arguments"] == [
        {"name": "line", "type": "const char *", "value": "12\n"}]
    assert calls["strtol"]["result"]["value"] == 12


def test_libraries_that_are_loaded_already(box, native):
    box.run("gcc", *FLAGS, SOURCE, "-shared", "-fPIC", "-Dmain=serve", "-o", "libwork.so")
    box.write("main.c", "int serve(int, char **); int main(int n, char **w) {return serve(n, w);}")
    box.run("gcc", "main.c", "./libwork.so", "-o", "host")
    with running(box, "./host") as program:
        with program.attached("--patch-module", "libwork") as profile:
            program.ask(40)
        assert not program.changed_files()
        program.finish()
    report = box.report(profile)
    assert report.edge("serve", "answer") == 1 and report.edge("answer", "one_round") == 40


@pytest.mark.parametrize("kind", ["allocate", "wait", "sleep"])
def test_an_only_thread_that_is_mostly_in_libc(box, native, kind):
    with running(box, native, "alone", kind) as program:
        for _ in range(3):
            assert box.report(program.attach())["totals"]["exclusive_ns"] > 0
        assert program.process.poll() is None and not program.changed_files()


def test_the_timer_samples_a_thread_that_was_blocked_while_others_came_and_went(
        box, native, refuse_perf):
    with running(box, refuse_perf, native, *["sleep"] * 20, "relay") as program:
        with program.attached(launcher=[refuse_perf]) as profile:
            def has_samples():
                program.ask(3000)
                return any(f["samples"] for f in box.report(profile).matching("descend"))
            wait_until(has_samples, "samples")
        program.finish()
    assert box.report(profile)["sampling"]["source"] == "timer"


# The kernel works long on so many descriptors, so samples often fall due as the call begins.
POLLS_BESIDE_PARENTS = r"""
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
static struct pollfd many[1000];
__attribute__((noinline)) int nap(void) { return poll(many, 1000, 1) + 1; }
void *watch(void *unused) { while (nap()) continue; _exit(1); }
void *parent(void *unused) { if (!fork()) _exit(getchar()); pause(); return unused; }
int main(void) {
    int ends[2] = {pipe(ends)};
    for (int i = 0; i < 1000; i++) many[i] = (struct pollfd){ends[0], POLLIN};
    for (int i = 0; i < 16; i++) pthread_create(&(pthread_t){0}, 0, i < 8 ? watch : parent, 0);
    dprintf(1, "0\n");
    return getchar() != EOF;
}
"""


@pytest.mark.slow
@pytest.mark.usefixtures("native")
def test_no_sample_of_the_timer_fails_a_call_that_a_stop_interrupts(box, refuse_perf):
    box.run("gcc", "-O2", "-pthread", box.write("prog.c", POLLS_BESIDE_PARENTS), "-o", "prog")
    with running(box, refuse_perf, "./prog") as program:
        for _ in range(50):
            box.run(refuse_perf, "instprof", "attach", "--duration", "20ms", program.pid)
        program.finish()


def kill_with_survivor(attach):
    with contextlib.suppress(OSError):
        for pid in Path(f"/proc/{attach.pid}/task/{attach.pid}/children").read_text().split():
            os.kill(int(pid), signal.SIGKILL)
    attach.kill()


def all_but(kind):
    return [each for each in EVERYTHING if each != kind]


# Without its survivor, attach cannot make up for a stop that has failed an epoll_wait(). Nor can it
# for a child's end at one of a few instants, which the benchmark risks and a test must not.
@pytest.mark.parametrize("kill, threads", [
    (subprocess.Popen.kill, all_but("children")), (kill_with_survivor, all_but("wait"))],
    ids=["alone", "with its survivor"])
@pytest.mark.parametrize("probes", [None, "source"])
def test_a_busy_program_survives_attaches_that_are_killed(box, native, probes, kill, threads):
    built = box.compile(SOURCE, *FLAGS) if probes else native
    chance = random.Random(1)
    with running(box, built, *threads, env={"INSTPROF_OPTIONS": "--off"}) as program:
        start = time.monotonic()
        program.attach()
        length = time.monotonic() - start
        for _ in range(3):
            with box.start(BIN / "instprof", "attach", "--duration", "20ms", program.pid) as attach:
                time.sleep(chance.uniform(0, length))
                kill(attach)
                attach.communicate()
            program.goes_on()
        assert box.report(program.attach(duration="100ms"))["totals"]["exclusive_ns"] > 0
        assert probes or not program.changed_files("native")
        program.goes_on()
        assert program.process.poll() is None


def test_a_killed_attach_leaves_the_code_restored_and_the_profile_whole(box, native):
    with running(box, native) as program:
        with box.start(BIN / "instprof", "attach", "-o", "p", program.pid) as attach:
            wait_until(lambda: shows_main(box, "p"))
            program.ask(20)
            attach.kill()
            attach.communicate()
        assert not program.changed_files()
    check_rounds(box.report("p"), 20)


def test_a_process_takes_the_probes_out_when_all_of_attach_has_died(box, native):
    def entry_is_patched():
        base = next(int(m[0].split("-")[0], 16) for m in program.mappings() if m[-1] == str(native))
        with open(f"/proc/{program.pid}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), 5, base + offset) != native.read_bytes()[offset:][:5]

    offset = int(re.search(r"(\w+) T one_round", box.run("nm", native).stdout)[1], 16)
    with running(box, native, "compute") as program:
        with box.start(BIN / "instprof", "attach", "-o", "p", program.pid) as attach:
            wait_until(entry_is_patched)
            kill_with_survivor(attach)
        wait_until(lambda: not entry_is_patched())
        program.goes_on()
        program.finish()


def test_a_process_with_little_address_space_to_spare(box, native):
    with running(box, "sh", "-c", f"ulimit -v 200000; exec {native}") as program:
        with program.attached() as profile:
            program.ask(5)
        program.finish()
    check_rounds(box.report(profile), 5)


def test_a_process_that_is_stopped_meanwhile_is_restored_and_stays_stopped(box, native):
    def is_stopped():
        return "State:\tT" in Path(f"/proc/{program.pid}/status").read_text()

    with running(box, native, "sleep") as program:
        with program.attached():
            program.process.send_signal(signal.SIGSTOP)
            wait_until(is_stopped)
        wait_until(is_stopped)
        assert not program.changed_files()
        program.process.send_signal(signal.SIGCONT)
        program.ask(3)
        program.finish()


@pytest.mark.usefixtures("native")
def test_redis(box):
    need("redis-check-rdb", "redis-benchmark", "redis-cli")
    # One binary serves under both names. Debian's package of the other would start a service.
    (box.path / "redis-server").symlink_to(shutil.which("redis-check-rdb"))
    # The socket's name is relative, since its whole path may be too long for one.
    with box.start("./redis-server", "--port", 0, "--unixsocket", "socket") as server:
        assert any("ready to accept" in line.lower() for line in server.stdout)
        with attached(box, server.pid, "--library-calls") as profile:
            box.run("redis-benchmark", "-s", "socket", "-t", "incr", "-n", 2000, "-c", 4)
        assert not changed_files(server.pid)
        counter = box.run("redis-cli", "-s", "socket", "get", "counter:__rand_int__").stdout
    report = box.report(profile)
    assert report.calls("read") >= report.calls("incrCommand") == int(counter) >= 2000
    assert {function["module"] for function in report.matching("malloc")} == {"libjemalloc.so.2"}
    assert "" not in report["processes"][0]["command"]


def refusal(box, program, *flags):
    program.ask()
    before = program.mappings()
    said = box.instprof("attach", "-o", "refused", *flags, program.pid, status=1).stderr
    assert "hint: " in said and not (box.path / "refused").exists()
    assert program.mappings() == before
    program.ask()
    return said


def test_refusals_change_nothing(box, native, refuse_perf):
    box.run("gcc", *FLAGS, "-static", SOURCE, "-o", "static")
    with running(box, "./static") as program:
        assert "is static" in refusal(box, program)
    box.run("gcc", *FLAGS, "-finstrument-functions", SOURCE, "-o", "plain")
    with running(box, "./plain") as program:
        assert "without the runtime" in refusal(box, program)
    with running(box, refuse_perf, native) as program:
        assert "seccomp" in refusal(box, program)
    with running(box, BIN / "instprof", "record", "--patch", "-o", "first", native) as program:
        program.pid = box.report("first")["processes"][0]["pid"]
        assert f"recorded already, into {box.path}/first" in refusal(box, program)


def test_attaches_that_start_together_do_not_meet_in_the_process(box, native):
    with running(box, native, "compute") as program, contextlib.ExitStack() as stack:
        rivals = [stack.enter_context(box.start(BIN / "instprof", "attach", "-o", f"p{i}",
                                                program.pid)) for i in range(4)]
        wait_until(lambda: sum(rival.poll() is None for rival in rivals) <= 1)
        winner, = (rival for rival in rivals if rival.poll() is None)
        for rival in set(rivals) - {winner}:
            assert "another `instprof attach`" in rival.stderr.read()
        winner.send_signal(signal.SIGINT)
        assert (winner.wait(), winner.stderr.read()) == (0, "")
        assert not program.changed_files()
        program.goes_on()
        program.finish()


@pytest.mark.slow
def test_a_process_that_keeps_the_loaders_lock_is_refused(box, native):
    with running(box, native, "lock-loader") as program:
        program.goes_on()
        assert "loader's lock" in refusal(box, program)
        assert not program.changed_files()


def test_a_debugger_that_is_there_already_is_named(box, native):
    need("strace")
    with running(box, native) as program, box.start("strace", "-p", program.pid) as tracer:
        tracer.stderr.readline()
        assert f"traced by process {tracer.pid} (strace)" in refusal(box, program)


def test_bad_operands(box, native):
    for operands in [], ["abc"], ["0"], ["1", "2"], ["99999999999"]:
        assert "id of one process" in box.instprof("attach", *operands, status=2).stderr
    with running(box, native, "sleep") as program:
        tid = max(os.listdir(f"/proc/{program.pid}/task"), key=lambda tid: tid != str(program.pid))
        assert f"thread of process {program.pid}" in box.instprof("attach", tid, status=1).stderr
        program.finish()
    assert "there is no process" in box.instprof("attach", program.pid, status=1).stderr
    assert not (box.path / "instprof.data").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")
def test_root_may_attach_to_another_user_but_not_the_other_way(box, native):
    as_nobody = {"user": 65534, "group": 65534, "extra_groups": []}
    with tempfile.TemporaryDirectory() as name:
        shared = Path(name)
        shared.chmod(0o777)
        for part in "bin/instprof", "runtime/libinstprof-attach.so":
            (shared / part).parent.mkdir(exist_ok=True)
            shutil.copy(BIN.parent / part, shared / part)
        (shared / "runtime/include/wrapper").mkdir(parents=True)
        instprof, copy = shared / "bin/instprof", shutil.copy(native, shared)
        with running(box, copy, "compute", cwd=shared, **as_nobody) as program:
            box.run(instprof, "attach", "--duration", "200ms", program.pid, cwd=shared)
            assert "main" in box.report(shared / "instprof.data/1").names()
            assert not program.changed_files()
        with running(box, copy) as program:
            done = box.run(instprof, "attach", program.pid, cwd=shared, status=1, **as_nobody)
            assert "belongs to root" in done.stderr and "as root" in done.stderr
