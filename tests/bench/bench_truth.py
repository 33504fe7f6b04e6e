"""How much time --lean puts in the wrong function, and at what cost, beside other profilers."""

from __future__ import annotations

import statistics
from collections import Counter

from bench.harness import Bench, Command, Job
from bench.programs import build, call_count, gprof, perf, sized, uftrace
from bench.shares import Shares, Truth, gprof_shares, profile_shares, uftrace_shares
from support import ROOT, Report

WORKLOADS = ["script", "json", "codecs", "regex"]
SECONDS, SECONDS_WITHOUT_PERF = 3, 20
# Timing every call takes many times as long, and uftrace 32 bytes a call.
SHORTER = 10


class Contender:
    """A job of instprof's, and what each of its profiles showed."""

    def __init__(self, bench: Bench, job: Job) -> None:
        self.job = job
        self.reports: list[Report] = []
        job.after = lambda _: self.reports.append(bench.report(job))

    def shares(self) -> list[Shares]:
        return [profile_shares(report) for report in self.reports]

    def cpu_seconds(self) -> float:
        totals = (report["totals"] for report in self.reports)
        return statistics.median(int(t["exclusive_ns"] - t["exclusive_off_cpu_ns"]) / 1e9
                                 for t in totals)


def counts(report: Report) -> Counter[tuple[str, ...]]:
    names = {f["id"]: f["signature"] for f in report["functions"]}
    found: Counter[tuple[str, ...]] = Counter()
    for function in report["functions"]:
        found[function["signature"], ] += function["calls"]
    for edge in report["edges"]:
        found[names[edge["caller"]], names[edge["callee"]]] += edge["calls"]
    return +found


def show(bench: Bench, label: str, truth: Truth, shares: list[Shares], cost: float,
         margin: float | None = None, most_cost: float | None = None) -> None:
    bench.figure(f"{label}: misplaced time", truth.misplaced(shares), "%",
                 at_most=round(truth.noise + margin, 2) if margin else None)
    bench.figure(f"{label}: of the ten hottest", truth.hottest_found(shares),
                 at_least=8 if most_cost else None)
    bench.figure(f"{label}: cost over native", cost, "x", at_most=most_cost)


def lean(bench: Bench, name: str, rounds: int, compiler: str) -> tuple[Truth, Job]:
    """The targets are for gcc."""
    held = compiler == "gcc"
    plain, probed = build(bench, name, "native", "optimized", compiler=compiler)
    native = Job([plain, rounds])
    ours = Contender(bench, bench.record([probed, rounds], "--lean"))
    bench.in_turn(native, ours.job, runs=None if held else min(3, bench.runs))
    truth = Truth(bench, native.command)

    last = ours.reports[-1]
    bench.heading(f"{name} {rounds}, {compiler}: {call_count(last):,} calls, "
                  f"{native.seconds:.2f} s native, {last['sampling']['samples']:,} samples from "
                  f"{last['sampling']['source']}")
    bench.figure("perf again, the noise: misplaced time", truth.noise, "%")
    show(bench, "--lean", truth, ours.shares(), ours.job.ratio_to(native),
         4 if held else None, 1.2 if held else None)
    bench.figure("--lean: CPU time, away from native's",
                 100 * abs(ours.cpu_seconds() / native.seconds - 1), "%",
                 at_most=15 if held else None, note=f"{ours.cpu_seconds():.2f} s")
    return truth, native


def without_perf(bench: Bench, command: Command, truth: Truth, native_seconds: float) -> None:
    launcher = bench.compile("gcc", ROOT / "tests/programs/refuse_perf.c")
    ours = Contender(bench, bench.record(command, "--lean"))
    bench.once(ours.job, launcher)
    assert ours.reports[0]["sampling"]["source"] == "timer"
    show(bench, f"perf refused, {SECONDS_WITHOUT_PERF} s", truth, ours.shares(),
         ours.job.seconds / native_seconds, margin=6)


def others(bench: Bench, name: str, rounds: int, truth: Truth, native: Job) -> None:
    """Single runs, since their errors dwarf the noise."""
    probed, with_pg = build(bench, name, "optimized", "pg")
    few = max(1, rounds // SHORTER)
    short_seconds = native.seconds * few / rounds
    full = bench.once(bench.record([probed, few]))
    show(bench, "every call timed", truth, [profile_shares(bench.report(full))],
         full.seconds / short_seconds)
    traced = bench.once(uftrace(bench, [with_pg, few]))
    show(bench, "uftrace", truth, [uftrace_shares(bench, traced)], traced.seconds / short_seconds)
    counted = bench.once(gprof(bench, [with_pg, rounds]))
    show(bench, "gprof", truth, [gprof_shares(bench, counted)], counted.seconds / native.seconds)
    bench.figure("perf: cost over native", bench.once(perf(bench, native.command)).seconds
                 / native.seconds, "x")
    same_counts(bench, [probed, few])


def same_counts(bench: Bench, command: Command) -> None:
    """Duktape seeds its hashes and its pivots by an address and the time, so both are fixed."""
    clock = bench.compile("gcc", "-shared", "-fPIC", ROOT / "tests/programs/stopped_clock.c")
    steady: Command = ["setarch", "-R", "env", f"LD_PRELOAD={clock}", *command]
    timed, counted = (counts(bench.report(bench.once(bench.record(steady, *mode.split()))))
                      for mode in ("", "--lean"))
    bench.check("--lean: counts and edges as when timed", bool(timed) and counted == timed)


def sleep_and_spin(bench: Bench) -> None:
    ours = Contender(bench, bench.record([bench.compile(
        "instprof-cc", "-O2", ROOT / "tests/programs/sleep_and_spin.c")]))
    bench.in_turn(ours.job)

    def percent_off_cpu(name: str) -> float:
        rows = (report.function(name) for report in ours.reports)
        return statistics.median(100.0 * int(f["exclusive_off_cpu_ns"]) / int(f["exclusive_ns"])
                                 for f in rows)

    bench.heading("sleep_and_spin: 3 calls")
    bench.figure("a 200 ms sleep: off-CPU", percent_off_cpu("sleeper"), "%", at_least=90)
    bench.figure("a 200 ms spin: on-CPU", 100 - percent_off_cpu("spinner"), "%", at_least=90)


def run(bench: Bench) -> None:
    for name in WORKLOADS:
        plain, probed = build(bench, name, "native", "optimized")
        rounds = sized(bench, plain, SECONDS)
        truth, native = lean(bench, name, rounds, "gcc")
        many = rounds * SECONDS_WITHOUT_PERF // SECONDS
        without_perf(bench, [probed, many], truth, native.seconds * many / rounds)
        others(bench, name, rounds, truth, native)
        plain, = build(bench, name, "native", compiler="clang")
        lean(bench, name, sized(bench, plain, SECONDS), "clang")
    sleep_and_spin(bench)
