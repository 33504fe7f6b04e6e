"""`instprof growth`. Fits to noisy times are tested in unit/test_fit.c."""

import platform

import pytest
from support import ROOT

pytestmark = pytest.mark.sanitized


@pytest.fixture(scope="module")
def program(module_box):
    return module_box.compile(ROOT / "tests/programs/growth.c")


@pytest.fixture(scope="module")
def profile(module_box, program):
    return module_box.direct(program)


@pytest.mark.parametrize("name, growth", [
    ("search", "n"), ("merge_sort", "n log n"), ("quicksort", "n^2"), ("solve", "c^n")])
def test_the_classes_are_told_apart(box, profile, name, growth):
    document = box.json("growth", "-f", name, profile)
    assert (document["name"], document["fit"]["calls"]) == (name, growth)


def test_counts_are_exact_in_recursive_calls_too(box, profile):
    series = {f["name"]: f["points"] for f in box.json("growth", profile)["functions"]}
    assert [(p["size"], p["calls"]) for p in series["search"]] == [
        (2**k, 2**k) for k in range(4, 11)]
    for point in series["quicksort"][1:]:
        size = point["size"]
        assert point["calls"] == size * (size - 1) // 2 + 2 * (size - 1)


def test_table_and_plot(box, profile):
    text = box.instprof("growth", "-f", "solve", profile).stdout
    assert "c^n, with c about 1.62" in text and "57,313" in text
    calls_plot = text[text.index("calls inside (log scale)"):].split("+--")[0]
    assert sum(line.partition("|")[2].count("o") for line in calls_plot.splitlines()) == 9


def test_several_runs_make_one_series(box, program):
    runs = [box.direct(program, size) for size in (8, 11, 14, 17, 20, 20)]
    document = box.json("growth", "-f", "solve", *runs)
    assert [(p["size"], p["samples"]) for p in document["points"]] == [
        (8, 1), (11, 1), (14, 1), (17, 1), (20, 2)]
    assert document["fit"]["calls"] == "c^n"

    assert box.json("growth", *runs[:2])["fit"] == {"calls": None, "time": None}
    assert "cannot decide: it takes at least 4" in box.instprof("growth", *runs[:2]).stdout


def test_time_is_fitted_apart_from_calls(box):
    program = box.compile("""
        #include <instprof.h>
        #include <time.h>
        void burn(long n) {
            struct timespec start, now;
            instprof_size(n);
            clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
            do clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
            while ((now.tv_sec - start.tv_sec) * 1e9 + now.tv_nsec - start.tv_nsec < n * n * 1e5);
        }
        int main(void) { for (int i = 0; i < 5; i++) for (int n = 2; n <= 32; n *= 2) burn(n); }""")
    assert box.json("growth", "--time", "cpu", box.direct(program))["fit"] == {
        "calls": "1", "time": "n^2"}


def test_a_call_that_never_returned_is_left_out(box):
    program = box.compile("""
        #include <instprof.h>
        #include <stdlib.h>
        void step(int n) { instprof_size(99); instprof_size(n); if (n == 3) abort(); }
        int main(void) { for (int n = 1;; n++) step(n); }""")
    document = box.json("growth", box.direct(program, status=134))
    assert [point["size"] for point in document["points"]] == [1, 2]
    assert "sized-call-cut" in [warning["code"] for warning in document["warnings"]]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_no_figure_for_calls_inside_where_some_were_only_counted(box):
    program = box.compile("""
        #include <instprof.h>
        volatile long sink;
        void step(void) { sink++; }
        void rare(void) { sink++; }
        void relay(int n) { while (n--) step(); }
        void busy(int n) { instprof_size(n); relay(n); }
        void calm(int n) { instprof_size(n); while (n--) rare(); }
        int main(void) { for (int n = 1; n <= 5; n++) busy(n * 20000), calm(n); }""",
                          probes="optimized")
    lean = box.record(program, flags=["--lean", "--timed", "busy", "--timed", "calm",
                                      "--timed", "rare"])
    timed = box.record(program, flags=["--lean", "--timed", "*"])

    def calls(name, *arguments):
        found = box.json("growth", "-f", name, *arguments)
        warned = "calls-inside-unknown" in [warning["code"] for warning in found["warnings"]]
        figures = {found["points"][-1][key] for key in ("calls", "min_calls", "max_calls")}
        return figures, found["fit"]["calls"], warned

    assert calls("busy", timed) == ({100001}, "n", False)
    assert calls("calm", lean) == ({5}, "n", False)
    for arguments in [lean], [lean, timed], ["--from", "1ns", lean]:
        assert calls("busy", *arguments) == ({None}, None, True)
    shown = box.instprof("growth", "-f", "busy", lean)
    assert "--timed '*'" in shown.stderr and "calls inside" not in shown.stdout


def test_missing_sizes_are_explained(box, profile):
    assert "no call of less was labelled" in box.instprof("growth", "-f", "less", profile,
                                                          status=1).stderr
    assert "search" in box.instprof("growth", "-f", "serch", profile, status=1).stderr
    unlabelled = box.direct(box.compile("int main(void) {}"))
    assert "instprof_size" in box.instprof("growth", unlabelled, status=1).stderr
