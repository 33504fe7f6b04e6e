"""The modes for leaving on: the cost of --lean and the size of --summary."""

from __future__ import annotations

from collections import Counter

from bench.harness import Bench, Job, size_on_disk
from bench.programs import build, gprof, perf, perf_is_allowed, totals, uftrace
from support import Report


def calls_by_function(report: Report) -> Counter[str]:
    calls: Counter[str] = Counter()
    for function in report["functions"]:
        calls[function["signature"]] += function["calls"]
    return calls


def lean_cost(bench: Bench, name: str, size: int, repeats_exactly: bool) -> None:
    plain, probed, with_pg = build(bench, name, "native", "optimized", "pg")
    native = Job([plain, size])
    lean, full = bench.record([probed, size], "--lean"), bench.record([probed, size])
    jobs = {"optimized probes, --lean": lean, "optimized probes": full,
            "uftrace": uftrace(bench, [with_pg, size]),
            "gprof": gprof(bench, [with_pg, size])}
    if perf_is_allowed():
        jobs["perf"] = perf(bench, [plain, size])
    bench.in_turn(native, *jobs.values())

    report = bench.report(lean)
    bench.heading(f"{name} {size}: {totals(report, native)}")
    for label, job in jobs.items():
        bench.figure(f"{label}: cost over native", job.seconds / native.seconds, "x",
                     at_most=1.5 if job is lean else None,
                     note=f"{job.seconds:.3f} s")
    if repeats_exactly:
        bench.check("call counts equal a full recording's",
                    calls_by_function(report) == calls_by_function(bench.report(full)))


def summary_size(bench: Bench) -> None:
    probed, = build(bench, "calls", "source")
    jobs = [bench.record([probed, calls], "--summary") for calls in (20_000_000, 200_000_000)]
    short, long = (size_on_disk(job.output) for job in map(bench.once, jobs) if job.output)
    bench.heading("calls 20000000 and 200000000, --summary")
    bench.figure("change in size with 10 times the calls", 100 * abs(long - short) / short, "%",
                 at_most=10, note=f"{short:,} and {long:,} bytes")
    bench.check("exact", bench.report(jobs[1]).edge("mid", "leaf") == 150_000_000)


def run(bench: Bench) -> None:
    lean_cost(bench, "script", 100, repeats_exactly=False)  # It sorts with random pivots.
    lean_cost(bench, "json", 500, repeats_exactly=True)
    summary_size(bench)
