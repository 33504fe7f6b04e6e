"""The advice under distorted times runs as pasted, and cures them."""

import platform
import re

import pytest

from support import need, need_perf

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")

# Source probes keep `inlined` as a call, and `tiny` stays one under any probes.
SOURCE = """
#include <stdio.h>
#include <string.h>
static inline void inlined(void) {}
__attribute__((noinline)) void tiny(void) { __asm__ volatile(""); }
int main(int count, char **words) {
    for (int i = 0; i < CALLS; i++) inlined(), tiny();
    return count != 2 || strcmp(words[1], ARGUMENT) || !fopen("input", "r");
}""".replace("ARGUMENT", '"it\'s $HOME; *"')
ARGUMENT = "it's $HOME; *"
FLAGS = ["-O2", "-DCALLS=1000000"]
FOLDER = "my $project"
BUILD_FILES = {
    "make": ("Makefile", f"prog: prog.c\n\t$(CC) {' '.join(FLAGS)} prog.c -o prog\n"),
    "make clean": ("Makefile", f"CC = instprof-cc\nprog: prog.c\n\t$(CC) {' '.join(FLAGS)} $< -o $@"
                               "\nclean:\n\trm prog\n"),
    "ninja": ("build.ninja", f"rule cc\n  command = instprof-cc {' '.join(FLAGS)} $in -o $out\n"
                             "build prog: cc prog.c\n"),
}


@pytest.fixture
def project(box):
    box.env["INSTPROF_CC"] = "gcc"
    box.write(f"{FOLDER}/input", "")
    return box.write(f"{FOLDER}/prog.c", SOURCE).parent


def advice(box, profile):
    """From the box's folder, which is not the one that the program ran in."""
    return box.instprof("report", "--flat", profile).stdout.partition("\n~ marks")[2]


def paste_and_check(box, project, text):
    command, = re.findall(r"^    (.*)$", text, re.M)
    box.shell(command)
    report = box.report(cwd=project)
    assert report.calls("tiny") == 1000000 and report.function("tiny")["untimed_calls"] > 900000
    assert "inlined" not in report.names()


def build_by_hand(box, project, *flags):
    box.run("instprof-cc", *FLAGS, *flags, "prog.c", "-o", "prog", cwd=project)


def test_after_run(box, project):
    box.instprof("run", "-o", box.path / "p", "--instprof-probes=source", *FLAGS, "prog.c", "--",
                 ARGUMENT, cwd=project)
    paste_and_check(box, project, advice(box, "p"))


def test_run_with_clang_has_optimized_probes_already(box, project):
    need("clang")
    box.instprof("run", "-o", box.path / "p", *FLAGS, "prog.c", "--", ARGUMENT, cwd=project,
                 env={"INSTPROF_CC": "clang"})
    text = advice(box, "p")
    assert "instprof run --lean" in text and "--instprof-probes" not in text


@pytest.mark.parametrize("system", BUILD_FILES)
def test_with_a_build_system(box, project, system):
    tool = system.split()[0]
    need(tool)
    name, content = BUILD_FILES[system]
    (project / name).write_text(content)
    box.run(tool, *(["CC=instprof-cc"] if system == "make" else []), cwd=project)
    paste_and_check(box, project, advice(box, box.direct("./prog", ARGUMENT, cwd=project)))


RECIPE = "prog: prog.c\n\t$(CC) $(CFLAGS) -DCALLS=1000000 prog.c -o prog\n"
# The makefile's start, and what make was given besides the wrapper.
OUTSIDE_SETTINGS = {
    "clang": ("CFLAGS = -O2\n", "CC=instprof-cc clang --instprof-probes=source"),
    "unset variable": ("", "CFLAGS=-DNDEBUG"),
    "default": ("CFLAGS ?= -O2\n", "CFLAGS=-O2 -DNDEBUG"),
    "other level": ("CFLAGS = -O2\n", "CFLAGS=-O1"),
    "no level": ("CFLAGS = -O2\n", "CFLAGS=-g"),
    "other flag": ("CFLAGS = -O2 # -fwrapv\n", "CFLAGS=-O2 -fwrapv"),
    "filter": ("CFLAGS = -O2\n", "CFLAGS=-O2 --instprof-exclude=other"),
    "condition": ("CFLAGS = -O2\nifdef FAST\nCFLAGS += -DNDEBUG\nendif\n", "FAST=1"),
}


def advice_after_make(box, project, start, *variables):
    need("make")
    (project / "Makefile").write_text(start + RECIPE)
    box.run("make", "CC=instprof-cc", *variables, cwd=project)
    return advice(box, box.record("./prog", ARGUMENT, cwd=project))


@pytest.mark.parametrize("case", OUTSIDE_SETTINGS)
def test_a_build_with_outside_settings_is_left_to_the_user(box, project, case):
    if case == "clang":
        need("clang")
    text = advice_after_make(box, project, *OUTSIDE_SETTINGS[case])
    assert "compile again with --instprof-probes=optimized, then run:" in text
    assert "make -" not in text


def test_another_compiler_is_not_put_in_its_place(box, project):
    need("clang")
    assert "make -" in advice_after_make(box, project, "CFLAGS = -O2\n")
    box.env["INSTPROF_CC"] = "clang"
    assert "make -" not in advice(box, box.record("./prog", ARGUMENT, cwd=project))


def test_source_probes_in_the_makefile_are_to_be_changed(box, project):
    text = advice_after_make(box, project, "CFLAGS = -O2 --instprof-probes=source\n")
    makefile = project / "Makefile"
    assert f"change --instprof-probes=source to --instprof-probes=optimized in {makefile}" in text
    makefile.write_text(makefile.read_text().replace("=source", "=optimized"))
    paste_and_check(box, project, text)


def test_makefiles_from_cmake(box, project):
    need("cmake")
    need("make")
    (project / "CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.10)\nproject(p C)\n"
                                            "add_executable(prog prog.c)\n")

    def advice_with(*flags):
        box.run("cmake", "-G", "Unix Makefiles", "-S", "plain", "-B", "plain",
                "-DCMAKE_C_COMPILER=instprof-cc", f"-DCMAKE_C_FLAGS={' '.join(flags)}")
        box.run("make", "-C", "plain")
        return advice(box, box.record("./prog", ARGUMENT, cwd=project))

    # CMake's makefiles cannot name a folder with a dollar sign.
    project = project.rename(box.path / "plain")
    paste_and_check(box, project, advice_with(*FLAGS))
    assert "CMakeCache.txt" in advice_with(*FLAGS, "--instprof-probes=source")


def test_optimized_probes_need_no_rebuild(box, project):
    build_by_hand(box, project, "--instprof-probes=optimized")
    # Found through PATH, which the shell that gets the advice does not have.
    profile = box.record("prog", ARGUMENT, cwd=project,
                         env={"PATH": f"{project}:{box.env['PATH']}"})
    text = advice(box, profile)
    assert "--instprof-probes" not in text
    paste_and_check(box, project, text)


def test_an_unknown_build_is_left_to_the_user(box, project):
    build_by_hand(box, project)
    (project / "Makefile").write_text("program: prog.c\n\tfalse\n")
    profile = box.record("./prog", ARGUMENT, cwd=project)
    text = advice(box, profile)
    assert "compile again with --instprof-probes=optimized" in text
    build_by_hand(box, project, "--instprof-probes=optimized")
    paste_and_check(box, project, text)

    (project / "prog").unlink()
    assert advice(box, profile).endswith("\nTo cure it, record with --lean.\n")


READER = """
#include <stdio.h>
__attribute__((noinline)) void tiny(void) { __asm__ volatile(""); }
__attribute__((noinline)) void other(void) { __asm__ volatile(""); }
__attribute__((noinline)) int repeat(int calls) { while (calls--) tiny(); return calls; }
int main(void) { int calls; other(); return scanf("%d", &calls) != 1 || !repeat(calls); }"""


@pytest.fixture(scope="module")
def reader(module_box):
    module_box.write("in", "1000000")
    module_box.compile(READER, "-O2", "-g", probes="optimized")
    module_box.run("gcc", "-O2", "prog.c", "-o", "native")
    return module_box.path


def cured(box, folder, line):
    """Runs the line, and then its advice. Returns that command, and the report of its profile."""
    env = {"INSTPROF_OUTPUT": box.path / "first"}
    box.shell(line, cwd=folder, env=env)
    command, = re.findall(r"^    (.*)$", advice(box, "first"), re.M)
    box.run("bash", "-c", command, env={"INSTPROF_OUTPUT": box.path / "second"})
    report = box.report("second")
    assert report.calls("tiny") == 1000000 and report.function("tiny")["untimed_calls"] > 900000
    return command, report


def test_a_wrapper_and_the_flags_are_kept(box, reader):
    need_perf()
    _, report = cured(box, reader, "INSTPROF_OPTIONS='--exclude oth*' instprof record --args repeat"
                                   " --counters page-faults sh -c 'true\n./prog < in > out'")
    assert "other" not in report.names() and "page-faults" in report["totals"]["counters"]
    call, = box.json("slowest", "-f", "repeat", "second")["calls"]
    assert call["arguments"][0]["value"] == 1000000


def test_timed_is_dropped_only_where_it_distorts(box, reader):
    command, _ = cured(box, reader, "instprof record --patch --timed '*' --timed main ./native <in")
    assert command.endswith(f"instprof record --patch --timed main -- ./native < {reader}/in")


def test_sampling_is_turned_on(box, reader):
    # Without samples, only timed calls are sure to be marked.
    command, _ = cured(box, reader,
                       "instprof record --lean --sample-rate 0 --timed tiny ./prog <in")
    assert command.endswith(f"instprof record --lean -- ./prog < {reader}/in")


def test_what_a_command_lacks_is_said(box, reader):
    profile = box.record(reader / "prog", flags=["--lean", "--args", "tiny"], input="1000000")
    assert advice(box, profile).endswith("\nTo cure it, run on the same input without --args:\n"
                                         f"    instprof record --lean -- {reader}/prog\n")
