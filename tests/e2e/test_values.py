"""--args keeps arguments and results, and views ask by them."""

import json
import platform
import statistics

import pytest
import signatures
from support import CXX_FOR

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def record(box, source, *flags, compiler="gcc", probes=None, cxx=False, patterns=("f*",), more=()):
    """Patches the program unless it has probes. Returns the profile and the finished command."""
    if probes:
        box.compile(source, *flags, compiler=compiler, probes=probes, cxx=cxx)
    else:
        box.run(CXX_FOR[compiler] if cxx else compiler,
                box.write("prog.cpp" if cxx else "prog.c", source), *flags, "-o", "prog")
    profile = box.unused("profile")
    options = [f"--args={pattern}" for pattern in patterns] + ([] if probes else ["--patch"])
    return profile, box.instprof("record", *options, *more, "-o", profile, "./prog")


def lasting_warnings(report):
    """Without those that a busy machine can cause."""
    return set(report.warning_codes()) - {"cpu-time-disagrees", "samples-lost"}


def kept(box, profile, *flags):
    """Of each call that has values: its arguments, and then any result."""
    return [[value["value"] for value in call["arguments"] + [call["result"]] if value]
            for call in box.json("replay", *flags, profile)["calls"]
            if call["arguments"] is not None]


@pytest.mark.parametrize("probes", [None, "optimized"], ids=["patched", "probed"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_generated_signatures(box, compiler, level, probes):
    source = signatures.generate(f"{compiler}{level}{probes}", 30)
    profile, done = record(box, source, level, "-g", compiler=compiler, probes=probes)
    printed, values = [json.loads(line) for line in done.stdout.splitlines()], kept(box, profile)
    assert [len(call) for call in values] == [len(call) for call in printed]
    for ours, true in (pair for call in zip(values, printed) for pair in zip(*call)):
        # clang describes a bool on the stack just as it does an argument that is not passed.
        may_be_unknown = (compiler, level, type(true)) == ("clang", "-O2", bool)
        assert ours == true or (may_be_unknown and ours is None)
    assert not lasting_warnings(box.report(profile))


def test_functions_that_the_compiler_changed_have_true_values_or_none(box, compiler):
    profile, done = record(box, signatures.generate(compiler, 30, "static"), "-O3", "-g",
                           compiler=compiler)
    printed, values = [json.loads(line) for line in done.stdout.splitlines()], kept(box, profile)
    assert [len(call) for call in values] == [len(call) for call in printed]
    pairs = [pair for call in zip(values, printed) for pair in zip(*call)]
    assert all(ours in (None, true) for ours, true in pairs)
    assert sum(ours is not None for ours, _ in pairs) > len(pairs) / 4


CLASSES = r"""
#include <string>
#include <string_view>
#define APART __attribute__((noinline))
static volatile long sink;
enum class Mode : unsigned char { Quick = 200, Slow };
struct Bits { unsigned low : 3; int high : 7; char name[4]; };
struct Owner { int id; ~Owner() { sink = id; } };
struct Wide { long a, b, c; };
struct Shape { long side; long f_area(double scale) const; };
APART long Shape::f_area(double scale) const { return side * side * scale; }
APART std::string f_join(std::string left, const std::string &right, std::string_view last) {
    return left + right + std::string(last);
}
APART Mode f_pick(Mode mode, int &count, Bits bits) { sink = count + bits.low; return mode; }
APART Owner f_own(Owner owner, int after) { return {owner.id + after}; }
APART Wide f_widen(const Wide &wide, long double skipped, int after) {
    return {wide.a * wide.b + wide.c - 2, (long)skipped, after};
}
APART void f_bad(const char *bad, const char *none, const Wide &wild, const char *lengthy) {
    sink = (long)bad + (long)none + (long)&wild + (long)lengthy;
}
int main() {
    int count = 41;
    sink = Shape{3}.f_area(2);
    sink = f_join("a\x1b[2J", std::string(20, 'b'), std::string_view("cde", 2)).size();
    sink = (long)f_pick(Mode::Slow, count, {5, -9, "xy"});
    sink = f_own({7}, 8).id;
    sink = f_widen({1, 2, 3}, 4, 5).a;
    f_bad((char *)8, nullptr, *(Wide *)(sink = 16), std::string(300, 'z').c_str());
}
"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_classes_references_and_bad_pointers(box, compiler, level):
    profile, _ = record(box, CLASSES, level, "-g", "-std=c++17", compiler=compiler, cxx=True,
                        patterns=["*f_[a-z]*"])
    area, *others = kept(box, profile)
    assert area[0].startswith("0x") and area[1:] == [2, 18]
    assert others == [
        ["a\x1b[2J", "b" * 20, "cd", "a\x1b[2J" + "b" * 20 + "cd"],
        ["Slow", 41, {"low": 5, "high": -9, "name": "xy"}, "Slow"],
        [{"id": 7}, 8, {"id": 15}],
        [{"a": 1, "b": 2, "c": 3}, None, 5, {"a": 3, "b": 4, "c": 5}],
        [None, None, None, "z" * 256]]
    assert kept(box, profile, "--where", "mode == Slow") == [others[1]]
    assert kept(box, profile, "--where", "mode == Mode::Slow") == [others[1]]
    said = box.instprof("replay", "--where", "mode != Slwo", profile, status=1).stderr
    assert "mode cannot be Slwo" in said and ", Slow" in said
    assert "left is text" in box.instprof("replay", "--where", "left > 5", profile, status=1).stderr
    shown = box.instprof("replay", profile).stdout
    assert r'f_join(left="a\x1b[2J", right="bbb' in shown and "\x1b" not in shown
    assert f'f_bad(bad=?, none=NULL, wild=?, lengthy="{"z" * 256}"...)' in shown
    call, = box.json("replay", "-f", "f_join", "--depth", 1, profile)["calls"]
    assert [argument["type"] for argument in call["arguments"]] == [
        "std::string", "const std::string &", "std::string_view"]


MISLEADING_C = r"""
#define APART __attribute__((noinline))
volatile long sink = 10;
struct two { long first, second; };
APART long other(void) { return sink; }
APART int f_old(x, n) float x; int n; { return x + n; }
APART int f_reused(int n, int m) { sink = n = other(); return m + other(); }
APART long f_half(struct two two) { return two.second + other(); }
APART static void f_set(int n, int m) { n = 5; sink = n * m; }
APART static void f_copy(int n, int m) { n = m; sink = n * m; }
APART __attribute__((ms_abi)) int f_windows(int a, int b) { return a - b; }
APART int f_whole(struct two two, int result) { return two.first * two.second + result; }
int main(void) {
    int ten = sink;
    sink = f_old(1.5, ten);
    sink = f_reused(ten + 1, ten + 2);
    sink = f_half((struct two){ten + 3, ten + 4});
    f_set(ten + 5, ten + 6);
    f_copy(ten + 7, ten + 8);
    sink = f_windows(ten + 9, ten);
    sink = f_whole((struct two){ten, ten + 1}, ten + 2);
}
"""


def arguments_by_function(box, profile):
    return {call["name"]: {each["name"]: each["value"] for each in call["arguments"]}
            for call in box.json("replay", profile)["calls"] if call["arguments"] is not None}


def assert_true_or_unknown(found, passed):
    assert {name: list(each) for name, each in found.items()} == {
        name: list(each) for name, each in passed.items()}
    assert not [(function, name, value) for function, each in found.items()
                for name, value in each.items() if value not in (None, passed[function][name])]


@pytest.mark.parametrize("flags", ["-O0 -g", "-O2 -g", "-O2 -gdwarf-2", "-O2 -gsplit-dwarf -g"])
def test_what_was_not_passed_as_usual_is_never_guessed(box, compiler, flags):
    profile, _ = record(box, MISLEADING_C, *flags.split(), "-w", compiler=compiler,
                        patterns=["f_*"])
    found = arguments_by_function(box, profile)
    whole = {"two": {"first": 10, "second": 11}, "result_": 12}
    assert_true_or_unknown(found, {
        "f_old": {"x": 1.5, "n": 10}, "f_reused": {"n": 11, "m": 12},
        "f_half": {"two": {"first": 13, "second": 14}}, "f_set": {"n": 15, "m": 16},
        "f_copy": {"n": 17, "m": 18}, "f_windows": {"a": 19, "b": 10}, "f_whole": whole})
    assert found["f_whole"] == whole


MISLEADING_CXX = r"""
#include <memory_resource>
#include <string>
#include <utility>
#define APART __attribute__((noinline))
volatile long sink;
struct Copied { int id; Copied(int id) : id(id) {}
                Copied(const Copied &from, int = 0) : id(from.id) {} };
struct Empty {};
struct Left { virtual ~Left() {} };
struct Right { virtual int f_method(int n) = 0; };
struct Both : Left, Right { int f_method(int n) override; };
APART int Both::f_method(int n) { return n + sink; }
APART int f_copied(Copied copied, int n) { return copied.id + n; }
APART int f_pair(Empty, std::pair<int, long> pair) { return pair.first + pair.second; }
APART void f_string(const Text &text) { sink = text[text.size() - 1]; }
int main() {
    Both both;
    Right *volatile right = &both;
    sink = right->f_method(1);
    sink = f_copied(2, 3);
    sink = f_pair({}, {4, 5});
    f_string("abc");
}
"""


@pytest.mark.parametrize("flags", ["-DText=std::pmr::string",
                                   "-DText=std::string -D_GLIBCXX_USE_CXX11_ABI=0"])
def test_classes_that_only_look_familiar(box, compiler, flags):
    profile, _ = record(box, MISLEADING_CXX, "-g", "-std=c++17", *flags.split(), compiler=compiler,
                        cxx=True, patterns=["*f_[mcps]*"])
    found = arguments_by_function(box, profile)
    assert found["Both::f_method"]["n"] == 1 and not lasting_warnings(box.report(profile))
    assert found["f_copied"]["copied"] in (None, {"id": 2})
    assert found["f_pair"] == {"arg1": {}, "pair": {"first": 4, "second": 5}}
    text = found["f_string"]["text"]
    assert isinstance(text, dict) or text.startswith("0x")


ODD_LAYOUTS = r"""
#define APART __attribute__((noinline))
volatile long sink;
typedef long aligned_long __attribute__((aligned(16)));
struct Three { long a, b, c; };
struct Matrix { alignas(16) float v[6]; };
struct Aligned { aligned_long a; long b, c; };
struct Moved { long a; Moved &operator=(Moved &&) = default; };
struct Padded { float f; int : 8; };
struct Reserved { char c; int : 24; int : 16; };
struct Ended { float f; int none[0]; };
struct Open { int n; double more[]; };
struct __attribute__((packed)) Packed { __int128 wide; long b, c; };
#define READS(value) { sink = value; sink = n; }
APART void f_matrix(Three t, Matrix u, int n) READS(t.a + t.b + t.c + u.v[0] + u.v[5])
APART void f_aligned(Three t, Aligned u, int n) READS(t.a + t.b + t.c + u.a + u.b + u.c)
APART void f_moved(Moved u, int n) READS(u.a)
APART void f_padded(Padded u, int n) READS(u.f)
APART void f_reserved(Reserved u, int n) READS(u.c)
APART void f_ended(Ended u, int n) READS(u.f)
APART void f_open(Open u, int n) READS(u.n)
APART void f_packed(Three t, Packed u, int n) READS(t.a + t.b + t.c + u.b + u.c)
APART void f_complex(_Complex int u, int n) READS(__real__ u + __imag__ u)
APART void f_member(long Three::*u, int n) READS(Three{}.*u)
int main() {
    f_matrix({1, 2, 3}, {{1, 2, 3, 4, 5, 6}}, 7), f_aligned({1, 2, 3}, {4, 5, 6}, 7);
    f_moved({5}, 7), f_padded({1.5}, 7), f_reserved({5}, 7), f_ended({1.5}, 7), f_open({5}, 7);
    f_packed({1, 2, 3}, {4, 5, 6}, 7), f_complex(3, 7), f_member(&Three::a, 7);
}
"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_odd_layouts_have_true_values_or_none(box, compiler, level):
    profile, _ = record(box, ODD_LAYOUTS, level, "-g", "-w", "-std=gnu++17", compiler=compiler,
                        cxx=True, patterns=["f_*"])
    found, three = arguments_by_function(box, profile), {"a": 1, "b": 2, "c": 3}
    known = {"f_matrix": {"t": three, "u": {"v": {str(i): i + 1 for i in range(6)}}, "n": 7},
             "f_aligned": {"t": three, "u": {"a": 4, "b": 5, "c": 6}, "n": 7},
             "f_moved": {"u": {"a": 5}, "n": 7}, "f_reserved": {"u": {"c": 5}, "n": 7},
             "f_member": {"u": None, "n": 7}}
    assert {name: found.pop(name) for name in known} == known
    assert_true_or_unknown(found, {
        "f_padded": {"u": {"f": 1.5}, "n": 7}, "f_ended": {"u": {"f": 1.5, "none": {}}, "n": 7},
        "f_open": {"u": {"n": 5, "more": {}}, "n": 7}, "f_complex": {"u": None, "n": 7},
        "f_packed": {"t": three, "u": {"wide": None, "b": 5, "c": 6}, "n": 7}})


def test_strings_are_known_in_type_units(box, compiler):
    profile, _ = record(box, CLASSES, "-g", "-fdebug-types-section", "-std=c++17",
                        compiler=compiler, cxx=True, patterns=["f_join"])
    assert kept(box, profile)[0][1:3] == ["b" * 20, "cd"]


# libc++ is rarely installed, so this has its string's name and layout.
LIBCXX_STRING = """
    namespace std { inline namespace __1 {
    template <class> struct char_traits;
    template <class> struct allocator;
    template <class C, class = char_traits<C>, class = allocator<C>> struct basic_string {
        union { char brief[24]; struct { long capacity, size; const char *data; } lengthy; };
        ~basic_string() {}
    };
    }}
    using string = std::basic_string<char>;
"""


def test_a_short_string_of_libcxx_is_not_followed(box):
    """Its unused bytes still hold an address. Following that would bring the page into memory."""
    profile, done = record(box, LIBCXX_STRING + """
        #include <stdio.h>
        #include <sys/mman.h>
        void f(const string &text) {}
        int main() {
            void *page = mmap(0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            string text{};
            text.lengthy = {2 | 'a' << 8, 100, (const char *)page};
            f(text);
            unsigned char was_read = 1;
            mincore(page, 4096, &was_read);
            printf("%d", was_read & 1);
        }""", "-g", cxx=True, patterns=["f"])
    assert (kept(box, profile), done.stdout) == ([["a"]], "0")


def test_a_string_of_libcxx(box):
    profile, _ = record(box, LIBCXX_STRING + """
        struct named { int id; string name; };
        string f(string brief, const string &lengthy, const named &member) { return brief; }
        int main() {
            string lengthy{};
            lengthy.lengthy = {33, 26, "abcdefghijklmnopqrstuvwxyz, and more"};
            f({"\\x2c" "twenty-two characters."}, lengthy, {7, {"\\x00" "stale"}});
        }""", "-g", cxx=True, patterns=["f"])
    assert kept(box, profile) == [["twenty-two characters.", "abcdefghijklmnopqrstuvwxyz",
                                   {"id": 7, "name": ""}, "twenty-two characters."]]


@pytest.mark.parametrize("threaded", [0, 1])
def test_texts_at_the_edge_of_readable_memory(box, threaded):
    profile, _ = record(box, r"""
        #include <errno.h>
        #include <pthread.h>
        #include <string.h>
        #include <sys/mman.h>
        static char lasting[4096] __attribute__((aligned(4096))) = "lasting";
        static const char constant[4096] __attribute__((aligned(4096))) = "constant";
        void f(const char *text) {}
        void *idle(void *unused) { return unused; }
        int main(void) {
            if (THREADED)
                pthread_create(&(pthread_t){0}, NULL, idle, NULL);
            char *page = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            mprotect(page + 4096, 4096, PROT_NONE);
            char *end = strcpy(page + 4092, "end");
            errno = EDOM;
            f("literal"), f(end);
            end[3] = '!';
            f(end), f(lasting);
            mprotect(lasting, 4096, PROT_NONE);
            mprotect((void *)constant, 4096, PROT_NONE);
            f(lasting), f(constant), f((char *)-1);
            return errno != EDOM;
        }""", "-g", "-pthread", f"-DTHREADED={threaded}", patterns=["f"])
    assert kept(box, profile) == [["literal"], ["end"], [None], ["lasting"]] + [[None]] * 3


@pytest.mark.parametrize("threaded", [0, 1])
@pytest.mark.parametrize("pause_us", [0, 200])
def test_the_wait_for_a_text_on_disk_is_the_calls_own(box, threaded, pause_us):
    flags = ["-g", "-w", "-pthread", "-D_GNU_SOURCE", f"-DTHREADED={threaded}",
             f"-DPAUSE_US={pause_us}"]
    # Each call tells how long it took from outside, which is nearly all that wait.
    profile, done = record(box, r"""
        #include <fcntl.h>
        #include <pthread.h>
        #include <stdio.h>
        #include <sys/mman.h>
        #include <sys/resource.h>
        #include <time.h>
        #include <unistd.h>
        #define UNPROBED __attribute__((no_instrument_function))
        enum { PAGES = 201 };
        int f(const char *text) { return *text; }
        void *idle(void *unused) { return unused; }
        UNPROBED static long now(void) {
            struct timespec time;
            clock_gettime(CLOCK_MONOTONIC, &time);
            return time.tv_sec * 1000000000 + time.tv_nsec;
        }
        int main(void) {
            if (THREADED)
                pthread_create(&(pthread_t){0}, NULL, idle, NULL);
            int file = open("pages", O_RDWR | O_CREAT, 0600);
            for (int i = 0; i < PAGES; i++)
                write(file, (char[4096]){"cold"}, 4096);
            fsync(file);
            posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
            char *pages = mmap(0, PAGES * 4096, PROT_READ, MAP_PRIVATE, file, 0);
            madvise(pages, PAGES * 4096, MADV_RANDOM);
            for (int i = 0; i < PAGES; i++) {
                for (long end = now() + PAUSE_US * 1000; now() < end;) {}
                long start = now();
                f(pages + i * 4096);
                printf("%ld ", now() - start);
            }
            struct rusage usage;
            getrusage(RUSAGE_THREAD, &usage);
            printf("%ld", usage.ru_majflt);
        }""", *flags, probes="optimized", patterns=["f"])
    *outside, faults = map(int, done.stdout.split())
    if faults < len(outside):
        pytest.skip("the file system keeps its pages in memory")
    calls = box.json("replay", "-f", "f", profile)["calls"]
    assert kept(box, profile) == [["cold", ord("c")]] * len(outside)
    assert 0.5 < statistics.median(call["duration_ns"] / whole
                                   for call, whole in zip(calls, outside)) <= 1


def test_a_text_that_another_thread_takes_away(box):
    profile, _ = record(box, r"""
        #include <pthread.h>
        #include <sys/mman.h>
        static char page[4096] __attribute__((aligned(4096))) = "here";
        static _Atomic int is_done;
        void f(const char *text) {}
        void *hide(void *unused) {
            while (!is_done)
                mprotect(page, 4096, PROT_NONE), mprotect(page, 4096, PROT_READ);
            return unused;
        }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, NULL, hide, NULL);
            for (int calls = 0; calls < 200000; calls++)
                f(page);
            is_done = 1;
            pthread_join(thread, NULL);
            f(page);
        }""", "-g", "-pthread", patterns=["f"])
    groups = box.json("report", "-f", "f", "--by", "arg:text", profile)["groups"]
    assert {group["value"] for group in groups} | {None} == {"here", None}
    assert sum(group["calls"] for group in groups) == 200001


@pytest.mark.sanitized
def test_calls_that_are_left_or_suspended(box):
    profile, _ = record(box, r"""
        #include <setjmp.h>
        #include <ucontext.h>
        static jmp_buf back;
        static ucontext_t home, fiber;
        static char stack[1 << 16];
        int f_jump(int n) { longjmp(back, 1); }
        int f_wait(int n) { swapcontext(&fiber, &home); return n + 1; }
        void work(void) { f_wait(10), f_wait(20); }
        int main(void) {
            if (!setjmp(back)) f_jump(1);
            getcontext(&fiber);
            fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
            fiber.uc_link = &home;
            makecontext(&fiber, work, 0);
            for (int i = 0; i < 3; i++) swapcontext(&home, &fiber);
        }""", "-g", probes="optimized")
    assert kept(box, profile) == [[1, None], [10, None], [10, 11], [20, None], [20, 21]]
    assert kept(box, profile, "--where", "result == 21") == [[20, None], [20, 21]]
    groups = box.report("-f", "f_wait", "--by", "result", profile)["groups"]
    assert [(group["value"], group["calls"]) for group in groups] == [(11, 1), (21, 1)]


SERVER = r"""
#include <stdio.h>
static volatile long sink;
struct point { int x, y; };
void step(void) { sink++; }
int fetch(const char *path, int n, struct point at) {
    for (int i = 0; i < n; i++) step();
    return n % 10 == 9 ? -1 : at.x;
}
int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
int main(void) {
    for (int n = 1; n <= 200; n++) fetch(n % 4 ? "a.txt" : "b.png", n, (struct point){n % 2, 0});
    step();
    return fib(10) != 55;
}
"""


@pytest.fixture(scope="module")
def served(module_box):
    return record(module_box, SERVER, "-g", probes="optimized")[0]


@pytest.mark.sanitized
def test_where_keeps_matching_calls_with_their_callees(box, served):
    def matching(expression, name="fetch"):
        return box.report("--where", expression, served).calls(name)

    report = box.report("--where", 'n > 190 and path ~ "*.png"', served)
    assert report.names() == ["fetch", "step"]
    assert (report.calls("fetch"), report.edge("fetch", "step")) == (3, 192 + 196 + 200)
    assert matching("result<0") == 20 and matching("at.x == 1") == 100
    assert matching("path != a.txt") == 50 and matching("n > 0x7fff") == 0
    assert matching("n >= 8", "fib") == 4
    assert kept(box, served, "--where", "n == 9", "-f", "fetch") == [
        ["a.txt", 9, {"x": 1, "y": 0}, -1]]
    assert "fetch" in box.instprof("tree", "--where", "n = 200", served).stdout
    assert "--where may" in box.instprof("replay", "--where", "n > 99", "-f", "fib", served,
                                         status=1).stderr
    assert "none meets" in box.instprof("tree", "--where", "n > 200", served, status=1).stderr


@pytest.mark.sanitized
def test_calls_by_value(box, served):
    def groups(by):
        return box.report("-f", "fetch", "--by", by, served)["groups"]

    assert {g["value"]: g["calls"] for g in groups("arg:path")} == {"a.txt": 150, "b.png": 50}
    assert [(g["value"], g["calls"]) for g in groups("result")] == [(-1, 20), (0, 100), (1, 80)]
    ranges = groups("arg:n")
    assert [(g["low"], g["high"], g["calls"]) for g in ranges[-2:]] == [
        (64, 127, 64), (128, 200, 73)]
    assert all(g["min_ns"] <= g["p50_ns"] <= g["max_ns"] for g in ranges)
    total = box.report(served).function("fetch")["inclusive_ns"]
    assert sum(g["inclusive_ns"] for g in ranges) == total
    assert "128 to 200" in box.instprof("report", "-f", "fetch", "--by", "arg:n", served).stdout


def test_growth_against_an_argument(box, served):
    series, = box.json("growth", "-f", "fetch", "--size", "n", served)["functions"]
    assert [(point["size"], point["calls"]) for point in series["points"]] == [
        (n, n) for n in range(1, 201)]


@pytest.mark.sanitized
def test_mistakes_are_named(box, served):
    for command in (["replay", "--where", "size > 1"],
                    ["report", "-f", "fetch", "--by", "arg:size"],
                    ["growth", "-f", "fetch", "--size", "size"]):
        assert "path, n, at, at.x, at.y, result" in box.instprof(*command, served, status=1).stderr
    for expression in ("", "n", "n >", "n <> 1", 'path ~ "a', "n > 1 or n < 0", "n > 1 and",
                       "n > 10k", "n>1&&n<9"):
        assert "--where" in box.instprof("replay", "--where", expression, served, status=2).stderr
    assert "-f" in box.instprof("report", "--by", "result", served, status=2).stderr
    assert "--args step" in box.instprof("report", "-f", "step", "--by", "result", served,
                                         status=1).stderr


def test_what_to_do_without_debug_information_and_for_inlined_calls(box):
    profile, done = record(box, SERVER, "-g0", probes="optimized")
    assert "-g" in done.stderr and not kept(box, profile)
    assert "build it with -g" in box.instprof("replay", profile).stderr
    profile, _ = record(box, """
        static inline __attribute__((always_inline)) int f(int n) { return n; }
        int main(void) { return f(0); }""", "-O2", "-g", probes="source")
    assert "--instprof-probes=optimized" in box.instprof("replay", profile).stderr


def test_a_static_program_says_that_it_has_no_values(box):
    _, done = record(box, SERVER, "-g", "-static", probes="optimized")
    assert "static program" in done.stderr


def test_source_probes_keep_their_counts(box, compiler):
    profile, _ = record(box, SERVER, "-g", compiler=compiler, probes="source")
    report = box.report(profile)
    assert (report.edge("main", "fetch"), report.edge("fetch", "step")) == (200, 20100)
    assert report.calls("fib") == 177 and not lasting_warnings(report)
    assert kept(box, profile)[0] == ["a.txt", 1, {"x": 1, "y": 0}, 1]


def test_an_entry_that_is_patched_late_says_that_it_lacks_arguments(box):
    profile, _ = record(box, """
        volatile int sink;
        void relay(void) { sink++; }
        int first(int n) { relay(); return sink += n; }
        int main(void) { return first(41) != 42; }""", "-O1", "-g", "-fno-inline")
    assert kept(box, profile) == [[None, 42]]
    assert lasting_warnings(box.report(profile)) == {"values-unknown"}


@pytest.mark.parametrize("more", [[], ["--library-calls"]], ids=["alone", "library"])
def test_a_call_just_before_the_return_leaves_room(box, more):
    profile, done = record(box, r"""
        #include <stdio.h>
        #include <string.h>
        int f_length(const char *text) { return strlen(text) % 7; }
        int f_query(const char *text) { return f_length(text); }
        long f_sum(long n, long sum) { return n ? f_sum(n - 1, sum + n) : sum; }
        long f_start(long n, long sum) { for (; n > 2; n--) sum += n; return f_sum(n, sum); }
        int main(void) { printf("%d %ld", f_query("select 1"), f_start(4, 100)); }
        """, "-g", more=more)
    assert done.stdout == "1 110" and not lasting_warnings(box.report(profile))
    assert sorted(kept(box, profile), key=str) == [
        ["select 1", 1], ["select 1", 1],
        [0, 110, 110], [1, 109, 110], [2, 107, 110], [4, 100, 110]]


def test_a_return_without_room_names_a_build_that_has_values(box):
    source = """
        int lookup(int key) { return key + 1; }
        int f(int key) { return lookup(key); }
        int main(void) { return f(41) != 42; }"""
    profile, _ = record(box, source, "-g")
    assert "instprof-cc --instprof-probes=optimized" in box.instprof("replay", profile).stderr
    assert kept(box, record(box, source, "-g", probes="optimized")[0]) == [[41, 42]]


def test_library_functions_and_forked_children(box):
    profile, _ = record(box, r"""
        #include <fcntl.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(void) {
            int failed = open("/nowhere", O_RDONLY);
            if (!fork()) _exit(open("/nowhere/else", O_WRONLY) + 1);
            wait(NULL);
            return failed + 1;
        }""", "-O2", "-D_FILE_OFFSET_BITS=64", patterns=["open"], more=["--library-calls"])
    assert sorted(kept(box, profile)) == [["/nowhere", 0, -1], ["/nowhere/else", 1, -1]]
