"""How much time each profiler puts in the wrong place."""

from __future__ import annotations

import re
import statistics
from typing import Callable

from bench.harness import Bench, Job
from bench.programs import build, gprof, perf, perf_is_allowed, totals, uftrace
from support import ROOT, Report

Times = dict[str, float]  # Of each phase, in any one unit.
SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0}


def times_in(text: str, pattern: str) -> Times:
    """The pattern has the groups name, time and, optionally, unit."""
    rows = (match.groupdict() for match in re.finditer(pattern, text, re.MULTILINE))
    return {row["name"]: float(row["time"]) * SECONDS_IN[row.get("unit", "s")] for row in rows}


def printed_times(printed: str) -> Times:
    return times_in(printed, r"^(?P<name>phase_\w+) (?P<time>\S+)$")


def report_times(report: Report) -> Times:
    return {f["name"]: f["inclusive_ns"] for f in report["functions"]
            if f["name"].startswith("phase_")}


def uftrace_times(bench: Bench, job: Job) -> Times:
    return times_in(bench.run("uftrace", "report", "-d", str(job.output)),
                    r"^ *(?P<time>[\d.]+) +(?P<unit>\w+) .* (?P<name>phase_\w+)$")


def gprof_times(bench: Bench, job: Job) -> Times:
    graph = bench.run("gprof", "--brief", "--graph", job.command[0], str(job.output))
    return times_in(graph, r"^\[\d+\] +(?P<time>[\d.]+) .* (?P<name>phase_\w+) \[")


def perf_times(bench: Bench, job: Job) -> Times:
    """Each sample goes to the phase on its stack. Stacks too deep for perf to unwind go to the
    phase of the sample before, which is kind to perf."""
    times: Times = {}
    phase = None
    for stack in bench.run("perf", "script", "--no-inline", "-F", "ip,sym",
                           "-i", str(job.output)).split("\n\n"):
        if match := re.search(r"\bphase_\w+", stack):
            phase = match.group()
        if phase:
            times[phase] = times.get(phase, 0) + 1
    return times


class Contender:
    """A job, and the phases' times in each of its runs."""

    def __init__(self, label: str, job: Job, read: Callable[[str], Times]) -> None:
        self.label = label
        self.job = job
        self.runs: list[Times] = []
        job.after = lambda printed: self.runs.append(read(printed))

    def share(self, phase: str) -> float:
        return statistics.median(run.get(phase, 0) / sum(run.values()) for run in self.runs)

    def misplaced_percent(self, truth: Contender) -> float:
        return 50 * sum(abs(self.share(phase) - truth.share(phase)) for phase in truth.runs[0])


def compare(bench: Bench, name: str, rounds: int, tuned: bool) -> None:
    """The targets hold for the workload that instprof was tuned on; the other is a check."""
    plain, probed, optimized, with_pg = build(bench, name, "native", "source", "optimized", "pg")

    def instprof(label: str, job: Job) -> Contender:
        return Contender(label, job, lambda _: report_times(bench.report(job)))

    def rival(label: str, job: Job, read: Callable[[Bench, Job], Times]) -> Contender:
        return Contender(label, job, lambda _: read(bench, job))

    truth = Contender("native", Job([plain, rounds]), printed_times)
    lean = instprof("optimized probes, --lean", bench.record([optimized, rounds], "--lean"))
    full = instprof("default probes", bench.record([probed, rounds]))
    ours = [lean, instprof("optimized probes", bench.record([optimized, rounds])), full]
    others = [Contender("native again", Job([plain, rounds]), printed_times),
              rival("uftrace", uftrace(bench, [with_pg, rounds]), uftrace_times),
              rival("gprof", gprof(bench, [with_pg, rounds]), gprof_times)]
    if perf_is_allowed():
        sampled = perf(bench, [plain, rounds], "-F", "2000", "--call-graph", "dwarf")
        others.append(rival("perf", sampled, perf_times))
    bench.in_turn(*(contender.job for contender in [truth, *ours, *others]))

    bench.heading(f"{name} {rounds}")
    for contender in ours + others:
        bench.figure(f"{contender.label}: misplaced time", contender.misplaced_percent(truth), "%",
                     at_most={lean: 6, full: 20}.get(contender) if tuned else None,
                     note=totals(bench.report(contender.job), truth.job)
                     if contender in ours else "")
    for contender in ours + others:
        bench.figure(f"{contender.label}: cost over native",
                     contender.job.seconds / truth.job.seconds, "x",
                     at_most=1.25 if tuned and contender is lean else None)


def sleep_and_spin(bench: Bench) -> None:
    job = bench.record([bench.compile("instprof-cc", "-O2",
                                      ROOT / "tests/programs/sleep_and_spin.c")])
    reports: list[Report] = []
    job.after = lambda _: reports.append(bench.report(job))
    bench.in_turn(job)

    def percent_off_cpu(name: str) -> float:
        rows = (report.function(name) for report in reports)
        return statistics.median(100.0 * int(f["exclusive_off_cpu_ns"]) / int(f["exclusive_ns"])
                                 for f in rows)

    bench.heading("sleep_and_spin: 3 calls")
    bench.figure("a 200 ms sleep: off-CPU", percent_off_cpu("sleeper"), "%", at_least=90)
    bench.figure("a 200 ms spin: on-CPU", 100 - percent_off_cpu("spinner"), "%", at_least=90)


def run(bench: Bench) -> None:
    compare(bench, "phases", 5, tuned=True)
    compare(bench, "codecs", 3, tuned=False)
    sleep_and_spin(bench)
