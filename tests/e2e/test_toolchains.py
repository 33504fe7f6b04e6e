"""A current gcc and clang, the oldest supported glibc and a recent one; see install-toolchains."""

import pytest

import known_answers
from builds import (PROGRAM, assert_clang_modules_record, assert_counts, assert_library_counts,
                    assert_module_counts, assert_records, write_modules, write_project)
from known_answers import NAMES, TOOLCHAINS
from support import BUILD, CXX_FOR, ROOT

pytestmark = pytest.mark.slow

FOLDER = ROOT / "build/toolchains"
SYSROOT = FOLDER / "x86_64-conda-linux-gnu/sysroot"
# Makes a program run on the glibc that it is linked against, in place of the system's.
OLD_GLIBC = [f"-Wl,--dynamic-linker={SYSROOT}/lib64/ld-linux-x86-64.so.2",
             f"-Wl,--disable-new-dtags,-rpath={SYSROOT}/lib64:{FOLDER}/lib"]
RECENT = FOLDER / "recent/x86_64-conda-linux-gnu/sysroot"
RECENT_GLIBC = [f"--sysroot={RECENT}", f"-Wl,--dynamic-linker={RECENT}/lib64/ld-linux-x86-64.so.2",
                f"-Wl,--disable-new-dtags,-rpath={RECENT}/lib64:{FOLDER}/lib"]

# These do not build without instprof either: glibc 2.28 has no closefrom(), and conda-forge's clang
# has no plug-in for the linker.
UNBUILDABLE = {("close_fds", "gcc"), ("close_fds", "clang"), ("lto", "clang")}

TAIL_CALLS = """volatile int sink;
__attribute__((noinline)) int odd(int n);
__attribute__((noinline)) int even(int n) {
    if (sink++, !n) return 0;
    __attribute__((musttail)) return odd(n - 1);
}
int odd(int n) { sink++; __attribute__((musttail)) return even(n - 1); }
int main(void) { return even(1000000); }
"""

# Starts three children, each without any environment.
SPAWNER = """#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
int spawn_all(void) {
    char *arguments[] = {"child", NULL}, *nothing[] = {NULL};
    siginfo_t end;
    int fd;
    assert(pidfd_spawn(&fd, "./missing", NULL, NULL, arguments, nothing) == 2);
    assert(!pidfd_spawn(&fd, "./child", NULL, NULL, arguments, nothing));
    assert(!waitid(P_PIDFD, fd, &end, WEXITED) && end.si_status == 5);
    assert(!pidfd_spawnp(&fd, "./child", NULL, NULL, arguments, nothing));
    assert(!waitid(P_PIDFD, fd, &end, WEXITED) && end.si_status == 5);
    return execveat(AT_FDCWD, "child", arguments, nothing, 0);
}
"""


@pytest.fixture(autouse=True)
def project(box):
    if not (FOLDER / "installed").exists():
        pytest.skip("the current compilers are not installed")
    write_project(box)


def compilers(name, *flags):
    return {"INSTPROF_CC": " ".join([f"{FOLDER}/bin/{name}", *flags]),
            "INSTPROF_CXX": " ".join([f"{FOLDER}/bin/{CXX_FOR[name]}", *flags])}


def cases():
    for case in map(known_answers.load, NAMES):
        for toolchain in TOOLCHAINS:
            if (str(toolchain) in ("gcc-O2-source", "clang-O2-optimized") and toolchain.suits(case)
                    and (case["name"], toolchain.compiler) not in UNBUILDABLE):
                yield pytest.param(case, toolchain, id=f"{case['name']}-{toolchain}")


@pytest.mark.parametrize("case, toolchain", cases())
def test_case_on_the_oldest_glibc(box, case, toolchain):
    quiet = ["-Qunused-arguments"] if toolchain.compiler == "clang" else []
    # These two libraries became part of libc in 2.34.
    real = compilers(toolchain.compiler, *quiet, *OLD_GLIBC, "-Wl,--no-as-needed", "-ldl", "-lrt")
    known_answers.build(box, case, toolchain.variables() | real)
    for mode in "direct", "lean":
        known_answers.check(box, case, mode)


@pytest.mark.parametrize("probes", ["source", "optimized"])
@pytest.mark.parametrize("flags", [[], ["-static"], OLD_GLIBC], ids=["new", "static", "old"])
def test_executables(box, compiler, probes, flags):
    program = box.compile(PROGRAM, "-O2", *flags, probes=probes, env=compilers(compiler))
    report = box.report(box.direct(program))
    assert_counts(report)
    assert (report.function("leaf")["file"], report.function("leaf")["line"]) == (
        str(box.path / "prog.c"), 4)


def test_a_probed_library_and_the_preloaded_hooks_load_on_the_oldest_glibc(box):
    box.env |= compilers("gcc")
    box.run("instprof-cc", "-shared", "-fPIC", "lib.c", "-o", "libwork.so")
    assert box.run("instprof-cc", "main.c", "libwork.so").stderr == ""
    box.run(FOLDER / "bin/gcc", "main.c", box.path / "libwork.so", *OLD_GLIBC, "-o", "host",
            f"-Wl,-rpath-link={BUILD}/runtime")
    assert str(SYSROOT) in box.run("./host", env={"LD_TRACE_LOADED_OBJECTS": 1}).stdout
    assert_library_counts(box.report(box.direct("./host")))
    assert_library_counts(box.report(box.record("./host", flags=["--locks", "--heap"])))


def test_plug_ins_between_the_segments_of_the_loader(box):
    """The segments of that loader lie 2 MiB apart, and one run in ten puts a plug-in there."""
    case = known_answers.load("dlopen_reuse")
    known_answers.build(box, case, TOOLCHAINS[0].variables() | compilers("gcc", *OLD_GLIBC))
    for _ in range(80):
        known_answers.check(box, case, "record")


def test_a_static_cxx_program_on_the_oldest_glibc(box):
    source = """#include <iostream>
        #include <stdexcept>
        void fail() { throw std::runtime_error("caught"); }
        void after() {}
        int main() {
            try { fail(); } catch (std::exception &e) { std::cout << e.what(); after(); }
        }"""
    program = box.compile(source, "-static", cxx=True, env=compilers("gcc"))
    assert box.report(box.direct(program)).edge("main", "after") == 1


@pytest.mark.parametrize("caller", ["dynamic", "static", "library", "probed-library", "preloaded"])
def test_children_of_a_recent_glibcs_functions_stay_in_the_profile(box, caller):
    box.compile("void child(void) {} int main(void) { child(); return 5; }", name="child")
    box.write("spawner.c", SPAWNER)
    box.write("host.c", "int spawn_all(void); int main(void) { return spawn_all(); }")
    box.env |= compilers("gcc", *RECENT_GLIBC)
    plain = [FOLDER / "bin/gcc", *RECENT_GLIBC]
    if "library" in caller:
        box.run(*(plain if caller == "library" else ["instprof-cc"]), "-shared", "-fPIC",
                "spawner.c", "-o", "spawner.so")
        box.run("instprof-cc", "host.c", "./spawner.so")
    elif caller == "static":
        box.run("instprof-cc", "-static", "host.c", "spawner.c",
                env=compilers("gcc", f"--sysroot={RECENT}"))
    else:
        box.run(*(plain if caller == "preloaded" else ["instprof-cc"]), "host.c", "spawner.c")
    assert box.report(box.record("./a.out", status=5)).calls("child") == 3
    if caller != "preloaded":
        assert box.report(box.direct("./a.out", status=5)).calls("child") == 3


@pytest.mark.parametrize("flags", [OLD_GLIBC, ["-static"]], ids=["dynamic", "static"])
@pytest.mark.parametrize("function", ["execveat", "pidfd_spawn"])
def test_a_function_that_the_oldest_glibc_lacks_does_not_link(box, function, flags):
    box.write("check.c", f"int {function}(void); int main(void) {{ return {function}(); }}")
    messages = box.run("instprof-cc", *flags, "check.c", env=compilers("gcc"), status=1).stderr
    assert f"undefined reference to `{function}'" in messages


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -c"])
def test_musttail(box, compiler, flags):
    box.env |= compilers(compiler)
    box.write("tail.c", TAIL_CALLS)
    messages = box.run("instprof-cc", *flags.split(), "tail.c").stderr
    assert ("using optimized probes for tail.c" in messages) == (compiler == "gcc")
    assert "error" not in messages
    if "-c" in flags:
        box.run("instprof-cc", "tail.o")
    report = box.report(box.direct("./a.out"))
    assert (report.calls("even"), report.calls("odd")) == (500001, 500000)


def test_musttail_that_fails_only_in_the_link_is_explained(box):
    box.env |= compilers("gcc")
    box.write("tail.c", TAIL_CALLS)
    box.run("instprof-cc", "-O2", "-flto", "-c", "tail.c")
    messages = box.run("instprof-cc", "-O2", "-flto", "tail.o", status=1).stderr
    assert "--instprof-probes=optimized" in messages


def test_other_messages_of_a_compile_appear_once(box):
    box.write("bad.c", "#warning first\nint main(void) { return missing; }")
    messages = box.run("instprof-cc", "-c", "bad.c", env=compilers("gcc"), status=1).stderr
    assert (messages.count("warning:"), messages.count("error:")) == (1, 1)


@pytest.mark.parametrize("probes", ["source", "optimized"])
def test_clangs_modules(box, probes):
    assert_clang_modules_record(box, FOLDER / "bin/clang++", probes)


def test_gccs_modules(box):
    write_modules(box)
    box.run("instprof-c++", "--instprof-exclude=hidden*", "-std=c++20", "-fmodules", "-x", "c++",
            "shapes.ccm", "area.cpp", "user.cpp", env=compilers("gcc"))
    assert_module_counts(box.report(box.direct("./a.out")))


@pytest.mark.parametrize("flags", ["-gsplit-dwarf", "-gdwarf64", "-flto"])
def test_lines_from_the_current_gcc(box, flags):
    program = box.compile(PROGRAM, "-O2", flags, env=compilers("gcc"))
    assert_records(box, program)
    assert box.report(box.direct(program)).function("leaf")["line"] == 4
