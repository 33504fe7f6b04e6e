"""Filters given at build time: the same results under both compilers."""

import pytest
from builds import use_compiler

SOURCES = {
    "src/main.c": """
        #include "inline.h"
        #include "../my.house/m.h"
        void vendor_run(void);
        void a(void) {}
        void hash_one(void) { a(); }
        void hash_two(void) {}
        void callback(void) {}
        int main(void) { hash_one(); hash_two(); vendor_run(); vendor_inline(); house(); }""",
    "vendor/run.c": "void callback(void);\nvoid vendor_run(void) { callback(); callback(); }",
    "vendor/inline.h": "static inline void vendor_inline(void) {}",
    "my.house/m.h": "static inline void house(void) {}",
}
ALL = {"main", "a", "hash_one", "hash_two", "callback", "vendor_run", "vendor_inline", "house"}


@pytest.fixture
def build(box, compiler):
    use_compiler(box, compiler)
    for name, text in SOURCES.items():
        box.write(name, text + "\n")

    def build_and_report(*flags, link=()):
        for source in "src/main.c", "vendor/run.c":
            box.run("instprof-cc", *flags, f"-I{box.path}/vendor", "-c", source)
        box.run("instprof-cc", "main.o", "run.o", *link)
        return box.report(box.direct("./a.out"))

    return build_and_report


@pytest.mark.parametrize("flags, hidden", [
    ("--instprof-exclude=a", {"a"}),
    ("--instprof-exclude=hash_* --instprof-exclude=house", {"hash_one", "hash_two", "house"}),
    ("--instprof-exclude-path=vendor/", {"vendor_run", "vendor_inline"}),
    ("--instprof-exclude-path=.h --instprof-exclude-path=ven", set()),
    ("--instprof-include-path=src", {"vendor_run", "vendor_inline", "house"}),
])
def test_rules_match_whole_names_and_folders(build, flags, hidden):
    report = build(*flags.split())
    assert set(report.names()) == ALL - hidden
    assert report.edge("main" if "vendor_run" in hidden else "vendor_run", "callback") == 2


def test_a_filter_file(box, build):
    box.write("rules", '\ufeff# small ones\r\n\r\n  hash_?wo \r\nexclude-path vendor\r\n"é%\\\\*\n')
    report = build("--instprof-filter=rules", "-std=c99", "-pedantic-errors", "-Werror")
    assert set(report.names()) == ALL - {"hash_two", "vendor_run", "vendor_inline"}


def test_rules_survive_link_time_optimization_and_garbage_collection(box, build):
    report = build("--instprof-exclude=a", "--instprof-probes=source", "-flto",
                   link=["-flto", "-Wl,--gc-sections"])
    assert set(report.names()) == ALL - {"a"}
    assert box.json("check", "a.out")["modules"][0]["rules"].count("exclude a\n") == 1


def test_gcc_leaves_no_probes_in_excluded_folders(box):
    for name, text in SOURCES.items():
        box.write(name, text)
    command = ["instprof-cc", "gcc", "--instprof-exclude-path=vendor", "-S", "-o-"]
    assert "func_enter" not in box.run(*command, "vendor/run.c").stdout
    assembly = box.run(*command, f"-I{box.path}/vendor", "src/main.c").stdout
    assert assembly.count("__cyg_profile_func_enter") == len(ALL) - 2


@pytest.mark.parametrize("text, message", [
    ("a\n\nexclude [a\n", "rules:3: "),
    ("only main\n", "instprof record --filter"),
    ("".join(f"function_{i}\n" for i in range(10000)), "limit of 128 KiB"),
    (None, "rules: "),
], ids=["bad-line", "only", "too-long", "missing"])
def test_bad_filter_files(box, text, message):
    box.write("a.c", "")
    if text:
        box.write("rules", text)
    result = box.run("instprof-cc", "--instprof-filter=rules", "-c", "a.c", status=1)
    assert message in result.stderr
