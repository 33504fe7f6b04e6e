"""Start and exit, a second thread, and the memory that each thread takes."""

from __future__ import annotations

from bench.harness import Bench, Job
from bench.programs import build

CALLS = 20_000_000
LIVE_THREADS = 200


def start_and_exit(bench: Bench) -> None:
    plain, probed = build(bench, "empty", "native", "source")
    # As a user runs it: each run makes the next profile in instprof.data.
    bench.run(probed)
    native, direct = bench.in_turn(Job([plain]), Job([probed]), runs=15 * bench.runs)
    bench.heading("empty: 1 call")
    bench.figure("start and exit, more than native", (direct.seconds - native.seconds) * 1e3, "ms",
                 at_most=3, note=f"{native.seconds * 1e3:.2f} ms native")


def second_thread(bench: Bench) -> None:
    floored, probed = build(bench, "calls", "floor", "source")
    one, two, floor_one, floor_two = bench.in_turn(
        bench.direct([probed, CALLS, 1]), bench.direct([probed, CALLS, 2]),
        Job([floored, CALLS, 1]), Job([floored, CALLS, 2]))
    bench.heading(f"calls {CALLS}, run directly: {CALLS:,} calls a thread")
    bench.figure("2 threads, over 1 thread's time", two.seconds / one.seconds, "x", at_most=1.2,
                 note=f"{two.seconds:.3f} s; the floor's ratio is "
                 f"{floor_two.seconds / floor_one.seconds:.2f}")


def thread_memory(bench: Bench) -> None:
    plain, probed = build(bench, "crowd", "native", "source")
    calls = 300_000  # Enough to go round a ring several times.
    few, many = (bench.peak_megabytes(bench.direct([probed, "live", threads, calls]))
                 - bench.peak_megabytes(Job([plain, "live", threads, calls]))
                 for threads in (1, LIVE_THREADS))
    bench.heading(f"crowd live {LIVE_THREADS}, run directly: {calls:,} calls a thread")
    bench.figure("memory for each live thread", (many - few) / (LIVE_THREADS - 1) * 1e6 / 2**20,
                 "MiB", at_most=2, note=f"{few:.1f} MB more than native with one")


def run(bench: Bench) -> None:
    start_and_exit(bench)
    second_thread(bench)
    thread_memory(bench)
