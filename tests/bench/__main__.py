"""Measure instprof's speed, size and accuracy, beside other profilers and its own targets."""

import argparse
import importlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.harness import BUILD, Bench


def main() -> int:
    modules = {file.stem.removeprefix("bench_"): importlib.import_module(f"bench.{file.stem}")
               for file in sorted(Path(__file__).parent.glob("bench_*.py"))}
    titles = {name: (module.__doc__ or "").split("\n")[0] for name, module in modules.items()}
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    parser.add_argument("--list", action="store_true", help="name the benchmarks")
    parser.add_argument("--runs", type=int, default=7, help="runs for each median (default: 7)")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in modules]:
        parser.error(f"no benchmark '{unknown[0]}'; there are {', '.join(modules)}")
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    if args.list:
        print("\n".join(f"{name:12}{title}" for name, title in titles.items()))
        return 0

    verdicts = []
    for name in args.names or modules:
        print(f"\n== {name}: {titles[name]}", flush=True)
        start = time.monotonic()
        # Beside the build, since /tmp may be in memory, which would flatter those who write much.
        with tempfile.TemporaryDirectory(prefix="bench-", dir=BUILD) as folder:
            bench = Bench(Path(folder), args.runs)
            try:
                modules[name].run(bench)
            except subprocess.CalledProcessError as failure:
                print(f"{failure}\n{failure.stderr}")
                bench.verdicts.append(False)
            verdicts += bench.verdicts
        print(f"({name} took {time.monotonic() - start:.0f} s)")
    print(f"\n{verdicts.count(True)} targets met, {verdicts.count(False)} missed")
    return 0 if all(verdicts) else 1


sys.exit(main())
