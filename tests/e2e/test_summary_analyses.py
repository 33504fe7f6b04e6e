"""Locks and heap give the same answers from a summary as from the events."""

import contextlib
import os
import shutil
import signal
import subprocess

import pytest
from html_pages import carried, export
from support import wait_until

FLAGS = ["--locks", "--heap"]
PRELUDE = r"""
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#define TIMES(n) for (long i = 0; i < (n); i++)
pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER, gate = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t bell = PTHREAD_COND_INITIALIZER;
void await_line(void) { char c; write(1, "ready\n", 6); read(0, &c, 1); }
void *xmalloc(size_t size) { return malloc(size); }
pthread_t start(void *(*function)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, NULL);
    return thread;
}
"""
# Each stop lies within holds, waits and blocks' lives, which so span saves.
STAGES = PRELUDE + r"""
void *shared[64];
int rung;
void swap(long i)
{
    void *block = xmalloc(100);
    pthread_mutex_lock(&table);
    void *old = shared[i % 64];
    shared[i % 64] = block;
    pthread_mutex_unlock(&table);
    free(old);
}
void *churn(void *unused) { TIMES(5000) swap(i); return unused; }
void *request(void *unused) { swap(0); return unused; }
void *enter(void *unused) { pthread_mutex_lock(&gate); pthread_mutex_unlock(&gate); return unused; }
void unlock(void *mutex) { pthread_mutex_unlock(mutex); }
void *listen(void *unused)
{
    pthread_mutex_lock(&table);
    pthread_cleanup_push(unlock, &table);
    while (!rung)
        pthread_cond_wait(&bell, &table);
    pthread_cleanup_pop(1);
    return unused;
}
void *die_holding(void *unused)
{
    pthread_mutex_t *own = calloc(1, sizeof(*own));
    pthread_mutex_lock(own);
    return unused;
}
void team(void)
{
    pthread_t threads[] = {start(churn), start(churn), start(churn)};
    TIMES(3) pthread_join(threads[i], NULL);
}
void slow_part(void) { await_line(); }
void guard(void)
{
    pthread_mutex_lock(&gate);
    pthread_t waiter = start(enter);
    while (gate.__data.__lock != 2)
        usleep(1000);
    slow_part();
    pthread_mutex_unlock(&gate);
    pthread_join(waiter, NULL);
}
void spike(void) { free(xmalloc(1 << 20)); }
void leak(void) { xmalloc(777); }
void fail_to_grow(void *block) { realloc(block, PTRDIFF_MAX); }
int main(void)
{
    pthread_t listener = start(listen), cancelled = start(listen);
    void *lasting = xmalloc(5000);
    team();
    spike();
    fail_to_grow(lasting);
    pthread_cancel(cancelled);
    pthread_join(cancelled, NULL);
    TIMES(1100) pthread_join(start(request), NULL);
    pthread_join(start(die_holding), NULL);
    guard();
    if (!fork())
        leak(), exit(0);
    wait(NULL);
    team();
    await_line();
    free(lasting);
    pthread_mutex_lock(&table);
    rung = 1;
    pthread_cond_signal(&bell);
    pthread_mutex_unlock(&table);
    pthread_join(listener, NULL);
    leak();
}"""


@contextlib.contextmanager
def start_recording(box, program, *flags):
    with box.start("instprof", "record", "-o", "profile", "--summary", *FLAGS, *flags, program,
                   stdin=subprocess.PIPE) as run:
        assert run.stdout.readline() == "ready\n"
        yield run


def go_on(run):
    run.stdin.write("\n")
    run.stdin.flush()


def await_save(box):
    """Until the summary alone, without the chunk files, has the calls that were made so far."""
    def is_saved():
        shutil.rmtree(box.path / "saved", ignore_errors=True)
        shutil.copytree(box.path / "profile", box.path / "saved",
                        ignore=shutil.ignore_patterns("*.chunks", ".instprof-*"))
        return box.json("info", "saved")["complete"] and (box.path / "saved/summary").exists()
    wait_until(is_saved)


def from_events(box):
    """A copy that --keep has left every event in, and that is read as if it had no summary."""
    shutil.copytree(box.path / "profile", box.path / "events",
                    ignore=shutil.ignore_patterns("summary"))
    return "events"


def heap_figures(box, profile, *options):
    heap = box.json("heap", profile, "--limit", 0, *options)
    assert not {w["code"] for w in heap["warnings"]} & {"damaged", "heap-frees-missed"}
    # A thread that is preempted within a note can change which blocks count as temporary.
    keys = ["allocations", "bytes", "leaked_blocks", "leaked_bytes", "peak_blocks", "peak_bytes"]
    return ({key: heap[key] for key in [*keys, "frees", "peak_pid", "library_bytes"]},
            {tuple(path["path"]): [path[key] for key in keys] for path in heap["paths"]})


def lock_figures(box, profile):
    locks = box.json("locks", profile, "--limit", 0)["locks"]
    return {lock["name"]: lock for lock in locks}


def check_same_locks(ours, theirs):
    assert ours.keys() == theirs.keys()
    for name, lock in theirs.items():
        for key in "acquisitions", "contentions", "idle":
            assert ours[name][key] == lock[key], (name, key)
        # The clock's rate is refined as the program runs.
        for key in "wait_ns", "hold_ns":
            assert ours[name][key] == pytest.approx(lock[key], rel=0.05, abs=1e6), (name, key)
        holds = [{tuple(hold["holder"]): hold["count"] for hold in each["holds"]}
                 for each in (ours[name], lock)]
        assert holds[0] == holds[1]


@pytest.mark.parametrize("collector_dies", [False, True], ids=["finished", "killed"])
def test_a_summary_agrees_with_its_events(box, collector_dies):
    program = box.compile(STAGES, "-pthread", "-w")
    with start_recording(box, program, "--keep", "1G") as run:
        await_save(box)
        if collector_dies:
            run.kill()
        go_on(run)
        assert run.stdout.readline() == "ready\n"
        run.communicate("\n")
    events = from_events(box)
    for options in [], ["--hide", "xmalloc"]:
        assert heap_figures(box, "profile", *options) == heap_figures(box, events, *options)
    locks = lock_figures(box, "profile")
    check_same_locks(locks, lock_figures(box, events))
    wait, = locks["gate"]["waits"]
    assert (wait["waiter"], wait["holder"], wait["threads"]) == (["enter"], ["main", "guard"], 1)
    assert wait["holder_busy_in"] == lock_figures(box, events)["gate"]["waits"][0]["holder_busy_in"]


def test_a_live_summary_answers_without_events(box):
    program = box.compile(STAGES, "-pthread", "-w")
    with start_recording(box, program) as run:
        await_save(box)
        blocked = box.json("locks", "profile")["blocked"]
        assert (["enter"], ["main", "guard"]) in [(b["waiter"], b["holder"]) for b in blocked]
        assert heap_figures(box, "profile")[1]["churn", "swap", "xmalloc"][0] == 15000
        go_on(run)
        assert run.stdout.readline() == "ready\n"
        run.communicate("\n")
    assert not list((box.path / "profile").glob("*.chunks"))
    totals, paths = heap_figures(box, "profile")
    assert paths["main", "leak", "xmalloc"][:4] == [2, 1554, 2, 1554]
    assert paths["main", "xmalloc"] == [1, 5000, 0, 0, 1, 5000]
    assert paths["main", "spike", "xmalloc"][5] == 1 << 20 < totals["peak_bytes"]
    holds = lock_figures(box, "profile")["table"]["holds"]
    assert sum(hold["count"] for hold in holds if hold["holder"][-1] == "swap") == 31100

    page = carried(export(box, box.path / "profile"))
    assert page["heap"]["paths"][2:4] == [totals["bytes"], totals["allocations"]]
    assert page["locks"]["contention_ns"] == box.json("locks", "profile")["contention_ns"]
    assert "heap" not in carried(export(box, box.path / "profile", "--process", "prog"))
    for command in "locks", "heap":
        for option in ["--thread", "prog"], ["--process", "prog"], ["--from", "1ms"]:
            assert "--summary" in box.instprof(command, "profile", *option, status=1).stderr


def test_a_summary_shows_a_deadlock(box):
    program = box.compile(PRELUDE + """
        void *refund(void *unused) { pthread_mutex_lock(&gate); pthread_mutex_lock(&table); }
        void *tell(void *unused)
        {
            while (gate.__data.__lock != 2)
                usleep(1000);
            printf("ready\\n%d\\n", getpid());
            fflush(stdout);
        }
        int main(void)
        {
            pthread_mutex_lock(&table);
            start(refund);
            while (table.__data.__lock != 2)
                usleep(1000);
            start(tell);
            pthread_mutex_lock(&gate);
        }""", "-pthread", "-w")
    with start_recording(box, program) as run:
        os.kill(int(run.stdout.readline()), signal.SIGKILL)
        run.communicate()
    cycle, = box.json("locks", "profile")["deadlocks"]
    assert {(step["lock"], *step["waiter"]) for step in cycle} == {("gate", "main"),
                                                                   ("table", "refund")}


def test_a_later_launch_without_the_options_keeps_the_figures(box):
    program = box.compile(PRELUDE + "int main(void) { xmalloc(10); pthread_mutex_lock(&table); }")
    for flags in [], FLAGS, [], FLAGS:
        box.instprof("record", "-o", "profile", "--append", "--summary", *flags, program)
    assert heap_figures(box, "profile")[1]["main", "xmalloc"][:2] == [2, 20]
    assert lock_figures(box, "profile")["table"]["acquisitions"] == 2


def test_locks_at_ever_new_addresses_do_not_grow_the_summary(box):
    program = box.compile(PRELUDE + """
        void touch(pthread_mutex_t *lock) { pthread_mutex_lock(lock), pthread_mutex_unlock(lock); }
        int main(int argc, char **argv)
        {
            pthread_mutex_lock(&gate);
            TIMES(atol(argv[1])) {
                touch(calloc(1, sizeof(table) + rand() % 64));
                if (i % 10000 == 0)
                    touch(&table);
            }
            pthread_mutex_unlock(&gate);
        }""", "-pthread")
    sizes = []
    for count in 100000, 200000:
        profile = box.record(program, count, flags=["--summary", "--locks"])
        sizes.append((profile / "summary").stat().st_size)
    locks = {lock["name"].split()[0]: (lock["instances"], lock["acquisitions"])
             for lock in box.json("locks", profile)["locks"]}
    assert locks == {"mutex": (200000, 200000), "table": (1, 20), "gate": (1, 1)}
    assert sizes[1] < 1.2 * sizes[0]
