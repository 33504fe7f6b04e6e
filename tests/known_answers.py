"""Builds and runs the programs of tests/cases, and compares their profiles with case.json."""

from __future__ import annotations

import json
import shlex
import shutil
from dataclasses import dataclass
from typing import Iterator, Sequence

from support import CXX_FOR, ROOT, Box, Json, Report, need

CASES = ROOT / "tests/cases"
NAMES = sorted(folder.name for folder in CASES.iterdir())
# The flags of `instprof record` for each way to run; None runs the program directly.
MODES: dict[str, list[str] | None] = {
    "direct": None, "record": [], "summary": ["--summary"], "lean": ["--lean"]}


@dataclass(frozen=True)
class Toolchain:
    compiler: str
    level: str
    probes: str

    def __str__(self) -> str:
        return f"{self.compiler}{self.level}-{self.probes}"

    def suits(self, case: Json) -> bool:
        return (self.compiler in case.get("compilers", [self.compiler])
                and self.probes == case.get("probes", self.probes)
                and f"{self.compiler} {self.probes}" != case.get("cannot_link_with"))

    def variables(self) -> dict[str, str]:
        need(self.compiler)
        return {"CC": "instprof-cc", "CXX": "instprof-c++", "OPT": self.level,
                "INSTPROF_CC": self.compiler, "INSTPROF_CXX": CXX_FOR[self.compiler],
                "INSTPROF_CFLAGS": f"--instprof-probes={self.probes}"}


TOOLCHAINS = [Toolchain(compiler, level, probes) for compiler in ("gcc", "clang")
              for level in ("-O0", "-O2") for probes in ("source", "optimized")]


def load(name: str) -> Json:
    case: Json = json.loads((CASES / name / "case.json").read_text())
    return case | {"name": name}


def build(box: Box, case: Json, variables: dict[str, str]) -> None:
    shutil.copytree(CASES / case["name"], box.path, dirs_exist_ok=True)
    for line in case["build"]:
        box.shell(line, env=variables)


def miscounts(case: Json, report: Report) -> Iterator[str]:
    for name, want in case["calls"].items():
        if (got := report.calls(name)) != want:
            yield f"{name}: {got} calls, expected {want}"
    absent = dict.fromkeys(case.get("absent_edges", []), 0)
    for edge, want in (case.get("edges", {}) | absent).items():
        ends = edge.split(" -> ")
        # Only a lean recording has untimed functions, and it need not know their edges.
        if all(f["timed"] for end in ends for f in report.matching(end)):
            if (got := report.edge(*ends)) != want:
                yield f"{edge}: {got} calls, expected {want}"
    for kind, key in ("threads", "tid"), ("processes", "pid"):
        if kind in case and (got := len({row[key] for row in report[kind]})) != case[kind]:
            yield f"{got} {kind}, expected {case[kind]}"


def mistimings(case: Json, report: Report) -> Iterator[str]:
    """The bounds come from sleeps, and are wide enough for a loaded machine."""
    for bounds, key in ("incl_ms", "inclusive_ns"), ("self_ms", "exclusive_ns"):
        for name, (low, high) in case.get(bounds, {}).items():
            if not low <= (ms := sum(f[key] for f in report.matching(name)) / 1e6) <= high:
                yield f"{name}: {key} is {ms:.1f} ms, expected {low} to {high}"
    for f in report["functions"]:
        if not 0 <= f["exclusive_ns"] <= f["inclusive_ns"]:
            yield f"{f['name']}: exclusive {f['exclusive_ns']}, inclusive {f['inclusive_ns']}"


def run(box: Box, command: Sequence[str], mode: str, status: int = 0) -> tuple[str, Report]:
    """What the program printed, and its report, which must be complete."""
    profile, flags = box.unused("profile"), MODES[mode]
    if flags is None:
        result = box.run(*command, env={"INSTPROF_OUTPUT": profile}, status=status)
    else:
        result = box.instprof("record", *flags, "-o", profile, "--", *command, status=status)
    report = box.report(profile)
    assert report["complete"] and not report["lost_calls"], f"{mode}: {report['warnings']}"
    assert mode == "lean" or all(f["timed"] for f in report["functions"])
    return result.stdout, report


def check(box: Box, case: Json, mode: str, emulator: Sequence[str] = ()) -> None:
    printed, report = run(box, [*emulator, *shlex.split(case["run"])], mode, case["exit"])
    assert printed == case["stdout"], f"{case['run']}, {mode}: printed {printed!r}"
    faults = [*miscounts(case, report), *mistimings(case, report)]
    assert not faults, f"{case['run']}, {mode}: " + "; ".join(faults[:8])
