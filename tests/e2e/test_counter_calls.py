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
