"""Under `--patch` a call lasts until its tail callee returns. Where no probe sees that, totals have
the rest, and views of single calls say that they lack it."""

import platform

import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")

SOURCE = r"""
#include <stdlib.h>
#include <unistd.h>
#define OPAQUE __attribute__((noipa))
static volatile int sink;
OPAQUE void nap(int us) { sink++; usleep(us); }
OPAQUE int whole(int us) { sink++; if (us) usleep(us); sink++; return us + 1; }
OPAQUE int pass(int us) { sink++; return whole(us); }
OPAQUE int relay(int us) { sink++; return pass(us); }
OPAQUE int hop(int us) { sink++; return whole(us); }
OPAQUE void release(void *block) { sink++; free(block); }
int main(void) {
    for (int i = 0; i < 100000; i++)
        pass(0);
    for (int i = 0; i < 4; i++)
        nap(50000), relay(10000), release(malloc(8)), hop(0);
}
"""
NAPS_NS, RELAY_NS = 200e6, 10e6


@pytest.fixture(scope="module")
def profile(module_box, refuse_perf):
    """Without perf, since a program that sleeps gets hardly a sample from the timer."""
    box = module_box
    box.run("gcc", "-O2", "-g", box.write("prog.c", SOURCE), "-o", "prog")
    box.run(refuse_perf, "instprof", "record", "--patch", "--args=nap", "--args=relay",
            "-o", "profile", "./prog")
    return box.path / "profile"


def test_a_call_has_the_time_and_result_of_tail_callees_that_were_frequent_before(box, profile):
    calls = box.json("slowest", "-f", "relay", profile)["calls"]
    assert [call["result"]["value"] for call in calls] == [10001] * 4
    assert min(call["duration_ns"] for call in calls) > 0.9 * RELAY_NS


def test_the_report_has_the_time_and_says_what_percentiles_lack(box, profile):
    report = box.report(profile)
    nap = report.function("nap")
    assert nap["exclusive_off_cpu_ns"] > 0.8 * NAPS_NS and nap["tail_ns"] > 0.8 * NAPS_NS
    assert nap["inclusive_margin_ns"] is not None
    assert not any(report.function(name)["tail_ns"] for name in ("main", "relay", "release"))
    assert "tail-calls" not in report.warning_codes()


@pytest.mark.parametrize("view", [
    "slowest -f nap", "slowest -f nap --where us>0", "replay",
    "report --percentiles", "report -f nap --by arg:us", "export --format chrome",
    "export --format csv", "export --format html",
])
def test_views_of_single_calls_warn_once(box, profile, view):
    assert box.instprof(*view.split(), profile).stderr.count("-fno-optimize-sibling-calls") == 1


@pytest.mark.parametrize("function", ["nap", "relay", "whole", "release"])
def test_the_warning_is_about_the_function_asked_for(box, profile, function):
    warnings = box.json("slowest", "-f", function, profile)["warnings"]
    named = [f" {function} " in each["message"] for each in warnings
             if each["code"] == "tail-calls"]
    assert named == ([True] if function in ("nap", "release") else [])


def test_a_call_that_ends_in_a_counted_function_names_the_option(box, profile):
    box.instprof("record", "--patch", "-o", "counted", profile.with_name("prog"))
    assert "; record with --timed hop" in box.instprof("slowest", "-f", "hop", "counted").stderr


def test_a_callee_that_comes_to_be_counted_while_it_runs_is_told_of(box):
    box.run("gcc", "-O2", "-o", "prog", box.write("prog.c", """
        static volatile int sink;
        __attribute__((noipa)) void walk(int n) { if (n) walk(n - 1), walk(n - 1); sink++; }
        __attribute__((noipa)) void run(int n) { sink++; walk(n); }
        int main(void) { run(18); }"""))
    box.instprof("record", "--patch", "-o", "profile", "./prog")
    assert "record with --timed run" in box.instprof("slowest", "-f", "run", "profile").stderr


def test_a_long_chain_and_a_throw_keep_their_edges(box):
    box.run("g++", "-O2", "-g", "-o", "prog", box.write("prog.cpp", """
        #define OPAQUE extern "C" __attribute__((noipa))
        static volatile int sink;
        OPAQUE int odd(int n);
        OPAQUE int last(int n) { if (sink++ % 2) throw n; return 7; }
        OPAQUE int even(int n) { sink += 2; return n ? odd(n - 1) : last(n); }
        OPAQUE int odd(int n) { sink += 2; return even(n - 1); }
        OPAQUE int first(int n) { sink += 2; return even(n); }
        int main() {
            for (int n : (int[]){2, 2, 100000, 100000})
                try { first(n); } catch (int) {}
        }"""))
    box.instprof("record", "--patch", "--args=first", "-o", "profile", "./prog")
    report = box.report("profile")
    for caller, callee, count in [("main", "first", 4), ("first", "even", 4), ("even", "last", 4),
                                  ("even", "odd", 100002), ("odd", "even", 100002)]:
        assert report.edge(caller, callee) == count, (caller, callee)
    calls = box.json("slowest", "-f", "first", "profile")["calls"]
    assert [call["result"]["value"] for call in sorted(calls, key=lambda call: call["start_ns"])
            ] == [7, None, 7, None]
