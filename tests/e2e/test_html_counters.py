"""The events of --counters, as the browser shows them."""

import re

import pytest

from browser import PANEL
from counting import COUNT_FAULTS, SOURCES, about, build_probed, own, whole
from html_pages import STATUS, address_with, export, name_in, selected
from support import need_perf


@pytest.fixture(scope="module")
def profile(module_box):
    """A job of two ranks, of which the second has three times the faults."""
    need_perf()
    probed = build_probed(module_box)
    job = f"PMI_SIZE=2 PMI_RANK=0 {probed} 50; PMI_SIZE=2 PMI_RANK=1 {probed} 150"
    return module_box.record("sh", "-c", job, flags=["--counters", "cs,page-faults"])


@pytest.fixture
def page(browser, module_box, profile):
    browser.open(export(module_box, profile, "--sort", "faults"))
    return browser


def number(text):
    return int(text.replace(",", ""))


def test_flame_graphs_weigh_by_an_event(page, module_box, profile):
    report = module_box.report(profile)
    assert selected(page) == "touch"
    assert page.text("#functions th[aria-sort]") == "page-faults"
    page.point_at(3, 0.1)
    assert page.text(STATUS).startswith(f"burst · {whole(report.function('burst')):,} (")
    page.click("#tabs ::-p-text(Inverted)")
    page.point_at(1, 0.1)
    assert page.text(STATUS).startswith(f"touch · {own(report.function('touch')):,} (")
    page.choose("#weight", "Time")
    assert page.text("#functions th[aria-sort]") == "Exclusive"
    page.point_at(0, 0.1)
    assert re.match(r"all · \S+ [mµ]?s ", page.text(STATUS))
    address_with(page, "weight=time")


@pytest.mark.sanitized
def test_the_panel_has_events_by_edge_and_by_line(page):
    def events_by(side):
        assert page.text(f"#{side} th[aria-sort]") == "page-faults"
        return {name_in(row[0]): number(row[3]) for row in page.rows(f"#{side}")}

    assert events_by("callers") == about({"burst": 800, "worker": 200})
    lines = dict(page.each("#details .source div", "[it.lastChild.textContent.trim(), "
                                                   "it.firstChild.textContent]"))
    assert number(lines["pages[i * page_bytes] = 1;"]) == about(1000)

    page.choose("#threads", "All of rank 1")
    assert events_by("callers") == about({"burst": 600, "worker": 150})
    assert "page-faults by line needs all threads" in page.text("#details")
    page.click("#callers bdi::-p-text(burst)")
    assert events_by("callees") == about({"touch": 600})
    page.choose("#weight", "Time")
    assert page.texts("#callees th") == ["Callees", "Calls", "Time", "cs"]


def test_ranks_tab(page):
    page.click("#tabs ::-p-text(Ranks)")
    *figures, name = page.rows(PANEL)[0]
    assert name_in(name) == "touch"
    assert list(map(number, figures)) == about([250, 500, 750, 250, 1])
    assert "Exclusive page-faults in touch, by rank" in page.text(PANEL)
    page.choose("#weight", "Time")
    assert page.rows(PANEL)[0][2].endswith("s") and "Slowest rank" in page.texts(f"{PANEL} th")


def test_growth_tab(browser, box):
    need_perf()
    profile = box.record(box.compile(SOURCES / "square_faults.c"), 4, 4, 6, 8, 11, 16,
                         flags=COUNT_FAULTS)
    browser.open(export(box, profile, "--sort", "faults"))
    browser.click("#tabs ::-p-text(Growth)")
    assert re.search(r"page-faults(, estimated)?: O\(n\^2\)", browser.text(PANEL))
