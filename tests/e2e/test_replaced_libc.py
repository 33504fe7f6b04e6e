"""The runtime calls nothing that a program can replace, and leaves the loader's state alone."""

import platform
from collections import Counter

import pytest

from support import ROOT, need

OWN_LIBC = ROOT / "tests/e2e/programs/own_libc.c"
# Makes the runtime start, name functions, pack chunks, count, patch, and follow threads and forks.
WORKLOAD = r"""
#include <fcntl.h>
#include <instprof.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static jmp_buf landing;
void tiny(void) {}
void jump(void) { longjmp(landing, 1); }
void *work(void *result)
{
    { INSTPROF_ZONE("zone"); }
    instprof_tag("a tag");
    char text[8];
    struct timespec now;
    memcpy(memset(text, 0, sizeof text), "text", strlen("text"));
    getenv(text);
    clock_gettime(CLOCK_MONOTONIC, &now);
    close(open("/dev/null", O_RDONLY));
    munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
    free(malloc(100));
    pthread_mutex_lock(&mutex);
    usleep(1000);
    pthread_mutex_unlock(&mutex);
    if (!setjmp(landing))
        jump();
    for (int i = 0; i < 100000; i++)
        tiny();
    return result;
}
int main(void)
{
    pthread_t thread;
    int status = 0;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    if (fork())
        wait(&status);
    work(NULL);
    return status != 0;
}
"""
FILTERS = "--exclude j[tu]m? --only main --only work"
MODES = ["direct", "direct --lean", "direct --call-sites", f"direct {FILTERS}",
         "record", "record --lean", f"record {FILTERS}", "record --locks", "record --heap"]


def run_in_mode(box, mode, *command, **options):
    """What the command printed, and its profile."""
    launcher, *flags = mode.split()
    with open(box.path / "printed", "w") as printed:
        profile = getattr(box, launcher)(*command, flags=flags, stdout=printed, **options)
    return (box.path / "printed").read_text(), profile


@pytest.mark.parametrize("linkage", [
    "dynamic", "static", pytest.param("dynamic-optimized", marks=pytest.mark.slow),
    pytest.param("preloaded", marks=pytest.mark.slow)])
@pytest.mark.parametrize("group", ["STRINGS", "SYSTEM_CALLS", "ALLOCATOR"])
def test_own_functions_get_only_the_programs_calls(box, group, linkage):
    sources = [box.write("main.c", WORKLOAD), OWN_LIBC]
    flags = [f"-D{group}", "-fno-builtin", "-pthread", *["-static"] * (linkage == "static")]
    plain = ["gcc", "-g", "-I", ROOT / "runtime/include", *sources, *flags]
    box.run(*plain, "-o", "native")
    if linkage == "preloaded":
        box.run(*plain, "-finstrument-functions", "-o", "prog")
    else:
        box.compile(*sources, *flags, probes="optimized" if "optimized" in linkage else None)

    for mode in MODES:
        if linkage == "preloaded" and mode.startswith("direct"):
            continue
        # A static libc calls these too, more or less often as the environment varies.
        native, _ = run_in_mode(box, mode if linkage == "static" else "direct", "./native")
        printed, profile = run_in_mode(box, mode, "./prog")
        expected, got = Counter(native.split()), Counter(printed.split())
        assert expected and (got - expected, expected - got) == ({}, {}), mode
        report = box.report(profile)
        assert report["complete"] and report.calls("tiny") == 300000, mode
        if "--only" not in mode:
            expected.pop("free", None)  # It prints nothing for a null pointer.
            assert {name: report.calls(name) for name in expected} == expected, mode


NAP = """
#include <unistd.h>
void nap(void) { usleep(100000); }
"""


def assert_true_time(report, name, least_ns):
    """The clocks of these tests run a million times fast, which no load can imitate."""
    assert least_ns * 0.9 < report.function(name)["inclusive_ns"] < least_ns * 3000
    assert least_ns * 0.9 < report["duration_ns"] < least_ns * 3000


@pytest.mark.parametrize("link", [[], ["-static"]], ids=["dynamic", "static"])
def test_own_clock_is_neither_read_nor_believed(box, link):
    program = box.compile(NAP + r"""
        #include <stdio.h>
        #include <time.h>
        static long readings;
        int clock_gettime(clockid_t clock, struct timespec *time)
        {
            *time = (struct timespec){.tv_sec = ++readings * 100000};
            return 0;
        }
        void look(void) { clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0}); }
        int main(void) { look(); nap(); nap(); look(); printf("%ld\n", readings); }""", *link)
    for mode in "direct", "record", "record --lean", "record --clock monotonic", "record --locks":
        printed, profile = run_in_mode(box, mode, program)
        report = box.report(profile)
        assert (printed, report.calls("clock_gettime")) == ("2\n", 2), mode
        assert_true_time(report, "nap", 200e6)


def test_preloaded_clock_is_not_believed(box):
    box.run("gcc", "-shared", "-fPIC", "-o", "fast.so", box.write("fast.c", """
        #include <sys/syscall.h>
        #include <time.h>
        #include <unistd.h>
        int clock_gettime(clockid_t clock, struct timespec *time)
        {
            int result = syscall(SYS_clock_gettime, clock, time);
            if (clock != CLOCK_REALTIME)
                *time = (struct timespec){time->tv_sec % 4096 * 1000000 + time->tv_nsec / 1000};
            return result;
        }"""))
    program = box.compile(NAP + "int main(void) { nap(); }")
    for mode in "direct", "record", "record --clock monotonic":
        _, profile = run_in_mode(box, mode, "env", f"LD_PRELOAD={box.path}/fast.so", program)
        assert_true_time(box.report(profile), "nap", 100e6)


# Does, each for the first time, the things that the runtime and its libraries stand in front of.
FIRSTS = r"""
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <ucontext.h>
#include <unistd.h>
static void *volatile block;
static jmp_buf landing;
static ucontext_t home, fiber;
static char stack[1 << 16];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
struct Guard { ~Guard() { block = nullptr; } };
struct alignas(128) Wide { char byte; };
void thrower() { Guard guard; throw 1; }
void in_fiber() {}
void first_call() {}
void first_new() { delete new int; delete[] new int[3]; delete new Wide; }
void first_aligned() { free(block = aligned_alloc(64, 64)); }
void first_catch() { try { thrower(); } catch (int) {} }
void first_jump() { if (!setjmp(landing)) longjmp(landing, 1); }
void first_lock() { pthread_mutex_lock(&mutex); pthread_mutex_unlock(&mutex); }
void first_rwlock() { pthread_rwlock_rdlock(&rwlock); pthread_rwlock_unlock(&rwlock); }
void first_wait()
{
    timespec past = {};
    pthread_mutex_lock(&mutex);
    pthread_cond_timedwait(&condition, &mutex, &past);
    pthread_mutex_unlock(&mutex);
}
void first_switch()
{
    getcontext(&fiber);
    fiber.uc_stack = {stack, 0, sizeof stack};
    fiber.uc_link = &home;
    makecontext(&fiber, in_fiber, 0);
    swapcontext(&home, &fiber);
}
void first_exec() { execl("/nonexistent/program", "program", nullptr); }
#define FIRST(name) {#name, first_##name}
static const struct { const char *name; void (*run)(); } firsts[] = {
    FIRST(call), FIRST(new), FIRST(aligned), FIRST(catch), FIRST(jump), FIRST(lock), FIRST(rwlock),
    FIRST(wait), FIRST(switch), FIRST(exec)};

static const char missing[] = "/nonexistent/plugin.so";
void with_dlerror(bool fetched)
{
    for (auto &first : firsts) {
        dlopen(missing, RTLD_NOW);
        const char *message = fetched ? dlerror() : nullptr;
        first.run();
        message = fetched ? message : dlerror();
        if (!message || strncmp(message, missing, strlen(missing)))
            printf("the first %s lost dlerror's message\n", first.name);
    }
}

/* Plain flags, since a semaphore would be the first lock. */
static int held, finished;
static const char *volatile doing;
extern "C" void hold_loader()
{
    __atomic_store_n(&held, 1, __ATOMIC_SEQ_CST);
    for (int tries = 0; !__atomic_load_n(&finished, __ATOMIC_SEQ_CST); tries++) {
        if (tries == 2000) {
            printf("the first %s waits for the loader\n", doing);
            return;
        }
        usleep(10000);
    }
}
int visit(dl_phdr_info *, size_t, void *) { hold_loader(); return 1; }
void *in_dlopen(void *) { return dlopen("./holder.so", RTLD_NOW); }
void *in_walk(void *) { dl_iterate_phdr(visit, nullptr); return nullptr; }
void with_loader_held(void *(*holder)(void *))
{
    pthread_t thread;
    pthread_create(&thread, nullptr, holder, nullptr);
    while (!__atomic_load_n(&held, __ATOMIC_SEQ_CST))
        usleep(1000);
    for (auto &first : firsts) {
        doing = first.name;
        first.run();
    }
    __atomic_store_n(&finished, 1, __ATOMIC_SEQ_CST);
    pthread_join(thread, nullptr);
}

int main(int, char **argv)
{
    if (!strncmp(argv[1], "dlerror", 7))
        with_dlerror(!strcmp(argv[1], "dlerror-fetched"));
    else
        with_loader_held(strcmp(argv[1], "in-dlopen") ? in_walk : in_dlopen);
}
"""


@pytest.fixture(scope="module")
def firsts(module_box):
    module_box.run("gcc", "-shared", "-fPIC", "-o", "holder.so", module_box.write("holder.c", """
        void hold_loader(void);
        __attribute__((constructor)) static void start(void) { hold_loader(); }"""))
    return module_box.compile(FIRSTS, "-pthread", "-rdynamic", cxx=True)


@pytest.mark.parametrize("mode", ["direct", "record", "record --heap", "record --locks"],
                         ids=lambda mode: mode.replace(" ", ""))
@pytest.mark.parametrize("situation", ["dlerror-pending", "dlerror-fetched", "in-dlopen",
                                       "in-dl_iterate_phdr"])
def test_first_uses_leave_the_loader_alone(box, firsts, situation, mode):
    printed, profile = run_in_mode(box, mode, firsts, situation, cwd=firsts.parent)
    assert printed == ""
    report = box.report(profile)
    assert report["complete"] and report.edge("first_catch", "thrower") == 1


@pytest.mark.parametrize("mode", ["direct", "record", "record --heap", "record --locks"],
                         ids=lambda mode: mode.replace(" ", ""))
def test_program_under_thread_sanitizer(box, mode):
    """The sanitizer replaces much of libc, and allocates while it is still looking the rest up."""
    need("setarch")
    program = box.compile("""
        #include <stdlib.h>
        void *volatile block;
        void churn(void) { free(block = malloc(100)); }
        int main(void) { for (int i = 0; i < 10; i++) churn(); }""", "-fsanitize=thread")
    _, profile = run_in_mode(box, mode, "setarch", platform.machine(), "-R", program)
    assert box.report(profile).edge("main", "churn") == 10
