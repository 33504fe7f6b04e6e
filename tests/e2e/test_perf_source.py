"""The collector's samples: perf's, and its looks at blocked threads."""

import os
import shutil
import signal
import struct

import pytest

from support import BIN, ROOT, cpu_ns, wait_until

PROGRAMS = ROOT / "tests" / "programs"
LEAN = ["--lean"]


@pytest.fixture(scope="module")
def sampled(module_box):
    return module_box.compile(PROGRAMS / "sampled.c", "-O2", "-g", "-pthread", probes="optimized")


@pytest.fixture(scope="module")
def program(module_box, sampled):
    """The same, where perf is allowed."""
    sampling = module_box.report(module_box.record(sampled, flags=LEAN))["sampling"]
    if sampling["hint"]:
        pytest.skip(f"perf_event_open is refused: {sampling['hint']}")
    return sampled


@pytest.fixture(scope="module")
def can_look(module_box):
    with module_box.start("sleep", 100) as child:
        try:
            with open(f"/proc/{child.pid}/syscall", "rb") as state:
                state.read()
        except OSError:
            pytest.skip("ptrace is forbidden")


def check_shares(report, cpu_ms):
    """heavy() has three quarters of the time, and work() next to none."""
    assert report["sampling"]["source"] == "perf"
    heavy, light = report.function("heavy"), report.function("light")
    assert not heavy["timed"] and not light["timed"]
    assert 0.6 < cpu_ns(heavy) / (cpu_ns(heavy) + cpu_ns(light)) < 0.88
    assert cpu_ns(heavy) + cpu_ns(light) > 0.6 * cpu_ms * 1e6
    assert not {"module-missing", "no-symbols", "damaged"} & set(report.warning_codes())


def sampled_ms(report):
    return report["sampling"]["samples"] * report["sampling"]["period_ns"] / 1e6


@pytest.mark.parametrize("scene, under, cpu_ms", [
    ("work", "main", 150), ("threads", "in_thread", 450), ("fork", "in_child", 150),
    ("exec", "main", 300), ("killed", "main", 150), ("handler", "in_handler", 150),
    ("fiber", "in_fiber", 150)])
def test_counted_functions_get_their_time(box, program, scene, under, cpu_ms):
    report = box.report(box.record(program, scene, flags=LEAN, status=None))
    check_shares(report, cpu_ms)
    assert cpu_ns(report.function(under), "inclusive") > 0.6 * cpu_ms * 1e6


def test_programs_without_probes_pass_the_events_on(box, program):
    spin = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"
    report = box.report(box.record("sh", "-c", f"{spin}; {program}; true", flags=LEAN))
    check_shares(report, 150)
    assert not [code for code in report["unprobed"] if code["module"] in ("sh", "dash")]


def test_a_program_that_deletes_its_file(box, program):
    copy = shutil.copy(program, box.path)
    check_shares(box.report(box.record(copy, "deleted", flags=LEAN)), 150)


def test_the_rate_falls_in_inherited_events_unless_it_is_fixed(box, program):
    falling = box.report(box.record("sh", "-c", f"{program} work 700; true", flags=LEAN))
    assert falling["sampling"]["period_ns"] > 320_000
    assert 500 < sampled_ms(falling)
    fixed = box.report(box.record(program, flags=["--lean", "--sample-rate", 500]))
    assert 1_800_000 < fixed["sampling"]["period_ns"] < 2_200_000


def test_a_window_has_its_own_samples(box, program):
    profile = box.record(program, "work", 300, flags=LEAN)
    whole = box.report(profile)
    middle = f"{whole['duration_ns'] // 2}ns"
    halves = [box.report(edge, middle, profile)["sampling"] for edge in ("--from", "--to")]
    assert sum(half["samples"] for half in halves) == whole["sampling"]["samples"]


def test_a_summary_takes_each_sample_once_and_drops_it(box, program):
    flags = ["--lean", "--sample-rate", 2000, "--summary"]
    profile = box.record(program, "threads", flags=flags)
    check_shares(box.report(profile), 450)
    assert not list(profile.glob("*.chunks"))

    kept = box.record(program, "threads", flags=[*flags, "--keep", "100M"])
    summarized = box.report(kept)["sampling"]["samples"]
    (kept / "summary").unlink()
    assert box.report(kept)["sampling"]["samples"] == summarized


def live_samples(box, profile):
    if box.instprof("report", profile, status=None).returncode:
        return 0
    return (box.report(profile)["sampling"] or {"samples": 0})["samples"]


@pytest.mark.parametrize("flags", [[], ["--summary"]])
def test_live_reports_and_a_killed_collector(box, program, flags):
    profile = box.path / "live"
    with box.start(BIN / "instprof", "record", "--lean", *flags, "-o", profile, program,
                   "endless") as collector:
        wait_until(lambda: live_samples(box, profile) > 600, "samples")
        check_shares(box.report(profile), 100)
        os.killpg(collector.pid, signal.SIGKILL)
        collector.wait()
    wait_until(lambda: "running" not in box.report(profile).warning_codes(), "the end")
    report = box.report(profile)
    assert report["sampling"]["samples"] > 600
    assert "samples-lost" in report.warning_codes()


@pytest.mark.parametrize("next_on", [min, max], ids=["same ring", "another ring"])
def test_samples_that_a_stopped_collector_loses_are_told_of(box, program, next_on):
    # Each processor has a ring, and the kernel tells of a loss only in one that is used again.
    cpus = os.sched_getaffinity(0)
    line = (f"kill -STOP $PPID; taskset -c {min(cpus)} {program} work 300; kill -CONT $PPID;"
            f"sleep 0.3; {program}")
    profile = box.record("taskset", "-c", next_on(cpus), "sh", "-c", line, flags=LEAN)
    assert "samples-lost" in box.report(profile).warning_codes()


def test_a_pause_has_no_samples(box, program):
    profile = box.record(program, flags=["--lean", "--paused"])
    assert not list(profile.glob("*.places"))


def test_libraries_are_named(box, program):
    profile = box.record(program, "library", flags=LEAN)
    report = box.report(profile)
    hottest = max(report["unprobed"], key=lambda code: code["self_ns"])
    assert hottest["module"] == "libc.so.6"
    assert hottest["callers"][0]["id"] == report.function("fills")["id"]

    box.instprof("record", "--force", "-o", profile, program, "nothing")
    assert not list(profile.glob("*.places"))


def test_a_library_without_probes_keeps_its_names_when_it_is_gone(box, program):
    box.write("spin.c", "void spin(void) { for (volatile int i = 0; i < 50000000; i++); }")
    box.run("gcc", "-shared", "-fPIC", "spin.c", "-o", "libspin.so")
    caller = box.compile("void spin(void); int main(void) { spin(); }", "-L.", "-lspin",
                         f"-Wl,-rpath,{box.path}")
    profile = box.record(caller, flags=["--sample"])
    (box.path / "libspin.so").unlink()
    assert max(box.report(profile)["unprobed"], key=lambda code: code["self_ns"])["name"] == "spin"


def test_a_damaged_unwind_table_is_not_followed(box, program):
    """The loader never reads it, so such a library runs."""
    box.write("spin.c", "void spin(void) { for (volatile int i = 0; i < 50000000; i++); }")
    box.run("gcc", "-shared", "-fPIC", "spin.c", "-o", "libspin.so")
    content = bytearray((box.path / "libspin.so").read_bytes())
    table = content.index(b"\x01\x1b\x03\x3b")
    for entry in range(struct.unpack_from("<I", content, table + 8)[0]):
        struct.pack_into("<i", content, table + 16 + 8 * entry, 0x7000_0000)
    box.write("libspin.so", bytes(content))
    caller = box.compile("void spin(void); int main(void) { spin(); }", "-L.", "-lspin",
                         f"-Wl,-rpath,{box.path}")
    report = box.report(box.record(caller, flags=["--sample"]))
    assert max(report["unprobed"], key=lambda code: code["self_ns"])["name"] == "spin"


def test_a_refusal_says_how_to_get_perf(box, sampled, refuse_perf):
    profile = box.path / "refused"
    result = box.run(refuse_perf, "instprof", "record", "--lean", "-o", profile, sampled, "waits")
    assert "perf" not in result.stderr.replace(str(box.path), "")
    sampling = box.report(profile)["sampling"]
    assert sampling["source"] == "timer"
    assert "docker run" in sampling["hint"]


@pytest.mark.usefixtures("can_look")
@pytest.mark.parametrize("refused", [False, True])
@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_a_wait_belongs_to_the_counted_function_that_blocked(box, refuse_perf, refused, flag):
    waiter = box.compile(PROGRAMS / "sampled.c", "-O2", flag, "-pthread", probes="optimized")
    profile = box.path / "waits"
    box.run(*[refuse_perf] * refused, "instprof", "record", "--lean", "-o", profile, waiter,
            "waits")
    report = box.report(profile)
    sleeper = report.function("rarely_sleeps")
    assert sleeper["exclusive_off_cpu_ns"] > 300e6
    assert report.edges("main", "rarely_sleeps")[0]["inclusive_ns"] > 300e6
