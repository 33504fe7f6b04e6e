"""--args gives each type its true value, or none."""

import json
import platform

import pytest
import signatures
from kept_values import kept, lasting_warnings, record

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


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
