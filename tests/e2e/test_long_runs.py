"""A recording that is left on stays within its limits, and outlives a burst."""

import contextlib
import fcntl
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support import need, wait_until

PRELUDE = r"""
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#define TIMES(n) for (long i = 0; i < (n); i++)
void leaf(void) {}
void late(void) {}
void *work(void *calls) { TIMES((long)calls) leaf(); return NULL; }
void team(int count, void *(*start)(void *), long calls)
{
    pthread_t threads[count];
    TIMES(count) pthread_create(&threads[i], NULL, start, (void *)calls);
    TIMES(count) pthread_join(threads[i], NULL);
}
void await_line(void) { puts("ready"); fflush(stdout); getchar(); }
"""


def disk_bytes(folder, pattern="*"):
    return sum(file.stat().st_blocks * 512 for file in folder.glob(pattern))


def is_stopped(profile):
    """Reads gap_ticks of struct launch_page, which is zero while nothing is recorded."""
    launch, = profile.glob("*.launch")
    with launch.open("rb") as page:
        return not any(page.read(24)[16:])


@contextlib.contextmanager
def start_recording(box, *words):
    with box.start("instprof", "record", "-o", "profile", *words, stdin=subprocess.PIPE) as run:
        assert run.stdout.readline() == "ready\n"
        yield run


@contextlib.contextmanager
def without_collector(run):
    """Lets the program run to its next line first."""
    run.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, run.pid, os.WSTOPPED)
    run.stdin.write("\n")
    run.stdin.flush()
    assert run.stdout.readline() == "ready\n"
    yield
    run.send_signal(signal.SIGCONT)


def go_on_without_collector(run):
    with without_collector(run):
        pass


def test_the_size_limit_covers_the_images_of_many_processes(box):
    program = box.compile(PRELUDE + """
        int main(void) { TIMES(300) { if (!fork()) return !!work((void *)1000); wait(NULL); } }""")
    profile = box.direct(program, flags=["--max-size", "1M"])
    report = box.report(profile)
    assert disk_bytes(profile) < 3 << 20
    assert 300000 <= report.calls("leaf") + report["lost_calls"] <= 300400


def test_a_child_that_is_preempted_as_it_begins_at_the_limit_runs_on(box):
    program = box.compile(PRELUDE + """
        int main(void)
        {
            work((void *)1000000);
            await_line();
            int status;
            if (!fork())
                leaf(), _exit(0);
            return wait(&status), status != 0;
        }""")
    with start_recording(box, "--max-size", "1K", program) as run:
        launch, = (box.path / "profile").glob("*.launch")
        with launch.open("r+b") as page:  # With usual_gap_ticks at zero, any stretch is long.
            page.seek(24)
            page.write(bytes(8))
        run.communicate("\n")
    assert run.returncode == 0


def test_the_size_limit_covers_a_daemon_that_outlives_its_summary(box):
    program = box.compile(PRELUDE + """
        int main(void)
        {
            if (fork())
                return 0;
            await_line();
            TIMES(300) { if (!fork()) work((void *)10), _exit(0); wait(NULL); }
        }""")
    with start_recording(box, "--summary", "--max-size", "1M", program) as run:
        assert run.wait() == 0
        _, err = run.communicate("\n")
    report = box.report("profile")
    assert disk_bytes(box.path / "profile") < 4 << 20 and "recording stops here" in err
    assert 3000 <= report.calls("leaf") + report["lost_calls"] <= 3300


def test_sealed_images_give_their_room_back(box):
    program = box.compile(PRELUDE + """
        int main(void)
        {
            TIMES(12) { if (!fork()) return !!work((void *)100000); wait(NULL); usleep(150000); }
        }""")
    assert box.report(box.record(program, flags=["--max-size", "8M"]))["complete"]


def test_a_ring_takes_little_more_than_its_thread_wrote(box):
    program = box.compile(PRELUDE + """
        pthread_barrier_t all;
        void *hold(void *calls) { work(calls); pthread_barrier_wait(&all); return NULL; }
        int main(void) {
            pthread_barrier_init(&all, NULL, 20); team(20, hold, 10000); await_line();
        }
        """, "-pthread")
    with start_recording(box, program) as run:
        assert disk_bytes(box.path / "profile", "*.image") < 20 * (300 << 10)
        run.communicate("\n")


def test_a_summary_goes_on_after_a_burst(box):
    program = box.compile(PRELUDE + """
        int main(void)
        {
            await_line();
            work((void *)10000000);
            await_line();
            TIMES(1000) late();
        }""")
    with start_recording(box, "--summary", "--max-size", "1M", program) as run:
        go_on_without_collector(run)
        wait_until(lambda: not is_stopped(box.path / "profile"))
        run.communicate("\n")
    report = box.report("profile")
    assert report.calls("late") == 1000 and not report["complete"]
    assert 10000000 <= report.calls("leaf") + report["lost_calls"] <= 10000010


@pytest.mark.parametrize("flags", [[], ["--lean", "--keep", "200K"]], ids=["all", "lean"])
def test_forks_keep_to_the_limit_while_the_collector_is_stopped(box, flags):
    """Three processes begin at the limit: a child, its child, and a program that it executes."""
    program = box.compile(PRELUDE + """
        void met_at_limit(void) {}
        void *outlast(void *gate) { met_at_limit(); write(9, "", 1); read((long)gate, &gate, 1);
                                    TIMES(100) late(), met_at_limit(); return NULL; }
        int main(int argc, char **argv)
        {
            if (argc > 1)
                return !!outlast((void *)8);
            int ready[2], gate[2];
            pipe(ready), pipe(gate), dup2(ready[1], 9), dup2(gate[0], 8);
            await_line();
            TIMES(400) { if (!fork()) work((void *)10), _exit(0); wait(NULL); }
            if (!fork()) {
                close(gate[1]), met_at_limit();
                if (!fork())
                    execl(argv[0], argv[0], "again", NULL);
                team(fork() ? 2 : 1, outlast, 8);
                while (wait(NULL) > 0) continue;
                _exit(0);
            }
            TIMES(4) read(ready[0], &argc, 1);
            await_line();
            close(gate[1]), wait(NULL);
        }""", "-pthread", "-w")
    profile = box.path / "profile"
    with start_recording(box, "--summary", "--max-size", "2M", *flags, program) as run:
        with without_collector(run):
            assert disk_bytes(profile, "*.image") < 4 << 20
        wait_until(lambda: not is_stopped(profile))
        _, err = run.communicate("\n")
    report = box.report(profile)
    assert "calls are lost until the summary has caught up" in err
    assert "max-size" in report.warning_codes() and "damaged" not in report.warning_codes()
    assert report.edge("outlast", "late") == report.edge("outlast", "met_at_limit") == 400
    calls = 400 * 11 + 4 * 202 + 7  # With two of main, two of team and two of await_line.
    assert report["totals"]["calls"] + report["lost_calls"] == calls


def test_the_rings_of_living_threads_do_not_end_a_summary(box):
    program = box.compile(PRELUDE + """
        pthread_barrier_t all;
        void *hold(void *calls) { work(calls); pthread_barrier_wait(&all); return NULL; }
        int main(void)
        {
            await_line();
            pthread_barrier_init(&all, NULL, 8), team(8, hold, 50000);
            await_line();
            late();
        }""", "-pthread")
    with start_recording(box, "--summary", "--max-size", "1M", program) as run:
        go_on_without_collector(run)
        wait_until(lambda: not is_stopped(box.path / "profile"))
        run.communicate("\n")
    report = box.report("profile")
    assert report["lost_calls"] and report.calls("late") == 1


def test_kept_events_count_with_their_images(box):
    program = box.compile(PRELUDE + """
        int main(void) { TIMES(300) { if (!fork()) work((void *)10), _exit(0); wait(NULL); } }""")
    profile = box.record(program, flags=["--summary", "--keep", "200K"])
    assert box.report(profile).calls("leaf") == 3000
    assert 0 < len(list(profile.glob("*.chunks"))) <= 200 // 8


def test_a_summary_goes_on_once_the_disk_has_room(box):
    need("unshare")
    program = box.compile(PRELUDE + """
        int main(void)
        {
            system("head -c 195M /dev/zero >disk/filler");
            await_line();
            work((void *)30000000);
            unlink("disk/filler");
            await_line();
            TIMES(1000) late();
        }""")
    (box.path / "disk").mkdir()
    mount = "mount -t tmpfs -o size=200m none disk"
    if box.run("unshare", "-rm", "sh", "-c", mount, status=None).returncode:
        pytest.skip("cannot mount a small file system")
    with box.start("unshare", "-rm", "sh", "-c",
                   f"{mount}; exec instprof record -o disk/p --summary {program}",
                   stdin=subprocess.PIPE) as run:
        assert run.stdout.readline() == "ready\n"
        folder = os.open(f"/proc/{run.pid}/cwd/disk/p", os.O_RDONLY)
        profile = Path(f"/proc/{os.getpid()}/fd/{folder}")
        go_on_without_collector(run)
        wait_until(lambda: not is_stopped(profile))
        _, err = run.communicate("\n")
    shutil.copytree(profile, box.path / "saved")
    os.close(folder)
    report = box.report("saved")
    assert "the disk is nearly full; calls are lost until there is room" in err
    assert {"disk-low", "max-size"} & set(report.warning_codes()) == {"disk-low"}
    assert report.calls("late") == 1000 and report["lost_calls"]


def test_a_summary_that_cannot_be_saved_says_so_at_once(box):
    program = box.compile(PRELUDE + """
        int main(void) { await_line(); work((void *)100000); await_line(); }""")
    obstacle = box.path / "profile/summary"
    with start_recording(box, "--summary", "--keep", "1G", program) as run:
        wait_until(obstacle.exists)
        with open(box.path / "profile/lock", "w") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)
            obstacle.unlink()
            obstacle.mkdir()
        run.stdin.write("\n")
        run.stdin.flush()
        assert "until the summary can be saved" in run.stderr.readline()
        obstacle.rmdir()
        assert run.communicate("\n")[1] == ""
    assert box.report("profile").calls("leaf") == 100000


def test_every_call_is_recorded_or_lost_as_a_summary_stops_and_goes_on(box):
    program = box.compile(PRELUDE + "int main(void) { team(3, work, 5000000); }", "-pthread")
    report = box.report(box.record(program, flags=["--summary", "--max-size", "64K"]))
    assert report["lost_calls"]
    assert report["totals"]["calls"] + report["lost_calls"] == 15000000 + 3 + 2


def test_a_summary_that_is_behind_serves_every_thread_and_process(box):
    program = box.compile(PRELUDE + """
        int main(void)
        {
            await_line();
            int child = fork();
            team(3, work, 10000000);
            if (child)
                wait(NULL), await_line();
        }""", "-pthread")
    with start_recording(box, "--summary", program) as run:
        go_on_without_collector(run)

        def saved_calls():
            shutil.rmtree(box.path / "saved", ignore_errors=True)
            shutil.copytree(box.path / "profile", box.path / "saved",
                            ignore=shutil.ignore_patterns("*.chunks", ".instprof-*"))
            calls = sorted(t["calls"] for t in box.json("info", "saved")["threads"])
            return calls[-6:] if sum(calls) > 2000000 else None

        calls = wait_until(saved_calls)
        run.communicate("\n")
    assert len(calls) == 6 and calls[0] * 10 > calls[-1]


@pytest.mark.parametrize("flags", [
    ["--exclude", "late"], ["--lean", "--timed=leaf", "--timed=nest", "--timed=mixed"]],
    ids=["all", "lean"])
def test_a_summary_that_catches_up_on_several_cores_agrees_with_its_events(box, flags):
    program = box.compile(PRELUDE + """
        void counted(void) {}
        void nest(long depth) { if (depth) nest(depth - 1); else TIMES(50) leaf(), counted(); }
        void *mixed(void *rounds) { TIMES((long)rounds) nest(i % 40), late(); return NULL; }
        int main(void)
        {
            await_line();
            int child = fork();
            team(3, mixed, 10000);
            TIMES(400) team(3, mixed, 20);
            if (child)
                wait(NULL), await_line();
        }""", "-pthread")
    with start_recording(box, "--summary", "--keep", "1G", *flags, program) as run:
        go_on_without_collector(run)
        run.communicate("\n")
    summary = box.report("profile")
    (box.path / "profile/summary").unlink()
    events = box.report("profile")
    assert summary["complete"] and summary.edge("nest", "counted") == 5400000
    assert sum(thread["count"] for thread in summary["threads"]) == 2408
    for function in events["functions"]:
        assert summary.calls(function["name"]) == function["calls"]
    assert summary.edge("nest", "nest") == events.edge("nest", "nest")


@pytest.mark.parametrize("flags", [[], ["--lean"]])
def test_a_summary_adds_up_ended_threads(box, flags):
    program = box.compile("#define _GNU_SOURCE" + PRELUDE + """
        void *named(void *number)
        {
            char name[16];
            snprintf(name, sizeof(name), "n%ld", (long)number);
            pthread_setname_np(pthread_self(), name);
            return work((void *)100);
        }
        int main(void) { TIMES(1000) team(2, work, 100); TIMES(100) team(1, named, i); }
        """, "-pthread", probes="optimized")
    report = box.report(box.record(program, flags=["--summary", *flags]))
    threads = report["threads"]
    assert report["complete"] and report.edge("work", "leaf") == 210000
    assert len(threads) < 1040 and sum(thread["count"] for thread in threads) == 2101
    assert sum(thread["calls"] for thread in threads) == report["totals"]["calls"]
    assert any(thread["name"].startswith("(others)") for thread in threads)


def test_a_collector_without_memory_passes_the_status_on(box):
    program = box.compile(PRELUDE + """
        void left(int depth), right(int depth);
        void left(int depth) { if (depth) left(depth - 1), right(depth - 1); }
        void right(int depth) { if (depth) left(depth - 1), right(depth - 1); }
        int main(void) { await_line(); left(21); return 7; }""")
    with start_recording(box, "--summary", "--max-paths", 100000000, program) as run:
        resource.prlimit(run.pid, resource.RLIMIT_DATA, (1 << 20, 1 << 20))
        _, err = run.communicate("\n")
    assert run.returncode == 7 and "out of memory" in err
