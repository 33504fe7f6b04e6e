"""The HTML report, used with mouse and keyboard in headless Chromium and Firefox."""

import json
import platform
import re
import signal

import pytest

from browser import PANEL
from html_pages import STATUS, address_with, carried, export, name_in, selected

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


def carried_function(file, label):
    return next(function for function in carried(file)["functions"] if function["label"] == label)


@pytest.fixture(scope="module")
def profile(module_box):
    return module_box.record(module_box.compile(PROGRAM, "-pthread"), flags=["--call-sites"])


@pytest.fixture
def page(browser, module_box, profile):
    browser.open(export(module_box, profile, "--time", "wall"))
    return browser


def calls_by_name(page):
    return {name_in(row[6]): int(row[4].replace(",", "")) for row in page.rows("#functions")}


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


def test_one_thread_has_its_own_slowdown_call_figures_and_matches(browser, box):
    profile = box.record(box.compile("""#include <pthread.h>
        void leaf(void) {}
        void work(long first, long second) {
            for (long i = 0; i < first; i++) leaf();
            for (long i = 0; i < second; i++) leaf();
        }
        void *work_apart(void *unused) { work(200000, 7); return unused; }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, NULL, work_apart, NULL);
            work(2, 30);
            for (volatile long i = 0; i < 20000000; i++) {}
            pthread_join(thread, NULL);
        }""", "-pthread"), flags=["--call-sites"])
    browser.open(export(box, profile, "-f", "work"))

    def calls_at_lines():
        return [mark.split()[0] for mark in browser.texts(".source mark")]

    assert calls_at_lines() == ["200,002", "37"]
    browser.search("work")
    threads = sorted(box.report(profile)["threads"], key=lambda thread: thread["calls"])
    for thread, calls, found in zip(threads, [["2", "30"], ["200,000", "7"]], "12"):
        browser.choose("#threads", f"{thread['name']} ({thread['tid']})")
        assert calls_at_lines() == calls
        assert browser.text(f"{PANEL} .remark").startswith(f"{found} function")
        slowdown = box.report(profile, "--thread", thread["tid"])["slowdown"]
        shown = browser.figures("#summary")["Probe slowdown"]
        assert float(shown.rstrip("×")) == pytest.approx(slowdown, abs=0.011)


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


def test_a_long_call_has_its_tag_and_no_blame_for_its_function(browser, box):
    profile = box.record(box.compile("""#include <instprof.h>
        #include <unistd.h>
        void label(void) { instprof_tag("<b>GET /slow"); }
        void serve(int slow) { if (slow) label(), usleep(100000); }
        void rarely(void) { serve(1); }
        void often(void) { for (int i = 0; i < 1000000; i++) serve(0); }
        int main(void) { rarely(); often(); }"""))
    assert carried_function(export(box, profile), "serve")["distorted"]
    browser.open(export(box, profile, "--time", "wall", "-f", "serve"))
    browser.press("3", "Enter")
    assert browser.text(STATUS).startswith('serve "<b>GET /slow" · ')
    browser.point_at(5, 0.5, "move")
    assert browser.text("#tooltip").startswith("serve")
    assert "probe cost" not in browser.text("#tooltip")
    browser.search("rarely")
    browser.press("Enter", "1", "Enter")
    browser.point_at(3, 0.5, "move")
    assert re.fullmatch("serve.*1 call", browser.text("#tooltip"))


def test_a_killed_process_is_not_called_complete(browser, box):
    program = box.compile("#include <signal.h>\nint main(void) { raise(SIGKILL); }")
    browser.open(export(box, box.record(program, status=128 + signal.SIGKILL)))
    assert "was killed by SIGKILL" in browser.texts("#summary li")[0]
    assert "complete" not in browser.text("#summary")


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
    shown = browser.texts("#functions .name > bdi")
    assert set(HOSTILE) <= set(shown)
    assert any(name.startswith(r"a\nb\x1b[2J") and "\u202e" not in name for name in shown)
    assert HOSTILE[0] in browser.text("#command") and "</script><b>" in browser.text("#threads")
    for row in range(len(shown)):
        browser.click(f"#functions tbody tr:nth-child({row + 1})")
        assert '目录 <b>/"main".c' in browser.text("#details")
    browser.press("2", "3", "4")
    assert browser.evaluate("document.querySelectorAll('img, body > b, script').length") == 3
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")

    browser.open(export(box, profile, format="svg"))
    assert set(HOSTILE) <= set(browser.texts("desc"))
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
    cells = carried(file)["timeline"]["threads"][0]["spans"]
    ends = {}
    for depth, start, length in zip(cells[::7], cells[1::7], cells[2::7]):
        assert start >= ends.get(depth, 0)
        ends[depth] = start + length
    assert len(ends) >= 10


def test_selection_reaches_rows_past_the_first_page(browser, box):
    names = [f"step{number}" for number in range(150)]
    program = box.compile("#include <unistd.h>\n"
                          + "".join(f"void {name}(void) {{}}\n" for name in names)
                          + f"int main(void) {{ {'(); '.join(names)}(); usleep(100000); }}")
    browser.open(export(box, box.record(program), "-f", "step0"))
    browser.click("#functions th ::-p-text(Function)")
    browser.click("#functions th ::-p-text(Function)")
    assert "main" not in calls_by_name(browser)
    browser.click("#callers tbody tr")
    assert selected(browser) == "main"

    browser.click("#functions th ::-p-text(Function)")
    browser.click("#functions tfoot button")
    assert browser.evaluate("document.activeElement.sectionRowIndex") == 100

    # The whole name wins over costlier functions that only contain it.
    browser.click("#functions th ::-p-text(Function)")
    browser.search("step1")
    browser.press("Enter")
    assert selected(browser) == "step1" and len(calls_by_name(browser)) == 61


def test_lean_summary_marks_what_it_lacks(browser, box):
    program = box.compile("void tiny(void) {} int main(void) { for (int i = 0; i < 3000000; i++) "
                          "tiny(); }")
    flags = ["--lean", "--summary", "--sample-rate", "0"]
    browser.open(export(box, box.record(program, flags=flags)))
    row = next(row for row in browser.rows("#functions") if row[6].startswith("tiny"))
    assert (row[1], row[4], row[6]) == ("–", "3,000,000", "tinyonly counted")
    browser.click("#tabs ::-p-text(Timeline)")
    assert "no events" in browser.text(PANEL)


def nanoseconds(text):
    value, unit = text.split()
    return float(value) * 1000 ** ["ns", "µs", "ms", "s"].index(unit)


@pytest.mark.sanitized
def test_samples_give_times_margins_and_unprobed_code(browser, box):
    program = box.compile("""#include <stdlib.h>
        #include <time.h>
        __attribute__((noinline)) long tiny(void) { return strtol("12345", NULL, 10); }
        int main(void) {
            while (clock() < CLOCKS_PER_SEC / 4)
                for (int i = 0; i < 50000; i++) tiny();
        }""", "-O0")
    profile = box.record(program, flags=["--lean", "--sample-rate", "250"])
    report = box.report(profile, "--time", "cpu")
    browser.open(export(box, profile, "-f", "tiny", "--time", "cpu"), width=1024)
    source = {"perf": "perf", "timer": "a timer"}[report["sampling"]["source"]]
    summary = browser.figures("#summary")
    assert summary[f"Samples by {source}"] == f"{report['sampling']['samples']:,}"

    tiny = next(function for function in report["functions"] if function["name"] == "tiny")
    row = next(row for row in browser.rows("#functions") if name_in(row[6]) == "tiny")
    cpu_ns = tiny["exclusive_ns"] - tiny["exclusive_off_cpu_ns"]
    assert nanoseconds(row[1]) == pytest.approx(cpu_ns, rel=0.01) and cpu_ns > 0
    text = box.instprof("report", "--flat", "--time", "cpu", "--limit", 0, profile).stdout
    shown = {name_in(row[6]): row[0].split() for row in browser.rows("#functions")}
    for name, cells in shown.items():
        line = next(line for line in text.splitlines() if re.search(rf"%.* {name}$", line))
        share, margin = re.match(r" *([\d.]+%)(?: +±([\d.]+))?", line).groups()
        assert cells[0] == share and len(cells) == 1 + bool(margin)
        assert not margin or float(cells[1][1:]) == pytest.approx(float(margin), abs=0.11)
    assert any(len(cells) == 2 for cells in shown.values()), "so few samples leave a margin"

    code = max((code for code in report["unprobed"] if code["callers"][0]["id"] == tiny["id"]),
               key=lambda code: code["callers"][0]["self_ns"])
    name, time = browser.rows("#unprobed")[0]
    assert code["module"].startswith("libc") and name.endswith(code["module"])
    assert nanoseconds(time.split(" ± ")[0]) == pytest.approx(code["callers"][0]["self_ns"], 0.01)

    line_time, = filter(None, browser.texts("#details .source .weight"))
    assert nanoseconds(line_time) == pytest.approx(cpu_ns, rel=0.01)

    browser.click("#functions bdi::-p-text(main)")
    browser.search(code["name"])
    browser.press("Enter")
    assert browser.text("[aria-selected=true]") == "Unprobed"
    assert all(code["name"] in row[3] for row in browser.rows(PANEL))
    browser.click(f"{PANEL} .caller button")
    assert browser.text("#details h2") == "tiny"


@pytest.mark.sanitized
def test_a_server_opens_with_its_cpu_time_and_idle_threads_apart(browser, box):
    program = box.compile("""#include <pthread.h>
        #include <time.h>
        #include <unistd.h>
        void compute(void) { for (clock_t end = clock() + 20000; clock() < end;) {} }
        void await_request(void) { usleep(200000); }
        void *housekeeping(void *unused) { pause(); return unused; }
        int main(void) {
            pthread_t thread;
            for (int i = 0; i < 2; i++) pthread_create(&thread, NULL, housekeeping, NULL);
            await_request();
            compute();
        }""", "-pthread")
    profile = box.record(program)
    browser.open(export(box, profile))
    assert "CPU time" in browser.figures("#summary") and selected(browser) == "compute"
    waiting, idle = browser.texts("#waiting > span")
    assert re.match("Waiting .*: await_request", waiting)
    assert re.match("2 idle threads, .*: housekeeping", idle)
    browser.choose("#threads", "Busy")
    assert browser.texts("#waiting > span") == [waiting]
    assert "housekeeping" not in calls_by_name(browser)
    assert not carried(export(box, profile, "--time", "wall"))["cpu_time"]

    assert "rebuilt" not in browser.text("#summary")
    program.write_bytes(box.compile("int main(void) {}").read_bytes())
    browser.open(export(box, profile))
    assert "has been rebuilt since" in browser.text("#summary li")


def test_warnings_and_distortion_are_shown(browser, box):
    profile = box.record(box.compile("""#include <stdlib.h>
        void tiny(void) {}
        int main(void) { for (int i = 0; i < 200000; i++) tiny(); abort(); }"""), status=134)
    report = box.report(profile)
    browser.open(export(box, profile))
    ending, *warnings = browser.texts("#summary li")
    assert "SIGABRT" in ending and warnings == [each["message"] for each in report["warnings"]]
    marked = [name_in(row[6]) for row in browser.rows("#functions") if row[6] != name_in(row[6])]
    assert sorted(marked) == sorted(f["name"] for f in report["functions"] if f["distorted"])
    browser.click("#tabs ::-p-text(Run)")
    assert "SIGABRT" in browser.text(PANEL)


def search_svg(browser, query):
    browser.call("own", "answerPrompt", query)
    browser.click("#search")
    return browser.text("#search")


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


@pytest.mark.sanitized
def test_long_cxx_names_keep_their_last_component_at_1024_pixels(browser, box):
    steps = [f"step_number_{number}" for number in range(12)]
    source = box.write("long_names.cpp", f"""#include <map>
        #include <string>
        #include <unistd.h>
        namespace some_library::version_3_11::detail {{
        template <class Rows> struct parser {{
            {" ".join(f"void {step}() {{}}" for step in steps)}
            template <class Sink> void parse_internal(Sink *) {{
                for (int i = 0; i < 5000; i++) {"(), ".join(steps)}();
                usleep(50000);
            }}
        }}; }}
        int main() {{
            using rows = std::map<std::string, std::map<std::string, std::string>>;
            some_library::version_3_11::detail::parser<rows>().parse_internal((rows *)nullptr);
        }}""")
    profile = box.record(box.compile(source, "-std=c++17"))
    browser.open(export(box, profile, "--time", "wall"), width=1024)
    stems = dict(browser.each("#functions .stem", """[it.textContent,
        it.scrollWidth <= it.clientWidth &&
        it.getBoundingClientRect().right <= it.closest("td").getBoundingClientRect().right]"""))
    assert stems == dict.fromkeys([*steps, "parse_internal<...>", "main"], True)
    assert not browser.texts("#functions .tag")
    assert re.match(r"1\d of 14 functions are distorted", browser.text("#summary li"))
    assert browser.texts("#summary code")[-1] in box.instprof("report", profile).stdout
    [lines] = browser.each("h1", "it.clientHeight / parseFloat(getComputedStyle(it).fontSize)")
    assert lines >= 1.5, "the title has room for its underscores"

    browser.open(export(box, profile, format="svg"), width=1024)
    assert re.fullmatch(r"Search: \d\d+\.\d% found", search_svg(browser, "parse_internal"))
    assert browser.text(".found text").endswith("::parse_internal<...>")
