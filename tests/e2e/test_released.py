"""What a release left with its users still works: its profiles read as they did, and its binaries
record. tests/profiles/store_release.py makes the files."""

import json
import platform

import pytest

from known_answers import miscounts
from support import BUILD, ROOT, Box

RELEASES = sorted((ROOT / "tests/profiles").glob("release-*"))
KINDS = sorted({file.stem for release in RELEASES for file in release.glob("*.jsonl")})
EXPECTED = {
    "calls": {"main": 1, "fibonacci": 21891 + 2 * 177, "worker": 2, "churn": 6, "napping": 1,
              "crash": 1, "plugin_step": 5000, "plugin_jump": 1, "leaking": 1},
    "edges": {"main -> fibonacci": 1, "worker -> fibonacci": 2, "main -> holder": 1,
              "use_plugin -> plugin_run": 1, "plugin_run -> plugin_step": 5000,
              "plugin_run -> plugin_leak": 1},
    "processes": 2,
}
MODES = ["direct", "direct --lean", "record", "record --lean", "record --summary",
         "record --call-sites", "record --locks", "record --heap"]

pytestmark = pytest.mark.xdist_group("released")
runs_here = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def stored(tmp_path_factory, release):
    box = Box(tmp_path_factory.mktemp("stored"))
    box.run("tar", "--no-same-owner", "-xf", release / "files.tar.xz")
    return box


def differences(old, new, where=""):
    """Where new departs from old, other than by having more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key in new:
                yield from differences(value, new[key], f"{where}.{key}")
            else:
                yield f"{where}.{key} is missing"
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield f"{where} has {len(new)} items, and had {len(old)}"
        for index, pair in enumerate(zip(old, new)):
            yield from differences(*pair, f"{where}[{index}]")
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield f"{where} is {new!r}, and was {old!r}"


def correct_barriers(locks):
    """The first release said that the last thread to arrive ended its own wait. In the stored
    program, the two threads at the barrier have different paths."""
    for lock in locks:
        for wait in lock["waits"]:
            if lock["kind"] == "barrier" and wait["holder"] == wait["waiter"]:
                wait |= {"holder": [], "holder_ids": [], "holder_known": False,
                         "text": wait["text"].split(", until ")[0]}


def corrected(answer, question):
    """The first release's slowdown was diluted by waits. Its other figures give the right one."""
    if question == "locks":
        correct_barriers(answer["locks"])
    if "slowdown" not in answer:
        return answer
    time_ns, off_cpu_ns = (answer["totals"][f"exclusive{kind}_ns"] for kind in ("", "_off_cpu"))
    time_ns -= answer["overhead_ns"] if "--raw" in question else 0
    work_ns = max(time_ns - off_cpu_ns, min(time_ns, 1e6))
    return answer | {"slowdown": pytest.approx(1 + answer["overhead_ns"] / work_ns)}


def assert_answers(box, answers):
    for row in map(json.loads, answers.read_text().splitlines()):
        answer = box.json(*row["question"].split(), answers.stem)
        faults = list(differences(corrected(row["answer"], row["question"]), answer))
        assert not faults, f"{row['question']}: " + "; ".join(faults[:8])


@pytest.mark.sanitized
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.threaded
def test_profile_gives_the_same_answers(stored, release, kind):
    assert_answers(stored, release / f"{kind}.jsonl")


@pytest.mark.sanitized
@pytest.mark.parametrize("answers", sorted((ROOT / "tests/profiles").glob("format-*/*.jsonl")),
                         ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_later_format_gives_the_same_answers(box, answers):
    (box.path / answers.stem).symlink_to(answers.with_suffix(""))
    assert_answers(box, answers)


@pytest.mark.sanitized
@pytest.mark.parametrize("kind", ["direct", "killed", "killed-lean", "summary-keep"])
def test_packing_keeps_the_figures(box, release, kind):
    box.run("tar", "--no-same-owner", "-xf", release / "files.tar.xz", kind)
    before = box.report(kind)
    box.instprof("pack", kind)
    assert box.report(kind) == before


@pytest.fixture(scope="module")
def modules(stored):
    """The folder, with the same sources built by today's wrapper beside the stored binaries."""
    for probes in "source", "optimized":
        stored.compile(stored.path / "sample.c", "-pthread", probes=probes,
                       name=f"new-sample-{probes}")
        stored.compile(stored.path / "plugin.c", "-shared", "-fPIC", probes=probes,
                       name=f"new-plugin-{probes}.so")
    return stored.path


def run_in_mode(box, mode, *command, env):
    launcher, *flags = mode.split()
    profile = getattr(box, launcher)(*command, flags=flags, env=env)
    report = box.report(profile)
    # main() both waits and calls a counted function.
    expected = {"waits-unseen"} if "--lean" in flags else set()
    assert report["complete"] and set(report.warning_codes()) <= expected, mode
    return profile, report


@runs_here
@pytest.mark.parametrize("probes", ["source", "optimized"])
@pytest.mark.parametrize("program, plugin, library", [
    ("old", "old", "new"), ("old", "old", "old"), ("old", "new", "new"), ("new", "old", "new"),
    ("new", "old", "old")])
def test_binaries_record(box, modules, probes, program, plugin, library):
    """`library` is the libinstprof.so that the plug-in finds: an upgrade may leave the old one."""
    prefix = {"old": "", "new": "new-"}
    command = (modules / f"{prefix[program]}sample-{probes}",
               modules / f"{prefix[plugin]}plugin-{probes}.so")
    env = {"LD_LIBRARY_PATH": (modules if library == "old" else BUILD) / "runtime"}
    for mode in MODES:
        for _ in range(3):
            profile, report = run_in_mode(box, mode, *command, env=env)
            assert list(miscounts(EXPECTED, report)) == [], mode
            # The released --lean goes by the mean of the first calls, which one preemption spoils.
            step = report.function("plugin_step")
            if "--lean" not in mode or step["untimed_calls"] or not step["inclusive_off_cpu_ns"]:
                break
        assert report.function("napping")["inclusive_ns"] > 15e6, mode
        if "--lean" in mode:
            assert report.function("plugin_step")["untimed_calls"], mode
        if "--locks" in mode:
            mutex, = (lock for lock in box.json("locks", profile)["locks"] if not lock["idle"])
            assert [(wait["waiter"], wait["holder"]) for wait in mutex["waits"]] == [
                (["waiter"], ["main", "holder"])]
        if "--heap" in mode:
            heap = {f["name"]: (f["bytes"], f["leaked_bytes"])
                    for f in box.json("heap", profile)["functions"]}
            assert [heap[name] for name in ("churn", "leak", "leaking")] == [
                (6300, 0), (4321, 4321), (1234, 1234)]


@runs_here
@pytest.mark.parametrize("probes", ["source", "optimized"])
def test_library_records_in_a_host_without_probes(box, modules, probes):
    box.run("gcc", "-pthread", "-I", ROOT / "runtime/include", modules / "sample.c", "-o", "host")
    for mode in MODES:
        _, report = run_in_mode(box, mode, "./host", modules / f"plugin-{probes}.so",
                                env={"LD_LIBRARY_PATH": BUILD / "runtime"})
        assert report.edge("plugin_run", "plugin_step") == 5000, mode
        assert report.edge("plugin_run", "plugin_leak") == 1, mode
