"""Every program of tests/cases gets its known profile, however it is built and run."""

import pytest

import known_answers
from known_answers import MODES, NAMES, TOOLCHAINS

# The rest of the matrix is slow.
USUAL_MODES = {
    "gcc-O0-source": ["direct"],
    "gcc-O2-source": ["direct", "record", "summary"],
    "gcc-O2-optimized": ["direct", "lean"],
    "clang-O0-optimized": ["record"],
    "clang-O2-optimized": ["direct", "lean"],
}
SANITIZED = {"cxx20_classes", "death_segv", "deep_recursion", "dlopen_reuse", "event_flood",
             "fiber_migration", "fork_tree", "signal_storm", "tls_destructors", "vfork_spawn"}


def matrix():
    for case in map(known_answers.load, NAMES):
        for toolchain in (t for t in TOOLCHAINS if t.suits(case)):
            usual = USUAL_MODES.get(str(toolchain), [])
            rest = [mode for mode in MODES if mode not in usual]
            sanitized = case["name"] in SANITIZED and "summary" in usual
            for modes, marks in ((usual, [pytest.mark.sanitized] if sanitized else []),
                                 (rest, [pytest.mark.slow])):
                if modes:
                    yield pytest.param(case, toolchain, modes, marks=marks,
                                       id=f"{case['name']}-{toolchain}-{'+'.join(modes)}")


@pytest.mark.parametrize("case, toolchain, modes", matrix())
def test_case(box, case, toolchain, modes):
    known_answers.build(box, case, toolchain.variables())
    for mode in modes:
        known_answers.check(box, case, mode)
