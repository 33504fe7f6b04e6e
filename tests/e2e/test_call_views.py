"""replay and slowest, which show single calls."""

import re

import pytest

from support import BIN

pytestmark = pytest.mark.sanitized

SERVER = """
#include <instprof.h>
#include <stdio.h>
#include <unistd.h>
void parse(void) {}
void load(void) { usleep(500000); }
void handle(int n)
{
    char tag[32];
    snprintf(tag, sizeof(tag), "request %d", n);
    instprof_tag(tag);
    parse();
    if (n == 7)
        load();
}
int main(void) { for (int n = 0; n < 30; n++) handle(n); }
"""


@pytest.fixture(scope="module")
def profile(module_box):
    return module_box.direct(module_box.compile(SERVER))


def outline(text):
    """The indented calls, without figures and remarks."""
    return [line[26:].split("  (")[0] for line in text.splitlines()[2:]]


def test_replay_nests_calls(box, profile):
    assert outline(box.instprof("replay", "--limit", 5, profile).stdout)[:5] == [
        "main {", "  handle {", "    parse", '  } handle  "request 0"', "  handle {"]


def test_replay_leaves_out_short_calls(box, profile):
    assert outline(box.instprof("replay", "--min-time", "490ms", profile).stdout) == [
        "main {", "  handle {", "    load", '  } handle  "request 7"', "} main"]
    assert "No call took" in box.instprof("replay", "--min-time", "1h", profile).stdout


def test_replay_of_one_function(box, profile):
    calls = box.json("replay", "-f", "handle", "--depth", 1, profile)["calls"]
    assert [call["tag"] for call in calls] == [f"request {n}" for n in range(30)]


def test_replay_from_a_moment(box, profile):
    load, = box.json("replay", "-f", "load", profile)["calls"]
    middle = f"{(load['start_ns'] + load['end_ns']) // 2}ns"
    calls = box.json("replay", "--from", middle, profile)["calls"]
    assert (calls[0]["name"], calls[0]["continued"]) == ("load", True)
    assert sum(call["name"] == "parse" for call in calls) == 22


def test_replay_stops_with_its_reader(box):
    profile = box.direct(box.compile("void f(void) {} int main(void) { for (int i = 0; "
                                     "i < 100000; i++) f(); }"))
    with box.start(BIN / "instprof", "replay", profile) as replay:
        assert "duration" in replay.stdout.readline()
        replay.stdout.close()
        assert replay.wait() != 0 and replay.stderr.read() == ""


def test_slowest_finds_the_request_and_the_cause(box, profile):
    calls = box.json("slowest", "-f", "handle", "--limit", 3, profile)["calls"]
    every = box.json("slowest", "-f", "handle", profile)["calls"]
    assert calls == every[:3] and len(every) == 30
    slow = calls[0]
    assert (slow["tag"], slow["path"]) == ("request 7", ["main", "handle"])
    handle = box.report(profile).function("handle")
    assert (slow["duration_ns"], slow["path_ids"][-1]) == (handle["max_ns"], handle["id"])
    assert slow["off_cpu_ns"] > slow["duration_ns"] / 2
    assert [(c["name"], c["calls"], c["typical_calls"]) for c in slow["callees"]] == [
        ("load", 1, 0), ("parse", 1, 1)]
    text = box.instprof("slowest", "-f", "handle", profile).stdout
    assert re.search(r'slowest 5 of 30 calls\n\n 1\. .* handle  "request 7"', text)


def test_slowest_by_cpu_time_leaves_out_the_sleep(box, profile):
    calls = box.json("slowest", "-f", "handle", "--time", "cpu", profile)["calls"]
    on_cpu = [call["duration_ns"] - call["off_cpu_ns"] for call in calls]
    assert on_cpu == sorted(on_cpu, reverse=True)
    for call, ns in zip(calls, on_cpu):
        assert sum(callee["inclusive_ns"] for callee in call["callees"]) < ns + 1_000_000


def test_slowest_borrows_only_a_tag_that_is_unambiguous(box, profile):
    assert box.json("slowest", "-f", "load", profile)["calls"][0]["tag"] == "request 7"
    assert box.json("slowest", "-f", "main", profile)["calls"][0]["tag"] is None


def test_slowest_follows_a_call_across_a_fiber_switch(box):
    program = box.compile("""
        #include <instprof.h>
        #include <ucontext.h>
        ucontext_t home, fibers[2];
        char stacks[2][1 << 16];
        void step(void) {}
        void job(int n)
        {
            instprof_tag(n ? "second" : "first");
            for (int i = 0; i <= n; i++) step();
            swapcontext(&fibers[n], &home);
            step();
        }
        int main(void)
        {
            for (int n = 0; n < 2; n++) {
                getcontext(&fibers[n]);
                fibers[n].uc_stack = (stack_t){.ss_sp = stacks[n], .ss_size = sizeof(stacks[n])};
                fibers[n].uc_link = &home;
                makecontext(&fibers[n], (void (*)(void))job, 1, n);
            }
            for (int i = 0; i < 4; i++) swapcontext(&home, &fibers[i % 2]);
        }""")
    calls = box.json("slowest", "-f", "job", box.direct(program))["calls"]
    assert sorted((c["tag"], c["callees"][0]["calls"]) for c in calls) == [("first", 2),
                                                                           ("second", 3)]


@pytest.mark.parametrize("view", [["replay"], ["slowest", "-f", "main"]])
def test_views_of_events_refuse_a_summary(box, view):
    profile = box.record(box.compile("int main(void) {}"), flags=["--summary"])
    result = box.instprof(*view, profile, status=1)
    assert "--summary" in result.stderr and result.stdout == ""
