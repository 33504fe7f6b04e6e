"""Every program of tests/cases gets its known profile, however it is built and run."""

import platform

import pytest

import known_answers
from known_answers import MODES, NAMES, NO_RSEQ, TOOLCHAINS

ALL_MODES = [*MODES, *(mode + NO_RSEQ for mode in ("direct", "record", "lean"))]
# The rest of the matrix is slow.
USUAL_MODES = {
    "gcc-O0-source": ["record-no-rseq"],
    "gcc-O2-source": ["direct", "record", "summary"],
    "gcc-O2-optimized": ["direct", "lean", "direct-no-rseq", "lean-no-rseq"],
    "clang-O2-optimized": ["record", "lean"],
}
SANITIZED = {"cxx20_classes", "death_segv", "deep_recursion", "dlopen_reuse", "event_flood",
             "fiber_migration", "fork_tree", "signal_storm", "tls_destructors", "vfork_spawn"}
THREADED = {"event_flood", "fiber_migration", "fork_tree", "thread_exit_cancel", "tls_destructors"}


def matrix():
    for case in map(known_answers.load, NAMES):
        for toolchain in (t for t in TOOLCHAINS if t.suits(case)):
            usual = USUAL_MODES.get(str(toolchain), [])
            rest = [mode for mode in ALL_MODES if mode not in usual]
            again = [mark for mark, names in ((pytest.mark.sanitized, SANITIZED),
                                              (pytest.mark.threaded, THREADED))
                     if case["name"] in names and "summary" in usual]
            for modes, marks in (usual, again), (rest, [pytest.mark.slow]):
                if modes:
                    yield pytest.param(case, toolchain, modes, marks=marks,
                                       id=f"{case['name']}-{toolchain}-{'+'.join(modes)}")


@pytest.mark.parametrize("case, toolchain, modes", matrix())
def test_case(box, case, toolchain, modes):
    known_answers.build(box, case, toolchain.variables())
    for mode in modes:
        known_answers.check(box, case, mode)


def without_probes():
    for case in map(known_answers.load, NAMES):
        for compiler, marks in ("gcc", []), ("clang", [pytest.mark.slow]):
            if (toolchain := known_answers.Toolchain(compiler, "-O0", "none")).suits(case):
                yield pytest.param(case, toolchain, marks=marks, id=f"{case['name']}-{toolchain}")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
@pytest.mark.parametrize("case, toolchain", without_probes())
def test_patched_case(box, case, toolchain):
    known_answers.build(box, case, toolchain.variables())
    known_answers.check(box, case, "patch")


@pytest.mark.parametrize("mode", ["direct", "record"])
def test_restartable_sequences_can_be_switched_off(box, mode):
    program = box.compile("""
        #include <stdio.h>
        extern const unsigned __rseq_size __attribute__((weak));
        int main(void) { printf("%u", &__rseq_size ? __rseq_size : 0); }""")
    assert known_answers.run(box, [program], mode + NO_RSEQ)[0] == "0"
