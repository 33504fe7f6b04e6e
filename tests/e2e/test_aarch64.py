"""The cases, cross-built for AArch64, run under qemu-user and read by this machine's instprof."""

import platform

import pytest

import known_answers
from support import BUILD, ROOT, need

pytestmark = [pytest.mark.xdist_group("aarch64"),
              pytest.mark.skipif(platform.machine() == "aarch64", reason="the cases run natively")]
EMULATOR = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
# Their exec() leaves the emulator; see docs/other-processors.md.
BEYOND_THE_EMULATOR = {"exec_replace", "vfork_spawn"}


@pytest.fixture(scope="module")
def cross_variables(module_box):
    need("aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++", "qemu-aarch64", "apt-get")
    module_box.run(ROOT / "scripts/build-aarch64", BUILD / "aarch64")
    return {"CC": "instprof-cc", "CXX": "instprof-c++",
            "INSTPROF_CC": "aarch64-linux-gnu-gcc", "INSTPROF_CXX": "aarch64-linux-gnu-g++",
            "INSTPROF_CFLAGS": f"--instprof-runtime={BUILD}/aarch64/runtime"}


@pytest.mark.parametrize("level", ["-O2", pytest.param("-O0", marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", sorted(set(known_answers.NAMES) - BEYOND_THE_EMULATOR))
def test_case_under_emulation(box, cross_variables, name, level):
    case = known_answers.load(name)
    known_answers.build(box, case, cross_variables | {"OPT": level})
    known_answers.check(box, case, "direct", EMULATOR)
