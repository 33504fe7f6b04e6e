"""--where, --by and --size ask by the values that --args kept."""

import platform

import pytest
from kept_values import SERVER, kept, record

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


@pytest.fixture(scope="module")
def served(module_box):
    return record(module_box, SERVER, "-g", probes="optimized")[0]


@pytest.mark.sanitized
def test_where_keeps_matching_calls_with_their_callees(box, served):
    def matching(expression, name="fetch"):
        return box.report("--where", expression, served).calls(name)

    report = box.report("--where", 'n > 190 and path ~ "*.png"', served)
    assert report.names() == ["fetch", "step"]
    assert (report.calls("fetch"), report.edge("fetch", "step")) == (3, 192 + 196 + 200)
    assert matching("result<0") == 20 and matching("at.x == 1") == 100
    assert matching("path != a.txt") == 50 and matching("n > 0x7fff") == 0
    assert matching("n >= 8", "fib") == 4
    assert kept(box, served, "--where", "n == 9", "-f", "fetch") == [
        ["a.txt", 9, {"x": 1, "y": 0}, -1]]
    assert "fetch" in box.instprof("tree", "--where", "n = 200", served).stdout
    assert "--where may" in box.instprof("replay", "--where", "n > 99", "-f", "fib", served,
                                         status=1).stderr
    assert "none meets" in box.instprof("tree", "--where", "n > 200", served, status=1).stderr


@pytest.mark.sanitized
def test_calls_by_value(box, served):
    def groups(by):
        return box.report("-f", "fetch", "--by", by, served)["groups"]

    assert {g["value"]: g["calls"] for g in groups("arg:path")} == {"a.txt": 150, "b.png": 50}
    assert [(g["value"], g["calls"]) for g in groups("result")] == [(-1, 20), (0, 100), (1, 80)]
    ranges = groups("arg:n")
    assert [(g["low"], g["high"], g["calls"]) for g in ranges[-2:]] == [
        (64, 127, 64), (128, 200, 73)]
    assert all(g["min_ns"] <= g["p50_ns"] <= g["max_ns"] for g in ranges)
    total = box.report(served).function("fetch")["inclusive_ns"]
    assert sum(g["inclusive_ns"] for g in ranges) == total
    assert "128 to 200" in box.instprof("report", "-f", "fetch", "--by", "arg:n", served).stdout


def test_growth_against_an_argument(box, served):
    series, = box.json("growth", "-f", "fetch", "--size", "n", served)["functions"]
    assert [(point["size"], point["calls"]) for point in series["points"]] == [
        (n, n) for n in range(1, 201)]


@pytest.mark.sanitized
def test_mistakes_are_named(box, served):
    for command in (["replay", "--where", "size > 1"],
                    ["report", "-f", "fetch", "--by", "arg:size"],
                    ["growth", "-f", "fetch", "--size", "size"]):
        assert "path, n, at, at.x, at.y, result" in box.instprof(*command, served, status=1).stderr
    for expression in ("", "n", "n >", "n <> 1", 'path ~ "a', "n > 1 or n < 0", "n > 1 and",
                       "n > 10k", "n>1&&n<9"):
        assert "--where" in box.instprof("replay", "--where", expression, served, status=2).stderr
    assert "-f" in box.instprof("report", "--by", "result", served, status=2).stderr
    assert "--args step" in box.instprof("report", "-f", "step", "--by", "result", served,
                                         status=1).stderr
