"""Corners of libc and of the linker that must work as they do without instprof."""

import glob
import platform
import re

import pytest
from support import BUILD


@pytest.mark.parametrize("protocol", ["PTHREAD_PRIO_NONE", "PTHREAD_PRIO_INHERIT"])
def test_a_robust_mutex_beyond_recovery_keeps_failing(box, protocol):
    program = box.compile("""
        #include <assert.h>
        #include <errno.h>
        #include <pthread.h>
        #include <unistd.h>
        static pthread_mutex_t mutex;
        static void *die(void *unused) { pthread_mutex_lock(&mutex); return 0; }
        int main(void)
        {
            pthread_mutexattr_t attributes;
            pthread_t id;
            alarm(60);
            pthread_mutexattr_init(&attributes);
            pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
            pthread_mutexattr_setprotocol(&attributes, PROTOCOL);
            pthread_mutex_init(&mutex, &attributes);
            pthread_create(&id, 0, die, 0);
            pthread_join(id, 0);
            assert(pthread_mutex_lock(&mutex) == EOWNERDEAD);
            pthread_mutex_unlock(&mutex);
            for (int i = 0; i < 3; i++)
                assert(pthread_mutex_lock(&mutex) == ENOTRECOVERABLE);
        }""", f"-DPROTOCOL={protocol}")
    assert box.report(box.record(program, flags=["--locks"])).calls("die") == 1


@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_the_environment_keeps_the_kernels_layout(box, flags):
    program = box.compile("""
        #include <assert.h>
        #include <link.h>
        #include <string.h>
        #include <sys/auxv.h>
        int main(int count, char **arguments, char **variables)
        {
            while (*variables)
                variables++;
            assert(strchr(variables[-1], 0) + 1 == (char *)getauxval(AT_EXECFN));
            for (ElfW(auxv_t) *entry = (void *)(variables + 1); entry->a_type; entry++)
                if (entry->a_type == AT_PAGESZ)
                    return entry->a_un.a_val != getauxval(AT_PAGESZ);
            return 2;
        }""", *flags)
    box.run(program)


@pytest.mark.parametrize("flags", [[], ["-static"]])
@pytest.mark.parametrize("leave, handled", [("_Exit", 0), ("quick_exit", 1)])
def test_a_quick_way_out_is_an_exit(box, flags, leave, handled):
    program = box.compile("#include <stdlib.h>\nstatic void last(void) {}\n"
                          f"int main(void) {{ at_quick_exit(last); {leave}(3); }}", *flags)
    usual = box.compile("int main(void) { return 3; }", name="usual")
    reports = [box.report(box.direct(each, status=3)) for each in (program, usual)]
    assert reports[0]["processes"][0]["end"] == reports[1]["processes"][0]["end"]
    assert reports[0].calls("last") == handled


def test_a_shell_command_stays_in_the_profile_after_clearenv(box, launcher):
    box.compile("static void child(void) {} int main(void) { child(); return 5; }", name="child")
    program = box.compile("""
        #include <assert.h>
        #include <stdio.h>
        #include <stdlib.h>
        int main(void)
        {
            clearenv();
            assert(system(NULL) && WEXITSTATUS(system("./child")) == 5);
            setenv("KEPT", "yes", 1);
            assert(WEXITSTATUS(pclose(popen("test $KEPT = yes && ./child", "r"))) == 5);
        }""")
    profile = box.path / "it's $HOME; `false`"
    if launcher == "record":
        box.instprof("record", "-o", profile, program)
    else:
        box.run(program, env={"INSTPROF_OUTPUT": profile})
    assert box.report(profile).calls("child") == 2


def test_a_program_finds_only_the_functions_that_its_libc_has(box):
    box.write("prog.c", """
        #include <dlfcn.h>
        #include <stdio.h>
        int pidfd_spawn(void) __attribute__((weak));
        int main(void) { printf("%d %d", !pidfd_spawn, !dlsym(NULL, "pidfd_spawnp")); }""")
    box.run("gcc", "prog.c", "-ldl", "-o", "plain")
    box.run("instprof-cc", "prog.c", "-ldl", "-o", "probed")
    assert box.instprof("record", "./probed").stdout == box.run("./plain").stdout


EXTENDED = """
    #include <stdlib.h>
    #pragma weak mallocx
    #pragma weak rallocx
    #pragma weak xallocx
    #pragma weak dallocx
    #pragma weak sdallocx
    #pragma weak free_sized
    void *mallocx(size_t, int), *rallocx(void *, size_t, int);
    size_t xallocx(void *, size_t, size_t, int);
    void dallocx(void *, int), sdallocx(void *, size_t, int), free_sized(void *, size_t);
    void tidy(void)
    {
        dallocx(rallocx(mallocx(10, 0), 5000, 0), 0);
        sdallocx(mallocx(100, 0), 100, 0);
        free_sized(malloc(7), 7);
    }
    void leak(void) { mallocx(300, 0); }
    int entry(void) { tidy(); leak(); return 0; }"""


@pytest.mark.parametrize("jemalloc", ["linked", "plug-in", "absent"])
def test_jemallocs_own_calls_are_counted(box, jemalloc):
    if not glob.glob("/usr/lib/*/libjemalloc.so.2"):
        pytest.skip("jemalloc is not installed")
    library = [] if jemalloc == "absent" else ["-Wl,--no-as-needed", "-l:libjemalloc.so.2"]
    box.compile(EXTENDED, "-shared", "-fPIC", *library, name="user.so")
    program = box.compile("""
        #include <dlfcn.h>
        int main(void) { return ((int (*)(void))dlsym(dlopen("./user.so", RTLD_NOW), "entry"))(); }
        """, *(library if jemalloc == "linked" else []))
    # jemalloc takes more thread-local room than a library that is opened late usually gets.
    room = {"GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=8192"}
    heap = box.json("heap", box.record(program, flags=["--heap"], env=room))
    figures = {f["name"]: (f["allocations"], f["leaked_bytes"]) for f in heap["functions"]}
    assert (figures["tidy"], figures["leak"]) == ((4, 0), (1, 300))
    assert not heap["warnings"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_the_runtime_keeps_a_programs_control_flow_marks(box):
    def marks(file):
        return set(re.findall("IBT|SHSTK", box.run("readelf", "-n", file).stdout))

    runtime = BUILD / "runtime"
    for own in runtime.glob("*.p/*.o"):
        assert marks(own) == {"IBT", "SHSTK"}, own
    zstd = marks(box.run("gcc", "-print-file-name=libzstd.a").stdout.strip())
    assert marks(runtime / "instprof-module.o") == {"IBT", "SHSTK"}
    for name in "instprof-embed.o", "instprof-static.o":
        assert marks(runtime / name) == zstd | {"SHSTK"}
    for name in "libinstprof.so", "libinstprof-heap.so", "libinstprof-locks.so":
        assert "SHSTK" in marks(runtime / name)

    box.write("prog.c", "int main(void) {}")
    for level in "full", "return":
        told = box.run("instprof-cc", f"-fcf-protection={level}", "prog.c").stderr
        assert ("will lack the IBT mark" in told) == (level == "full" and "IBT" not in zstd)
