"""The HTML report, used with mouse and keyboard in headless Chromium."""

import json
import re

import pytest

from browser import start_browser
from support import ROOT, need

SAMPLES = ROOT / "samples"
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
HOSTILE = ["</script><script>alert(1)</script>", '<img src=x onerror="alert(2)">', "<!--<script>",
           "@MODULES@ ]]> &amp; \"'", "函数 é"]
STATUS = "[role=tabpanel]:visible [role=status]"
PANEL = "[role=tabpanel]:not([hidden])"


@pytest.fixture(scope="module")
def browser():
    need("node", "chromium")
    if not (ROOT / "node_modules/playwright-core").exists():
        pytest.skip("playwright-core is not installed")
    with start_browser() as browser:
        yield browser


def export(box, profile, *options, format="html"):
    file = box.path / f"page.{format}"
    box.instprof("export", "--format", format, "-o", file, *options, profile)
    return file


def carried(file):
    """The profile that a page carries."""
    return json.loads(re.search(r'/json">(.*?)</script>', file.read_text(), re.DOTALL)[1])


@pytest.fixture(scope="module")
def profile(module_box):
    return module_box.record(module_box.compile(PROGRAM, "-pthread"), flags=["--call-sites"])


@pytest.fixture
def page(browser, module_box, profile):
    browser.open(export(module_box, profile))
    return browser


def name_in(cell):
    return cell.removesuffix("distorted")


def calls_by_name(page):
    return {name_in(row[6]): int(row[4].replace(",", "")) for row in page.rows("#functions")}


def neighbours(page, side):
    return {name_in(row[0]): row[1] for row in page.rows(f"#{side}")}


def selected(page):
    name = page.text("#details h2")
    assert name_in(page.text("#functions tr[aria-current] .name")) == name
    return name


def test_table_agrees_with_the_report_and_sorts(page, module_box, profile):
    report = module_box.report(profile)
    assert calls_by_name(page) == {f["name"]: f["calls"] for f in report["functions"]}
    assert list(calls_by_name(page))[0] == selected(page) == "nap"
    assert f"Calls{sum(calls_by_name(page).values()):,}" in page.text("#summary")

    page.click("#functions th:has-text('Calls') button")
    assert list(calls_by_name(page))[:3] == ["tick", "descend", "nap"]
    page.click("#functions th:has-text('Function') button")
    assert list(calls_by_name(page)) == report.names()
    page.click("#functions th:has-text('Function') button")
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
    page.click("#functions tr:has-text('quick')")
    assert selected(page) == "quick" and page.evaluate(picture) != before


def test_flame_graph_zooms_by_keyboard_and_mouse(page):
    page.press("1", "ArrowDown", "ArrowDown", "ArrowRight")
    assert selected(page) == "quick"
    page.press("Enter")
    page.point_at(3, 0.1)
    assert re.match(r"nap · .* 1 call$", page.text(STATUS))
    page.press("Escape")
    page.point_at(3, 0.1, "move")
    assert re.match(r"nap.*off CPU3 calls$", page.text("#tooltip"))
    page.point_at(2, 0.1, "dblclick")
    page.point_at(2, 0.995)
    assert selected(page) == "slow"


def test_inverted_graph_puts_callers_beneath(page):
    page.click("[role=tab]:has-text('Inverted')")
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
        page.act("#search", "fill", query)
        assert set(calls_by_name(page)) == names


def test_thread_filter_narrows_table_edges_and_timeline(page, module_box, profile):
    tid = next(t["tid"] for t in module_box.report(profile)["threads"] if t["name"] == "worker")
    page.act("#threads", "selectOption", {"label": f"worker ({tid})"})
    assert calls_by_name(page) == {"worker": 1, "tick": 1235, "descend": 5}
    page.click("#functions tr:has-text('tick')")
    assert neighbours(page, "callers") == {"worker": "1,234", "descend": "1"}
    page.click("#functions tr:has-text('descend')")
    assert neighbours(page, "callers") == {"worker": "1", "descend": "4"}

    page.press("3")
    seen = set()
    for _ in range(10):
        page.press("ArrowDown")
        seen.add(page.text(STATUS).split(" · ")[0])
    assert "worker" in seen and "main" not in seen


def test_timeline_shows_calls_in_order_and_time_off_cpu(page):
    page.click("[role=tab]:has-text('Timeline')")
    page.act("#threads", "selectOption", {"index": 1})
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


def test_cpu_time_leaves_out_sleep_and_theme_switches(page):
    def nap_exclusive():
        return next(row[1] for row in page.rows("#functions") if name_in(row[6]) == "nap")

    assert re.fullmatch(r"9\d\d ms|[\d.]+ s", nap_exclusive())
    page.act("#clock", "selectOption", "cpu")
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
    browser.click("[role=tab]:has-text('Run')")
    assert "deeper than 2 are folded" in browser.text(PANEL)


@pytest.mark.sanitized
def test_hostile_names_stay_text(browser, box):
    names = [json.dumps(name, ensure_ascii=False) for name in HOSTILE]
    names += [r'"a\nb\033[2J\xff\u202e\uffff"', f'"{"x" * 11000}"']
    zones = "\n".join(f"{{ INSTPROF_ZONE({name}); usleep(20000); }}" for name in names)
    source = box.write("目录 <b>/\"main\".c", f"""#define _GNU_SOURCE
        #include <instprof.h>
        #include <pthread.h>
        #include <unistd.h>
        int main(void) {{ pthread_setname_np(pthread_self(), "</script><b>");\n{zones}\n}}""")
    profile = box.record(box.compile(source), HOSTILE[0])

    browser.open(export(box, profile))
    shown = browser.texts("#functions .name bdi")
    assert set(HOSTILE) <= set(shown)
    assert any(name.startswith(r"a\nb\x1b[2J") and "\u202e" not in name for name in shown)
    assert HOSTILE[0] in browser.text("#command") and "</script><b>" in browser.text("#threads")
    for row in range(len(shown)):
        browser.click(f"#functions tbody tr >> nth={row}")
        assert '目录 <b>/"main".c' in browser.text("#details")
    browser.press("2", "3", "4")
    assert browser.evaluate("document.querySelectorAll('img, body > b, script').length") == 3
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")

    browser.open(export(box, profile, format="svg"))
    assert set(HOSTILE) <= set(browser.texts("#frames text"))
    assert browser.evaluate("document.querySelectorAll('img, script').length") == 1


@pytest.mark.sanitized
def test_large_profile_is_folded_and_says_so(browser, box):
    profile = box.record(box.compile("""
        #include <pthread.h>
        void left(int), right(int);
        void left(int n) { if (n) left(n - 1), right(n - 1); }
        void right(int n) { if (n) left(n - 1), right(n - 1); }
        void dive(int n) { if (n) dive(n - 1); }
        void *brief(void *unused) { return unused; }
        int main(void) {
            left(17);
            dive(20000);
            for (int i = 0; i < 300; i++) {
                pthread_t thread;
                pthread_create(&thread, NULL, brief, NULL);
                pthread_join(thread, NULL);
            }
        }""", "-pthread"))
    file = export(box, profile)
    assert file.stat().st_size < 10e6
    browser.open(file)
    assert calls_by_name(browser) == {
        "main": 1, "left": 2 ** 17, "right": 2 ** 17 - 1, "dive": 20001, "brief": 300}
    assert "paths folded" in browser.text(f"{PANEL} .remark")
    browser.press("2", "3")
    assert re.fullmatch("calls under .* merged, first 200 levels", browser.text(f"{PANEL} .remark"))
    assert re.fullmatch(r"\d+ other threads", browser.texts("#threads option")[-1])

    # Merging keeps each depth's spans apart and in order.
    cells = carried(file)["threads"][0]["spans"]
    ends = {}
    for depth, start, length in zip(cells[::6], cells[1::6], cells[2::6]):
        assert start >= ends.get(depth, 0)
        ends[depth] = start + length
    assert len(ends) >= 10


def test_selection_reaches_rows_past_the_first_page(browser, box):
    names = [f"step{number}" for number in range(150)]
    program = box.compile("#include <unistd.h>\n"
                          + "".join(f"void {name}(void) {{}}\n" for name in names)
                          + f"int main(void) {{ {'(); '.join(names)}(); usleep(100000); }}")
    browser.open(export(box, box.record(program), "-f", "step0"))
    browser.click("#functions th:has-text('Function') button")
    browser.click("#functions th:has-text('Function') button")
    assert "main" not in calls_by_name(browser)
    browser.click("#callers tbody tr")
    assert selected(browser) == "main"


def test_lean_summary_marks_what_it_lacks(browser, box):
    program = box.compile("void tiny(void) {} int main(void) { for (int i = 0; i < 3000000; i++) "
                          "tiny(); }")
    browser.open(export(box, box.record(program, flags=["--lean", "--summary"])))
    row = next(row for row in browser.rows("#functions") if row[6].startswith("tiny"))
    assert (row[1], row[4], row[6]) == ("–", "3,000,000", "tinyonly counted")
    browser.click("[role=tab]:has-text('Timeline')")
    assert "no events" in browser.text(PANEL)


def test_warnings_and_distortion_are_shown(browser, box):
    profile = box.record(box.compile("""#include <stdlib.h>
        void tiny(void) {}
        int main(void) { for (int i = 0; i < 200000; i++) tiny(); abort(); }"""), status=134)
    report = box.report(profile)
    browser.open(export(box, profile))
    assert browser.texts("#summary li") == [warning["message"] for warning in report["warnings"]]
    marked = [name_in(row[6]) for row in browser.rows("#functions") if row[6] != name_in(row[6])]
    assert sorted(marked) == sorted(f["name"] for f in report["functions"] if f["distorted"])
    browser.click("[role=tab]:has-text('Run')")
    assert "SIGABRT" in browser.text(PANEL)


def open_tab(browser, box, profile, title):
    browser.open(export(box, profile))
    assert browser.texts("[role=tab]") == ["Flame graph", "Inverted", "Timeline", title, "Run"]
    browser.click(f"[role=tab]:has-text('{title}')")


@pytest.mark.sanitized
def test_locks_tab(browser, box):
    program = box.compile(SAMPLES / "database.c", "-pthread")
    open_tab(browser, box, box.record(program, flags=["--locks"]), "Locks")
    assert re.search("table_lock in .*kv_put.*write_snapshot", browser.text(".finding"))
    browser.click(f"{PANEL} button:has-text('write_snapshot') >> nth=0")
    assert selected(browser) == "write_snapshot"


@pytest.mark.sanitized
def test_heap_tab(browser, box):
    profile = box.record(box.compile(SAMPLES / "leak.c"), flags=["--heap"])
    open_tab(browser, box, profile, "Heap")
    rows = {name_in(row[4]): (row[1], row[3]) for row in browser.rows(PANEL)}
    assert rows["read_line"] == ("1,000", "0 B") and rows["copy_name"] == ("1,900", "6.25 KiB")
    browser.point_at(2, 0.5)
    assert selected(browser) == "read_line"
    browser.act(f"{PANEL} select", "selectOption", {"label": "Never freed"})
    browser.point_at(2, 0.5)
    assert browser.text(STATUS) == "check_user · 6.25 KiB (100.0%)"

    windowed = carried(export(box, profile, "--from", "1us"))
    assert "heap" not in windowed and any("leave them out" in note for note in windowed["notes"])


@pytest.mark.sanitized
def test_growth_tab(browser, box):
    open_tab(browser, box, box.record(box.compile(SAMPLES / "sorting.c")), "Growth")
    assert "Calls inside: O(n^2)" in browser.text("[aria-label=insertion_sort]")
    assert "Calls inside: O(n log n)" in browser.text("[aria-label=merge_sort]")
    assert len(browser.texts("[aria-label=merge_sort] circle")) == 2 * 8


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


def test_svg_zooms_and_searches(browser, module_box, profile):
    def frame(name):
        return f"#frames > svg:has(text:text-is('{name}')) rect"

    def width(name):
        return browser.call(frame(name), "boundingBox")["width"]

    browser.open(export(module_box, profile, format="svg"))
    assert width("quick") < width("slow") < width("all")
    browser.click(frame("quick"))
    assert width("quick") == pytest.approx(width("all"), abs=1)
    browser.press("Escape")
    assert width("quick") < width("slow")
    browser.call("own", "answerPrompt", "NAP")
    browser.click("#search")
    assert browser.texts(".found text") == ["nap", "nap"]
    assert re.fullmatch(r"Search: \d\d+\.\d% found", browser.text("#search"))
