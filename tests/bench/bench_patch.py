"""--patch on binaries without probes: true times, cost, coverage and the time that it takes."""

from __future__ import annotations

import json
import re
import subprocess
from collections import Counter
from pathlib import Path

from bench.bench_truth import SECONDS, SHORTER, Contender, show
from bench.harness import Bench, Job
from bench.programs import build, call_count, perf, sized, uftrace
from bench.shares import Truth, names_of, plain, uftrace_shares


def workload(bench: Bench, name: str) -> None:
    program, = build(bench, name, "native")
    rounds = sized(bench, program, SECONDS)
    native = Job([program, rounds])
    ours = Contender(bench, bench.record([program, rounds], "--patch"))
    bench.in_turn(native, ours.job)
    truth = Truth(bench, native.command)
    bench.heading(f"{name} {rounds}: {call_count(ours.reports[-1]):,} calls, "
                  f"{native.seconds:.2f} s native")
    bench.figure("perf again, the noise: misplaced time", truth.noise, "%")
    show(bench, "--patch", truth, ours.shares(), ours.job.ratio_to(native), 4, 1.25)

    modules = json.loads(bench.run("instprof", "info", "--json", str(ours.job.output)))["modules"]
    coverage, = (module["patching"] for module in modules if module["patching"])
    for label, least in ("counted", 99), ("timed", 90):
        bench.figure(f"functions that can be {label}",
                     100 * coverage[f"{label}_functions"] / coverage["functions"], "%",
                     at_least=least, note=f"of {coverage['functions']:,}")

    few = max(1, rounds // SHORTER)
    try:
        traced = bench.once(uftrace(bench, [program, few], "-P", "."))
        show(bench, "uftrace -P .", truth, [uftrace_shares(bench, traced)],
             traced.seconds / (native.seconds * few / rounds))
    except subprocess.CalledProcessError as failure:
        bench.row("uftrace -P .", "failed ", "", "", None, failure.stderr.splitlines()[-1])
    bench.figure("perf: cost over native",
                 bench.once(perf(bench, native.command)).seconds / native.seconds, "x")


def callgrind_counts(bench: Bench, program: Path, size: int) -> Counter[str]:
    """Of the program's own functions. It takes a jump into a cold part for a call, so those are
    left out."""
    data = bench.path("callgrind")
    bench.run("valgrind", "--tool=callgrind", "--compress-strings=no", "--demangle=no",
              "--separate-recs=1", "--show-below-main=yes", f"--callgrind-out-file={data}",
              program, size)
    rows = re.findall(r"^cfn=(\S+)(?<!\.cold)\ncalls=(\d+)", data.read_text(), re.MULTILINE)
    own = set(bench.run("nm", "--defined-only", "--format=just-symbols", program).split())
    rows = [row for row in rows if row[0] in own]
    found: Counter[str] = Counter()
    for name, (_, calls) in zip(names_of(symbol for symbol, _ in rows), rows):
        found[plain(name)] += int(calls)
    return found


def exact_counts(bench: Bench) -> None:
    program, = build(bench, "json", "native")
    theirs = callgrind_counts(bench, program, 20)
    report = bench.report(bench.once(bench.record([program, 20], "--patch")))
    ours: Counter[str] = Counter()
    for function in report["functions"]:
        ours[plain(function["name"])] += function["calls"]
    differing = [f"{name}: {ours[name]}, not {theirs[name]};" for name in ours
                 if ours[name] != theirs[name]]
    bench.heading(f"json 20: {call_count(report):,} calls of {len(ours)} functions")
    bench.check("counts as callgrind's", not differing, " ".join(differing))


def start_up(bench: Bench, functions: int, most_ms: int) -> None:
    """What all of record --patch adds to a program that does nothing."""
    source = bench.path("functions").with_suffix(".c")
    source.write_text("volatile long sink; int main(void) {}\n" + "".join(
        f"long f{i}(long n) {{ for (long i = 0; i < n; i++) sink += i * {i}; "
        f"return n & 1 ? sink : {f'f{i - 1}(n / 2) + 1' if i else 0}; }}\n"
        for i in range(functions)))
    program = bench.compile("gcc", "-O1", "-fno-inline", "-falign-functions=16", source)
    without, patched, unsampled = bench.in_turn(
        Job([program]), bench.record([program], "--patch"),
        bench.record([program], "--patch", "--sample-rate=0"))
    bench.figure(f"{functions:,} functions", 1000 * (patched.seconds - without.seconds), "ms",
                 at_most=most_ms)
    bench.figure("  with no samples to name", 1000 * (unsampled.seconds - without.seconds), "ms")


def run(bench: Bench) -> None:
    for name in "lua", "script", "json":
        workload(bench, name)
    exact_counts(bench)
    bench.heading("planning and patching")
    start_up(bench, 2500, 100)
    start_up(bench, 25000, 1000)
