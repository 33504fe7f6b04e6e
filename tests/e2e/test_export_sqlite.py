"""The SQLite export, read by SQLite, must agree with `report` and `replay`."""

import platform
import re
import resource
import signal
import sqlite3

import pytest

from support import ROOT

pytestmark = pytest.mark.sanitized

SERVER = r"""
#define _GNU_SOURCE
#include <instprof.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
void step(void) {}
void flush(void) { usleep(400000); }
void parse(void) { for (int i = 0; i < 50; i++) step(); }
void handle_request(int n)
{
    char tag[32];
    snprintf(tag, sizeof(tag), "/item/%d", n);
    instprof_tag(tag);
    parse();
    if (n == 7)
        flush();
}
void *helper(void *unused)
{
    pthread_setname_np(pthread_self(), "a'\"\033\377");
    instprof_tag("'); DROP TABLE calls; --\n\377é");
    step();
    return unused;
}
int main(void)
{
    pthread_t thread;
    pthread_create(&thread, 0, helper, 0);
    pthread_join(thread, 0);
    for (int n = 0; n < 20; n++) handle_request(n);
}
"""
NAMED_CALLS = "calls JOIN (SELECT id AS function, name FROM functions) USING (function)"
DOCUMENTED = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/exports.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def program(module_box):
    return module_box.compile(SERVER, "-pthread")


@pytest.fixture(scope="module")
def profile(module_box, program):
    return module_box.direct(program)


def connect(file):
    database = sqlite3.connect(file)
    assert rows(database, "PRAGMA integrity_check") == [("ok",)]
    assert rows(database, "PRAGMA foreign_key_check") == []
    return database


def export(box, profile, *options):
    file = box.unused("run").with_suffix(".sqlite")
    box.instprof("export", "-o", file, *options, profile)
    return connect(file)


def rows(database, query):
    return database.execute(query).fetchall()


def records(database, table):
    cursor = database.execute(f"SELECT * FROM {table}")
    return [dict(zip((column[0] for column in cursor.description), row)) for row in cursor]


def calls_by_name(database):
    return dict(rows(database, f"SELECT name, count(*) FROM {NAMED_CALLS} GROUP BY name"))


def test_totals_are_those_of_the_report(box, profile):
    database, report = export(box, profile), box.report(profile)
    for table, keys in ("functions", ["id"]), ("edges", ["caller", "callee"]):
        ours, theirs = (sorted(found, key=lambda row: [row[key] for key in keys])
                        for found in (records(database, table), report[table]))
        assert len(ours) == len(theirs)
        for row, expected in zip(ours, theirs):
            row.pop("symbol", None)
            assert row == {key: expected[key] for key in row}
    totals = report["totals"]
    for table in "profile", "processes", "threads", "thread_functions", "paths":
        assert rows(database, f"SELECT sum(calls), sum(exclusive_ns) FROM {table} ") == [
            (totals["calls"], totals["exclusive_ns"])], table


def test_calls_add_up_and_nest(box, profile):
    database = export(box, profile)
    assert rows(database, "SELECT function, count(*), sum(duration_ns), sum(exclusive_ns) "
                          "FROM calls GROUP BY function") == rows(
        database, "SELECT id, calls, inclusive_ns, exclusive_ns FROM functions")
    assert rows(database, "SELECT path, count(*) FROM calls GROUP BY path") == rows(
        database, "SELECT id, calls FROM paths")
    assert rows(database, """
        SELECT count(*) FROM calls AS c JOIN calls AS p ON p.id = c.parent
        WHERE c.start_ns >= p.start_ns AND c.end_ns <= p.end_ns AND c.thread = p.thread
        AND c.depth = p.depth + 1 AND c.id > p.id AND c.last_id <= p.last_id""") == rows(
        database, "SELECT count(*) - 2 FROM calls")
    flush, = box.json("replay", "-f", "flush", profile)["calls"]
    assert rows(database, f"SELECT start_ns, end_ns FROM {NAMED_CALLS} WHERE name = 'flush'") == [
        (flush["start_ns"], flush["end_ns"])]
    assert rows(database, "SELECT call, name, value, type FROM arguments") == []


def test_the_documented_queries(box, profile):
    database = export(box, profile)
    slowest, inside, seconds, loops, paths, _ = (rows(database, query) for query in DOCUMENTED)
    assert len(slowest) == 5 and slowest[0][0] == "/item/7"
    assert inside[0][0] == "flush"
    assert {name: calls for name, calls, _ in inside} == {
        "handle_request": 1, "parse": 1, "step": 50, "flush": 1}
    assert sum(calls for _, calls, _ in seconds) == 20
    assert loops[0] == ("parse", "step", 50)
    assert "main > handle_request > flush" in dict(paths)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_the_documented_query_of_arguments(box):
    program = box.compile(SERVER, "-g", "-pthread", probes="optimized")
    database = export(box, box.record(program, flags=["--args", "handle_request"]))
    found = rows(database, DOCUMENTED[-1])
    assert len(found) == 10 and found[0][:2] == (7, 1)


def test_text_stays_text(box, profile):
    database = export(box, profile)
    (tag, thread), = rows(database, f"""
        SELECT tag, threads.name FROM (SELECT * FROM {NAMED_CALLS} WHERE name = 'helper')
        JOIN threads ON threads.id = thread""")
    assert (tag, thread) == ("'); DROP TABLE calls; --\\n\ufffdé", "a'\"\\x1b\ufffd")


@pytest.mark.parametrize("options, expected", [
    (["-f", "parse"], {"parse": 20, "step": 1000}),
    (["-f", "handle_request", "--depth", 2], {"handle_request": 20, "parse": 20, "flush": 1}),
    (["--thread", "a*"], {"helper": 1, "step": 1}),
    (["--hide", "step", "--hide", "h*"], {"main": 1, "parse": 20, "flush": 1}),
], ids=["function", "depth", "thread", "hide"])
def test_selections(box, profile, options, expected):
    assert calls_by_name(export(box, profile, *options)) == expected


def test_short_calls_and_windows(box, profile):
    database = export(box, profile, "--min-time", "390ms")
    assert "flush" in calls_by_name(database) and calls_by_name(database).get("step", 0) < 10
    assert rows(database, "SELECT calls FROM functions WHERE name = 'step'") == [(1001,)]
    (start, end), = rows(database,
                         f"SELECT start_ns, end_ns FROM {NAMED_CALLS} WHERE name = 'flush'")
    window = export(box, profile, "--from", f"{start + 1000}ns", "--to", f"{end - 1000}ns")
    assert rows(window, f"SELECT name, continued, unfinished FROM {NAMED_CALLS} ORDER BY id") == [
        ("main", 1, 1), ("handle_request", 1, 1), ("flush", 1, 1)]


def test_a_summary_has_totals_and_says_that_it_has_no_calls(box, program):
    profile = box.record(program, flags=["--summary"])
    assert "'calls' is empty" in box.instprof("export", "-o", "s.sqlite", profile).stderr
    database = connect(box.path / "s.sqlite")
    assert rows(database, "SELECT count(*) FROM calls") == [(0,)]
    assert rows(database, "SELECT calls FROM functions WHERE name = 'step'") == [(1001,)]


def test_a_call_on_a_fiber_has_one_row(box):
    program = box.compile("""
        #include <ucontext.h>
        ucontext_t home, fibers[2];
        char stacks[2][1 << 16];
        void step(void) {}
        void job(int n) { step(); swapcontext(&fibers[n], &home); step(); }
        int main(void)
        {
            for (int n = 0; n < 2; n++) {
                getcontext(&fibers[n]);
                fibers[n].uc_stack = (stack_t){.ss_sp = stacks[n], .ss_size = sizeof(stacks[n])};
                fibers[n].uc_link = &home;
                makecontext(&fibers[n], (void (*)(void))job, 1, n);
            }
            for (int i = 0; i < 3; i++) swapcontext(&home, &fibers[i % 2]);
        }""")
    database = export(box, box.direct(program))
    assert calls_by_name(database) == {"main": 1, "job": 2, "step": 3}
    assert rows(database, f"""
        SELECT continued, unfinished, (SELECT count(*) FROM calls WHERE parent = job.id)
        FROM (SELECT * FROM {NAMED_CALLS} WHERE name = 'job') AS job ORDER BY id""") == [
        (0, 0, 2), (0, 1, 1)]


def test_standard_output_leaves_no_file_behind(box, profile):
    scratch = box.path / "scratch"
    arguments = ("export", "--format", "sqlite", profile)
    assert "TMPDIR" in box.instprof(*arguments, env={"TMPDIR": scratch}, status=1).stderr
    scratch.mkdir()
    piped = box.instprof(*arguments, env={"TMPDIR": scratch}, text=False).stdout
    assert calls_by_name(connect(box.write("piped", piped)))["step"] == 1001
    assert list(scratch.iterdir()) == []


def test_an_old_file_is_replaced_only_by_a_whole_database(box, profile):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    file = box.write("file:old?.sqlite", "old")
    arguments = ("export", "-o", file.name, profile)
    assert "cannot write" in box.instprof(*arguments, preexec_fn=fill_disk, status=1).stderr
    box.instprof(*arguments, "-f", "absent", status=1)
    journal = box.write(file.name + "-wal", "changes")
    assert "unfinished changes" in box.instprof(*arguments, status=1).stderr
    journal.unlink()
    assert file.read_text() == "old"
    for _ in range(2):
        box.instprof(*arguments)
    assert calls_by_name(connect(file))["step"] == 1001
    assert list(box.path.iterdir()) == [file]
