"""Random programs get exactly the call graph that they tally themselves."""

import pytest

import known_answers
import random_program
from known_answers import TOOLCHAINS
from support import ROOT

USUAL_SEEDS, ALL_SEEDS = 4, 160


def profiled_calls(report):
    names = {f["id"]: f["name"] for f in report["functions"]}
    calls = {(None, f["name"]): f["root_calls"] for f in report["functions"]}
    calls |= {(names[e["caller"]], names[e["callee"]]): e["calls"] for e in report["edges"]}
    return {edge: count for edge, count in calls.items() if count}


@pytest.mark.parametrize("seed", [
    pytest.param(seed, marks=[pytest.mark.slow] if seed >= USUAL_SEEDS else [],
                 id=f"{seed}-{TOOLCHAINS[seed % len(TOOLCHAINS)]}")
    for seed in range(ALL_SEEDS)])
def test_profile_equals_tally(box, seed):
    toolchain = TOOLCHAINS[seed % len(TOOLCHAINS)]
    # Only gcc's source probes see an inlined function being left by an exception.
    inlining = (toolchain.compiler, toolchain.probes) == ("gcc", "source")
    box.compile(random_program.generate(seed, inlining), toolchain.level, "-pthread",
                "-I", ROOT / "tests/programs",
                cxx=True, compiler=toolchain.compiler, probes=toolchain.probes)
    for mode in "direct", "record", "summary":
        printed, report = known_answers.run(box, ["./prog"], mode)
        assert profiled_calls(report) == random_program.read_tally(printed), mode
