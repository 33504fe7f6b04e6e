"""Single calls, and groups of them, have the events of --counters that fell within them."""

import contextlib
import platform
import re
import sqlite3

import pytest
from counting import SOURCES, own, whole
from html_pages import carried, export
from support import need_perf

SIZES = [0, 10, 50, 10, 20, 10]
HAS_VALUES = platform.machine() == "x86_64"

pytestmark = pytest.mark.xdist_group("counters")


def near(count):
    """The stack and the program's code may add a few."""
    return pytest.approx(count, abs=2)


@pytest.fixture(scope="module")
def profile(module_box):
    need_perf()
    program = module_box.compile(SOURCES / "faults_by_call.c", "-O0", "-g",
                                 probes="optimized" if HAS_VALUES else None)
    values = ["--args", "load"] if HAS_VALUES else []
    return module_box.record(program, flags=["--counters", "page-faults,task-clock", *values])


@pytest.fixture(scope="module")
def loads(module_box, profile):
    """The faults in each call of load()."""
    return [whole(call) for call in
            module_box.json("replay", "-f", "load", "--depth", 1, profile)["calls"]]


@pytest.mark.sanitized
def test_replay(box, profile, loads):
    assert loads == near(SIZES)
    found = box.json("replay", profile)
    assert [event["exact"] for event in found["counter_events"]] == [True, False]
    last = {call["name"]: call for call in found["calls"]}
    assert own(last["load"]) == near(0)
    # A fiber's calls keep their counts while it is suspended, and get none of the thread's.
    assert [whole(last[name]) for name in ("inner", "outer")] == near([16, 21])
    last = {call["name"]: call for call in box.json("replay", "--hide", "touch", profile)["calls"]}
    assert [own(last[name]) for name in ("load", "inner", "outer")] == near([10, 16, 5])

    text = box.instprof("replay", profile).stdout
    assert re.search(rf"}} load.*  \[{loads[2]} page-faults[],]", text)
    assert "~ marks an estimate of task-clock (in steps of 1.00 ms)" in text


def test_slowest(box, profile, loads):
    options = "slowest", "-f", "load", "--sort", "faults", "--limit", 2, profile
    first, second = box.json(*options)["calls"]
    assert [whole(first), whole(second)] == [loads[2], loads[4]]
    assert first["typical_counters"]["page-faults"] == near(10)
    assert " --sort page-faults " in first["commands"]["tree"]
    text = box.instprof(*options).stdout
    assert text.startswith(f"The call of load with the most page-faults had {loads[2]};")
    assert re.search(r"\n +~\S+ \w+ task-clock; a typical call has ~", text)


@pytest.mark.sanitized
def test_slowest_explains_the_excess_of_an_event(box, profile, loads):
    options = "slowest", "-f", "load", "--sort", "faults", "--limit", 3, profile
    first, _, usual = box.json(*options)["calls"]
    owner = first["event_excess"]["owners"][0]
    assert (owner["name"], owner["path"]) == ("touch", ["touch"])
    assert [owner[f"{figure}_events"] for figure in ("exclusive", "typical", "excess")] == near(
        [50, 10, 40])
    assert [first["callees"][0][f"{figure}_events"] for figure in ("inclusive", "typical")] == near(
        [50, 10])
    assert first["excess"]["excess_ns"] > 0
    assert usual["event_excess"]["over_typical"] == (
        whole(usual) > usual["typical_counters"]["page-faults"])
    text = box.instprof(*options).stdout
    assert re.search(r"Of the excess, \S+% is in touch\.", text.replace("\n", " "))
    assert re.search(rf"page-faults  owned by\n +\S+% +{owner['excess_events']}  touch\n", text)

    # A fiber's calls keep their parts while it is suspended.
    call, = box.json("slowest", "-f", "outer", "--sort", "faults", profile)["calls"]
    owner = call["event_excess"]["owners"][0]
    assert (owner["path"], owner["excess_events"]) == (["inner", "touch"], near(21))
    assert "event_excess" not in box.json("slowest", "-f", "outer", profile)["calls"][0]


@pytest.mark.skipif(not HAS_VALUES, reason="needs x86-64")
def test_growth_takes_the_size_from_an_argument(box, profile):
    options = "growth", "-f", "load", "--size", "pages", profile
    points = box.json(*options, "--sort", "faults")["points"]
    assert {point["size"]: point["events"] for point in points} == near({n: n for n in SIZES})
    assert "events" not in box.json(*options)["points"][0]
    text = box.instprof(*options, "--sort", "task-clock").stdout
    assert re.search(r"task-clock +the data cannot decide: too few samples", text)
    assert re.search(r"\n +50 +1 +1 +~", text) and "~ marks an estimate of task-clock" in text


@pytest.mark.sanitized
def test_growth_fits_an_event_over_several_runs(box):
    need_perf()
    program = box.compile(SOURCES / "square_faults.c")
    runs = [box.record(program, *sizes, flags=["--counters", events])
            for events, sizes in [("faults,cs", [4, 4, 6, 8]), ("cs,page-faults", [11, 16])]]
    found = box.json("growth", "--sort", "faults", *runs)
    assert (found["event"], found["fit"]["events"], found["fit"]["calls"]) == (
        "page-faults", "n^2", "n")
    assert [point["events"] for point in found["points"]] == near([16, 36, 64, 121, 256])
    text = box.instprof("growth", "--sort", "faults", *runs).stdout
    assert re.search(r"\n  page-faults +n\^2 ", text)
    said = box.instprof("growth", "--sort", "faults", box.record(program, 1), *runs, status=1)
    assert "without counting faults" in said.stderr


@pytest.mark.skipif(not HAS_VALUES, reason="needs x86-64")
def test_by_value(box, profile):
    options = "-f", "load", "--by", "arg:pages", "--sort", "faults", profile
    groups = box.report(*options)["groups"]
    assert [group["value"] for group in groups] == [50, 10, 20, 0]
    assert [whole(group) for group in groups] == near([50, 30, 20, 0])
    by_calls = box.report(*options[:4], "--sort", "calls", profile)["groups"]
    assert [group["value"] for group in by_calls] == [10, 0, 20, 50]
    text = box.instprof("report", *options).stdout
    assert re.search(rf" {whole(groups[1])} +~\S+ \w+  10\n", text)


def test_sqlite(box, profile, loads):
    with contextlib.closing(sqlite3.connect(export(box, profile, format="sqlite"))) as database:
        assert loads == [count for count, in database.execute(
            "SELECT calls.inclusive_page_faults FROM calls JOIN functions "
            "ON functions.id = function WHERE name = 'load' ORDER BY calls.id")]
        assert database.execute("SELECT name, exact FROM counters").fetchall() == [
            ("page_faults", 1), ("task_clock", 0)]


def test_timelines(box, profile, loads):
    options = "-f", "load", "--depth", 1
    chrome = export(box, profile, *options, format="chrome").read_text()
    assert f'"page-faults":{loads[2]},"task-clock (estimated)":' in chrome
    captions = carried(export(box, profile))["timeline"]["captions"]
    assert any(f" [{loads[2]} page-faults" in (caption or "") for caption in captions)
    # An annotation's name, and then its integer.
    assert b"page-faults\x20" + bytes([loads[2]]) in export(
        box, profile, *options, format="perfetto").read_bytes()
