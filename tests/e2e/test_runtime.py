"""What a program can see of the runtime, the fallback clock, and the correction of times."""

import pytest

BUSY = """
#include <unistd.h>
static volatile long sink;
__attribute__((noinline)) void leaf(void) { sink++; }
__attribute__((noinline)) void busy(void) { for (int i = 0; i < 300000; i++) leaf(); }
__attribute__((noinline)) void nap(void) { usleep(30000); }
"""


def test_process_looks_as_it_does_without_instprof(box, launcher):
    source = box.write("looks.c", BUSY + r"""
        #include <dirent.h>
        #include <stdio.h>
        #include <string.h>
        int main(void)
        {
            busy();
            DIR *descriptors = opendir("/proc/self/fd");
            for (struct dirent *entry; (entry = readdir(descriptors));)
                dprintf(1, "%s\n", entry->d_name);
            FILE *status = fopen("/proc/self/status", "r");
            for (char line[256]; fgets(line, sizeof line, status);)
                if (!strncmp(line, "Threads", 7) || (!strncmp(line, "Sig", 3) && line[3] != 'Q'))
                    dprintf(1, "%s", line);
        }""")
    box.run("gcc", source, "-o", "native")
    command = [box.compile(source)]
    if launcher == "record":
        command = ["instprof", "record", "--", *command]
    assert box.run(*command).stdout == box.run("./native").stdout


def test_monotonic_clock(box, launcher):
    program = box.compile(BUSY + "int main(void) { busy(); nap(); }")
    report = box.report(getattr(box, launcher)(program, flags=["--clock=monotonic"]))
    assert report.edge("busy", "leaf") == 300000
    assert report.function("nap")["exclusive_ns"] >= 29e6


@pytest.mark.parametrize("probes", ["source", "optimized"])
def test_probe_cost_is_taken_out_and_times_add_up(box, probes):
    profile = box.direct(box.compile(BUSY + "int main(void) { busy(); nap(); }", "-O2",
                                     probes=probes))
    corrected, raw = box.report(profile), box.report("--raw", profile)
    for report in corrected, raw:
        total = sum(f["exclusive_ns"] for f in report["functions"])
        assert total == pytest.approx(report.function("main")["inclusive_ns"], abs=10)

    def on_cpu(report):
        leaf = report.function("leaf")
        return leaf["exclusive_ns"] - leaf["exclusive_off_cpu_ns"]

    assert 0 <= on_cpu(corrected) < on_cpu(raw)
    assert corrected.function("nap")["exclusive_ns"] >= 29e6


def test_bad_options_are_named_and_the_run_goes_on(box):
    program = box.compile(BUSY + "int main(void) { busy(); }")
    options = "--leen --summary --max-size lots --exclude 'le*'"
    lines = box.run(program, env={"INSTPROF_OPTIONS": options}).stderr.splitlines()
    assert len(lines) == 3
    assert "--leen" in lines[0] and "no such option" in lines[0]
    assert "--summary" in lines[1] and "instprof record" in lines[1]
    assert "--max-size lots" in lines[2] and "expected a size" in lines[2]
    assert box.report().names() == ["busy", "main"]


def test_off_creates_nothing(box):
    program = box.compile(BUSY + "int main(void) { busy(); }")
    box.run(program, env={"INSTPROF_OPTIONS": "--off"})
    assert not (box.path / "instprof.data").exists()
