"""Views and exports show the events of --counters, and sort by them."""

import contextlib
import json
import platform
import re
import sqlite3

import export_readers as readers
import pytest
from counting import COUNT_FAULTS, FAULTS, SCALE, about, build_probed, export_csv, own, whole
from html_pages import export
from support import need, need_perf

pytestmark = pytest.mark.xdist_group("counters")


@pytest.fixture(scope="module")
def probed(module_box):
    need_perf()
    return build_probed(module_box)


@pytest.fixture(scope="module")
def profile(module_box, probed):
    return module_box.record(probed, SCALE, flags=["--counters", "page-faults,cs"])


def test_selection(box, profile):
    assert own(box.report("--hide", "touch", profile).function("burst")) == about(4 * SCALE)
    worker = min(box.report(profile)["threads"], key=own)
    assert own(box.report("--thread", worker["tid"], profile)["totals"]) == own(worker)
    halves = [box.report(edge, f"{worker['start_ns']}ns", profile) for edge in ("--to", "--from")]
    assert [own(half["totals"]) for half in halves] == about([7 * SCALE, SCALE])
    assert own(box.report("--by", "module", profile)["groups"][0]) == about(8 * SCALE)


def test_report_and_tree_sort_by_a_counter(box, profile):
    report = box.report("--sort", "faults", profile)
    assert [row["name"] for row in report["functions"][:3]] == list(FAULTS)
    text = box.instprof("report", "--flat", "--sort", "page-faults", profile).stdout
    rows = text.partition("Flat profile, by page-faults\n")[2].splitlines()
    assert re.search(r"page-faults +cs ", rows[0])
    assert f" {own(report.function('touch')):,} " in rows[1] and rows[1].endswith("touch")
    assert "page-faults" in box.instprof("report", "--by", "thread", profile).stdout

    nodes = box.json("tree", "--sort", "page-faults", "--limit", 4, profile)["nodes"]
    assert [node["name"] for node in nodes] == ["main", "work", "burst", "touch"]
    assert whole(nodes[3]) == about(4 * SCALE)
    assert f" {whole(nodes[0]):,} " in box.instprof("tree", profile).stdout
    callers = box.json("tree", "--callers", "--sort", "page-faults", profile)["nodes"]
    assert [node["name"] for node in callers[:2]] == ["touch", "burst"]


def test_unprobed_modules_claim_no_count(box, probed):
    profile = box.record(probed, SCALE, flags=["--sample", "--counters", "page-faults"])
    groups = box.report("--by", "module", profile)["groups"]
    assert [group["name"] for group in groups if group["probed"]] == [str(probed)]
    if len(groups) == 1:
        pytest.skip("no sample fell outside the program")
    lines = box.instprof("report", "--by", "module", profile).stdout.splitlines()
    for group in groups:
        row = next(line for line in lines if line.endswith(f"  {group['name']}"))
        assert row.split().count("-") == (0 if group["probed"] else 2), row


def counts_on(text, ending):
    """The whole numbers, but for times, of the first line that ends so."""
    line = next(line for line in text.splitlines() if re.search(f"{ending}$", line))
    words = re.sub(r"\S+ [num]?s\b|,", "", line).split()
    return [int(word) for word in words if re.fullmatch(r"[+-]?\d+", word)]


def test_the_call_graph_has_each_edges_share(box, profile):
    text = box.instprof("report", "--graph", "--sort", "faults", "--limit", 2, profile).stdout
    assert re.search(r"inclusive +page-faults +cs +calls ", text)
    assert re.findall(r"^\[\d\].* (\w+) \[", text, re.MULTILINE) == ["touch", "clear"]
    assert [counts_on(text, name)[0] for name in ("worker", "burst", r"touch \[1\]")] == about(
        [SCALE, 4 * SCALE, 5 * SCALE])
    narrow = box.on_terminal("report", "--graph", "--sort", "cs", profile, columns=50,
                             env={"NO_COLOR": "1"})
    assert re.search(r"inclusive +cs +calls ", narrow)
    assert "A wider terminal also shows page-faults." in narrow


def test_a_narrow_tree_gives_up_a_counter_before_its_guides(box, profile):
    narrow = box.on_terminal("tree", "--sort", "cs", "--time", "cpu", profile, columns=54,
                             env={"NO_COLOR": "1"})
    assert re.search(r" cs +calls ", narrow) and not re.search(r"\[\d\]", narrow)
    assert "A wider terminal also shows page-faults." in narrow


def test_annotate(box, profile):
    def rows_under(definition, *options):
        text = box.instprof("annotate", *options, profile).stdout
        return text.partition(definition)[2].partition("{")[0]

    assert counts_on(rows_under("burst(void)", "-f", "burst"), "# page-faults") == [
        0, about(4 * SCALE)]
    assert counts_on(rows_under("clear(void)", "-f", "clear"), "# page-faults") == about(
        [2 * SCALE] * 2)
    file, = box.json("annotate", "--sort", "faults", "--limit", 3, profile)["files"]
    assert {row["name"]: own(row) for row in file["functions"]} == about(FAULTS)
    lines = {line["text"].strip(): line["events"]["page-faults"] for line in file["lines"]}
    stores = {"pages[i * page_bytes] = 1;": 5 * SCALE, "*byte = 1;": SCALE,
              "memset(pages, 1, 2 * scale * page_bytes);": 2 * SCALE}
    assert {text: lines[text] for text in stores} == about(stores)
    text = box.instprof("annotate", "--sort", "faults", "-f", "poke", profile).stdout
    assert counts_on(text, r"\*byte = 1;")[0] == lines["*byte = 1;"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_annotate_finds_the_instruction(box, profile):
    options = "annotate", "--asm", "--sort", "faults", "-f", "poke", profile
    store = max(box.json(*options)["functions"][0]["instructions"],
                key=lambda row: row["events"]["page-faults"])
    assert store["text"].startswith("mov") and store["events"]["page-faults"] == about(SCALE)
    text = box.instprof(*options).stdout
    assert counts_on(text, re.escape(store["text"]))[0] == store["events"]["page-faults"]


@pytest.mark.sanitized
def test_diff_matches_events_by_kind(box, probed, profile):
    doubled = box.record(probed, 2 * SCALE, flags=["--counters", "cs,faults"])
    found = box.json("diff", "--sort", "faults", profile, doubled)
    assert [row["name"] for row in found["functions"][:3]] == list(FAULTS)
    rows = {row["name"]: row for row in found["functions"]}
    assert [own(rows["touch"][side]) for side in ("old", "new", "change")] == about(
        [5 * SCALE, 10 * SCALE, 5 * SCALE])
    assert whole(rows["burst"]["change"]) == about(4 * SCALE)
    assert own(found["total"]["change"]) == about(8 * SCALE)
    assert "modes-differ" not in [warning["code"] for warning in found["warnings"]]

    text = box.instprof("diff", "--sort", "faults", profile, doubled).stdout
    assert f"Total page-faults {own(found['total']['change']):+,} " in text
    assert counts_on(text, " touch")[:3] == about([5 * SCALE, 5 * SCALE, 10 * SCALE])
    text = box.instprof("diff", doubled, profile).stdout
    assert re.search(r"\+/- cs +\+/- faults +name", text)
    assert counts_on(text, " clear")[-1] == about(-2 * SCALE)

    said = box.instprof("diff", "--sort", "faults", "--fail-over", "50%", "--format", "svg",
                        profile, doubled, status=3)
    old, new = (own(found["total"][side]) for side in ("old", "new"))
    assert f"the total went from {old:,} to {new:,} page-faults" in said.stderr
    assert f"<title>all ({old:,} to {new:,}, " in said.stdout
    gate = "diff", "--gate", "faults", "-f", "burst", profile, doubled, "--fail-over"
    assert "burst went from" in box.instprof(*gate, "50%", status=3).stderr
    box.instprof(*gate, "150%")


def test_diff_of_runs_with_different_events(box, probed, profile):
    fewer = box.record(probed, SCALE, flags=["--counters", "cs"])
    found = box.json("diff", profile, fewer)
    assert list(found["total"]["change"]["counters"]) == ["cs"]
    assert "modes-differ" in [warning["code"] for warning in found["warnings"]]
    assert "different --counters" in box.instprof("diff", "--fail-over", "10%", profile, fewer,
                                                  status=1).stderr
    assert "without counting faults" in box.instprof("diff", "--sort", "faults", profile, fewer,
                                                     status=1).stderr
    assert "counters" not in box.json("diff", profile, box.record(probed, 1))["total"]["old"]


def test_slowest_finds_an_owner_that_was_only_counted(box, probed):
    lean = box.record(probed, 200, flags=["--lean", "--timed", "scatter", *COUNT_FAULTS])
    call, = box.json("slowest", "-f", "scatter", "--sort", "faults", lean)["calls"]
    owner, poke = call["event_excess"]["owners"][0], box.report(lean).function("poke")
    assert not poke["timed"] and owner["path"] == ["poke"]
    assert owner["excess_events"] == own(poke) == about(200)


def test_ranks(box, probed):
    job = f"for rank in 0 1 2; do PMI_SIZE=3 PMI_RANK=$rank {probed} $((rank + 1))00; done"
    options = "--by", "rank", "--sort", "faults", box.record("sh", "-c", job, flags=COUNT_FAULTS)
    spreads = box.report(*options)["spreads"]
    assert [row["name"] for row in spreads[:3]] == list(FAULTS)
    assert spreads[0]["counters"]["page-faults"] == about(
        {"min": 500, "mean": 1000, "max": 1500, "min_rank": 0, "max_rank": 2})
    table = box.instprof("report", *options).stdout.partition("page-faults over 3 ranks")[2]
    assert counts_on(table, " touch") == about([500, 1000, 1500, 2])


def test_sqlite(box, profile):
    box.instprof("export", "-o", "run.sqlite", "--depth", 1, profile)
    with contextlib.closing(sqlite3.connect(box.path / "run.sqlite")) as database:
        assert set(database.execute(
            "SELECT name, exclusive_page_faults, inclusive_page_faults, exclusive_context_switches "
            "FROM functions")) == {(row["name"], own(row), whole(row), own(row, "cs"))
                                   for row in box.report(profile)["functions"]}
        for table in "profile", "processes", "threads", "thread_functions", "paths", "edges":
            total, = database.execute(f"SELECT sum(exclusive_page_faults) FROM {table}").fetchone()
            assert total == about(8 * SCALE), table


def test_sorting_by_a_counter_that_is_not_there(box, profile):
    for command in ["report"], ["annotate"], ["export", "--format", "svg"], ["slowest", "-f", "*"]:
        said = box.instprof(*command, "--sort", "cycles", profile, status=1).stderr
        assert "without counting cycles" in said and "--counters cycles" in said
    said = box.instprof("top", "--sort", "cycles", "true", status=125).stderr
    assert "--sort cycles needs --counters cycles" in said
    said = box.instprof("tree", "--sort", "page-fault", profile, status=2).stderr
    assert "did you mean 'page-faults'?" in said


def test_commands_that_have_no_use_for_an_event_refuse_it(box, profile):
    for command in "heap", "locks", "replay":
        assert "--sort" in box.instprof(command, "--sort", "faults", profile, status=2).stderr


def test_info(box, profile, report):
    assert re.search(rf"\ncounters +{own(report['totals']):,} page-faults.*\n +\S+ cs\b",
                     box.instprof("info", profile).stdout)


def test_csv(box, profile):
    assert int(export_csv(box, profile)["burst"]["inclusive_page-faults"]) == about(4 * SCALE)
    cut = export_csv(box, profile, "--depth", "2")
    assert int(cut["work"]["exclusive_page-faults"]) == about(7 * SCALE)


def test_pprof(box, profile):
    box.instprof("export", "-o", "out.pb.gz", profile)
    top = readers.pprof_top(box, box.path / "out.pb.gz", "page-faults")
    assert top["clear"] == (own(box.report(profile).function("clear")),) * 2


@pytest.fixture(scope="module")
def report(module_box, profile):
    return module_box.report(profile)


def test_flame_graphs_weigh_by_an_event(box, profile, report):
    def weighed(format):
        return export(box, profile, "--sort", "faults", format=format)

    burst, total = whole(report.function("burst")), own(report["totals"])
    assert readers.flamegraph(box, weighed("folded"))["burst"] == burst == about(4 * SCALE)
    picture = weighed("svg").read_text()
    assert f"<title>all ({total:,}, " in picture and f"<title>burst ({burst:,}, " in picture
    assert "Widths are page-faults" in picture
    threads = json.loads(weighed("speedscope").read_text())["profiles"]
    assert {row["unit"] for row in threads} == {"none"}
    assert sum(row["endValue"] for row in threads) == total
    assert list(export_csv(box, profile, "--sort", "faults"))[:3] == list(FAULTS)
    said = box.instprof("export", "--format", "chrome", "--sort", "faults", "--depth", 1, profile)
    assert "--sort has no effect on the chrome format" in said.stderr


def test_gmon(box, probed, profile, report):
    file = export(box, profile, "--sort", "faults", format="gmon")
    flat = readers.gprof_flat(box, probed, file)
    assert {name: flat[name] for name in FAULTS} == {
        name: (own(report.function(name)), report.function(name)["calls"]) for name in FAULTS}
    assert "Each sample counts as 1 faults." in box.run("gprof", "-bp", probed, file).stdout


def test_gprof(box, profile, report):
    file = export(box, profile, "--sort", "faults", format="gprof")
    text = file.read_text()
    touch, burst = own(report.function("touch")), whole(report.function("burst"))
    assert re.search(rf"name\n *\S+ +{touch}.00 +{touch}.00 +2 +{touch / 2:.3f} .* touch\n", text)
    assert re.search(rf"\n\[\d+\] +\S+ +0.00 +{burst}.00 +1 +burst ", text)
    nodes, _ = readers.gprof2dot(box, file)
    assert f"({100 * touch / own(report['totals']):.2f}%)" in nodes["touch"]


def test_callgrind(box, profile, report):
    need("callgrind_annotate")
    file = export(box, profile, "--sort", "faults", format="callgrind")
    assert "\nevents: PageFaults ns ContextSwitches\n" in file.read_text()
    text = box.run("callgrind_annotate", "--auto=no", "--threshold=100", "--show-percs=no",
                   "--inclusive=yes", "--show=PageFaults", file).stdout
    for name in "main", "burst", "touch":
        assert re.search(rf"^ *{whole(report.function(name)):,} .*:{name} ", text, re.MULTILINE)
    text = export(box, profile, "-f", "burst", format="callgrind").read_text()
    assert re.search(rf"\nsummary: \d+ {whole(report.function('burst'))} \d+\n", text)


def test_dot(box, profile, report):
    file = export(box, profile, "--sort", "faults", "--limit", 4, format="dot")
    nodes, edges = readers.graphviz(box, file)
    assert set(nodes) == {"main", "work", "touch", "burst"}
    burst = report.function("burst")
    assert f"page-faults {whole(burst):,} (exclusive {own(burst):,})" in nodes["burst"]
    assert f"page-faults {whole(burst):,}" in edges["work", "burst"]
