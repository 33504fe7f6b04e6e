"""Reading the profile of an MPI job with many ranks."""

from __future__ import annotations

from bench.harness import Bench, Job, size_on_disk
from bench.programs import build, call_count

CALLS_EACH = 50_000
USUAL_DESCRIPTOR_LIMIT = 1024


def job_of(bench: Bench, ranks: int) -> Job:
    """The ranks run one after another, with the variables that a launcher would give them."""
    probed, = build(bench, "calls", "source")
    loop = (f"for rank in $(seq 0 {ranks - 1}); do "
            f'PMI_JOBID=1 PMI_SIZE={ranks} PMI_RANK=$rank "$0" {CALLS_EACH}; done')
    return bench.once(bench.direct(["sh", "-c", loop, probed]))


def run(bench: Bench) -> None:
    few, many = job_of(bench, 100), job_of(bench, 1000)
    line = f'ulimit -n {USUAL_DESCRIPTOR_LIMIT}; exec instprof report --by rank "$0"'
    short, long = bench.in_turn(*(Job(["sh", "-c", line, str(job.output)]) for job in (few, many)))
    small, large = bench.report(few), bench.report(many)
    assert many.output
    bench.heading(f"1,000 ranks: {call_count(large):,} calls, "
                  f"{size_on_disk(many.output) / 1e6:.0f} MB on disk")
    bench.check("exact", large["complete"] and call_count(large) == 10 * call_count(small)
                and len({process["rank"] for process in large["processes"]}) == 1000)
    bench.figure("report: time a call, over that of 100 ranks", long.seconds / short.seconds / 10,
                 "x", at_most=1.2, note=f"{short.seconds:.2f} and {long.seconds:.2f} s")
    bench.figure("report: memory", bench.peak_megabytes(long), "MB")
