"""instprof run."""

import pytest
from builds import LIBRARY, assert_counts, write_project

pytestmark = pytest.mark.sanitized


@pytest.fixture(autouse=True)
def scratch(box):
    """Checks that run leaves nothing in the temporary folder, however it ends."""
    write_project(box)
    folder = box.path / "temporary"
    folder.mkdir()
    box.env["TMPDIR"] = str(folder)
    yield
    assert not list(folder.iterdir())


def test_compiles_records_and_reports(box):
    printed = box.instprof("run", "main.c", "lib.c").stdout
    assert printed == "\n" + box.instprof("report", "instprof.data/1").stdout
    report = box.report()
    assert_counts(report)
    assert report.function("main")["module"] == "main"


def test_runs_of_the_same_source_compare(box):
    box.instprof("run", "prog.c")
    box.instprof("run", "prog.c", "-Dleaf=renamed")
    changes = {f["name"]: f for f in box.json("diff")["functions"]}
    assert changes["leaf"]["new"] is None and changes["renamed"]["new"]["calls"] == 7


def test_passes_flags_arguments_input_and_status(box):
    box.write("echo.cpp", """
        #include <cmath>
        #include <iostream>
        extern "C" void work(int);
        int main(int argc, char **argv)
        {
            work(cbrt(argc + 24));
            std::cout << WORD << argv[1] << argv[2] << std::cin.rdbuf();
            return 7;
        }""")
    box.write("lib.c", LIBRARY + "int class;")
    printed = box.instprof("run", "-O2", "-o", "out", "--exclude", "leaf", "-D", 'WORD="a"',
                           "echo.cpp", "lib.c", "--", "b c", "--lean", input="d", status=7).stdout
    assert printed.startswith("ab c--leand\n")
    report = box.report("out")
    assert (report.calls("work"), report.calls("leaf")) == (1, 0)


def test_reports_after_a_crash(box):
    box.write("crash.c", "#include <stdlib.h>\nvoid fall(void) { abort(); } int main() { fall(); }")
    assert "fall" in box.instprof("run", "crash.c", status=134).stdout


@pytest.mark.parametrize("arguments, message", [
    ("main.c", "the compiler failed"),
    ("missing.c", "missing.c"),
    ("prog.c -fsyntax-only", "makes no program"),
    ("./prog", "instprof record"),
])
def test_its_own_failures(box, arguments, message):
    assert message in box.instprof("run", *arguments.split(), status=125).stderr
    assert not (box.path / "instprof.data").exists()
