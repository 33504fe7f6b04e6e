"""clean removes finished profiles and nothing else."""

import os
import subprocess

import pytest

pytestmark = pytest.mark.sanitized


def make_runs(box, *names):
    """One run of a different program for each name."""
    for name in names:
        box.run(box.compile(f"void {name}(void) {{}} int main(void) {{ {name}(); }}"))
    return box.path / "instprof.data"


def runs_in(folder):
    return sorted(name for name in os.listdir(folder) if name.isdigit())


def test_old_runs_and_their_symbols_go(box):
    data = make_runs(box, "first", "second", "third")
    (box.path / "prog").unlink()
    assert box.instprof("clean", "--dry-run").stdout.count("would remove") == 2
    box.instprof("clean", "--keep", 2)
    assert runs_in(data) == ["2", "3"] and len(os.listdir(data / "symbols")) == 2
    assert box.report("2").calls("second") == 1
    box.instprof("clean")
    assert runs_in(data) == ["3"]
    box.instprof("clean", "--all")
    assert runs_in(data) == [] and os.listdir(data / "symbols") == []


def test_live_run_is_spared(box):
    program = box.compile('#include <stdio.h>\nint main(void) { puts(""); fflush(stdout); '
                          "getchar(); }")
    with box.start(program, stdin=subprocess.PIPE) as child:
        child.stdout.readline()
        assert "still being recorded" in box.instprof("clean", "--all").stdout
        child.communicate("\n")
    program.unlink()
    assert box.report("1").calls("main") == 1


def test_other_files_are_spared(box):
    data = make_runs(box, "first")
    elsewhere = box.direct(box.path / "prog")
    (data / "7").symlink_to(elsewhere)
    others = [box.write(f"instprof.data/{name}", "mine")
              for name in ("1/notes.txt", "5/thesis.tex", "symbols/notes.txt", "todo")]
    box.instprof("clean", "--all")
    assert all(file.read_text() == "mine" for file in others)
    assert not list((data / "1").glob("*.image"))
    assert box.report(elsewhere).calls("first") == 1


def test_nothing_goes_if_one_name_is_wrong(box):
    data = make_runs(box, "first")
    box.write("src/a.c", "")
    for wrong in "src", "instprof.data", "9":
        box.instprof("clean", "1", wrong, status=1)
    assert runs_in(data) == ["1"]
    box.instprof("clean", "1")
    assert runs_in(data) == []
