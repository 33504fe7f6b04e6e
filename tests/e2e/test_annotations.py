"""instprof.h. The marks for locks are tested with the other locks."""

import pytest
from support import CXX_FOR, ROOT, need

EVERYTHING = """
#include <instprof.h>
static int evaluated;
void leaf(void) {}
INSTPROF_SKIP void skipped(void) { leaf(); }
int work(int round, const char *label, int lock)
{
    instprof_tag(label);
    instprof_size(round + evaluated++);
    instprof_lock_waiting(&lock); instprof_lock_gave_up(&lock);
    instprof_lock_acquired(&lock); instprof_lock_releasing(&lock);
    INSTPROF_ZONE("outer"); INSTPROF_ZONE("inner");
    if (round == 1)
        return 0;
    INSTPROF_ZONE_BEGIN("pair");
    skipped();
    INSTPROF_ZONE_END("pair");
    leaf();
    return 0;
}
int main(void)
{
    for (int round = 0; round < 3; round++)
        work(round, "request", 0);
    instprof_pause(); work(0, "unseen", 0); instprof_resume();
    if (evaluated < 0)
        INSTPROF_FIBER_SWITCH(leaf());
    return evaluated;
}
"""
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]


def compile_c(box, source, *flags, **options):
    return box.compile("#include <instprof.h>\n" + source, *flags, **options)


@pytest.mark.parametrize("cxx", [False, True])
def test_without_the_wrapper_it_compiles_to_nothing(box, compiler, cxx):
    need(compiler)
    source = box.write("prog.cpp" if cxx else "prog.c", EVERYTHING)
    box.run(CXX_FOR[compiler] if cxx else compiler, *STRICT, "-std=c++11" if cxx else "-std=c99",
            "-I", ROOT / "runtime/include", source, "-o", "prog")
    box.run("./prog", status=0)  # No argument was evaluated.
    assert b"instprof" not in box.run("nm", "prog", text=False).stdout


@pytest.mark.parametrize("cxx, level", [(False, "-O0"), (False, "-O2"), (True, "-O2")])
def test_zones_are_shown_like_functions(box, compiler, cxx, level):
    program = box.compile(EVERYTHING, *STRICT, level, cxx=cxx, compiler=compiler, probes="source")
    report = box.report(box.direct(program, status=4))
    assert report.names() == ["inner", "leaf", "main", "outer", "pair", "work"]
    edges = ["main work", "work outer", "outer inner", "inner pair", "pair leaf", "inner leaf"]
    assert [report.edge(*edge.split()) for edge in edges] == [3, 3, 3, 2, 2, 2]
    pair = report.function("pair")
    assert (pair["kind"], pair["line"], pair["file"].rsplit("/")[-1][:6]) == ("zone", 15, "prog.c")
    assert not [code for code in report.warning_codes() if "zone" in code]


def test_zones_work_without_probes(box, compiler, launcher):
    program = box.compile(EVERYTHING, "-O2", compiler=compiler, probes="none")
    report = box.report(getattr(box, launcher)(program, status=4))
    assert report.names() == ["inner", "outer", "pair"]
    assert (report.edge("outer", "inner"), report.edge("inner", "pair")) == (3, 2)


@pytest.mark.parametrize("body", [
    'INSTPROF_ZONE_BEGIN("a");',
    'INSTPROF_ZONE_END("a");',
    'INSTPROF_ZONE_BEGIN("a"); INSTPROF_ZONE_END("b");',
    'INSTPROF_ZONE_BEGIN("a"); INSTPROF_ZONE_BEGIN("b"); INSTPROF_ZONE_END("a"); '
    'INSTPROF_ZONE_END("b");',
    'INSTPROF_ZONE_END("caller");',
    '{ INSTPROF_ZONE("a"); INSTPROF_ZONE_BEGIN("b"); }',
])
def test_unbalanced_zones_warn_and_leave_the_graph_right(box, body):
    report = box.report(box.direct(compile_c(box, """
        void after(void) {}
        void careless(void) { %s }
        int main(void) {
            INSTPROF_ZONE_BEGIN("caller");
            for (int i = 0; i < 3; i++) { careless(); after(); }
            INSTPROF_ZONE_END("caller");
            after();
        }""" % body)))
    assert [report.edge("caller", "careless"), report.edge("caller", "after"),
            report.edge("main", "after")] == [3, 3, 1]
    assert any("zone" in warning["message"] for warning in report["warnings"])


@pytest.mark.parametrize("probes", ["source", "none"])
def test_exceptions_and_jumps_end_zones(box, compiler, probes):
    report = box.report(box.direct(compile_c(box, """
        #include <csetjmp>
        std::jmp_buf back;
        __attribute__((noinline)) void thrower() { INSTPROF_ZONE("thrown"); throw 1; }
        __attribute__((noinline)) void jumper() { INSTPROF_ZONE_BEGIN("left"); longjmp(back, 1); }
        int main() {
            INSTPROF_ZONE("all");
            try { thrower(); } catch (int) {}
            { INSTPROF_ZONE("caught"); }
            if (!setjmp(back)) jumper();
            INSTPROF_ZONE("landed");
        }""", "-O2", cxx=True, compiler=compiler, probes=probes)))
    assert report.calls("thrown") == report.edge("all", "caught") == 1
    assert report.calls("left") == report.edge("all", "landed") == 1


def test_a_tag_labels_its_call(box):
    profile = box.direct(compile_c(box, """
        #include <stdio.h>
        void serve(const char *text) { instprof_tag(text); }
        int main(void) {
            char text[1000] = "";
            serve(0); serve("12345678"); serve("GET /\\"a\\"\\n");
            for (int i = 0; i < 300; i++) sprintf(text + 2 * i, "é");
            serve(text);
        }"""))
    calls = box.json("slowest", "-f", "serve", profile)["calls"]
    calls.sort(key=lambda call: call["start_ns"])
    assert [call["tag"] for call in calls] == [None, "12345678", 'GET /"a"\n', "é" * 127]


def test_a_paused_start_records_only_what_is_resumed(box, launcher):
    program = compile_c(box, """
        void setup(void) {}
        void measured(void) {}
        int main(void) {
            setup(); instprof_resume(); instprof_resume(); measured(); measured();
            instprof_pause(); setup();
        }""")
    report = box.report(getattr(box, launcher)(program, flags=["--paused"]))
    assert (report.calls("setup"), report.edge("main", "measured")) == (0, 2)


def test_marked_fiber_switches_keep_each_stack_apart(box, compiler):
    # setcontext() switches stacks as hand-written assembly does: unseen.
    program = compile_c(box, """
        #include <ucontext.h>
        static ucontext_t scheduler, fiber;
        static char stack[1 << 16];
        INSTPROF_SKIP __attribute__((noinline)) void jump(ucontext_t *from, ucontext_t *to) {
            volatile int back = 0;
            getcontext(from);
            if (!back++) setcontext(to);
        }
        void yield(void) { INSTPROF_FIBER_SWITCH(jump(&fiber, &scheduler)); }
        void step(void) {}
        void task(void) { for (;;) { step(); yield(); } }
        void resume(void) { INSTPROF_FIBER_SWITCH(jump(&scheduler, &fiber)); }
        void tick(void) {}
        int main(void) {
            getcontext(&fiber);
            fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
            makecontext(&fiber, task, 0);
            for (int i = 0; i < 5; i++) { resume(); tick(); }
        }""", compiler=compiler, probes="source")
    report = box.report(box.direct(program))
    edges = ["main resume", "main tick", "task step", "task yield"]
    assert [report.edge(*edge.split()) for edge in edges] == [5, 5, 5, 5]
    assert len(report["edges"]) == 4 and report.function("task")["root_calls"] == 1


def test_annotations_work_in_a_static_program_and_a_library(box):
    box.compile('#include <instprof.h>\nvoid shared(void) { INSTPROF_ZONE("z"); }', "-shared",
                "-fPIC", name="libz1.so")
    program = compile_c(box, 'void shared(void); int main(void) { INSTPROF_ZONE("z"); shared(); }',
                        "./libz1.so")
    assert sorted(f["module"] for f in box.report(box.direct(program)).matching("z")) == [
        "libz1.so", "prog"]
    static = box.compile(EVERYTHING, "-static", name="static")
    assert box.report(box.direct(static, status=4)).edge("inner", "pair") == 2
