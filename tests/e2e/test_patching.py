"""The runtime's changes to a program's code leave it as the program set it up."""

import platform

import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")

PRELUDE = r"""
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <instprof.h>
#define OPAQUE __attribute__((noinline, noclone))
#define TIMES(n) for (long i = 0; i < (n); i++)
static volatile long sink;
OPAQUE void tiny(long us) { if (us) usleep(us); sink++; }
INSTPROF_SKIP static void print_permissions(void)
{
    char line[512], permissions[8];
    uintptr_t start, end;
    for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
        if (sscanf(line, "%lx-%lx %7s", &start, &end, permissions) == 3 &&
            (uintptr_t)tiny - start < end - start)
            puts(permissions);
}
"""


@pytest.mark.parametrize("protection, shown", [("0", "r-xp"), ("PROT_WRITE", "rwxp")])
def test_a_patched_page_keeps_its_permissions(box, protection, shown):
    program = box.compile(PRELUDE + """
        int main(void)
        {
            char before[64];
            memcpy(before, tiny, sizeof before);
            mprotect((void *)((uintptr_t)tiny & -4096), 4096, PROT_READ | PROT_EXEC | %s);
            TIMES(300000) tiny(0);
            print_permissions();
            return !memcmp(before, tiny, sizeof before);
        }""" % protection, "-O2", probes="optimized")
    result = box.run(program, env={"INSTPROF_OPTIONS": "--lean"})
    assert result.stdout == shown + "\n"


def test_a_function_whose_exits_cannot_be_restored_stays_counted(box):
    program = box.compile(PRELUDE + """
        OPAQUE void after(void) { sink++; }
        int main(void)
        {
            TIMES(300000) tiny(0);
            struct sock_filter code[] = {
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 1),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
            if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
                prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}))
                return 1;
            TIMES(3000) tiny(20);
            after();
        }""", "-O2", probes="optimized")
    report = box.report(box.direct(program, flags=["--lean"]))
    assert (report.function("tiny")["timed"], report.edge("main", "tiny")) == (False, 303000)
    assert report.edge("main", "after") == 1


# Prints how many of a function's first 64 bytes have changed.
CHANGES = r"""
INSTPROF_SKIP static int changes(const void *code, const char *before)
{
    int count = 0;
    TIMES(64) count += ((const volatile char *)code)[i] != before[i];
    return count;
}
__attribute__((aligned(64))) OPAQUE void leaf(void) { sink++; }
__attribute__((aligned(64))) OPAQUE void loop(void) { TIMES(1000) leaf(); }
static char leaf_before[64], loop_before[64];
__attribute__((constructor)) INSTPROF_SKIP static void copy(void)
{
    memcpy(leaf_before, leaf, 64);
    memcpy(loop_before, loop, 64);
}
"""
BUILDS = [("gcc", "optimized"), ("gcc", "source"), ("clang", "optimized")]


@pytest.mark.parametrize("compiler, probes", BUILDS)
@pytest.mark.parametrize("option", ["--off", "--exclude=leaf"])
def test_idle_probes_are_patched_out(box, compiler, probes, option):
    program = box.compile(PRELUDE + CHANGES + """
        int main(void) { TIMES(20) loop(); printf("%ld %d\\n", sink, changes(leaf, leaf_before)); }
        """, "-O2", compiler=compiler, probes=probes)
    output = box.run(program, env={"INSTPROF_OPTIONS": option, "INSTPROF_OUTPUT": "p"}).stdout
    # An exit hook that is reached by a jump has no call to patch.
    assert output in (["20000 2\n"] if compiler == "gcc" and probes == "optimized"
                      else ["20000 1\n", "20000 2\n"])
    if option == "--off":
        assert not (box.path / "p").exists()
    else:
        assert box.report("p").names() == ["loop", "main"]
        assert box.report("p").edge("main", "loop") == 20


@pytest.mark.parametrize("compiler, probes", BUILDS)
@pytest.mark.parametrize("mode", [[], ["--lean"]])
def test_a_pause_is_patched_and_a_resume_from_outside_loses_nothing(box, compiler, probes, mode):
    program = box.compile(PRELUDE + CHANGES + """
        #include <stdlib.h>
        OPAQUE void resumed(void) { loop(); sink++; }
        OPAQUE void inner(int go)
        {
            if (go) {
                printf("%d\\n", changes(leaf, leaf_before) + changes(loop, loop_before) > 0);
                system("instprof resume $INSTPROF_OUTPUT");
                leaf();
                resumed();
                usleep(100000);
            }
            leaf();
            sink++;
        }
        OPAQUE void outer(int go) { inner(go); sink++; }
        int main(void)
        {
            TIMES(20) { TIMES(5) loop(); TIMES(5000) outer(0); usleep(1000); }
            outer(1);
            TIMES(7) outer(0);
        }""", "-O2", compiler=compiler, probes=probes)
    result = box.instprof("record", "--paused", *mode, "-o", "p", program)
    report = box.report("p")
    assert result.stdout == "1\n"
    edges = "inner leaf", "inner resumed", "loop leaf", "outer inner", "main outer"
    assert [report.edge(*edge.split()) for edge in edges] == [9, 1, 1000, 7, 7]
    assert report.function("inner")["exclusive_ns"] > 95e6
    assert report.function("outer")["inclusive_ns"] > 95e6


def test_a_pause_mutes_a_hook_wherever_it_lies_in_a_cache_line(box):
    # A call across two lines cannot be patched. Its function's exit hook goes all the same.
    shifts = range(64)
    program = box.compile(PRELUDE + "".join(f"""
        __attribute__((noinline, aligned(64), patchable_function_entry({n})))
        long f{n}(void) {{ return sink++; }}""" for n in shifts) + """
        long (*const all[])(void) = {%s};
        OPAQUE void each(void) { TIMES(64) all[i](); sink++; }
        int main(void)
        {
            static char before[64][128];
            TIMES(64) memcpy(before[i], all[i], 56 + i);
            TIMES(3) {
                instprof_pause();
                TIMES(10) { TIMES(1000) each(); usleep(1000); }
                TIMES(64) if (!memcmp(before[i], all[i], 56 + i)) printf("f%%ld ", i);
                instprof_resume();
                each();
            }
        }""" % ", ".join(f"f{n}" for n in shifts), "-O2", compiler="clang", probes="optimized")
    assert box.instprof("record", "-o", "p", program).stdout == ""
    report = box.report("p")
    assert [report.edge("each", f"f{n}") for n in shifts] == [3] * 64
