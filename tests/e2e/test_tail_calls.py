"""Under `--patch` a call is timed only up to its tail call. Totals have the rest, and views of
single calls say that they lack it."""

import platform

import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")

SOURCE = r"""
#include <stdlib.h>
#include <unistd.h>
#define OPAQUE __attribute__((noipa))
static volatile int sink;
OPAQUE void nap(int us) { sink++; usleep(us); }
OPAQUE void whole(int us) { sink++; usleep(us); sink++; sink++; }
OPAQUE void relay(int us) { sink++; whole(us); }
OPAQUE void release(void *block) { sink++; free(block); }
int main(void) {
    for (int i = 0; i < 4; i++)
        nap(50000), relay(10000), release(malloc(8));
}
"""
NAPS_NS, RELAYS_NS = 200e6, 40e6


@pytest.fixture(scope="module")
def profile(module_box, refuse_perf):
    """Without perf, since a program that sleeps gets hardly a sample from the timer."""
    box = module_box
    box.run("gcc", "-O2", "-g", box.write("prog.c", SOURCE), "-o", "prog")
    box.run(refuse_perf, "instprof", "record", "--patch", "--args=nap", "-o", "profile", "./prog")
    return box.path / "profile"


def test_the_report_has_the_time_and_says_what_percentiles_lack(box, profile):
    report = box.report(profile)
    nap, relay = report.function("nap"), report.function("relay")
    assert nap["exclusive_off_cpu_ns"] > 0.8 * NAPS_NS and nap["tail_ns"] > 0.8 * NAPS_NS
    assert nap["inclusive_margin_ns"] is not None
    assert relay["tail_ns"] > 0.9 * RELAYS_NS and relay["inclusive_margin_ns"] is None
    assert [report.function(name)["tail_ns"] for name in ("main", "whole", "release")] == [0] * 3
    assert "tail-calls" not in report.warning_codes()


@pytest.mark.parametrize("view", [
    "slowest -f nap", "slowest -f relay", "slowest -f nap --where us>0", "replay",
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
    assert named == ([True] if function in ("nap", "relay") else [])
