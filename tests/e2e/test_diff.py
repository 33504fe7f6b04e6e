"""diff, across a rebuild."""

import re
from xml.etree import ElementTree

import pytest

pytestmark = pytest.mark.sanitized

OLD = """#include <unistd.h>
void gone(void) {}
void work(void) { usleep(1000); }
int main(void) { gone(); work(); }
"""
NEW = """#include <unistd.h>

void fresh(void) {}
void work(void) { usleep(250000); }
int main(void) { fresh(); work(); work(); }
"""


@pytest.fixture(scope="module")
def runs(module_box):
    """Run 1 is the old program, 2 another program, and 3 the new one."""
    for source, name in (OLD, "prog"), (OLD, "other"), (NEW, "prog"):
        module_box.run(module_box.compile(source, name=name))
    return module_box


def test_default_is_the_newest_two_runs_of_one_program(runs):
    document = runs.json("diff")
    assert document["old_profiles"] + document["new_profiles"] == ["instprof.data/1",
                                                                   "instprof.data/3"]
    rows = {row["name"]: row for row in document["functions"]}
    assert document["functions"][0]["name"] == "work" and len(rows) == 4
    assert (rows["work"]["old"]["calls"], rows["work"]["new"]["calls"]) == (1, 2)
    assert rows["work"]["new"]["exclusive_ns"] == runs.report("3").function("work")["exclusive_ns"]
    assert rows["gone"]["new"] is None and rows["fresh"]["old"] is None


def test_functions_match_in_a_renamed_program(runs):
    assert all(row["old"] and row["new"] for row in runs.json("diff", 1, 2)["functions"])


def test_faster_is_negative(runs):
    text = runs.instprof("diff", 3, 1).stdout
    assert re.search(r"name\n *-\d.* 1 +-1  work\n", text)
    assert re.search(r" new .* gone\n", text) and re.search(r" gone .* fresh\n", text)


def test_threshold(runs):
    assert "regression" in runs.instprof("diff", "--fail-over", "10%", 1, 3, status=3).stderr
    assert runs.json("diff", "--fail-over=10", "-f", "work", 1, 3, status=3)["regressed"]
    assert not runs.json("diff", "--fail-over", "10%", 3, 1)["regressed"]
    assert not runs.json("diff", "--fail-over", "0%", 3, 3)["regressed"]


def test_noise_does_not_fail(runs):
    sides = ["--old", 1, "--old", 3, "--new", 3, "--new", 3, "--fail-over", "10%"]
    assert runs.json("diff", *sides)["total"]["within_noise"] is True
    assert re.search(r" noise .* work\n", runs.instprof("diff", *sides).stdout)


def test_flame_graph(runs):
    svg = ElementTree.fromstring(runs.instprof("diff", "--format", "svg").stdout)
    assert "work" in "".join(svg.itertext())


def test_one_run_is_not_enough(box):
    assert "no runs" in box.instprof("diff", status=1).stderr
    box.run(box.compile(OLD))
    assert "only run of prog" in box.instprof("diff", status=1).stderr
