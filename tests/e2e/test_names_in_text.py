"""Whatever a name holds, text views print harmless text that lines up."""

import json
import re
import unicodedata

import pytest

pytestmark = pytest.mark.sanitized

PROGRAM = r"""
#include <instprof.h>
#include <signal.h>
#include <sys/prctl.h>
void 函数(void) { instprof_tag("tag\033[2J\n\377"); } /* ESCAPE */
void café(void) { INSTPROF_ZONE("</script>\"; =1,\033]0;x\a\n\377\302\233"); 函数(); }
void LONG(void) { café(); raise(SIGKILL); }
int main(void) { prctl(PR_SET_NAME, "线程\033[1m\n\377"); LONG(); }
""".replace("LONG", "long_" * 2200).replace("ESCAPE", "\033[31m")

VIEWS = [["report"], ["report", "--by", "thread"], ["report", "--by", "process"],
         ["report", "--by", "file"], ["report", "--by", "module"], ["tree"], ["tree", "--callers"],
         ["info"], ["replay"], ["slowest", "-f", "*"], ["annotate"], ["diff", "profile"]]


@pytest.fixture(scope="module")
def recorded(module_box):
    program = module_box.compile(module_box.write("源\033[1m 码/é.c", PROGRAM), name="程\033[1m序")
    module_box.record(program, "\033[2J\n", "x" * 11000, status=137)
    return module_box


def width(text):
    return sum(1 + (unicodedata.east_asian_width(character) == "W") for character in text)


@pytest.mark.parametrize("view", VIEWS, ids=" ".join)
def test_views_print_only_text(recorded, view):
    for form in [], ["--json"]:
        result = recorded.instprof(*view, *form, "profile", text=False, env={"LC_ALL": "C"})
        text = result.stdout.decode()
        assert not re.search("[\0-\t\v-\x1f\x7f-\x9f]", text + result.stderr.decode())
        if form:
            assert json.loads(text)["schema"] == 1
        else:
            assert max(map(len, text.splitlines())) < 500
            assert view == ["info"] or "函数" in text


def test_json_keeps_whole_names(recorded):
    names = recorded.report("profile").names()
    assert "long_" * 2200 in names and '</script>"; =1,\033]0;x\a\n\ufffd\x9b' in names


def test_wide_names_line_up(recorded):
    lines = recorded.instprof("info", "profile", env={"LC_ALL": "C"}).stdout.splitlines()
    heading = next(i for i, line in enumerate(lines) if line.startswith("module "))
    assert "程" in lines[heading + 1]
    assert width(lines[heading + 1].split("/")[0]) == lines[heading].index("path")
