"""Whatever goes wrong around a recording, the program is unharmed and no call is misreported."""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
import stepping
from stepping import assert_matches_tally, start
from support import Box, need, wait_until

NOBODY = 65534
MANY = 3_000_000
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")


@pytest.fixture(scope="module")
def steps(module_box):
    return stepping.build(module_box)


@pytest.fixture
def open_box():
    """A folder that another user can reach."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Box(Path(folder))


def assert_unharmed(run):
    out, err = run.finish(7)
    assert out == "done\n"
    assert len(err.splitlines()) == 1 and err.startswith("instprof:"), err


def assert_losses_counted(report, made):
    """Every call is either in the profile or counted as lost; a few are not calls of `leaf`."""
    assert not report["complete"] and report["lost_calls"] > 0
    assert made <= report.calls("leaf") + report["lost_calls"] <= made + 20


def prefix_of(launcher, profile):
    return (f"instprof record -o {profile}" if launcher == "record"
            else f"env INSTPROF_OUTPUT={profile}")


def on_small_disk(box, size, script):
    """Run a script with a file system of that size at `disk`, then copy its files to `saved`."""
    need("unshare")
    (box.path / "disk").mkdir()
    mount = f"mount -t tmpfs -o size={size} none disk"
    if box.run("unshare", "-rm", "sh", "-c", mount, status=None).returncode:
        pytest.skip("cannot mount a small file system")
    return box.run("unshare", "-rm", "sh", "-c",
                   f"{mount}; {script}; status=$?; cp -r disk saved; exit $status", status=7)


def test_disk_fills_up(box, steps, launcher):
    fill = "(read line; cat /dev/zero >disk/filler 2>/dev/null; echo >&3; cat) <out 3>in &"
    program = f"{steps} calls 300000 meet 1 calls {MANY} thread 10 forks 2 exit 7"
    done = on_small_disk(box, "200m", f"""mkfifo in out; {fill}
        {prefix_of(launcher, 'disk/p')} {program} >out <in; s=$?
        wait; rm disk/filler; (exit $s)""")
    assert done.stdout == "done\n" and len(done.stderr.splitlines()) == 1, done.stderr
    report = box.report("saved/p")
    assert report.calls("leaf") >= 300_000
    assert_losses_counted(report, 300_000 + MANY + 30)


@pytest.mark.parametrize("size", ["4k", "16k", "64k", "512k"])
def test_disk_is_full_from_the_start(box, steps, size):
    done = on_small_disk(box, size, f"{prefix_of('direct', 'disk/p')} {steps} calls {MANY} exit 7")
    assert done.stdout == "done\n" and len(done.stderr.splitlines()) == 1, done.stderr


def test_program_limits_its_file_size(box, steps, launcher):
    script = f"calls 10 file-size 1000 calls {MANY} thread 10 exit 7"
    with start(box, steps, script, launcher=launcher) as run:
        assert_unharmed(run)
    assert_losses_counted(box.report(run.profile), MANY + 20)


@pytest.mark.parametrize("blocks", [0, 20, 3000])
def test_file_size_is_limited_from_the_start(box, steps, launcher, blocks):
    line = f"ulimit -f {blocks}; {prefix_of(launcher, 'p')} {steps} calls {4 * MANY} exit 7"
    if launcher == "record" and blocks == 0:
        assert "too large" in box.shell(line, status=125).stderr
        return
    done = box.shell(line, status=7)
    assert done.stdout == "done\n" and len(done.stderr.splitlines()) <= 1, done.stderr
    if blocks == 20:
        assert "calls were lost" in box.instprof("report", "p", status=None).stderr
    elif blocks:
        report = box.report("p")
        assert report["complete"] == (report.calls("leaf") == 4 * MANY) == (done.stderr == "")


def test_folder_is_read_only(open_box, steps):
    shutil.copy(steps, open_box.path)
    open_box.path.chmod(0o555)
    user = {"user": NOBODY} if os.geteuid() == 0 else {}
    done = open_box.run("./steps", "calls", 300_000, "exit", 7, status=7, **user)
    assert done.stdout == "done\n" and len(done.stderr.splitlines()) == 1
    assert "instprof.data" in done.stderr


@pytest.mark.parametrize("launcher, flags", [("direct", []), ("record", []),
                                             ("record", ["--summary"])])
def test_folder_is_deleted(box, steps, launcher, flags):
    script = f"calls 10 meet 1 calls {MANY} thread 10 forks 2 exit 7"
    with start(box, steps, script, *flags, launcher=launcher) as run:
        run.arrive()
        run.profile.rename("{}.gone".format(run.profile))
        shutil.rmtree(f"{run.profile}.gone")
        assert_unharmed(run)


def test_no_free_descriptor(box, steps):
    with start(box, steps, f"calls 10 no-descriptors 20 calls {MANY} thread 10 exit 7",
               launcher="direct") as run:
        assert_unharmed(run)
    assert_losses_counted(box.report(run.profile), MANY + 20)


@needs_root
def test_privileges_are_dropped(box, steps):
    with start(box, steps, f"calls 10 user {NOBODY} calls {MANY} thread 10 forks 2 exit 7",
               launcher="direct") as run:
        assert_unharmed(run)
    assert_losses_counted(box.report(run.profile), MANY + 40)


@pytest.mark.parametrize("fault", ["no-descriptors 20",
                                   pytest.param(f"user {NOBODY}", marks=needs_root)])
def test_collector_writes_what_the_program_cannot(box, steps, fault):
    """Whether it keeps up depends on the machine's load. Either way the figures add up."""
    with start(box, steps, f"calls 10 {fault} calls {MANY} exit 7") as run:
        out, err = run.finish(7)
    report = box.report(run.profile)
    assert out == "done\n" and len(err.splitlines()) <= 1
    if report["complete"]:
        assert report.calls("leaf") == MANY + 10
    else:
        assert_losses_counted(report, MANY + 10)


def test_max_size(box, steps, launcher):
    with start(box, steps, f"calls {MANY} exit 7", "--max-size=200K", launcher=launcher) as run:
        out, err = run.finish(7)
    assert out == "done\n" and len(err.splitlines()) == 1 and "--max-size" in err
    assert sum(f.stat().st_size for f in run.profile.glob("*.chunks")) < 400 << 10
    report = box.report(run.profile)
    assert report.calls("leaf") > 0
    assert_losses_counted(report, MANY)


def random_moment(generator, flags):
    """Under --summary, long enough that some moments fall after a save or in the middle of one."""
    return generator.uniform(0, 0.3 if "--summary" in flags else 0.03)


def trials(default, every):
    return pytest.mark.parametrize("seeds", [
        range(default), pytest.param(range(default, every), marks=pytest.mark.slow)],
        ids=["first", "rest"])


@trials(2, 30)
@pytest.mark.parametrize("flags", [[], ["--summary"]], ids=["events", "summary"])
@pytest.mark.parametrize("last", [signal.SIGKILL, signal.SIGSTOP, signal.SIGCONT])
def test_collector_is_stopped_or_killed(box, steps, flags, last, seeds):
    for seed in seeds:
        pauses = random.Random(seed)
        with start(box, steps, "catch 15 race 1", *flags) as run:
            program = run.arrive()
            for number in [signal.SIGSTOP, signal.SIGCONT] * 3 + [last]:
                time.sleep(random_moment(pauses, flags) / 4)
                run.process.send_signal(number)
            # The program goes on for several rings' worth, whatever became of the collector.
            before = stepping.tally(box)["tick"]
            wait_until(lambda: stepping.tally(box)["tick"] > before + 300_000)
            os.kill(program, signal.SIGTERM)
            assert run.process.stdout.readline() == "done\n"
            run.process.send_signal(signal.SIGCONT)
            run.finish(137 if last == signal.SIGKILL else 0)
        report = box.report(run.profile)
        assert report["complete"], seed
        assert_matches_tally(box, report, seed)
        shutil.rmtree(run.profile)


@trials(6, 200)
@pytest.mark.parametrize("launcher, flags", [
    ("direct", []), ("direct", ["--lean"]), ("record", []), ("record", ["--lean"]),
    ("record", ["--summary"])], ids=["direct", "direct-lean", "record", "record-lean", "summary"])
def test_sigkill_at_a_random_moment(box, steps, launcher, flags, seeds):
    for seed in seeds:
        with start(box, steps, "race 1", *flags, launcher=launcher) as run:
            program = run.arrive()
            time.sleep(random_moment(random.Random(seed), flags))
            # Every other trial takes the collector down too.
            if seed % 2:
                os.killpg(run.process.pid, signal.SIGKILL)
            else:
                os.kill(program, signal.SIGKILL)
            run.finish(137)
        assert_matches_tally(box, box.report(run.profile), seed)
        shutil.rmtree(run.profile)


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--keep=1M"]])
def test_reports_while_a_summary_replaces_the_events(box, steps, flags):
    with start(box, steps, "race 1", "--summary", *flags) as run:
        run.arrive()
        for _ in range(15):
            before = stepping.tally(box)["tick"]
            report = box.report(run.profile)
            assert report["complete"], report["warnings"]
            assert before <= report.calls("tick") <= stepping.tally(box)["tick"] + 1
        run.process.terminate()
        run.finish(143)
    assert_matches_tally(box, box.report(run.profile))


@pytest.mark.parametrize("flags", [[], ["--summary"]], ids=["events", "summary"])
@pytest.mark.parametrize("suffix", ["image", "launch"])
def test_collector_survives_a_truncated_mapping(box, steps, flags, suffix):
    with start(box, steps, "calls 500000 meet 1", *flags) as run:
        program = run.arrive()
        os.truncate(next(run.profile.glob(f"*.{suffix}")), 0)
        time.sleep(0.2)
        os.kill(program, signal.SIGKILL)
        assert "incomplete" in run.finish(137)[1]
    assert suffix in box.instprof("report", run.profile, status=None).stderr


def test_fifty_runs_at_once(box, steps, launcher):
    prefix = ["instprof", "record"] if launcher == "record" else []
    with contextlib.ExitStack() as stack:
        gate, opener = os.pipe()
        runs = [stack.enter_context(box.start("sh", "-c", 'read go; exec "$@"', "sh", *prefix,
                                              steps, "calls", 1000 + i, stdin=gate))
                for i in range(50)]
        os.close(gate)
        os.close(opener)
        assert [run.wait() for run in runs] == [0] * 50
    reports = [box.report(str(run)) for run in range(1, 51)]
    assert sorted(report.calls("leaf") for report in reports) == list(range(1000, 1050))
    assert all(report["complete"] for report in reports)


def test_running_profile_reads_and_says_so(box, steps, launcher):
    with start(box, steps, "calls 200000 meet 1", launcher=launcher) as run:
        run.arrive()
        report = box.report(run.profile)
        assert report.calls("leaf") == 200_000
        assert any("running" in warning["message"] for warning in report["warnings"])
        run.finish()


@needs_root
def test_setuid_program_writes_nothing(open_box, steps):
    if os.statvfs(open_box.path).f_flag & os.ST_NOSUID:
        pytest.skip("the file system ignores setuid")
    program = Path(shutil.copy(steps, open_box.path))
    os.chown(program, NOBODY, NOBODY)
    program.chmod(0o4755)
    for env in {}, {"INSTPROF_OUTPUT": open_box.path / "p", "INSTPROF_OPTIONS": "--nonsense"}:
        done = open_box.run(program, "calls", 300_000, env=env, stderr=subprocess.STDOUT)
        assert done.stdout == "done\n"
    assert os.listdir(open_box.path) == ["steps"]
    assert "setuid" in open_box.instprof("record", program).stderr
