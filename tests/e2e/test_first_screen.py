"""Each text view starts with its answer, in names that fit a terminal and can be pasted."""

import re

import pytest
from support import need

SERVER = """
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <unistd.h>
namespace company::storage::detail {
struct Slice { int size; };
namespace {
struct BytewiseComparatorImplementation {
    int Compare(const Slice &a, const Slice &b) const { return a.size - b.size; }
    int Compare(int a, int b) const { return Compare(Slice{a}, Slice{b}); }
};
}
template <class Rows> struct ConcurrentTable {
    std::mutex mutex;
    char *kept;
    void Put() { std::lock_guard<std::mutex> held(mutex); kept = new char[100]; }
    void Compact(std::thread &client) {
        std::lock_guard<std::mutex> held(mutex);
        client = std::thread([this] { Put(); });
        usleep(300000);
    }
};
std::mutex idle_mutex;
std::condition_variable wakeup;
bool done;
void WaitForWork() { std::unique_lock<std::mutex> l(idle_mutex); while (!done) wakeup.wait(l); }
void Checksum() { for (volatile int i = 0; i < 30000000; i++) {} }
}
using namespace company::storage::detail;
int main() {
    std::thread first([] { WaitForWork(); });
    std::thread second([] { WaitForWork(); });
    std::thread client;
    ConcurrentTable<std::map<std::string, std::string>> table;
    ConcurrentTable<std::map<std::string, long>>().Put();
    table.Compact(client);
    client.join();
    BytewiseComparatorImplementation().Compare(1, 2);
    Checksum();
    { std::lock_guard<std::mutex> held(idle_mutex); done = true; }
    wakeup.notify_all();
    first.join();
    second.join();
}
"""


@pytest.fixture(scope="module")
def server(module_box):
    program = module_box.compile(SERVER, "-std=c++17", "-pthread", cxx=True)
    return module_box.record(program, flags=["--locks", "--heap"])


def screen(box, *arguments, columns=80):
    return box.on_terminal(*arguments, columns=columns, env={"NO_COLOR": "1"}).splitlines()


def section(lines, title):
    """The rows under a title and its heading."""
    start = next(i for i, line in enumerate(lines) if line.startswith(title)) + 2
    return [*lines, ""][start:[*lines, ""].index("", start)]


def test_where_waiting_dominates_the_cpu_comes_first(box, server):
    lines = box.instprof("report", server).stdout.splitlines()
    assert section(lines, "Flat profile, by exclusive CPU time")[0].endswith("Checksum")
    waits = section(lines, "Waiting")
    assert "Compact" in waits[0] and not any("WaitForWork" in row for row in waits)
    assert re.search(r"^ +2 .*WaitForWork", section(lines, "Idle threads")[0])
    assert box.report(server)["functions"][0]["name"].endswith("WaitForWork")
    wall = box.instprof("report", "--time", "wall", server).stdout.splitlines()
    assert section(wall, "Flat profile, by exclusive time")[0].endswith("WaitForWork")


def test_tree_too_leads_with_the_cpu(box, server):
    assert "top-down, by inclusive CPU time" in box.instprof("tree", server).stdout
    for choice in ["--time", "wall"], ["-f", "main"]:
        assert "top-down, by inclusive time" in box.instprof("tree", *choice, server).stdout
    assert box.json("tree", server) == box.json("tree", "--time", "wall", server)


STORE = """
#define APART __attribute__((noinline))
static volatile int sink;
namespace storage {
struct PosixWritableLogFile { APART static void Flush() { sink = 1; } };
struct SortedTableBuilder { APART static void Flush() { sink = 2; } };
APART void SkipEmptyDataBlocksForwardUntilOneHasAKey() { SortedTableBuilder::Flush(); }
}
int main() {
    for (int i = 0; i < 1000000; i++)
        storage::PosixWritableLogFile::Flush();
    storage::SkipEmptyDataBlocksForwardUntilOneHasAKey();
}
"""


def test_long_names_fit_and_keep_their_class(box):
    program = box.compile(STORE, cxx=True)
    runs = [box.record(program) for _ in range(2)]
    for view in ["report", runs[0]], ["diff", *runs]:
        lines = screen(box, *view)
        assert [line for line in lines if len(line) > 80 and "::" in line] == []
        assert "PosixWritableLogFile::Flush" in "".join(lines) and "Flush #" not in "".join(lines)
    assert "1,000,000/1,000,000" in "".join(screen(box, "report", runs[0], columns=160))


def test_a_tree_narrows_to_fit_and_keeps_its_depths(box):
    names = [f"step_{i:02}_of_a_long_chain" for i in range(1, 46)]
    source = "".join(f"void {name}(void) {{ {callee}(); }}"
                     for name, callee in zip(names[::-1], ["getpid", *names[:0:-1]]))
    profile = box.record(box.compile(f"#include <unistd.h>\n{source}"
                                     f"int main(void) {{ {names[0]}(); }}"))

    def tree(depth, columns):
        lines = screen(box, "tree", "-f", names[0], "--time", "cpu", "--depth", depth, profile,
                       columns=columns)
        heading = next(line for line in lines if "then its callees" in line)
        rows = [line for line in lines if "_of_a_long_chain" in line]
        assert len(rows) == depth and max(map(len, rows)) <= columns
        indent = 2 if "└─" in rows[1] else 1
        for level, (row, name) in enumerate(zip(rows, names)):
            assert (row.index(name) == heading.index("function") + indent * level or
                    f"[{level + 1}] {name}" in row)
        return "exclusive" in heading, indent, sum("[" in row for row in rows)

    assert tree(45, 200) == (True, 2, 5)
    assert tree(5, 80) == (True, 2, 0)
    assert tree(12, 80) == (False, 2, 0)
    assert tree(22, 80) == (False, 1, 0)
    assert tree(45, 80)[2] > 5


def test_a_tree_explains_only_the_marks_that_it_shows(box):
    """Only the exclusive time of `outer` is rough, and a narrow terminal leaves that out."""
    profile = box.record(box.compile("""#include <unistd.h>
        void tiny(void) {}
        void nap(void) { usleep(100000); }
        void outer(void) { nap(); for (int i = 0; i < 100000; i++) tiny(); }
        int main(void) { outer(); }"""))
    for columns in 60, 200:
        text = "".join(screen(box, "tree", "-f", "outer", "--depth", 1, profile, columns=columns))
        assert ("exclusive" in text) == (columns == 200)
        assert bool(re.search(r" ~\d", text)) == ("~ marks" in text)


def test_a_function_that_only_samples_saw(box):
    profile = box.record(box.compile("""#include <string.h>
        #include <time.h>
        static char from[1 << 20], to[1 << 20];
        static volatile size_t size = sizeof(from);
        void copy(void) { while (clock() < CLOCKS_PER_SEC / 4) memcpy(to, from, size); }
        void other(void) {}
        int main(void) { other(); copy(); return to[0] + from[size - 1]++; }"""),
                         flags=["--sample"])
    done = box.instprof("export", "--format", "csv", "-f", "memcpy", profile)
    assert "only samples saw" in done.stderr
    assert "copy" in done.stdout and "other" not in done.stdout
    assert "--library-calls" in box.instprof("tree", "-f", "memcpy", profile, status=1).stderr


@pytest.mark.parametrize("view, answer", [
    (["locks"], r"The \S*Put.* thread waited .* while .*Compact held it"),
    (["heap"], r"Never freed: 200 B in 2 blocks, 50.0% from \S*Put"),
    (["slowest", "-f", "*::Compact"], r"The slowest call of \S*Compact took .* off the CPU"),
], ids=["locks", "heap", "slowest"])
def test_views_open_with_their_answer_and_fit(box, server, view, answer):
    lines = screen(box, *view, server)
    assert re.match(answer, " ".join(line.strip() for line in lines[:3]))
    assert [line for line in lines if len(line) > 80 and str(server) not in line] == []


def test_probed_library_frames_do_not_take_the_blame(box):
    program = box.compile(SERVER, "-std=c++17", "-pthread", cxx=True, compiler="clang",
                          probes="optimized")
    profile = box.record(program, flags=["--locks", "--heap"])
    assert box.report(profile).calls("std::mutex::lock")
    mutexes = [lock for lock in box.json("locks", profile)["locks"] if lock["kind"] == "mutex"]
    assert [lock["instances"] for lock in mutexes] == [1, 1, 1]
    text = box.instprof("locks", profile).stdout
    assert re.search(r"\nContention.*\n *waited +holds ", text)
    assert "Compact held it" in text and not re.search("std::|__gthread", text.splitlines()[0])


@pytest.mark.parametrize("columns", [60, 200])
def test_every_printed_name_can_be_pasted(box, server, columns):
    lines = screen(box, "report", "--flat", "--limit", 0, "--sort", "name", "--time", "cpu", server,
                   columns=columns)
    start = next(line for line in lines if line.startswith("share")).index("name")
    labels = []
    for row in section(lines, "Flat profile"):
        if "%" in row[:start]:
            labels.append(row[start:])
        else:
            labels[-1] = f"{labels[-1]} {row.strip()}".strip()
    functions = box.report("--sort", "name", server)["functions"]
    assert len(set(labels)) == len(functions) and "main::{lambda:36}" in labels
    for label, function in zip(labels, functions):
        assert [f["id"] for f in box.report("-f", label, server)["functions"]] == [function["id"]]
    hidden = box.report("--hide", "main::{lambda:36}", server)["functions"]
    assert len(hidden) == len(functions) - 1


def test_the_header_gives_the_date_and_notices_a_rebuild(box):
    profile = box.record(box.compile("int main(void) { return 0; }"))
    text = box.instprof("report", profile).stdout
    assert re.search(r"\nRecorded \d{4}-\d\d-\d\d \d\d:", text) and "rebuilt" not in text
    box.compile("int main(int count, char **words) { return count > 5; }")
    assert "prog has been rebuilt since" in box.instprof("report", profile).stdout
    (box.path / "prog").unlink()
    assert "rebuilt" not in box.instprof("report", profile).stdout


def test_a_mark_that_most_rows_have_is_said_once(box):
    names = [f"tiny{i}" for i in range(10)]
    program = box.compile("".join(f"void {name}(void) {{}}" for name in names) +
                          "int main(void) { for (int i = 0; i < 100000; i++) {" +
                          "".join(f"{name}();" for name in names) + "} }")
    profile = box.record(program, flags=["--lean", "--sample-rate", 0])
    text = box.instprof("report", "--flat", profile).stdout
    functions = box.report(profile)["functions"]
    assert sum(not function["timed"] for function in functions) == 10
    assert "(only counted)" not in text and text.count("Most functions below were only") == 1


COUNTED = """
volatile int sink;
void hot(void) { for (int i = 0; i < 60; i++) sink = sink + i; }
void rare(void) {}
int main(void) { for (int i = 0; i < 2000000; i++) { hot(); if (i % 10 == 0) rare(); } }
"""


@pytest.fixture(scope="module")
def counted(module_box):
    return module_box.compile(COUNTED, name="counted")


def test_counted_functions_have_times_with_margins(box, counted):
    profile = box.record(counted, flags=["--lean"])
    report = box.report(profile)
    assert report.function("hot")["exclusive_ns"] and not report.function("hot")["timed"]
    source = {"perf": "perf", "timer": "a timer"}[report["sampling"]["source"]]
    for view in "report", "tree":
        text = box.instprof(view, profile).stdout
        assert f" samples by {source}\n" in text and "(only counted)" not in text
        assert re.search(r"%.* \d[\d.]* m?s .*2,000,000 .*hot\n", text)
        assert re.search(r"% +±[\d.]+ .*200,000 .*rare\n", text) and "± is the margin" in text
    slowest = box.instprof("slowest", "-f", "hot", profile, status=None).stderr
    assert "record with --timed hot" in slowest


def test_the_header_says_how_to_get_finer_samples(box, counted, refuse_perf):
    direct = box.direct(counted, flags=["--lean"])
    assert "samples by a timer\nFor perf's finer samples, start" in box.instprof(
        "report", direct).stdout
    box.run(refuse_perf, "instprof", "record", "--lean", "-o", "refused", counted)
    for view in "report", "info":
        assert "docker run --cap-add PERFMON" in box.instprof(view, "refused").stdout


TEMPORARY = """
#include <stdlib.h>
void at_once(void) { for (int i = 0; i < 7; i++) free(malloc(10)); }
void in_pairs(void) { void *a = malloc(20), *b = malloc(30); free(a); free(b); }
void nested(void) { void *a = malloc(40), *b = malloc(50); free(b); free(a); }
void growing(void) { free(realloc(malloc(60), 70000)); }
int main(void) { at_once(); in_pairs(); nested(); growing(); }
"""


def test_temporary_allocations_are_counted_as_heaptrack_does(box):
    profile = box.record(box.compile(TEMPORARY, "-fno-builtin"), flags=["--heap"])
    document = box.json("heap", "--sort", "temporary", profile)
    assert [(f["name"], f["temporary_allocations"]) for f in document["functions"][:4]] == [
        ("at_once", 7), ("growing", 2), ("nested", 1), ("in_pairs", 0)]
    assert "Temporary: 10 allocations" in box.instprof("heap", profile).stdout

    need("heaptrack", "heaptrack_print")
    box.run("gcc", "-fno-builtin", "prog.c", "-o", "native")
    box.run("heaptrack", "-o", "theirs", "./native")
    printed = box.run("heaptrack_print", *box.path.glob("theirs.*")).stdout
    theirs = re.findall(r"^(\d+) temporary allocations of .* from\n([a-z_]+)$", printed, re.M)
    assert theirs == [("7", "at_once"), ("2", "growing"), ("1", "nested")]


def test_slowest_keeps_many_callees_apart(box):
    names = [f"f{i}" for i in range(40)]
    calls = "".join(f"{name}();" for name in names)
    profile = box.direct(box.compile("".join(f"void {name}(void) {{}}" for name in names) +
                                     f"void all(void) {{ {calls} {calls} }}"
                                     "int main(void) { all(); all(); }"))
    for call in box.json("slowest", "-f", "all", profile)["calls"]:
        assert sorted((c["name"], c["calls"]) for c in call["callees"]) == [
            (name, 2) for name in sorted(names)]


def test_hints_name_what_was_meant(box):
    box.run(box.compile("void parse(void) {} int main(void) { parse(); }"))
    below = box.write("src/deep/file", "").parent
    for arguments, folder, hint in [
            (["tree", "parse"], box.path, "instprof tree -f parse"),
            (["annotate", "prog.c"], box.path, "instprof annotate --file prog.c"),
            (["report"], below, "instprof report ../../instprof.data"),
            (["report", "1"], below, "instprof report ../../instprof.data/1")]:
        assert box.instprof(*arguments, cwd=folder, status=1).stderr.endswith(f": {hint}\n")
        assert "parse" in box.shell(hint, cwd=folder).stdout
    assert "write --flat" in box.instprof("report", "-p", status=2).stderr
    assert "write --graph" in box.instprof("report", "-q", status=2).stderr
