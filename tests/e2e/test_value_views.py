"""The values that --args kept, in slowest and in the exports."""

import platform
import sqlite3

import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")

QUERIES = r"""
#include <string.h>
#include <unistd.h>
struct range { int first; double share; };
unsigned long query(const char *sql, struct range rows, void *state) {
    if (strchr(sql, '*')) usleep(20000);
    return rows.first + (long)state - 3;
}
int main(void) {
    for (int i = 3; i < 9; i++) query("select 1", (struct range){i, 0.5}, 0);
    query("select * </script>\x1b[2J", (struct range){0, 1.5}, (void *)2);
}
"""
CAPTION = (r'(sql="select * </script>\x1b[2J", rows={first=0, share=1.5}, state=0x2)'
           f" = {2 ** 64 - 1}")


@pytest.fixture(scope="module")
def queries(module_box):
    program = module_box.compile(QUERIES, "-g", probes="optimized")
    return module_box.record(program, flags=["--args", "query"])


@pytest.mark.sanitized
def test_slowest_says_with_which_values(box, queries):
    assert "query" + CAPTION in box.instprof("slowest", "-f", "query", "--limit", 9, queries).stdout
    found = box.json("slowest", "-f", "query", "--where", "rows.first >= 7", queries)
    assert sorted(call["result"]["value"] for call in found["calls"]) == [4, 5]
    assert {call["arguments"][0]["value"] for call in found["calls"]} == {"select 1"}
    unfiltered = box.json("slowest", "-f", "query", queries)["calls"][0]["path"]
    assert [call["path"] for call in found["calls"]] == [unfiltered] * 2 and len(unfiltered) > 1
    assert "--where keeps no call of 'query'" in box.instprof(
        "slowest", "-f", "query", "--where", "result == 99", queries, status=1).stderr


def test_a_structure_is_no_size(box, queries):
    assert "rows.MEMBER" in box.instprof("growth", "--size", "rows", queries, status=1).stderr


@pytest.mark.sanitized
def test_the_database_has_a_row_for_each_value(box, queries):
    assert "secrets" in box.instprof("export", "-o", "run.sqlite", queries).stderr
    rows = sqlite3.connect(box.path / "run.sqlite").execute(
        "SELECT name, value FROM arguments WHERE call = (SELECT max(call) FROM arguments)")
    assert rows.fetchall() == [("sql", "select * </script>\x1b[2J"), ("rows.first", 0),
                               ("rows.share", 1.5), ("state", "0x2"), ("result", str(2 ** 64 - 1))]


@pytest.mark.sanitized
def test_the_database_marks_cut_text_and_has_the_arguments_of_suspended_calls(box):
    program = box.compile("""
        #include <string.h>
        #include <ucontext.h>
        ucontext_t home, fiber;
        char stack[1 << 16], text[300];
        int await(const char *text) { swapcontext(&fiber, &home); return 7; }
        void work(void) { await("short"), await(memset(text, 'a', 299)); }
        int main(void) {
            getcontext(&fiber);
            fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
            makecontext(&fiber, work, 0);
            for (int i = 0; i < 2; i++) swapcontext(&home, &fiber);
        }""", "-g", probes="optimized")
    box.instprof("export", "-o", "run.sqlite", box.record(program, flags=["--args", "await"]))
    rows = sqlite3.connect(box.path / "run.sqlite").execute(
        "SELECT unfinished, name, value, cut FROM arguments JOIN calls ON id = call")
    assert rows.fetchall() == [(0, "text", "short", 0), (0, "result", 7, 0),
                               (1, "text", "a" * 256, 1)]


def test_only_formats_with_values_speak_of_secrets(box, queries):
    assert "secrets" in box.instprof("export", "-o", "run.pftrace", queries).stderr
    assert not box.instprof("export", "-o", "run.csv", queries).stderr


def test_where_speaks_of_counted_calls_only_if_a_chosen_call_may_have_made_some(box):
    box.run("gcc", "-g", "-o", "native", box.write("native.c", """
        volatile long sink;
        void step(void) { sink++; }
        void relay(void) { step(); sink++; }
        int calm(int n) { return sink += n; }
        int busy(int n) { relay(); return sink += n; }
        int main(void) {
            for (int i = 0; i < 300000; i++) step();
            for (int i = 0; i < 3; i++) calm(i), busy(i);
        }"""))
    for name, makes_some in ("calm", False), ("busy", True):
        profile = box.record(box.path / "native", flags=["--patch", "--args", name])
        replay = box.instprof("replay", "--where", "n > 0", profile)
        assert f"{name}(n=2)" in replay.stdout and "only counted" not in replay.stderr
        assert ("only counted" in replay.stdout) == makes_some
        codes = box.report("--where", "n > 0", profile).warning_codes()
        assert ("window-without-counts" in codes) == makes_some


def test_a_function_without_values_is_named_as_such(box):
    box.run("gcc", "-g", "-O2", "-o", "native", box.write("native.c", """
        __attribute__((naked, noipa)) void cramped(int n) {
            __asm__("mov $0, %eax; test %edi, %edi; jz 1f; ret; 1: ret");
        }
        __attribute__((noipa)) int wide(long double n) { return n > 1; }
        int main(void) { cramped(1); return wide(0); }"""))
    profile = box.record(box.path / "native", flags=["--patch", "--args=cramped", "--args=wide"])
    for command in ["growth", "--size", "n"], ["report", "--by", "arg:n"]:
        said = box.instprof(*command, "-f", "cramped", profile, status=1).stderr
        assert "no call of cramped has a value for n" in said and "were counted" in said
    said = box.instprof("growth", "--size", "n", "-f", "wide", profile, status=1).stderr
    assert "no call of wide has a value for n" in said and "were counted" not in said


@pytest.mark.sanitized
def test_floating_point_values_are_exact(box):
    program = box.compile("""
        void take(double x, float f) {}
        int main(void) {
            take(0.3, 0.1f), take(0.1 + 0.2, 1073741824.f), take(1234567890123457, 1e-40f);
            take(1e300, 3.4e38f), take(1e300, __builtin_inff());
        }""", "-g", probes="optimized")
    profile = box.record(program, flags=["--args", "take"])
    for name, labels in (("x", ["0.3", "0.30000000000000004", "1234567890123457", "1e+300"]),
                         ("f", ["1e-40", "0.1", "1073741824", "3.4e+38"])):
        groups = box.report("-f", "take", "--by", f"arg:{name}", profile)["groups"][:4]
        assert [(g["name"], g["value"], g["low"], g["high"]) for g in groups] == [
            (label, *[float(label)] * 3) for label in labels]
        for group in groups:
            found = box.report("--where", f"{name} == {group['name']}", profile)
            assert found.calls("take") == group["calls"]
    assert box.report("--where", "f <= 0.1", profile).calls("take") == 2
    assert box.report("--where", "f > 1e300", profile).calls("take") == 1
    box.instprof("export", "-o", "run.sqlite", profile)
    rows = sqlite3.connect(box.path / "run.sqlite").execute(
        "SELECT value FROM arguments WHERE name = 'f' LIMIT 2")
    assert rows.fetchall() == [(13421773 / 2 ** 27,), (2 ** 30,)]


@pytest.mark.sanitized
def test_numbers_that_lie_close_together_get_even_ranges(box):
    program = box.compile("""
        void take(long id, long debt, unsigned long hash, double time, float share) {}
        int main(void) {
            for (long i = 0; i < 30000; i++) {
                long mixed = i * 7 % 30000;
                take(1700000000 + i, -1700000001 - mixed, 18000000000000000000UL + mixed,
                     1700000000.5 + i / 30, 1 + mixed / 30000.f);
            }
        }""", "-g", probes="optimized")
    profile = box.record(program, flags=["--args", "take"])

    def ranges(name):
        groups = box.report("-f", "take", "--by", f"arg:{name}", profile)["groups"]
        return [(group["name"], group["low"], group["high"], group["calls"]) for group in groups]

    for name, first in ("id", 1700000000), ("debt", -1700030000), ("hash", 18 * 10 ** 18):
        assert ranges(name) == [(f"{low} to {low + 1999}", low, low + 1999, 2000)
                                for low in range(first, first + 30000, 2000)]
    assert ranges("time") == [(f"{low}.5 to {low + 99}.5", low + 0.5, low + 99.5, 3000)
                              for low in range(1700000000, 1700001000, 100)]
    shares = ranges("share")
    assert len(shares) == 10 and shares[5][0] == "1.5 to 1.59997"


@pytest.mark.sanitized
def test_inherited_and_anonymous_members_have_their_own_names(box, compiler):
    program = box.compile("""
        namespace net { template <class T> struct Base { T id; }; }
        struct Empty {};
        struct Pad { long pad; };
        struct Request : Empty, Pad, net::Base<int> { struct { int low : 3, high : 9; }; };
        struct Middle : net::Base<int> { int id; };
        struct Hiding : Pad, Middle { struct { int pad; }; };
        struct Twins : net::Base<int>, net::Base<long> {};
        void take(const Request &r, Hiding h, Twins t) {}
        int main() {
            take({{}, {1}, {2}, {3, -4}}, {{5}, {{6}, 7}, {8}}, {{9}, {10}});
            take({}, {}, {});
        }""", "-g", "-std=c++17", cxx=True, compiler=compiler, probes="optimized")
    profile = box.record(program, flags=["--args", "take"])
    where = "r.id == 2 and r.high == -4 and h.id == 7 and h.Base::id == 6 and t.Base::id#2 == 10"
    call, = box.json("replay", "--where", where, profile)["calls"]
    assert [argument["value"] for argument in call["arguments"]] == [
        {"pad": 1, "id": 2, "low": 3, "high": -4},
        {"Pad::pad": 5, "Base::id": 6, "id": 7, "pad": 8},
        {"Base::id": 9, "Base::id#2": 10}]


@pytest.fixture(scope="module")
def texts(module_box):
    program = module_box.compile(r"""
        void take(const char *s) {}
        int main(void) { take("a\nb"), take("a\\nb"), take("\377é"), take("NULL"), take(0); }""",
                                 "-g", probes="optimized")
    return module_box.record(program, flags=["--args", "take"])


@pytest.mark.sanitized
def test_the_database_has_the_text_that_was_passed(box, texts):
    box.instprof("export", "-o", "run.sqlite", texts)
    rows = sqlite3.connect(box.path / "run.sqlite").execute("SELECT value FROM arguments")
    assert [value for value, in rows] == ["a\nb", "a\\nb", "\ufffdé", "NULL", None]


@pytest.mark.sanitized
def test_where_tells_the_null_pointer_from_its_name(box, texts):
    def matching(expression):
        calls = box.json("replay", "--where", expression, texts)["calls"]
        return [call["arguments"][0]["value"] for call in calls]

    assert matching("s == NULL") == [None]
    assert matching('s == "NULL"') == matching("s ~ NULL") == ["NULL"]
    assert matching("s != NULL")[3:] == ["NULL"] and matching('s != "NULL"')[3:] == [None]


@pytest.mark.sanitized
def test_where_refuses_a_structure(box, queries):
    said = box.instprof("replay", "--where", "rows != 1", queries, status=1).stderr
    assert "rows is a structure" in said and "rows.first, rows.share" in said


def test_bounded_string_functions_keep_no_text(box):
    box.run("gcc", "-fno-builtin", "-o", "native", box.write("native.c", """
        #include <string.h>
        #include <strings.h>
        struct { char tag[4], password[16]; } record = {{'G', 'E', 'T', ' '}, "hunter2"};
        char copy[16];
        int main(void) {
            strncpy(copy, record.tag, 4), strncat(copy, record.tag, 4);
            return strncmp(record.tag, copy, 4) + strncasecmp(copy, record.tag, 4) != 0;
        }"""))
    profile = box.record(box.path / "native", flags=["--patch", "--library-calls", "--args=strn*"])
    shown = box.instprof("replay", profile).stdout
    assert shown.count("n=4)") == 4 and "hunter2" not in shown
