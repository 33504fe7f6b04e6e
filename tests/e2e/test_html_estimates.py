"""The HTML report says how far its figures can be trusted: probe cost, samples and lost calls."""

import re
import signal

import pytest

from browser import PANEL
from html_pages import STATUS, calls_by_name, carried, export, name_in, selected


def carried_function(file, label):
    return next(function for function in carried(file)["functions"] if function["label"] == label)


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


def test_a_paths_estimated_calls_are_marked(browser, box):
    program = box.compile("""volatile long sink;
        void tiny(void) { for (int i = 0; i < 10; i++) sink++; }
        void middle(void) { for (int i = 0; i < 2000000; i++) tiny(); }
        void first(void) { middle(); }
        void second(void) { middle(); }
        int main(void) { first(); second(); }""", probes="optimized")
    browser.open(export(box, box.record(program, flags=["--lean"]), "-f", "middle"))
    browser.press("1")
    browser.point_at(3, 0.02, "move")
    assert re.fullmatch(r"middle.*[^~]1 call", browser.text("#tooltip"))
    browser.point_at(4, 0.02, "move")
    assert re.fullmatch(r"tiny.*~[\d,]+ calls", browser.text("#tooltip"))


def test_a_killed_process_is_not_called_complete(browser, box):
    program = box.compile("#include <signal.h>\nint main(void) { raise(SIGKILL); }")
    browser.open(export(box, box.record(program, status=128 + signal.SIGKILL)))
    assert "was killed by SIGKILL" in browser.texts("#summary li")[0]
    assert "complete" not in browser.text("#summary")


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
