"""Drives programs/steps.c, which the tests of recording share."""

from __future__ import annotations

import contextlib
import struct
import subprocess
from pathlib import Path
from typing import Any, Iterator

from support import Box, Report, Word

SOURCE = Path(__file__).parent / "programs" / "steps.c"


def build(box: Box) -> Path:
    return box.compile(SOURCE, "-pthread", name="steps")


class Running:
    """The program, or `record` around it, started with a pipe to its input."""

    def __init__(self, process: subprocess.Popen[Any], profile: Path) -> None:
        self.process, self.profile = process, profile

    def arrive(self) -> int:
        """Wait until the program is at its next `meet` or `race`. Returns its pid."""
        line = self.process.stdout.readline()
        assert line.startswith("at "), line + self.process.stderr.read()
        return int(line.split()[-1])

    def proceed(self) -> None:
        self.process.stdin.write("\n")
        self.process.stdin.flush()

    def finish(self, status: int = 0) -> tuple[str, str]:
        """Let it run to the end. Returns the rest of its output, and its errors."""
        self.process.stdin.close()
        out, err = self.process.stdout.read(), self.process.stderr.read()
        code = self.process.wait()
        assert (128 - code if code < 0 else code) == status, err
        return out, err


@contextlib.contextmanager
def start(box: Box, program: Path, steps: str, *flags: Word, launcher: str = "record",
          profile: Path | None = None, **options: Any) -> Iterator[Running]:
    profile = profile or box.unused("profile")
    if launcher == "record":
        prefix, env = ["instprof", "record", *flags, "-o", profile, "--"], {}
    else:
        prefix = []
        env = {"INSTPROF_OUTPUT": profile, "INSTPROF_OPTIONS": " ".join(map(str, flags))}
    with box.start(*prefix, program, *steps.split(), env=env, stdin=subprocess.PIPE,
                   **options) as process:
        yield Running(process, profile)


def tally(box: Box) -> dict[str, int]:
    """The calls that the `race` step saw itself make."""
    counts = struct.unpack("16q", (box.path / "tally").read_bytes())
    return {"tick": counts[0], "tock": counts[8]}


def assert_matches_tally(box: Box, report: Report, context: object = "") -> None:
    """A call is recorded just before it counts itself, so each thread may be one ahead."""
    for name, made in tally(box).items():
        assert made <= report.calls(name) <= made + 1, (name, context)
    assert report["lost_calls"] == 0, context


def disk_bytes(profile: Path) -> int:
    total = 0
    for file in profile.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            total += file.stat().st_size
    return total
