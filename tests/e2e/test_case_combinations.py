"""The cases again, inside threads, handlers, children, fibers, plug-ins and static binaries."""

import itertools
import json
import re

import pytest

import known_answers
from known_answers import TOOLCHAINS
from support import ROOT

PROGRAMS = ROOT / "tests/programs"
GUESTS = ["close_fds", "context_jump", "coroutine", "daemonize", "death_exit", "death_segv",
          "death_sigkill", "exception_unwind", "fiber_migration", "fibers", "fork_tree",
          "ifunc_resolver", "longjmp_unwind", "signal_altstack", "signal_storm", "small_stacks",
          "thread_exit_cancel", "timer_longjmp", "tls_destructors", "vfork_spawn"]
SURROUNDINGS = ["thread", "handler", "child", "fiber", "thread altstack",
                "handler child thread fiber", "thread fiber altstack child"]
# {build} is the command that compiles the case.
LINKAGES = {
    "dynamic": "$CC $OPT -c {host} && {build} host.o -o prog",
    "static": "$CC $OPT -c {host} && {build} host.o -static -o prog",
    "plugin": "{build} -shared -fPIC -o libcase.so && $CC $OPT -DPLUGIN {host} -o prog",
}


def as_guest(name, linkage):
    """The case, with its main() renamed and called by host.c."""
    case = known_answers.load(name)
    first, *others = case["build"]
    guest = first.replace("-o prog", f"-include '{PROGRAMS}/case_main.h'")
    case = json.loads(re.sub(r'\bmain\b(?!\.)', "case_main", json.dumps(case)))
    if name == "vfork_spawn":  # Its second program keeps its own main().
        case["edges"]["main -> tool_work"] = case["edges"].pop("case_main -> tool_work")
    case["build"] = [LINKAGES[linkage].format(build=guest, host=f"'{PROGRAMS}/host.c'"), *others]
    case["edges"]["host_run_case -> case_main"] = 1
    return {key: value for key, value in case.items() if key not in ("threads", "processes")}


def matrix():
    """By default every other pair of guest and linkage gets one toolchain and two surroundings."""
    optimizing = [t for t in TOOLCHAINS if t.level == "-O2"]
    for turn, (name, linkage) in enumerate(itertools.product(GUESTS, LINKAGES)):
        for toolchain in optimizing:
            label = f"{name}-{linkage}-{toolchain}"
            if (GUESTS.index(name) + list(LINKAGES).index(linkage)) % 2 == 0 \
                    and toolchain == optimizing[turn // 2 % len(optimizing)]:
                two = [SURROUNDINGS[(turn + i) % len(SURROUNDINGS)] for i in range(2)]
                yield pytest.param(name, linkage, toolchain, two, id=label)
            yield pytest.param(name, linkage, toolchain, SURROUNDINGS, id=f"{label}-everywhere",
                               marks=pytest.mark.slow)


@pytest.mark.parametrize("name, linkage, toolchain, surroundings", matrix())
def test_case_as_guest(box, name, linkage, toolchain, surroundings):
    case = as_guest(name, linkage)
    known_answers.build(box, case, toolchain.variables())
    for layers, mode in zip(surroundings, itertools.cycle(["direct", "record"])):
        known_answers.check(box, case | {"run": f"./prog {layers}"}, mode)
