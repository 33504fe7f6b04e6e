"""--args: the cost of a call whose values are kept, beside uftrace -a, and of the other calls."""

from __future__ import annotations

import json

from bench.harness import Bench, Job
from bench.programs import build, uftrace

NAMED_CALLS = 500_000
UNNAMED_CALLS = 5_000_000
TEXT = "select 1 from people"
NOISE = 1.05
ARGS = ("--args", "named")


def call_ns(busy: Job, idle: Job, calls: int) -> float:
    """Without what it takes to start and to end."""
    return 1e9 * (busy.seconds - idle.seconds) / calls


def named_calls(bench: Bench, kind: str) -> None:
    probed, native, with_pg = build(bench, "arguments", "optimized", "native", "pg")
    pairs = {
        "optimized probes": [bench.record([probed, n, kind], *ARGS) for n in (NAMED_CALLS, 1)],
        "--patch": [bench.record([native, n, kind], "--patch", *ARGS) for n in (NAMED_CALLS, 1)],
        "uftrace -a": [uftrace(bench, [with_pg, n, kind], "-a") for n in (NAMED_CALLS, 1)],
    }
    bench.in_turn(*(job for pair in pairs.values() for job in pair))
    costs = {label: call_ns(busy, idle, NAMED_CALLS) for label, (busy, idle) in pairs.items()}

    bench.heading(f"three integers and a {kind} string of {len(TEXT)} bytes, {NAMED_CALLS:,} calls")
    for label, cost in costs.items():
        bench.figure(f"{label}: a call", cost, "ns")
    for label in "optimized probes", "--patch":
        bench.figure(f"{label}: cost against uftrace -a", costs[label] / costs["uftrace -a"], "x",
                     at_most=0.5)
        calls = json.loads(bench.run("instprof", "replay", "--json", "-f", "named",
                                     str(pairs[label][1].output)))["calls"]
        bench.check(f"{label}: kept the values",
                    [each["value"] for each in calls[-1]["arguments"]] == [0, 0, 1, TEXT])
    bench.check("uftrace kept them too",
                f'named(0, 0, 1, "{TEXT}")'
                in bench.run("uftrace", "replay", "-d", str(pairs["uftrace -a"][1].output)))


def unnamed_calls(bench: Bench) -> None:
    probed, native = build(bench, "arguments", "optimized", "native")
    bench.heading("calls of a function that --args does not name")
    # --patch only counts such calls, which takes more of them to measure.
    for mode, program, scale in ("", probed, 1), ("--patch", native, 20):
        calls = scale * UNNAMED_CALLS
        flags, label = mode.split(), mode or "optimized probes"
        without, kept = bench.in_turn(bench.record([program, calls, "unnamed"], *flags),
                                      bench.record([program, calls, "unnamed"], *flags, *ARGS))
        bench.figure(f"{label}: against no --args", kept.ratio_to(without), "x", at_most=NOISE,
                     note=f"{calls:,} calls")


def run(bench: Bench) -> None:
    for kind in "literal", "heap", "shared":
        named_calls(bench, kind)
    unnamed_calls(bench)
