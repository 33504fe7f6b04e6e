"""The ring's hand-over between a producer and its drainers, under ThreadSanitizer."""

import platform

import pytest

from support import ROOT, need

pytestmark = pytest.mark.xdist_group("ring")
RUNTIME = ROOT / "runtime"


@pytest.fixture(scope="module")
def race(module_box):
    need("clang", "setarch")
    module_box.run("clang", "-fsanitize=thread", "-O1", "-g", "-D_GNU_SOURCE", "-I", RUNTIME,
                   "-I", RUNTIME / "arch/generic", ROOT / "tests/ring/race.c",
                   *RUNTIME.glob("format/*.c"), *RUNTIME.glob("filter/[gr]*.c"),
                   *(RUNTIME / f"system/{name}.c" for name in ("clock", "exports", "files",
                                                               "memory")),
                   "-lzstd", "-o", "race")
    # ThreadSanitizer cannot start under the address randomization of recent kernels.
    return ["setarch", platform.machine(), "--addr-no-randomize", module_box.path / "race"]


def test_producer_and_one_collector_never_race(box, race):
    result = box.run(*race, 1, "wait")
    assert (result.stdout, result.stderr) == ("150 of 150 chunks\n", "")


@pytest.mark.slow
def test_racing_drainers_store_only_true_chunks(box, race):
    # A drainer that was overtaken may copy room that is in use again, and must then drop the
    # copy. That one race is by design, and reading the file back checks it.
    allowed = box.write("allowed", "race:chunk_encoder_take\n")
    result = box.run(*race, 3, "help", env={"TSAN_OPTIONS": f"suppressions={allowed}"})
    assert (result.stdout, result.stderr) == ("150 of 150 chunks\n", "")
