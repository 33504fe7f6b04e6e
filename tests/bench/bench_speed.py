"""What it costs to record every call, and to report on it."""

from __future__ import annotations

from bench.harness import Bench, Job, size_on_disk
from bench.programs import build, call_count, gprof, totals, uftrace


def measure(bench: Bench, name: str, size: int) -> None:
    plain, floored, probed, hooked, with_pg = build(
        bench, name, "native", "floor", "source", "hooks", "pg")
    native, floor, record, direct, traced, counted = bench.in_turn(
        Job([plain, size]), Job([floored, size]), bench.record([probed, size]),
        bench.direct([probed, size]), uftrace(bench, [hooked, size]), gprof(bench, [with_pg, size]))
    report = bench.report(record)
    calls = call_count(report)

    bench.heading(f"{name} {size}: {totals(report, native)}")
    for label, job, target in [("floor", floor, None), ("instprof record", record, 1.25),
                               ("run directly", direct, 1.7), ("uftrace record", traced, None),
                               ("gprof (no timestamps)", counted, None)]:
        bench.figure(f"{label}: cost over the floor", job.seconds / floor.seconds, "x",
                     at_most=target, note=f"{job.seconds:.3f} s, "
                     f"{job.seconds / native.seconds:.1f} x native")
    for label, job, target in [("instprof record", record, 1), ("run directly", direct, 1),
                               ("uftrace", traced, None)]:
        assert job.output
        bench.figure(f"{label}: on disk, a call", size_on_disk(job.output) / calls, "bytes",
                     at_most=target)

    ours, theirs = bench.in_turn(Job(["instprof", "report", str(record.output)]),
                                 Job(["uftrace", "report", "-d", str(traced.output)]))
    bench.figure("report: faster than uftrace report", theirs.seconds / ours.seconds, "x",
                 at_least=12, note=f"{ours.seconds / calls * 1e9:.1f} against "
                 f"{theirs.seconds / calls * 1e9:.0f} ns a call")


def run(bench: Bench) -> None:
    measure(bench, "calls", 20_000_000)
    measure(bench, "script", 10)
