"""The cost of --heap beside heaptrack's."""

from __future__ import annotations

import json

from bench.harness import Bench, Job
from bench.programs import build


def compare(bench: Bench, name: str, size: int) -> None:
    plain, probed = build(bench, name, "native", "optimized")
    data = bench.path("heaptrack")
    native = Job([plain, size])
    ours = bench.record([probed, size], "--heap")
    lean = bench.record([probed, size], "--heap", "--lean")
    theirs = Job(["heaptrack", "-o", data / "run", plain, size], output=data)
    bench.in_turn(native, ours, lean, theirs)

    heap = json.loads(bench.run("instprof", "heap", "--json", "--limit", 1, str(ours.output)))
    bench.heading(f"{name} {size}, optimized probes: {heap['allocations']:,} allocations")
    for label, job in [("--heap", ours), ("--heap --lean", lean), ("heaptrack", theirs)]:
        bench.figure(f"{label}: cost over native", job.seconds / native.seconds, "x",
                     note=f"{job.seconds:.3f} s")
    bench.figure("--heap: cost against heaptrack", ours.seconds / theirs.seconds, "x", at_most=1)


def run(bench: Bench) -> None:
    compare(bench, "json", 100)
    compare(bench, "script", 10)
