"""Records programs with --args, and reads what was kept."""

from support import CXX_FOR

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
