"""Locks, heap, growth, ranks and diffs, as the browser shows them."""

import json
import re

import pytest

from browser import PANEL
from html_pages import STATUS, address_with, carried, export, name_in, selected
from support import ROOT

SAMPLES = ROOT / "samples"


def open_tab(browser, box, profile, title):
    browser.open(export(box, profile, "--time", "wall"))
    assert browser.texts("[role=tab]") == ["Flame graph", "Inverted", "Timeline", title, "Run"]
    browser.click(f"#tabs ::-p-text({title})")


@pytest.mark.sanitized
def test_locks_tab(browser, box):
    program = box.compile(SAMPLES / "database.c", "-pthread")
    open_tab(browser, box, box.record(program, flags=["--locks"]), "Locks")
    assert re.search("table_lock in .*kv_put.*write_snapshot", browser.text(".finding"))
    assert browser.texts(f"{PANEL} th").count("Waits") == len(browser.texts(f"{PANEL} table")) - 1
    browser.click(f"{PANEL} button::-p-text(write_snapshot)")
    assert selected(browser) == "write_snapshot"


@pytest.mark.sanitized
def test_heap_tab(browser, box):
    profile = box.record(box.compile(SAMPLES / "leak.c"), flags=["--heap"])
    open_tab(browser, box, profile, "Heap")
    rows = {name_in(row[-1]): (row[1], row[3]) for row in browser.rows(PANEL)}
    assert rows["read_line"] == ("1,000", "0 B") and rows["copy_name"] == ("1,900", "6.25 KiB")
    heap = json.loads(box.instprof("heap", "--json", profile).stdout)
    assert browser.figures(PANEL)["Temporary"] == f"{heap['temporary_allocations']:,}"
    browser.point_at(2, 0.5)
    assert selected(browser) == "read_line"
    browser.choose(f"{PANEL} select", "Never freed")
    browser.point_at(2, 0.5)
    assert browser.text(STATUS) == "check_user · 6.25 KiB (100.0%)"
    assert browser.text(f"{PANEL} th[aria-sort]") == "Never freed"
    assert name_in(browser.rows(PANEL)[0][-1]) == "copy_name"
    browser.open(address_with(browser, "measure="))
    assert browser.text(f"{PANEL} th[aria-sort]") == "Never freed"

    windowed = carried(export(box, profile, "--from", "1us"))
    assert "heap" not in windowed and any("leave them out" in note for note in windowed["notes"])


def test_heap_tab_says_when_nothing_leaked(browser, box):
    program = box.compile("#include <stdlib.h>\nint main(void) { free(malloc(9)); }", "-O0")
    open_tab(browser, box, box.record(program, flags=["--heap"]), "Heap")
    browser.choose(f"{PANEL} select", "Never freed")
    assert browser.text(f"{PANEL} .empty:not([hidden])").startswith("Nothing leaked")


@pytest.mark.sanitized
def test_growth_tab(browser, box):
    profile = box.record(box.compile(SAMPLES / "sorting.c"))
    open_tab(browser, box, profile, "Growth")
    text = " ".join(box.instprof("growth", profile).stdout.split())
    for caveat in ["with the probes' cost left in", "its within", "from size"]:
        assert browser.text(PANEL).count(caveat) == text.count(caveat)
    assert "Calls inside: O(n^2)" in browser.text("[aria-label=insertion_sort]")
    assert "Calls inside: O(n log n)" in browser.text("[aria-label=merge_sort]")
    assert browser.each("[aria-label=merge_sort] svg", "it.querySelectorAll('circle').length")[
        :2] == [8, 8]


def test_growth_tab_has_no_plot_of_calls_that_were_only_counted(browser, box):
    program = box.compile("""#include <instprof.h>
        void step(void) {}
        void busy(int n) { instprof_size(n); while (n--) step(); }
        int main(void) { for (int n = 1; n <= 5; n++) busy(n * 20000); }""")
    open_tab(browser, box, box.record(program, flags=["--lean", "--timed", "busy"]), "Growth")
    text = browser.text("[aria-label=busy]")
    assert "Calls inside: unknown" in text and "--timed '*'" in text and "Time: " in text


@pytest.mark.sanitized
def test_ranks_tab(browser, box):
    program = box.compile("""#include <stdlib.h>
        #include <unistd.h>
        void solve(int rank) { usleep(rank == 2 ? 600000 : 1000); }
        int main(void) { solve(atoi(getenv("PMI_RANK"))); }""")
    job = f"for rank in 0 1 2 3; do PMI_SIZE=4 PMI_RANK=$rank {program} & done; wait"
    open_tab(browser, box, box.record("sh", "-c", job), "Ranks")
    assert "rank 2" in browser.text(".finding").lower()
    assert browser.rows(PANEL)[0][4:] == ["2", "solve"]
    assert browser.text(f"{PANEL} .marked title").startswith("rank 2")

    def bars():
        return browser.each(f"{PANEL} rect", "it.getBoundingClientRect().height")

    assert len(bars()) == 4 and bars().index(max(bars())) == 2
    browser.click(f"{PANEL} bdi::-p-text(main)")
    assert selected(browser) == "main" and "in main, by rank" in browser.text(PANEL)
    browser.click(f"{PANEL} th ::-p-text(Function)")
    assert [name_in(row[5]) for row in browser.rows(PANEL)] == ["main", "solve"]
    browser.choose("#threads", browser.texts("#threads option")[-1])
    assert len(bars()) == 4 and "all threads" in browser.text(PANEL)


def test_the_page_of_a_diff(browser, box):
    source = "#include <unistd.h>\ntemplate <class T> void work() { usleep(%d); }\n" \
             "int main() { work<int>(); }"
    runs = [box.record(box.compile(source % wait, cxx=True)) for wait in (1000, 250000)]
    box.instprof("diff", "--format", "html", "--fail-over", "10%", "-o", "diff.html", *runs,
                 status=3)
    browser.open(box.path / "diff.html", width=1024)
    assert browser.text(".warning").startswith("regression: the total time")
    assert browser.texts("td.left")[0].startswith("work<")
    assert browser.text("#search") == "Search" and len(browser.texts("#frames > svg")) == 3
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
