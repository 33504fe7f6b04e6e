"""What end-to-end tests share: a scratch folder to build, run and report in.

    def test_counts(box):
        program = box.compile("void f(void) {} int main(void) { f(); f(); }")
        report = box.report(box.record(program))
        assert report.calls("f") == report.edge("main", "f") == 2
"""

from __future__ import annotations

import contextlib
import json
import os
import pty
import shutil
import signal
import subprocess
import termios
import time
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Optional, Sequence, TypeVar, Union

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("INSTPROF_TEST_BUILD", ROOT / "build")).resolve()
BIN = BUILD / "bin"
CXX_FOR = {"gcc": "g++", "clang": "clang++", "clang-19": "clang++-19"}
# Only there to end a hang, so far above what a loaded machine needs.
TIME_LIMIT_S = 300

Json = dict[str, Any]
Word = Union[str, Path, int]
Variables = Optional[Mapping[str, Word]]
T = TypeVar("T")


def need(*tools: str) -> None:
    """Skip the test unless all these programs are installed."""
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


def perf_counts(event: str) -> bool:
    done = subprocess.run(["perf", "stat", "-x,", "-e", event, "true"], capture_output=True,
                          text=True, check=False)
    return done.returncode == 0 and done.stderr[:1].isdigit()


def need_perf() -> None:
    need("perf")
    if not perf_counts("page-faults"):
        pytest.skip("perf_event_open is refused")


def wait_until(condition: Callable[[], T], what: str = "the condition") -> T:
    """Poll until condition returns something true, and return that."""
    deadline = time.monotonic() + TIME_LIMIT_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


class Report(Json):
    """The document of `instprof report --json`. A pattern is `name` or `name@file.c`."""

    def matching(self, pattern: str) -> list[Json]:
        name, _, file = pattern.partition("@")
        return [f for f in self["functions"]
                if f["name"] == name and (not file or Path(f["file"] or "").name == file)]

    def function(self, pattern: str) -> Json:
        found = self.matching(pattern)
        assert len(found) == 1, f"{len(found)} functions match {pattern} in {self.names()[:50]}"
        return found[0]

    def names(self) -> list[str]:
        return sorted(f["name"] for f in self["functions"])

    def calls(self, pattern: str) -> int:
        return sum(f["calls"] for f in self.matching(pattern))

    def edges(self, caller: str, callee: str) -> list[Json]:
        callers, callees = ({f["id"] for f in self.matching(end)} for end in (caller, callee))
        return [e for e in self["edges"] if e["caller"] in callers and e["callee"] in callees]

    def edge(self, caller: str, callee: str) -> int:
        """The calls on an edge; 0 when there is none."""
        return sum(e["calls"] for e in self.edges(caller, callee))

    def warning_codes(self) -> list[str]:
        return [warning["code"] for warning in self["warnings"]]


class Box:
    """A folder, and an environment with this build's programs first on PATH.

    Keywords of run(), which the other methods pass on: status (the exit status to assert, 128+N
    after signal N, None for any), env (added variables), cwd, input, text, timeout, and Popen's.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("INSTPROF_")}
        self.env |= {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "LC_ALL": "C.UTF-8"}

    def write(self, name: str, content: str | bytes) -> Path:
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def unused(self, stem: str) -> Path:
        """A path in the folder that does not exist yet."""
        path, number = self.path / stem, 1
        while path.exists():
            number += 1
            path = self.path / f"{stem}{number}"
        return path

    @contextlib.contextmanager
    def start(self, *command: Word, env: Variables = None, text: bool = True,
              **options: Any) -> Iterator[subprocess.Popen[Any]]:
        """Start a command in a process group of its own, killed if it outlasts the block."""
        defaults: Json = {"cwd": self.path, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                          "stderr": subprocess.PIPE, "start_new_session": True}
        if text:
            defaults |= {"encoding": "utf-8", "errors": "replace"}
        variables = self.env | {name: str(value) for name, value in (env or {}).items()}
        with subprocess.Popen([str(word) for word in command], env=variables,
                              **(defaults | options)) as child:
            try:
                yield child
            finally:
                if child.returncode is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(child.pid, signal.SIGKILL)

    def run(self, *command: Word, status: int | None = 0, input: str | bytes | None = None,
            timeout: float = TIME_LIMIT_S, **options: Any) -> subprocess.CompletedProcess[Any]:
        if input is not None:
            options["stdin"] = subprocess.PIPE
        with self.start(*command, **options) as child:
            out, err = child.communicate(input, timeout)
        code = 128 - child.returncode if child.returncode < 0 else child.returncode
        assert status in (None, code), f"{child.args!r} exited {code}, not {status}:\n{err}"
        return subprocess.CompletedProcess(child.args, code, out, err)

    def shell(self, line: str, **options: Any) -> subprocess.CompletedProcess[Any]:
        return self.run("sh", "-c", line, **options)

    def compile(self, source: str | Path, *flags: Word, name: str = "prog", cxx: bool = False,
                compiler: str = "gcc", probes: str | None = None, env: Variables = None) -> Path:
        """Build source text or a file with the wrappers, at the compiler's default -O0."""
        need(compiler)
        if isinstance(source, str):
            source = self.write(name + (".cpp" if cxx else ".c"), source)
        wrapper = "instprof-c++" if cxx or source.suffix in (".cpp", ".cc") else "instprof-cc"
        own_flags = [f"--instprof-probes={probes}"] if probes else []
        real = {"INSTPROF_CC": compiler, "INSTPROF_CXX": CXX_FOR.get(compiler, compiler)}
        self.run(wrapper, *own_flags, source, "-o", name, *flags, env={**real, **(env or {})})
        return self.path / name

    def direct(self, *command: Word, flags: Sequence[str] = (), env: Variables = None,
               **options: Any) -> Path:
        """Run a program without a collector; flags go in INSTPROF_OPTIONS. Returns the profile."""
        profile = self.unused("profile")
        own: dict[str, Word] = {"INSTPROF_OUTPUT": profile}
        if flags:
            own["INSTPROF_OPTIONS"] = " ".join(flags)
        self.run(*command, env={**own, **(env or {})}, **options)
        return profile

    def record(self, *command: Word, flags: Sequence[Word] = (), **options: Any) -> Path:
        """Run a program under `instprof record FLAGS`. Returns the profile."""
        profile = self.unused("profile")
        self.instprof("record", *flags, "-o", profile, "--", *command, **options)
        return profile

    def instprof(self, *arguments: Word, **options: Any) -> subprocess.CompletedProcess[Any]:
        return self.run(BIN / "instprof", *arguments, **options)

    def on_terminal(self, *arguments: Word, columns: int = 80, env: Variables = None) -> str:
        """What a terminal would receive from instprof, without a pager unless env names one."""
        near, far = pty.openpty()
        termios.tcsetwinsize(far, (24, columns))
        usual = {"TERM": "xterm", "NO_COLOR": "", "INSTPROF_PAGER": ""}
        output = b""
        with self.start(BIN / "instprof", *arguments, stdout=far, stderr=far,
                        env={**usual, **(env or {})}) as child:
            os.close(far)
            with contextlib.suppress(OSError):  # Linux's end of file on a terminal.
                while data := os.read(near, 65536):
                    output += data
            assert child.wait() == 0
        os.close(near)
        return output.decode()

    def json(self, command: str, *arguments: Word, **options: Any) -> Json:
        """The document of `instprof COMMAND --json ARGUMENTS`."""
        document: Json = json.loads(self.instprof(command, "--json", *arguments, **options).stdout)
        return document

    def report(self, *arguments: Word, **options: Any) -> Report:
        return Report(self.json("report", *arguments, **options))


def cpu_ns(totals: Json, kind: str = "exclusive") -> int:
    return int(totals[f"{kind}_ns"] - totals[f"{kind}_off_cpu_ns"])
