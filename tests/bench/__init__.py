"""The benchmarks of `./dev bench`: each bench_NAME.py has a docstring and run(bench)."""
