"""The HTML report's views and controls, used with mouse and keyboard in headless browsers."""

import platform
import re

import pytest

from browser import PANEL
from html_pages import (STATUS, address_with, calls_by_name, export, name_in, search_svg,
                        selected)

# Sleeps make the proportions hold on a loaded machine: `slow` is always the wider of the two.
PROGRAM = r"""
#define _GNU_SOURCE
#include <pthread.h>
#include <unistd.h>
void tick(void) {}
void nap(int ms)
{
    usleep(ms * 1000);
}
void quick(void) { nap(30); }
void slow(void) {
    for (int i = 0; i < 3; i++)
        nap(300); /* a comment in slow */
}
void descend(int n) { if (n) descend(n - 1); else tick(); }
void *worker(void *unused) {
    pthread_setname_np(pthread_self(), "worker");
    for (int i = 0; i < 1234; i++) tick();
    descend(4);
    return unused;
}
int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    slow();
    quick();
    tick();
    pthread_join(thread, NULL);
}
"""


@pytest.fixture(scope="module")
def profile(module_box):
    return module_box.record(module_box.compile(PROGRAM, "-pthread"), flags=["--call-sites"])


@pytest.fixture
def page(browser, module_box, profile):
    browser.open(export(module_box, profile, "--time", "wall"))
    return browser


def focused(page):
    return page.evaluate("document.activeElement.className")


def neighbours(page, side):
    return {name_in(row[0]): row[1] for row in page.rows(f"#{side}")}


def test_table_agrees_with_the_report_and_sorts(page, module_box, profile):
    report = module_box.report(profile)
    assert calls_by_name(page) == {f["name"]: f["calls"] for f in report["functions"]}
    assert list(calls_by_name(page))[0] == selected(page) == "nap"
    assert f"Calls{sum(calls_by_name(page).values()):,}" in page.text("#summary")

    page.click("#functions th ::-p-text(Calls)")
    assert list(calls_by_name(page))[:3] == ["tick", "descend", "nap"]
    page.click("#functions th ::-p-text(Function)")
    assert list(calls_by_name(page)) == report.names()
    page.click("#functions th ::-p-text(Function)")
    assert list(calls_by_name(page)) == report.names()[::-1]


def test_one_selection_links_the_views(page):
    page.point_at(2, 0.1)
    assert selected(page) == "slow"
    assert neighbours(page, "callers") == {"main": "1"}
    assert neighbours(page, "callees") == {"nap": "3"}
    source = page.texts("#details .source div")
    assert source[0] == "void slow(void) {" and source[-1] == "}"
    assert re.search(r"a comment in slow \*/3 calls", source[2])

    page.click("#callees tbody tr")
    assert selected(page) == "nap"
    assert neighbours(page, "callers") == {"slow": "3", "quick": "1"}
    assert sum(int(bar.split()[0]) for bar in page.texts("#details .chart rect title")) == 4
    assert [line.strip() for line in page.texts("#details .source div")] == [
        "void nap(int ms)", "{", "usleep(ms * 1000);", "}"]

    picture = "document.querySelector('canvas').toDataURL()"
    before = page.evaluate(picture)
    page.click("#functions bdi::-p-text(quick)")
    assert selected(page) == "quick" and page.evaluate(picture) != before


def test_flame_graph_zooms_by_keyboard_and_mouse(page):
    page.press("1", "ArrowDown", "ArrowDown", "ArrowRight")
    assert selected(page) == "quick"
    page.press("Enter")
    page.point_at(3, 0.1)
    assert re.match(r"nap · .* 1 call$", page.text(STATUS))
    page.press("Escape")
    page.point_at(3, 0.2, "move")
    assert re.match(r"nap.*off CPU3 calls$", page.text("#tooltip"))
    page.point_at(2, 0.1, count=2)
    page.point_at(2, 0.995)
    assert selected(page) == "slow"


def test_inverted_graph_puts_callers_beneath(page):
    page.click("#tabs ::-p-text(Inverted)")
    for row, name in enumerate(["nap", "slow", "main"], 1):
        page.point_at(row, 0.1)
        assert selected(page) == name


def test_search_finds_text_and_patterns(page):
    page.press("/", "I", "c", "k")
    assert set(calls_by_name(page)) == {"tick", "quick"}
    assert page.text(f"{PANEL} .remark").startswith("2 functions found")
    page.press("Enter")
    assert selected(page) == list(calls_by_name(page))[0]
    for query, names in [("/^(slow|main)$/", {"slow", "main"}), ("/(/", set()), ("t.ck", set())]:
        page.search(query)
        assert set(calls_by_name(page)) == names
        complaint = page.text("#functions .empty")
        assert complaint.startswith("Not a valid pattern") == (query == "/(/")
        page.press("Escape")
        assert len(calls_by_name(page)) == 7 and focused(page) == "surface"


def test_a_found_function_is_zoomed_to_by_keyboard(page):
    page.search("quick")
    page.press("Enter", "Enter")
    page.point_at(3, 0.1)
    assert re.match(r"nap · .* 1 call$", page.text(STATUS))
    page.press("3", "Enter")
    assert page.text(STATUS).startswith("nap · 3")


def test_the_address_keeps_the_view_for_back_and_for_sharing(page):
    def view():
        return (page.each("header :is(select, input)", "it.value"), page.text("#summary"),
                page.rows("#functions"), selected(page), page.text("[aria-selected=true]"))

    first = view()
    page.choose("#threads", "worker")
    page.choose("#clock", "CPU")
    page.search("tick")
    page.press("Enter", "2", "Enter")
    chosen, address = view(), address_with(page, "zoom=")
    assert all(now != before for now, before in zip(chosen, first))

    page.call("page", "goto", "about:blank")
    page.act("page", "goBack")
    assert view() == chosen
    page.open(address)
    assert view() == chosen
    page.point_at(1, 0.01)
    page.point_at(1, 0.99)
    assert page.text(STATUS).startswith("tick")

    page.open(address.partition("#")[0] + "#threads=99&function=%3Cb%3E&tab=x&zoom=7.x.-1")
    assert view() == first


def test_depth_keeps_one_threads_callers_and_the_share_found(browser, module_box, profile):
    browser.open(export(module_box, profile, "--depth", 2, "--time", "wall"))
    browser.choose("#threads", browser.texts("#threads option")[-2])
    assert selected(browser) == "nap"
    assert neighbours(browser, "callers") == {"slow": "3", "quick": "1"}
    browser.search("nap")
    [row] = browser.rows("#functions")
    assert browser.text(f"{PANEL} .remark") == f"1 function found, {row[0]} of the time"


def test_off_cpu_means_the_same_in_table_and_panel(page):
    page.click("#functions bdi::-p-text(nap)")
    row = next(row for row in page.rows("#functions") if name_in(row[6]) == "nap")
    assert page.figures("#details")["Off CPU"] == f"{row[3]} ({row[3]} inclusive)"
    page.click("#functions bdi::-p-text(slow)")
    row = next(row for row in page.rows("#functions") if name_in(row[6]) == "slow")
    own, inclusive = page.figures("#details")["Off CPU"].split(" (")
    assert own == (row[3] or "0 ns") and re.match(r"9\d\d ms|[\d.]+ s", inclusive)


def test_calls_that_began_earlier_have_no_mean(browser, module_box, profile):
    browser.open(export(module_box, profile, "--from", "200ms"))
    row = next(row for row in browser.rows("#functions") if name_in(row[6]) == "main")
    assert row[4:6] == ["0", "–"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_the_timeline_shows_a_calls_values(browser, box):
    program = box.compile("""#include <unistd.h>
        int serve(const char *path) { usleep(100000); return *path; }
        int main(void) { serve("<b>/slow"); }""", probes="optimized")
    profile = box.record(program, flags=["--args", "serve"])
    browser.open(export(box, profile, "--time", "wall", "-f", "serve"))
    browser.press("3", "Enter")
    assert browser.text(STATUS).startswith('serve(path="<b>/slow") = 60 · ')


def test_thread_filter_narrows_table_edges_and_timeline(page, module_box, profile):
    tid = next(t["tid"] for t in module_box.report(profile)["threads"] if t["name"] == "worker")
    page.choose("#threads", f"worker ({tid})")
    assert calls_by_name(page) == {"worker": 1, "tick": 1235, "descend": 5}
    page.click("#functions bdi::-p-text(tick)")
    assert neighbours(page, "callers") == {"worker": "1,234", "descend": "1"}
    page.click("#functions bdi::-p-text(descend)")
    assert neighbours(page, "callers") == {"worker": "1", "descend": "4"}

    page.press("3")
    seen = set()
    for _ in range(10):
        page.press("ArrowDown")
        seen.add(page.text(STATUS).split(" · ")[0])
    assert "worker" in seen and "main" not in seen


def test_timeline_shows_calls_in_order_and_time_off_cpu(page):
    page.click("#tabs ::-p-text(Timeline)")
    page.choose("#threads", page.texts("#threads option")[-2])
    # The rows: axis, thread, off CPU, then the calls.
    page.point_at(2, 0.5)
    assert page.text(STATUS).startswith("off CPU")
    page.point_at(4, 0.5)
    assert selected(page) == "slow"
    page.press("ArrowRight")
    assert selected(page) == "quick"
    page.press("Enter")
    page.point_at(4, 0.5)
    assert page.text(STATUS).startswith("quick")
    page.press(*"aaaaaa")
    page.point_at(4, 0.5)
    assert selected(page) == "slow"

    page.press("ArrowRight", "Enter")
    page.point_at(4, 0.02, "move")
    page.call("mouse", "down")
    page.point_at(4, 0.98, "move")
    page.act("mouse", "up")
    assert selected(page) == "quick", "a drag is not a click"
    page.point_at(4, 0.5)
    assert selected(page) == "slow"


def test_cpu_time_opens_on_the_function_with_most_of_it(browser, module_box, profile):
    browser.open(export(module_box, profile, "--time", "cpu"))
    assert selected(browser) == list(calls_by_name(browser))[0]


def test_cpu_time_leaves_out_sleep_and_theme_switches(page):
    def nap_exclusive():
        return next(row[1] for row in page.rows("#functions") if name_in(row[6]) == "nap")

    assert re.fullmatch(r"9\d\d ms|[\d.]+ s", nap_exclusive())
    page.choose("#clock", "CPU")
    assert re.fullmatch(r"[\d.]+ [nµ]s|\d\d?\.\d+ ms", nap_exclusive())

    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0])

    assert brightness() > 200
    page.click("#theme")
    assert brightness() < 50


@pytest.mark.sanitized
def test_options_narrow_the_page(browser, module_box, profile):
    file = export(module_box, profile, "--hide", "nap", "-f", "quick", "--no-source", "--depth", 2)
    assert "a comment in slow" not in file.read_text()
    browser.open(file)
    assert selected(browser) == "quick" and "nap" not in calls_by_name(browser)
    assert calls_by_name(browser)["tick"] == 1236
    browser.click("#tabs ::-p-text(Run)")
    assert "deeper than 2 are folded" in browser.text(PANEL)


def test_svg_fits_the_window_zooms_and_searches(browser, module_box, profile):
    def frame(name):
        names = [title.split()[0] for title in browser.texts("#frames title")]
        return f"#frames > svg:nth-child({names.index(name) + 1}) rect"

    def width(name):
        return browser.box(frame(name))["width"]

    for window in (700, 1600):
        browser.open(export(module_box, profile, format="svg"), width=window)
        assert width("all") == pytest.approx(window - 24, abs=2)
    assert width("quick") < width("slow") < width("all")
    browser.click(frame("quick"))
    assert width("quick") == pytest.approx(width("all"), abs=1)
    browser.press("Escape")
    assert width("quick") < width("slow")
    assert re.fullmatch(r"Search: \d\d+\.\d% found", search_svg(browser, "NAP"))
    assert browser.texts(".found text") == ["nap", "nap"]
    search_svg(browser, "/^(slow|quick)$/")
    assert browser.texts(".found text") == ["quick", "slow"]
    assert search_svg(browser, "n.p") == "Search: no function matches"
    assert search_svg(browser, "/(/") == "Search: not a valid pattern"
