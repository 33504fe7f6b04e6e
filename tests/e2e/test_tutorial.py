"""Runs the tutorial's commands as written, and checks what it tells the student to notice.

Claims about time are checked in CPU time where they can be, so that a loaded machine keeps them."""

import re

import pytest

from support import ROOT, need

TUTORIAL = (ROOT / "docs/tutorial.md").read_text()
LESSONS = re.findall(r"^## \d+\. .*?```sh\n(.*?)```", TUTORIAL, re.MULTILINE | re.DOTALL)


@pytest.fixture
def lesson(box):
    """Runs the lesson on a sample. Returns what the student sees, and the run's report."""
    def run(sample, **variables):
        (box.path / "samples").symlink_to(ROOT / "samples")
        command, = [command for command in LESSONS if f"samples/{sample}" in command]
        return box.shell(command, env=variables).stdout, box.report()
    return run


def cpu(totals, kind="inclusive"):
    return totals[f"{kind}_ns"] - totals[f"{kind}_off_cpu_ns"]


def test_every_sample_has_a_lesson_and_a_test():
    samples = {file.name for file in (ROOT / "samples").iterdir()} - {"demo.c"}
    assert {re.search(r"samples/(\S+)", command)[1] for command in LESSONS} == samples
    with open(__file__) as tests:
        assert set(re.findall(r'= lesson\(\s*"(\S+?)"', tests.read())) == samples


def test_inclusive_and_exclusive(lesson):
    shown, report = lesson("inclusive.c")
    assert re.search(r"<spontaneous>\n.* main", shown)
    assert re.search(r"9/10 +make_salad", shown) and re.search(r"1/10 +make_soup", shown)
    main, dinner, chop, simmer, soup, salad = map(report.function, [
        "main", "make_dinner", "chop", "simmer", "make_soup", "make_salad"])
    assert cpu(dinner) > 0.9 * cpu(main) and cpu(dinner, "exclusive") < 0.05 * cpu(main)
    assert cpu(chop, "exclusive") > 0.9 * cpu(main)
    assert cpu(soup) > 2 * cpu(salad)
    assert simmer["exclusive_off_cpu_ns"] > 0.8 * simmer["exclusive_ns"]


def test_recursion_and_memoisation(lesson):
    shown, report = lesson("fibonacci.c")
    assert "fib(30) = 832040 = 832040" in shown
    assert re.search(r" 2,692,537 .* fib_naive", shown) and re.search(r" 59 .* fib_memo", shown)
    assert re.search(r" 1\+58 +fib_memo", shown)
    assert report.function("fib_naive")["inclusive_ns"] <= report.function("main")["inclusive_ns"]


def test_growth_of_sorting(lesson):
    shown, _ = lesson("sorting.c")
    assert re.search(r"insertion_sort: .*\n +calls inside +n\^2 ", shown)
    assert re.search(r"merge_sort: .*\n +calls inside +n log n ", shown)
    insertion, merge = map(int, re.findall(r"^ +16 +5 +mean (\d+)", shown, re.MULTILINE))
    assert 0.75 < insertion / merge < 1.33


def test_contended_database(lesson, box):
    shown, report = lesson("database.c")
    put = report.function("kv_put")
    assert put["exclusive_off_cpu_ns"] > 0.5 * put["exclusive_ns"]
    assert re.search(r"\nWaiting.*\n.*\n.* kv_put", shown)
    first_line = box.instprof("locks").stdout.splitlines()[0]
    assert re.search("client.* waited .* for table_lock in kv_put, "
                     "while checkpoint > write_snapshot held it", first_line)
    assert re.search(r"Idle waiting.*\n.*\n.*join in main", shown)


def test_leak(lesson):
    shown, _ = lesson("leak.c")
    assert re.search(r"by function\n.*\n +1,000 .* 0 B .* read_line", shown)
    assert re.search(r"\nNever freed: .* in 100 blocks, all from copy_name", shown)
    assert shown.index("Never freed, by path") < shown.index("Flat profile")
    leaks = shown[shown.index("Never freed, by path"):].split("\n\n")[0]
    assert re.findall(r"copy_name.*", leaks) == ["copy_name < check_user < main"]


def test_one_slow_request(lesson):
    shown, report = lesson("slow_request.c")
    request = report.function("handle_request")
    assert request["calls"] == 1_000_000 and request["max_ns"] > 450e6
    assert request["inclusive_ns"] / request["calls"] < 100e3
    assert re.search(r'handle_request +"/item/765432"(.|\n)*off the CPU(.|\n)*spent in\n.*remember',
                     shown)
    assert re.search(r"1/1 +flush_cache", shown)


def test_exceptions(lesson):
    shown, report = lesson("exceptions.cpp")
    assert "skipped 5000 and 5000 fields" in shown
    assert report.calls("parse_or_throw") == report.calls("parse_or_fail") == 20_000
    assert report.edge("parse_or_throw", "reject") == 5000
    assert report.edge("with_exceptions", "skip_field") == 5000
    assert cpu(report.function("with_exceptions")) > 2 * cpu(report.function("with_error_codes"))


def test_mpi_imbalance(lesson, box):
    need("mpicc", "mpirun", "ompi_info")
    shown, report = lesson(
        "imbalance.c", OMPI_ALLOW_RUN_AS_ROOT=1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1, TMPDIR=box.path,
        # Over shared memory, with the launcher's own traffic on the loopback interface.
        OMPI_MCA_pml="ob1", OMPI_MCA_btl="self,vader", OMPI_MCA_oob_tcp_if_include="lo")
    assert sorted(process["rank"] for process in report["processes"]) == [0, 1, 2, 3]
    # By the wall clock, the tests that run beside this one can hold up any rank.
    by_cpu = box.instprof("report", "--by", "rank", "--time", "cpu").stdout
    assert re.search(r"Straggler: rank 3, .* in count_triangles", by_cpu)
    assert re.search(r" 0  add_up$", shown, re.MULTILINE)


def test_counting_and_sampling(lesson):
    shown, report = lesson("tiny_calls.c")
    assert "the same answer" in shown and "samples" in shown
    assert report.function("one_step")["exclusive_margin_ns"] > 0
    assert report.calls("one_step") == 10_000_000 and not report.function("one_step")["timed"]
    assert 0.3 < cpu(report.function("in_many_calls")) / cpu(report.function("in_one_call")) < 3


def test_arguments(lesson):
    shown, report = lesson("lookups.c")
    assert report.calls("price_of") == 1000
    assert {item: int(calls) for calls, item in re.findall(
        r'% +\S+ \w?s +(\d+) .* "(\w+)"$', shown, re.MULTILINE)} == {
            "tea": 899, "bread": 100, "chese": 1}
    failed, = re.findall(r"price_of\(.*", shown)
    assert f"`{failed}`" in TUTORIAL
