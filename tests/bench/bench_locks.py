"""What --locks adds to an uncontended lock and unlock, in probed calls."""

from __future__ import annotations

import statistics

from bench.harness import WORKLOADS, Bench, Job


def run(bench: Bench) -> None:
    source = WORKLOADS / "locking.c"
    plain = bench.compile("gcc", "-O2", "-pthread", source)
    probed = bench.compile("instprof-cc", "-O2", "-pthread", source)
    native, recorded = Job([plain]), bench.record([probed], "--locks")
    native_runs: list[str] = []
    recorded_runs: list[str] = []
    native.after, recorded.after = native_runs.append, recorded_runs.append
    bench.in_turn(native, recorded)

    def added_ns(column: int) -> float:
        without, within = (statistics.median(float(line.split()[column]) for line in runs)
                           for runs in (native_runs, recorded_runs))
        return within - without

    bench.heading(f"2,000,000 uncontended locks and unlocks; a probed call is {added_ns(0):.1f} ns")
    for column, label in enumerate(["a static mutex", "one on the heap", "1,024 in turn"], 1):
        bench.figure(f"{label}: added cost", added_ns(column) / added_ns(0), "calls", at_most=2,
                     note=f"{added_ns(column):.1f} ns")
