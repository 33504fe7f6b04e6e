"""annotate, and finding the sources."""

import os
import re

import pytest

pytestmark = pytest.mark.sanitized

SOURCE = """void leaf(void) {}
int main(void)
{
\tfor (int i = 0; i < 3; i++)
\t\tleaf();
\tleaf();
\treturn 0;
}
"""


def test_figures_stand_at_definitions_and_calls(box):
    source = box.write("a.c", "\ufeff" + SOURCE.replace("\n", "\r\n"))
    profile = box.record(box.compile(source), flags=["--call-sites"])
    result = box.instprof("annotate", profile)
    assert re.search(r"\n +4 .* 1  void leaf\(void\) \{\}\n +1 .* 2  int main", result.stdout)
    assert re.search(r" 5 {18}leaf\(\);\n +3 .* -> leaf\n", result.stdout)
    assert result.stderr == ""
    file, = box.json("annotate", profile)["files"]
    assert [(site["line"], site["calls"]) for site in file["call_sites"]] == [(5, 3), (6, 1)]


def test_moved_and_edited_sources(box):
    profile = box.direct(box.compile(box.write("old/a.c", SOURCE)))
    (box.path / "old").rename(box.path / "new")
    result = box.instprof("annotate", profile)
    assert "--source-map" in result.stderr and re.search(r" 4 .* 1 +=\sleaf", result.stdout)

    mapping = ["--source-map", f"{box.path}/ol=wrong", "--source-map", f"{box.path}/old/=new"]
    result = box.instprof("annotate", *mapping, profile)
    assert "void leaf(void)" in result.stdout and result.stderr == ""

    later = (box.path / "prog").stat().st_mtime + 3600
    os.utime(box.path / "new/a.c", (later, later))
    assert "a.c is newer than prog" in box.instprof("annotate", *mapping, profile).stderr


def test_long_files_are_excerpted(box):
    profile = box.direct(box.compile("// filler\n" * 400 + SOURCE))
    assert box.instprof("annotate", profile).stdout.count("filler") == 2
    assert box.instprof("annotate", "--file", "prog.c", profile).stdout.count("filler") == 400
    assert "matches 'x.c'" in box.instprof("annotate", "--file", "x.c", profile, status=1).stderr


def test_no_debug_information(box):
    profile = box.direct(box.compile(SOURCE, "-g0"))
    assert "build with -g" in box.instprof("annotate", profile, status=1).stderr
