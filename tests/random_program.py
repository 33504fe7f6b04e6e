"""Writes a random C++ program that mixes calls, jumps, throws, signals, threads, forks and fibers.

The program prints its own tally of calls. To see one: python3 tests/random_program.py SEED
"""

from __future__ import annotations

import random
import sys

FUNCTIONS = 20
DEPTH = 8
# What programs/random_program.h numbers after its MAX_FUNCTIONS.
FIXED_NODES = {32: None, 33: "on_signal", 34: "Cleanup::~Cleanup"}
# Statements and their weights; $a and $b stand for functions.
STATEMENTS = {
    "$a(scope);": 10,
    "for (int i = 0; i < 2; i++) $a(scope);": 2,
    "{ Landing landing; if (!sigsetjmp(landing.buffer, 0)) $a(with_landing(scope, &landing));"
    " else $b(scope); }": 4,
    "if (roll(scope, 4) == 0) jump_out(scope);": 4,
    "try { $a(catching(scope)); } catch (int) { $b(confined(scope)); }": 3,
    "try { $a(scope); } catch (int) { $b(confined(scope)); throw; }": 1,
    "if (roll(scope, 4) == 0) throw_out(scope);": 3,
    "{ Cleanup cleanup = {$a, scope}; $b(scope); }": 2,
    "in_handler(scope, $a);": 2,
    "if (roll(scope, 8) == 0) in_threads(scope, $a, $b);": 1,
    "if (roll(scope, 16) == 0) in_child(scope, $a);": 1,
    "if (roll(scope, 4) == 0) in_fiber(scope, $a, $b);": 2,
    "yield(scope);": 3,
}


def function_body(rng: random.Random, number: int) -> str:
    lines = [f"volatile char frame[{rng.choice([1, 24, 200, 3000])}];", "frame[0] = 0;",
             f"if (ENTER({number}) <= frame[0]) return;"]
    for statement in rng.choices(list(STATEMENTS), list(STATEMENTS.values()), k=rng.randint(2, 6)):
        for mark in "$a", "$b":
            statement = statement.replace(mark, f"f{rng.randrange(FUNCTIONS)}")
        lines.append(statement)
    return "".join(f"\t{line}\n" for line in lines)


def generate(seed: int, inlining: bool) -> str:
    """With inlining, half of the functions may be inlined, which only source probes count."""
    rng = random.Random(seed)
    names = [f"f{number}" for number in range(FUNCTIONS)]
    parts = ['#include "random_program.h"\n']
    for name in names:
        kind = "inline" if rng.random() < 0.5 and inlining else "NOINLINE"
        parts.append(f"{kind} void {name}(Scope scope);\n")
    for number, name in enumerate(names):
        parts.append(f"\nvoid {name}(Scope scope)\n{{\n{function_body(rng, number)}}}\n")
    parts.append("\n__attribute__((no_instrument_function)) int main()\n{\n"
                 f"\tFunction *functions[] = {{{', '.join(names)}}};\n"
                 f"\treturn run_all(functions, {FUNCTIONS}, {seed}, {DEPTH});\n}}\n")
    return "".join(parts)


def read_tally(printed: str) -> dict[tuple[str | None, str | None], int]:
    """Calls by caller and callee; the caller of a root is None."""
    rows = ([int(word) for word in line.split()] for line in printed.splitlines())
    return {(FIXED_NODES.get(caller, f"f{caller}"), FIXED_NODES.get(callee, f"f{callee}")): calls
            for caller, callee, calls in rows}


if __name__ == "__main__":
    print(generate(int(sys.argv[1]), inlining=True), end="")
