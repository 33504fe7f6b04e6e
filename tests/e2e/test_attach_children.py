"""`attach` follows the children of a process, and the programs that they execute."""

import platform
import re
import shutil
import signal

import pytest
from attach_sessions import build_native, check_rounds, running, shows_main
from attaching import FLAGS, SOURCE, changed_files
from support import BIN, wait_until

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


@pytest.fixture(scope="module")
def native(module_box):
    return build_native(module_box)


def test_no_child_is_forked_while_the_loader_works_for_attach(box, native):
    for _ in range(3):
        with running(box, native, "loading-children") as program:
            program.attach(duration="1ms")
            program.goes_on()
            program.finish()


def test_it_ends_with_the_process_and_follows_its_children(box, native):
    with running(box, native, "children") as program:
        with box.start(BIN / "instprof", "attach", "-o", "p", program.pid) as attach:
            wait_until(lambda: len(list(box.path.glob("p/*.image"))) > 3)
            program.finish()
            assert attach.wait() == 0
    report = box.report("p")
    assert report["processes"][0]["exit_status"] == 0
    assert len(report["processes"]) > 3 and report.calls("one_round") > 3


@pytest.mark.parametrize("start", ["exec ./next", "./next; true"])
def test_a_program_that_is_executed_meanwhile_joins(box, native, start):
    shutil.copy(native, box.path / "next")
    with running(box, "sh", "-c", f"echo 0; read line; {start}") as program:
        with box.start(BIN / "instprof", "attach", "-o", "p", program.pid) as attach:
            wait_until(lambda: changed_files(program.pid, "sh"), "the attach")
            program.answer(0)
            wait_until(lambda: shows_main(box, "p"), "the next attach")
            program.answer(7)
            attach.send_signal(signal.SIGINT)
            assert (attach.wait(), attach.stderr.read()) == (0, "")
        report = box.report("p")
        check_rounds(report, 7)
        assert not changed_files(report["processes"][-1]["pid"], "next")
        assert "abruptly" not in box.instprof("info", "p").stdout
        program.finish()


FORKS_A_SANDBOX = r"""
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <unistd.h>
__attribute__((noinline)) int work(void) { return dprintf(1, "%d\n", getpid()) + 1; }
int main(void) {
    dprintf(1, "%d\n", unshare(CLONE_NEWPID));
    getchar();
    if (!fork() && (!fork() || !work())) pause();
    return getchar() != EOF;
}
"""


@pytest.mark.usefixtures("native")
def test_a_pid_from_a_container_leads_to_no_other_process(box):
    box.run("gcc", "-O2", box.write("prog.c", FORKS_A_SANDBOX), "-o", "prog")
    # In a container of the test's own, the shell is process 1 and has a bystander for a child.
    script = """
        mkfifo in out; sleep 100 & exec 3<>in 4<>out; ./prog <in >out & program=$!
        read line <&4; instprof attach --duration 100s -o p $program & attach=$!
        until instprof report --json p 2>/dev/null | grep -q '"main"'; do sleep 0.05; done
        echo >&3; read line <&4; sleep 0.5; kill $attach; wait $attach"""
    if box.run("unshare", "--pid", "--fork", "--mount-proc", "true", status=None).returncode:
        pytest.skip("cannot make namespaces")
    box.run("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script)
    assert {process["command"][0] for process in box.report("p")["processes"]} == {"./prog"}


def test_an_executed_program_that_is_refused_is_named(box, native):
    box.run("gcc", *FLAGS, "-static", SOURCE, "-o", "next")
    with running(box, "sh", "-c", "echo 0; read line; exec ./next") as program:
        with box.start(BIN / "instprof", "attach", "-o", "p", program.pid) as attach:
            wait_until(lambda: changed_files(program.pid, "sh"), "the attach")
            program.answer(0)
            assert attach.wait() == 0 and "(next): it is " in attach.stderr.read()
        program.finish()


FORKS_AND_WAITS = r"""
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void) {
    int status, gate[2], child = pipe(gate);
    dprintf(1, "0\n");
    getchar();
    if (!(child = fork())) return read(gate[0], &status, 1) != 1;
    dprintf(1, "%d\n", child);
    while (getchar() != EOF) continue;
    return write(gate[1], "", 1) != 1 || wait(&status) != child || status;
}
"""


@pytest.mark.usefixtures("native")
def test_a_child_that_has_reached_no_probe_is_restored_too(box):
    box.run("gcc", "-O2", box.write("prog.c", FORKS_AND_WAITS), "-o", "prog")
    with running(box, "./prog") as program:
        with program.attached():
            child = program.ask()
            assert changed_files(child, "prog") == {"prog"}
        assert not changed_files(child, "prog")
        program.finish()


FORKS_AND_DIES = r"""
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
__attribute__((noinline)) void leave(void) { _exit(0); }
int main(void) {
    dprintf(1, "0\n");
    getchar();
    if (!fork()) leave();
    wait(NULL);
    return !raise(SIGKILL);
}
"""


@pytest.mark.usefixtures("native")
def test_a_childs_underscore_exit_does_not_head_the_report(box):
    box.run("gcc", "-O2", box.write("prog.c", FORKS_AND_DIES), "-o", "prog")
    with running(box, "./prog") as program:
        with box.start(BIN / "instprof", "attach", "-o", "p", program.pid) as attach:
            wait_until(lambda: shows_main(box, "p"), "the attach")
            program.process.communicate("\n")
            attach.wait()
    head, _, rest = box.instprof("report", "p").stdout.partition("Flat profile")
    assert re.findall(r"^Process (\d+)", head, re.M) == [str(program.pid)]
    assert "\n1 child process ended by _exit or a signal" in rest
    assert re.search(r"by _exit or a signal\n.*\n +leave", box.instprof("info", "p").stdout)
