"""The size of the HTML report of a real interpreter, and how long it takes to open."""

from __future__ import annotations

import statistics

from bench.harness import Bench, Job
from bench.programs import build, call_count
from browser import start_browser


def run(bench: Bench) -> None:
    program, = build(bench, "script", "source")
    recording = bench.once(bench.record([program, 10]))
    page = bench.folder / "report.html"
    exporting = ["instprof", "export", "--format", "html", "-o", str(page), str(recording.output)]
    export, = bench.in_turn(Job(exporting))

    bench.heading(f"script 10 as HTML: {call_count(bench.report(recording)):,} calls")
    bench.figure("size", page.stat().st_size / 1e6, "MB", at_most=10)
    bench.figure("export", export.seconds, "s")
    bench.figure("memory of the export", bench.peak_megabytes(Job(exporting)), "MB")
    openings = []
    for _ in range(bench.runs):
        # A new browser each time, so that nothing is cached or compiled already.
        with start_browser() as browser:
            openings.append(browser.open(page) / 1e3)
    bench.figure("opening in Chromium, until drawn", statistics.median(openings), "s", at_most=2)
