"""The HTML report stays usable with hostile names, long names and large profiles."""

import json
import re

import pytest

from browser import PANEL
from html_pages import calls_by_name, carried, export, search_svg, selected

HOSTILE = ["</script><script>alert(1)</script>", '<img src=x onerror="alert(2)">', "<!--<script>",
           "@MODULES@ ]]> &amp; \"'", "函数 é"]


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
