"""slowest follows a call's excess to its owners, and prints commands that open that call."""

import json
import re
import resource

import pytest

from support import need

pytestmark = pytest.mark.sanitized

# Every request computes in `steady`. One also computes in `crunch`, and one waits in `nap`.
SERVER = """
#include <instprof.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>
#define CALLED __attribute__((noipa))
#define BURN(ms) for (long end = CPU_NS() + (ms) * 1000000L; CPU_NS() < end;) \\
    for (volatile int i = 0; i < 50000; i++)
#define CPU_NS() ({ struct timespec t; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t); \\
    t.tv_sec * 1000000000L + t.tv_nsec; })
volatile int sink;
CALLED void tick(void) { sink++; }
CALLED void steady(void) { BURN(30); }
CALLED void crunch(int n) { if (n == 3) BURN(200); }
CALLED void nap(int n) { if (n == 5) usleep(300000); }
CALLED void store(int n) { crunch(n); nap(n); sink++; }
CALLED void execute(int n) { steady(); store(n); sink++; }
CALLED void handle(int n)
{
    instprof_tag(n == 3 ? "busy" : n == 5 ? "idle" : "plain");
    for (int i = 0; i < 1000; i++) tick();
    execute(n);
    sink++;
}
void *bystander(void *unused)
{
    for (;;) { tick(); usleep(2000); }
    return unused;
}
int main(void)
{
    pthread_t thread;
    pthread_create(&thread, 0, bystander, 0);
    for (int n = 0; n < 9; n++) handle(n);
}
"""


@pytest.fixture(scope="module")
def profile(module_box):
    recorded = module_box.direct(module_box.compile(SERVER, "-pthread"))
    return recorded.rename(recorded.with_name("it's a run"))


def tagged(box, profile, tag, *options):
    calls = box.json("slowest", "-f", "handle", *options, profile)["calls"]
    return next(call for call in calls if call["tag"] == tag)


def owners(call):
    return {owner["name"]: owner for owner in call["excess"]["owners"]}


def test_work_is_followed_to_its_owner(box, profile):
    call = tagged(box, profile, "busy", "--time", "cpu")
    excess, crunch = call["excess"], call["excess"]["owners"][0]
    assert excess["over_typical"] and excess["excess_ns"] == excess["work_ns"]
    assert crunch["path"] == excess["main_path"] == ["execute", "store", "crunch"]
    assert crunch["work_ns"] == pytest.approx(200e6, rel=0.25)
    # It is heavy, but no heavier than in any call.
    assert owners(call).get("steady", {"excess_ns": 0})["excess_ns"] < 15e6
    text = box.instprof("slowest", "-f", "handle", "--time", "cpu", profile).stdout
    assert re.match(r"The slowest .* Of the excess, [\d.]+% is in crunch, at work\.", text)
    assert re.search(r"work +owned by\n.* ms  crunch < store < execute\n", text)


def test_waiting_is_told_from_work(box, profile):
    nap = owners(tagged(box, profile, "idle", "--raw"))["nap"]
    assert nap["waiting_ns"] > 200e6 and nap["work_ns"] < 50e6
    assert nap["excess_ns"] == nap["work_ns"] + nap["waiting_ns"] + nap["preempted_ns"]


def test_a_lone_call_has_all_its_time_explained(box, profile):
    call, = box.json("slowest", "-f", "main", profile)["calls"]
    assert not call["excess"]["over_typical"]
    assert call["excess"]["excess_ns"] == pytest.approx(call["duration_ns"], rel=0.01)
    assert owners(call)["steady"]["work_ns"] == pytest.approx(270e6, rel=0.25)


def test_calls_inside_matching_calls_count_for_both(box, profile):
    calls = box.json("slowest", "-f", "handle", "-f", "store", "--time", "cpu", profile)["calls"]
    assert [(call["name"], call["excess"]["owners"][0]["path"]) for call in calls[:2]] == [
        ("handle", ["execute", "store", "crunch"]), ("store", ["crunch"])]


@pytest.mark.parametrize("options", [[], ["--raw", "--hide", "st*"]], ids=["plain", "options"])
def test_the_command_opens_exactly_that_call(box, profile, options):
    call = tagged(box, profile, "busy", *options)
    rows = json.loads(box.shell(call["commands"]["tree"] + " --json").stdout)["nodes"]
    counts = {row["name"]: row["calls"] for row in rows}
    assert counts == {"handle": 1, "tick": 1000, "execute": 1, "crunch": 1, "nap": 1,
                      **({} if options else {"steady": 1, "store": 1})}
    assert rows[0]["inclusive_ns"] == pytest.approx(call["duration_ns"], rel=0.001)


def test_commands_run_as_pasted_from_a_narrow_terminal(box, profile):
    need("bash")
    name = "-odd\033[1m\udcff"
    box.run("cp", "-r", profile, box.path / name)
    shown = box.on_terminal("slowest", "-f", "handle", "--limit", 1, f"./{name}", columns=60,
                            env={"NO_COLOR": "1"}).replace("\r", "")
    assert "\033[1m" not in shown
    tree, timeline = re.findall(r"^ +instprof (?:.*\\\n)*.*", shown, re.MULTILINE)
    assert max(map(len, f"{tree}\n{timeline}".splitlines())) <= 60
    assert re.search(r" 1,000 +.*tick", box.run("bash", "-c", tree).stdout)
    box.run("bash", "-c", timeline)
    assert b"execute" in (box.path / "call.pftrace").read_bytes()


COUNTED = """
#define CALLED __attribute__((noipa))
volatile int sink;
CALLED void crunch(int n) { for (int i = 0; i < n; i++) sink++; }
CALLED void store(int n) { crunch(n); sink++; }
CALLED void handle(int n) { for (int i = 0; i < 100000; i++) store(0); store(n); sink++; }
int main(void) { for (int n = 0; n < 9; n++) handle(n == 7 ? 400000000 : 0); }
"""


def test_samples_find_an_owner_that_was_only_counted(box, launcher):
    program = box.compile(COUNTED, "-O2", probes="optimized")
    profile = getattr(box, launcher)(program, flags=["--lean", "--timed", "handle"])
    assert box.report(profile).function("crunch")["untimed_calls"]
    call = box.json("slowest", "-f", "handle", "--time", "cpu", profile)["calls"][0]
    owner = call["excess"]["owners"][0]
    assert owner["path"] == ["store", "crunch"] and owner["samples"]
    assert owner["work_ns"] > call["excess"]["excess_ns"] / 2


def test_an_owner_that_is_slow_in_a_library_comes_with_a_command_that_names_it(box):
    program = box.compile("""
        #include <string.h>
        #include <time.h>
        char text[1 << 20];
        void fill(int ms) {
            for (clock_t end = clock() + ms * 1000; clock() < end;) memset(text, ms, sizeof(text));
        }
        int main(void) { fill(0), fill(0), fill(200); }""")
    profile = box.record(program, flags=["--lean"])
    text = box.instprof("slowest", "-f", "fill", "--limit", 1, profile).stdout
    assert "(its own code), mostly in libraries or the kernel" in text
    assert "libc.so" in box.run("sh", "-c", re.search("instprof report .*", text)[0]).stdout


def test_deep_recursion_takes_linear_time(box):
    profile = box.direct(box.compile("""
        #include <time.h>
        void bottom(void) { for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;); }
        void down(int n) { n ? down(n - 1) : bottom(); }
        int main(void) { down(50000); }"""))

    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (15, 15))

    text = box.instprof("slowest", "-f", "down", "--time", "cpu", profile, preexec_fn=limit).stdout
    assert re.search(r"ms  bottom < down\n", text)


def test_only_the_slowest_calls_are_explained(box, profile):
    calls = box.json("slowest", "-f", "tick", "--limit", 150, profile)["calls"]
    assert sum(call["excess"] is not None for call in calls) == 100
    assert calls[0]["excess"] and calls[-1]["commands"] is None
