"""Unchanged projects under real build systems, linkers and compiler caches."""

import platform
import re
from pathlib import Path

import pytest
from builds import (LIBRARY, assert_counts, assert_records, profiles_under, use_compiler,
                    write_project)
from support import CXX_FOR, need

WRAPPERS = {"CC": "instprof-cc", "CXX": "instprof-c++"}
# The default run takes one compiler for each of the costlier builds.
COMPILERS = ["gcc", *(pytest.param(name, marks=pytest.mark.slow) for name in ("clang", "clang-19"))]

CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.21)
project(work C)
include(CheckFunctionExists)
include(CheckCSourceRuns)
check_function_exists(swapcontext HAVE_SWAPCONTEXT)
check_function_exists(__cxa_begin_catch HAVE_CATCH)
check_c_source_runs("int main(void) { return 0; }" HAVE_RUNS)
if(CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  include(CheckIPOSupported)
  check_ipo_supported()
endif()
file(WRITE ${CMAKE_BINARY_DIR}/answers "${HAVE_SWAPCONTEXT},${HAVE_CATCH},${HAVE_RUNS},"
  "${CMAKE_C_COMPILER_ID},${CMAKE_C_IMPLICIT_LINK_LIBRARIES}")
add_library(work lib.c)
add_executable(prog main.c)
target_link_libraries(prog work)
"""

MESON_BUILD = """
project('work', 'c', default_options: ['werror=true', 'warning_level=3'])
cc = meson.get_compiler('c')
configure_file(output: 'answers', configuration: {
  'id': cc.get_id(), 'linker': cc.get_linker_id(),
  'catch': cc.has_function('__cxa_begin_catch'), 'zstd': cc.has_function('ZSTD_compress'),
  'flag': cc.has_argument('-Wshadow'), 'link_flag': cc.has_link_argument('-Wl,-z,now'),
  'runs': cc.run('int main(void) { return 7; }').returncode(),
})
executable('prog', 'main.c', link_with: shared_library('work', 'lib.c'))
"""

CONFIGURE_AC = """
AC_INIT([work], [1])
AM_INIT_AUTOMAKE([foreign])
AC_CONFIG_HEADERS([config.h])
AC_PROG_CC
AC_PROG_CXX
LT_INIT([disable-static])
AC_C_INLINE
AC_CHECK_FUNCS([swapcontext __cxa_begin_catch ZSTD_compress])
AC_CHECK_SIZEOF([long])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
"""

MAKEFILE_AM = """
lib_LTLIBRARIES = libwork.la
libwork_la_SOURCES = lib.cpp
libwork_la_LDFLAGS = -export-symbols-regex work
bin_PROGRAMS = prog
prog_SOURCES = main.c
prog_LDADD = libwork.la
"""


@pytest.fixture(autouse=True)
def project(box):
    write_project(box)
    use_compiler(box, "gcc")
    box.env["CCACHE_DIR"] = str(box.path / "ccache")


def cmake(box, folder, *definitions, env=None):
    need("cmake", "make")
    box.write("CMakeLists.txt", CMAKE_LISTS)
    box.run("cmake", "-B", folder, *(f"-D{word}" for word in definitions), env=env)
    box.run("cmake", "--build", folder)
    return box.path / folder


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
@pytest.mark.parametrize("compiler", ["gcc", "clang", "clang-19"])
def test_linkers(box, compiler, linker):
    need(f"ld.{linker}")
    use_compiler(box, compiler)
    command = ["instprof-cc", f"-fuse-ld={linker}", "-Wl,--fatal-warnings,--gc-sections", "-O2"]
    box.run(*command, "-shared", "-fPIC", "lib.c", "-o", "libwork.so")
    box.run(*command, "main.c", "-L.", "-lwork", "-Wl,-rpath,$ORIGIN", "-o", "dynamic")
    box.run(*command, "-static", "prog.c", "-o", "static")
    assert_records(box, "./dynamic")
    assert_records(box, "./static")


def test_make_after_changing_the_compiler(box, compiler):
    need("make")
    use_compiler(box, compiler)
    box.write("Makefile", "CFLAGS = -g\nmain: main.o lib.o\n")
    box.run("make", "lib.o")
    box.run("make", "CC=instprof-cc")
    assert re.search(r"1 source file without probes:\n.*/lib\.c\n",
                     box.instprof("check", "main").stdout)
    box.run("make", "-B", "CC=instprof-cc")
    assert_records(box, "./main")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_cmake_with_the_wrapper_as_compiler(box, compiler):
    use_compiler(box, compiler)
    ours = cmake(box, "ours", "BUILD_SHARED_LIBS=ON", env=WRAPPERS)
    real = cmake(box, "real", env={"CC": compiler})
    assert (ours / "answers").read_text() == (real / "answers").read_text()
    assert not profiles_under(box.path)
    assert_records(box, ours / "prog")


@pytest.mark.parametrize("compiler", ["gcc", "clang", COMPILERS[-1]])
def test_cmake_with_interprocedural_optimization(box, compiler):
    use_compiler(box, compiler)
    archiver = box.run(compiler, "-print-prog-name=llvm-ar").stdout.strip()
    if compiler != "gcc":
        need(archiver)
    built = cmake(box, "ours", "CMAKE_INTERPROCEDURAL_OPTIMIZATION=ON", "CMAKE_BUILD_TYPE=Release",
                  env=WRAPPERS)
    assert_records(box, built / "prog")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_cmake_with_the_wrapper_as_launcher(box, compiler):
    need("ccache", compiler)
    env = {"CC": compiler}
    built = cmake(box, "ours", "CMAKE_C_COMPILER_LAUNCHER=instprof-cc;ccache", env=env)
    assert "CMAKE_C_LINKER_LAUNCHER" in box.instprof("check", built / "prog").stdout
    assert_counts(box.report(box.record(built / "prog")))
    cmake(box, "ours", "CMAKE_C_LINKER_LAUNCHER=instprof-cc", env=env)
    assert_records(box, built / "prog")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_meson(box, compiler):
    use_compiler(box, compiler)
    box.write("meson.build", MESON_BUILD)
    box.run("meson", "setup", "ours", env=WRAPPERS)
    box.run("meson", "setup", "real", env={"CC": compiler})
    box.run("ninja", "-C", "ours")
    assert (box.path / "ours/answers").read_text() == (box.path / "real/answers").read_text()
    assert not profiles_under(box.path)
    assert_records(box, "ours/prog")


@pytest.mark.slow
@pytest.mark.parametrize("compiler", COMPILERS)
def test_autotools_with_libtool(box, compiler):
    need("autoreconf", "automake", "libtoolize", "make")
    use_compiler(box, compiler)
    box.write("configure.ac", CONFIGURE_AC)
    box.write("Makefile.am", MAKEFILE_AM)
    box.write("lib.cpp", LIBRARY)
    box.run("autoreconf", "--install")
    answers = []
    for compilers in {"CC": compiler, "CXX": CXX_FOR[compiler]}, WRAPPERS:
        box.run("./configure", env=compilers)
        script = (box.path / "libtool").read_text()
        answers.append([(box.path / "config.h").read_text(),
                        re.findall(r"^(?:pre|post)dep.*", script, re.MULTILINE)])
    assert answers[0] == answers[1]
    assert "-nostdlib" in box.run("make").stdout
    assert not profiles_under(box.path)
    assert_records(box, "./prog")
    assert_counts(box.report(box.record("./prog")))
    modules = box.json("check", "prog")["modules"]
    assert [Path(module["path"]).name for module in modules] == ["prog", "libwork.so.0"]


@pytest.mark.parametrize("library", ["libwork.so", "libwork.a"])
def test_a_feature_test_of_a_probed_library_leaves_no_profile(box, library):
    probes = "optimized" if platform.machine() == "x86_64" else "source"
    box.run("instprof-cc", f"--instprof-probes={probes}", "-fPIC", "-c", "lib.c")
    box.shell("instprof-cc -shared lib.o -o libwork.so && ar cr libwork.a lib.o")
    (box.path / "main.c").rename(box.path / "conftest.c")
    assert box.run("instprof-cc", "conftest.c", f"./{library}", "-o", "conftest").stderr == ""
    box.run("./conftest")
    assert not profiles_under(box.path)


@pytest.mark.parametrize("command, env", [
    ("instprof-cc ccache gcc", {}),
    ("instprof-cc", {"INSTPROF_CC": "ccache clang"}),
    ("ccache instprof-cc", {}),
], ids=["inside", "inside-by-variable", "outside"])
def test_ccache_hits_but_never_gives_stale_objects(box, command, env):
    need("ccache", "clang")
    # ccache's fastest mode distrusts files that have only just changed.
    box.env |= env | {"CCACHE_SLOPPINESS": "include_file_mtime,include_file_ctime"}
    for probes in "none", "source", "none", "source":
        box.run(*command.split(), "-c", "lib.c",
                env={"INSTPROF_CFLAGS": f"--instprof-probes={probes}"})
        assert ("__cyg" in box.run("nm", "lib.o").stdout) == (probes == "source")
    statistics = dict(line.split() for line in
                      box.run("ccache", "--print-stats").stdout.splitlines())
    assert int(statistics["direct_cache_hit"]) + int(statistics["preprocessed_cache_hit"]) == 2


@pytest.mark.slow
def test_googletests_samples(box, compiler):
    source = Path("/usr/src/googletest")
    if not source.exists():
        pytest.skip("googletest is not installed")
    need("cmake")
    use_compiler(box, compiler)
    box.run("cmake", "-G", "Ninja", "-S", source, "-B", "build", "-Dgtest_build_samples=ON",
            "-DBUILD_GMOCK=OFF", env=WRAPPERS)
    box.run("ninja", "-j2", "-C", "build", timeout=3000)
    assert not profiles_under(box.path)
    samples = sorted((box.path / "build/googletest").glob("sample*_unittest"))
    assert len(samples) == 10
    for sample in samples:
        printed = box.run(sample, env={"INSTPROF_OUTPUT": sample.name}).stdout
        report = box.report(sample.name)
        assert report["complete"]
        bodies = sum(report.calls(name) for name in set(report.names())
                     if name.endswith("::TestBody"))
        assert bodies == report.calls("testing::Test::Run") == printed.count("[ RUN      ]") > 0
    tests = (source / "googletest/samples/sample1_unittest.cc").read_text()
    code = re.sub(r"//.*", "", tests)
    for function in "Factorial", "IsPrime":
        assert box.report("sample1_unittest").calls(function) == code.count(function + "(")


@pytest.mark.slow
def test_libiberty(box, compiler):
    tarballs = list(Path("/usr/src/binutils").glob("binutils-*.tar.xz"))
    if not tarballs:
        pytest.skip("binutils-source is not installed")
    use_compiler(box, compiler)
    parts = "libiberty", "include", "config*", "install-sh", "move-if-change", "mkinstalldirs"
    box.run("tar", "xf", tarballs[0], "--strip-components=1", "--wildcards",
            "--no-wildcards-match-slash", *(f"*/{part}" for part in parts))
    for folder, cc in ("real", compiler), ("ours", "instprof-cc"):
        (box.path / folder).mkdir()
        box.run("../libiberty/configure", cwd=box.path / folder, env={"CC": cc}, timeout=3000)
    assert (box.path / "ours/config.h").read_text() == (box.path / "real/config.h").read_text()
    box.run("make", "-j2", "-C", "ours", timeout=3000)
    assert not profiles_under(box.path)

    program = box.compile("""
        #include <stddef.h>
        #include "hashtab.h"
        int main(void)
        {
            htab_t table = htab_create(8, htab_hash_pointer, htab_eq_pointer, 0);
            for (long key = 100; key < 1100; key++)
                *htab_find_slot(table, (void *)(key * 8), INSERT) = (void *)(key * 8);
            return htab_elements(table) != 1000;
        }""", "-Iinclude", "ours/libiberty.a", compiler=compiler)
    report = box.report(box.direct(program))
    assert report.edge("main", "htab_find_slot") == 1000
    assert report.edge("htab_find_slot", "htab_find_slot_with_hash") == 1000
