"""Probed code beside other runtimes: other copies of ours, sanitizers, debuggers, allocators."""

import glob
import platform
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from builds import (LIBRARY, PROGRAM, assert_counts, assert_library_counts, use_compiler,
                    write_project)
from support import BUILD, need

# Whatever else takes over longjmp or the start of a catch, the runtime must still see them. An
# unprobed frame stands between, so that the next entry alone cannot reveal the jump.
JUMPS = LIBRARY + """
    #include <pthread.h>
    #include <setjmp.h>
    #include <unistd.h>
    static jmp_buf back;
    KEEP static void jump(void) { longjmp(back, 1); }
    KEEP static void raise_error(void) { throw 1; }
    KEEP __attribute__((no_instrument_function)) static void deep_work(int times)
    {
        volatile char *room = (char *)__builtin_alloca(4096 + sink);
        room[0] = 0;
        work(times);
        room[1] = 0;
    }
    KEEP static void *thread(void *) { return nullptr; }
    int main()
    {
        if (!setjmp(back))
            jump();
        deep_work(3);
        try { raise_error(); } catch (int) { }
        deep_work(4);
        pthread_t id;
        pthread_create(&id, nullptr, thread, nullptr);
        return pthread_join(id, nullptr);
    }"""


def assert_jump_counts(report):
    assert_counts(report)
    assert report.calls("jump") == report.calls("raise_error") == report.calls("thread") == 1


def assert_one_runtime(report):
    assert len(report["processes"]) == len(report["threads"]) == 1


@pytest.fixture(scope="module")
def jumps(module_box):
    return module_box.compile(JUMPS, "-O1", cxx=True, compiler="clang", name="jumps")


@pytest.mark.parametrize("flags", [
    "-fsanitize=address,undefined -fno-sanitize-recover=all",
    "--coverage",
    "-fstack-protector-all -fcf-protection=full -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2",
    "-static-pie -fPIE",
    "-static-libstdc++ -static-libgcc",
])
@pytest.mark.parametrize("compiler, probes", [("gcc", None), ("gcc", "optimized"), ("clang", None)])
def test_with_other_compiler_features(box, compiler, probes, flags):
    if platform.machine() != "x86_64" and (probes or "cf-protection" in flags):
        pytest.skip("needs x86-64")
    program = box.compile(JUMPS, "-O1", *flags.split(), cxx=True, compiler=compiler, probes=probes)
    assert_jump_counts(box.report(box.direct(program)))
    assert_jump_counts(box.report(box.record(program)))
    assert bool(list(box.path.glob("*.gcda"))) == (flags == "--coverage")


def test_address_sanitizer_still_finds_errors(box, compiler):
    source = "#include <stdlib.h>\nint main(void) { char *volatile p = malloc(1); return p[1]; }"
    program = box.compile(source, "-fsanitize=address", compiler=compiler)
    assert "heap-buffer-overflow" in box.run(program, status=1).stderr


def test_under_gdb(box, jumps):
    need("gdb")
    result = box.run("gdb", "-batch", "-nx", "-ex", "tbreak leaf", "-ex", "run", "-ex", "bt",
                     "-ex", "continue", jumps, env={"INSTPROF_OUTPUT": "profile"}, status=None)
    if "ptrace: Operation not permitted" in result.stderr:
        pytest.skip("ptrace is forbidden")
    assert " in work " in result.stdout and "exited normally" in result.stdout
    assert_jump_counts(box.report("profile"))


def test_under_valgrind(box):
    need("valgrind")
    program = box.compile(JUMPS, cxx=True)
    assert_jump_counts(box.report(box.direct("valgrind", "--error-exitcode=9", program)))


def test_with_jemalloc_preloaded(box, jumps, launcher):
    found = glob.glob("/usr/lib/*/libjemalloc.so.2")
    if not found:
        pytest.skip("jemalloc is not installed")
    assert_jump_counts(box.report(getattr(box, launcher)("env", f"LD_PRELOAD={found[0]}", jumps)))
    assert_jump_counts(box.report(getattr(box, launcher)(jumps, env={"LD_PRELOAD": found[0]})))


def test_an_executable_needs_nothing_of_instprof(box):
    program = box.compile(PROGRAM)
    needed = [line for line in box.run("readelf", "-d", program).stdout.splitlines()
              if "NEEDED" in line or "PATH" in line]
    assert needed and all("[libc.so" in line or "[ld-linux" in line for line in needed), needed
    (box.path / "elsewhere").mkdir()
    moved = shutil.move(program, box.path / "elsewhere")
    box.run("env", "-i", moved, cwd=box.path / "elsewhere")
    assert_counts(box.report("elsewhere/instprof.data/1"))


def test_an_embedded_runtime_meets_a_preloaded_one(box, launcher):
    preload = {"LD_PRELOAD": BUILD / "runtime/libinstprof.so"}
    report = box.report(getattr(box, launcher)(box.compile(PROGRAM), env=preload))
    assert_counts(report)
    assert_one_runtime(report)


@pytest.mark.parametrize("host", ["instprof-cc", "instprof-cc -fuse-ld=gold",
                                  "instprof-cc -Wl,--version-script=nothing", "gcc"])
def test_plug_ins_share_one_runtime(box, host, launcher):
    write_project(box)
    box.write("nothing", "{ local: *; };")
    box.write("host.c", """
        #include <dlfcn.h>
        static void call(const char *path, int flags, int times)
        {
            void *plugin = dlopen(path, RTLD_NOW | flags);
            ((void (*)(int))dlsym(plugin, "work"))(times);
            dlclose(plugin);
        }
        int main(void) { call("./one.so", RTLD_LOCAL, 3); call("./two.so", RTLD_DEEPBIND, 4); }""")
    box.run("instprof-cc", "-shared", "-fPIC", "lib.c", "-o", "one.so")
    box.run("instprof-cc", "-shared", "-fPIC", "-O1", "lib.c", "-o", "two.so")
    box.run(*host.split(), "-D_GNU_SOURCE", "host.c", "-o", "host")
    report = box.report(getattr(box, launcher)("./host"))
    assert_library_counts(report)
    assert_one_runtime(report)
    assert report.edge("call", "work") == (0 if host == "gcc" else 2)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_jumps_inside_a_library_of_an_unprobed_host(box, linker):
    need(f"ld.{linker}")
    library = box.compile(JUMPS, "-O1", "-Dmain=entry", "-shared", "-fPIC", f"-fuse-ld={linker}",
                          "-Wl,--no-undefined", cxx=True, compiler="clang", name="libjumps.so")
    box.write("host.cpp", "int entry(); int main() { return entry(); }")
    box.run("g++", "host.cpp", "-Wl,--no-as-needed", library, "-o", "host")
    assert box.report(box.direct("./host")).edge("entry", "work") == 2


def test_an_extension_of_the_systems_python(box, compiler, launcher):
    include = Path(sysconfig.get_path("include"))
    if not (include / "Python.h").exists():
        pytest.skip("Python's headers are not installed")
    use_compiler(box, compiler)
    box.write("probed.c", "#include <Python.h>\n" + LIBRARY + """
        static PyObject *call(PyObject *self, PyObject *times)
        {
            work(PyLong_AsLong(times));
            Py_RETURN_NONE;
        }
        static PyMethodDef methods[] = {{"call", call, METH_O}, {0}};
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "probed", 0, -1, methods};
        PyMODINIT_FUNC PyInit_probed(void) { return PyModule_Create(&module); }""")
    box.run("instprof-cc", f"-I{include}", "-shared", "-fPIC", "probed.c", "-o", "probed.so")
    script = ("import probed, threading; probed.call(3); "
              "threading.Thread(target=probed.call, args=[4]).start()")
    report = box.report(getattr(box, launcher)(sys.executable, "-c", script))
    assert_library_counts(report)
    assert len(report["threads"]) == 2
