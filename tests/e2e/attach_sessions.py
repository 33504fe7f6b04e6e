"""What the tests of `attach` share: a running program, and recordings of it."""

import contextlib
import os
import signal
from pathlib import Path

import pytest
from attaching import FLAGS, SOURCE, SelfChecking
from support import BIN, wait_until


def build_native(box):
    """Skips the test where nothing may be attached to."""
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if yama.exists() and int(yama.read_text()) > (2 if os.geteuid() == 0 else 0):
        pytest.skip("ptrace is forbidden")
    box.run("gcc", *FLAGS, SOURCE, "-o", "native")
    return box.path / "native"


def shows_main(box, profile):
    return '"main"' in box.instprof("report", "--json", profile, status=None).stdout


@contextlib.contextmanager
def attached(box, pid, *flags, launcher=()):
    """Yields the profile once main() has its frame, and ends as Ctrl-C does."""
    profile = box.unused("profile")
    with box.start(*launcher, BIN / "instprof", "attach", "-o", profile, *flags, pid) as attach:
        def has_main():
            assert attach.poll() is None, attach.stderr.read()
            return shows_main(box, profile)
        wait_until(has_main, "the attach")
        yield profile
        attach.send_signal(signal.SIGINT)
        assert (attach.wait(), attach.stderr.read()) == (0, "")


class Running(SelfChecking):
    def __init__(self, box, process):
        super().__init__(process)
        self.box = box

    def attach(self, *flags, duration="20ms"):
        profile = self.box.unused("profile")
        done = self.box.instprof("attach", "--duration", duration, "-o", profile, *flags, self.pid)
        assert not done.stderr
        return profile

    def attached(self, *flags, **options):
        return attached(self.box, self.pid, *flags, **options)

    def finish(self):
        assert self.process.communicate("") == ("", "") and self.process.returncode == 0


@contextlib.contextmanager
def running(box, *command, **options):
    with box.start(*command, stdin=-1, **options) as process:
        yield Running(box, process)


def check_rounds(report, rounds):
    assert report.edge("main", "answer") == 1
    assert report.edge("answer", "one_round") == report.calls("one_round") == rounds
    assert report.edge("one_round", "halve") == 100 * rounds
    assert report.edge("mix_again", "mix") == report.calls("mix_again") > 100 * rounds
