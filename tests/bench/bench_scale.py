"""Many threads, many processes, and long runs."""

from __future__ import annotations

from bench.harness import Bench, Job, size_on_disk
from bench.programs import build, call_count

CALLS_EACH = 100


def crowds(bench: Bench) -> None:
    plain, probed = build(bench, "crowd", "native", "source")
    for shape, members in ("serial", 20_000), ("live", 1000), ("forks", 1000):
        bench.heading(f"crowd {shape} {members}: {members * CALLS_EACH:,} calls")
        native = Job([plain, shape, members, CALLS_EACH])
        native_megabytes = bench.peak_megabytes(native)
        for launch in bench.direct, bench.record:
            job = launch([probed, shape, members, CALLS_EACH])
            extra_megabytes = bench.peak_megabytes(job) - native_megabytes
            report = bench.report(job)
            assert job.output
            bench.check(f"{launch.__name__}: exact",
                        report["complete"] and report.calls("member") == members
                        and report.edge("member", "leaf") == members * CALLS_EACH,
                        f"{job.seconds:.2f} s, {native.seconds:.2f} s native; "
                        f"{size_on_disk(job.output) / 1e6:.1f} MB on disk")
            if shape == "serial":
                bench.figure(f"{launch.__name__}: extra memory", extra_megabytes, "MB", at_most=64)
                bench.figure(f"{launch.__name__}: files", len(list(job.output.rglob("*"))),
                             at_most=99)


def a_billion_calls(bench: Bench) -> None:
    probed, = build(bench, "calls", "source")
    short, long = (bench.record([probed, calls]) for calls in (10**7, 10**9))
    recording = [bench.peak_megabytes(job) for job in (short, long)]
    readers = [Job(["instprof", "report", str(job.output)]) for job in (short, long)]
    reading = [bench.peak_megabytes(job) for job in readers]
    report = bench.report(long)
    assert long.output
    bench.heading(f"calls {10**9}: {call_count(report):,} calls, "
                  f"{size_on_disk(long.output) / 1e6:.0f} MB on disk")
    bench.check("exact", report["complete"] and report.edge("mid", "leaf") == 750_000_000
                and report.edge("work", "mid") == 250_000_000)
    for label, job, (little, much) in ("record", long, recording), ("report", readers[1], reading):
        bench.figure(f"{label}: memory over 1/100 of the calls'", much - little, "MB", at_most=8,
                     note=f"{much:.1f} MB, {job.seconds:.1f} s")


def longer_reports(bench: Bench) -> None:
    probed, = build(bench, "script", "source")
    runs = [bench.once(bench.record([probed, rounds])) for rounds in (10, 100)]
    calls = [call_count(bench.report(job)) for job in runs]
    short, long = bench.in_turn(*(Job(["instprof", "report", str(job.output)]) for job in runs),
                                runs=min(bench.runs, 3))
    bench.heading(f"script 10 and 100: {calls[0]:,} and {calls[1]:,} calls")
    bench.figure("report: time a call, longer over shorter",
                 long.seconds / calls[1] / (short.seconds / calls[0]), "x", at_most=1.1,
                 note=f"{short.seconds:.2f} and {long.seconds:.2f} s")
    bench.figure("report: memory on script 10", bench.peak_megabytes(short), "MB", at_most=100)
    bench.figure("report: memory on script 100", bench.peak_megabytes(long), "MB",
                 note="grows only with new call paths")


def run(bench: Bench) -> None:
    crowds(bench)
    longer_reports(bench)
    a_billion_calls(bench)
