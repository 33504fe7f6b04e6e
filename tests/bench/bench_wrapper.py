"""The time that the compiler wrapper adds to a command."""

from __future__ import annotations

from bench.harness import Bench, Job


def run(bench: Bench) -> None:
    # The smallest source, and many runs, keep the compiler's own variation out of the difference.
    source = bench.folder / "empty.c"
    source.write_text("int main(void) { return 0; }\n")
    runs = bench.runs * 10
    for compiler, probes in ("gcc", "-finstrument-functions"), \
                            ("clang", "-finstrument-functions-after-inlining"):
        bench.heading(f"{compiler}, an empty program, against the same flags without the wrapper")
        real = [compiler, "-g", probes]
        wrapped = ["instprof-cc", compiler]
        compiling = ["-c", str(source), "-o", "empty.o"]
        bench.run(*wrapped, *compiling)  # The first command asks the compiler about itself.
        ours, theirs = bench.in_turn(Job(wrapped + compiling), Job(real + compiling), runs=runs)
        bench.figure("added to a compile", (ours.seconds - theirs.seconds) * 1e3, "ms", at_most=5)
        linking = ["empty.o", "-o", "empty"]
        ours, theirs = bench.in_turn(Job(wrapped + linking), Job(real + linking))
        bench.figure("added to a link", (ours.seconds - theirs.seconds) * 1e3, "ms",
                     note="the linker reads the runtime")
