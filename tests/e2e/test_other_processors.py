"""The cases on the runtime's other ports, read by this machine's instprof: AArch64, RISC-V and
POWER under qemu-user, and the portable fallback on this processor. docs/development.md explains
the cases that are left out."""

import functools
import platform

import pytest

import known_answers
from support import BUILD, ROOT, cpu_ns, need

pytestmark = pytest.mark.slow

BEYOND_THE_EMULATOR = {"daemonize", "exec_replace", "vfork_spawn"}
BEYOND_THE_FALLBACK = {"context_jump", "longjmp_time"}
# Meson is told of a processor that has no folder in runtime/arch/.
UNKNOWN_PROCESSOR = """
[binaries]
c = 'gcc'
ar = 'ar'
objcopy = 'objcopy'
strip = 'strip'
pkgconfig = 'pkg-config'
[host_machine]
system = 'linux'
cpu_family = 'alpha'
cpu = 'alpha'
endian = 'little'
"""
SPLIT = r"""
#include <time.h>
#define OPAQUE __attribute__((noinline))
OPAQUE void work(long n) { while (n--) __asm__ volatile("" : "+r"(n)); }
OPAQUE void light(void) { for (int i = 0; i < 2000; i++) work(10); }
OPAQUE void heavy(void) { for (int i = 0; i < 2000; i++) work(600); }
int main(void)
{
    while (clock() < CLOCKS_PER_SEC) {
        light();
        heavy();
    }
}
"""


def variables(prefix, build):
    return {"CC": "instprof-cc", "CXX": "instprof-c++",
            "INSTPROF_CC": f"{prefix}gcc", "INSTPROF_CXX": f"{prefix}g++",
            "INSTPROF_CFLAGS": f"--instprof-runtime='{build}/runtime'"}


def emulator(processor):
    return [f"qemu-{processor.replace('powerpc', 'ppc')}", "-L", f"/usr/{processor}-linux-gnu"]


@pytest.fixture(scope="module")
def port(module_box):
    @functools.cache
    def build(processor):
        prefix = f"{processor}-linux-gnu-"
        need(f"{prefix}gcc", f"{prefix}g++", emulator(processor)[0], "apt-get")
        module_box.run(ROOT / "scripts/cross-build", processor, BUILD / processor)
        return variables(prefix, BUILD / processor)
    return build


def on(processor, *values):
    marks = [pytest.mark.xdist_group(processor),
             pytest.mark.skipif(platform.machine() == processor, reason="the cases run natively")]
    return pytest.param(processor, *values, marks=marks)


@pytest.fixture(scope="module")
def fallback(module_box):
    module_box.run("meson", "setup", "generic", ROOT, "-Dtools=false", "-Dwerror=true",
                   "--cross-file", module_box.write("unknown.ini", UNKNOWN_PROCESSOR))
    module_box.run("ninja", "-C", "generic")
    return variables("", module_box.path / "generic")


@pytest.mark.parametrize("processor, options", [
    on("aarch64", "-O2"), on("aarch64", "-O0"),
    on("aarch64", "-O2 -mbranch-protection=standard"),
    on("riscv64", "-O2"), on("powerpc64le", "-O2")])
@pytest.mark.parametrize("name", sorted(set(known_answers.NAMES) - BEYOND_THE_EMULATOR))
def test_case_in_the_emulator(box, port, name, processor, options):
    case = known_answers.load(name)
    known_answers.build(box, case, port(processor) | {"OPT": options})
    known_answers.check(box, case, "direct", emulator(processor))


@pytest.mark.parametrize("processor", [on("aarch64"), on("riscv64"), on("powerpc64le")])
def test_samples_in_the_emulator(box, port, processor):
    box.run("instprof-cc", "-O2", box.write("split.c", SPLIT), "-o", "split", env=port(processor))
    box.run(*emulator(processor), "./split", env={"INSTPROF_OPTIONS": "--lean"})
    report = box.report("instprof.data")
    (light,), (heavy,) = report.edges("light", "work"), report.edges("heavy", "work")
    assert not report.function("work")["timed"] and light["calls"] == heavy["calls"]
    assert cpu_ns(heavy) > 3 * cpu_ns(light) and cpu_ns(heavy) > 0.5 * cpu_ns(report["totals"])


@pytest.mark.xdist_group("fallback")
@pytest.mark.parametrize(
    "name", sorted(set(known_answers.NAMES) - BEYOND_THE_FALLBACK - {"mixed_probes"}))
def test_case_on_the_fallback(box, fallback, name):
    case = known_answers.load(name)
    known_answers.build(box, case, fallback | {"OPT": "-O2"})
    known_answers.check(box, case, "direct")
