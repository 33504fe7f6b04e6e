"""All the ranks of a job land in one profile, and two jobs stay apart."""

import contextlib
import os
import shutil

import pytest
import stepping
from stepping import start
from support import need

RANKS = 3
PROGRAM = """#include <mpi.h>
#include <stdlib.h>
void work(void) {}
int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < atoi(argv[1]) * (rank + 1); i++)
        work();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}"""
# Over shared memory, with the launcher's own traffic on the loopback interface.
MPIRUN = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1",
          "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo", "-n", RANKS]
RECORD = ["instprof", "record"]


@pytest.fixture(scope="module")
def program(module_box):
    need("mpirun.openmpi", "mpicc.openmpi")
    return module_box.compile(PROGRAM, env={"INSTPROF_CC": "mpicc.openmpi"})


@pytest.fixture(scope="module")
def steps(module_box):
    return stepping.build(module_box)


def runs_in(box):
    return sorted(run.name for run in box.path.glob("instprof.data/[0-9]*"))


def ranks_of(report):
    return sorted(process["rank"] for process in report["processes"])


def assert_whole_job(report, unit):
    assert report["complete"] and ranks_of(report) == list(range(RANKS))
    assert report.edge("main", "work") == unit * RANKS * (RANKS + 1) // 2


@pytest.mark.parametrize("prefix", [
    MPIRUN, RECORD + MPIRUN, MPIRUN + RECORD, MPIRUN + RECORD + ["--summary"]],
    ids=["absent", "outside", "inside", "inside-summary"])
def test_two_jobs_at_once(box, program, prefix):
    with contextlib.ExitStack() as stack:
        # Two mpiruns race to make their session folder, so each gets its own.
        jobs = [stack.enter_context(box.start(*prefix, program, unit,
                                              env={"TMPDIR": box.write(f"{unit}/tmp", "").parent}))
                for unit in (7, 50_000)]
        for job in jobs:
            errors = job.communicate()[1]
            assert job.returncode == 0 and "instprof" not in errors, errors
    assert runs_in(box) == ["1", "2"]
    small, large = sorted((box.report(run) for run in "12"), key=lambda r: r.calls("work"))
    assert_whole_job(small, 7)
    assert_whole_job(large, 50_000)
    assert box.report("1", "--process", "rank:2")["processes"]


def test_ranks_share_an_output_that_other_jobs_may_not(box, program):
    box.run(*MPIRUN, *RECORD, "-o", "p", program, 5)
    assert "--force" in box.run(*MPIRUN, *RECORD, "-o", "p", program, 6, status=125).stderr
    assert_whole_job(box.report("p"), 5)
    box.run(*MPIRUN, *RECORD, "-o", "p", "--force", program, 7)
    assert_whole_job(box.report("p"), 7)


def test_names_of_every_rank_are_saved(box):
    programs = [box.compile(f"void only_{n}(void) {{}} int main(void) {{ only_{n}(); }}",
                            name=f"rank{n}") for n in range(RANKS)]
    need("mpirun.openmpi")
    box.run(*MPIRUN, "sh", "-c", "exec instprof record ./rank$OMPI_COMM_WORLD_RANK")
    shutil.rmtree(box.path / "instprof.data" / "symbols")
    for file in programs:
        file.unlink()
    assert box.report().names() == ["main"] * RANKS + [f"only_{n}" for n in range(RANKS)]


@pytest.mark.parametrize("inside", [[], RECORD], ids=["absent", "inside"])
def test_mpich_launcher(box, steps, inside):
    need("mpiexec.hydra")
    for count in 1, 2:
        box.run("mpiexec.hydra", "-hosts", "localhost", "-n", RANKS, *inside, steps, "calls", count)
        assert ranks_of(box.report()) == list(range(RANKS))
        assert box.report().calls("leaf") == count * RANKS
    assert runs_in(box) == ["1", "2"]


@pytest.mark.parametrize("rank, job, fixed", [
    ("SLURM_PROCID", "SLURM_STEP_ID", {"SLURM_JOB_ID": 81}),
    ("PMI_RANK", "PMI_JOBID", {}),
    ("PMIX_RANK", "PMIX_NAMESPACE", {}),
    ("OMPI_COMM_WORLD_RANK", "PMIX_NAMESPACE", {"SLURM_PROCID": 9, "SLURM_STEP_ID": 0})])
def test_variables_of_each_launcher(box, steps, rank, job, fixed):
    for number in range(4):
        variables = {**fixed, job: number % 2, rank: number // 2}
        box.run(steps, "calls", 10 ** (number % 2), env=variables)
    assert runs_in(box) == ["1", "2"]
    assert [(ranks_of(r), r.calls("leaf")) for r in map(box.report, "12")] == [
        ([0, 1], 2), ([0, 1], 20)]


@pytest.mark.parametrize("step", [{}, {"SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 1}],
                         ids=["batch-script", "interactive-shell"])
def test_serial_runs_in_an_allocation_stay_apart(box, steps, step):
    for _ in range(2):
        box.run(steps, env={"SLURM_JOB_ID": 81, "SLURM_PROCID": 0, **step})
    assert runs_in(box) == ["1", "2"]


@pytest.mark.parametrize("outer", [[], RECORD], ids=["absent", "outside"])
def test_hosts_sharing_a_folder(box, steps, outer):
    """Each host is a namespace, in which the rank has the same pid."""
    need("unshare", "hostname")
    host = "unshare -r --uts --pid --fork"
    if box.shell(f"{host} true", status=None).returncode:
        pytest.skip("cannot make namespaces")
    ranks = [f"PMI_JOBID=4 PMI_RANK={n} {host} sh -c 'hostname node{n}; {steps} calls 5'"
             for n in range(2)]
    box.run(*outer, "sh", "-c", " & ".join(ranks) + "; wait")
    report = box.report()
    assert sorted((p["host"], p["rank"]) for p in report["processes"]) == [
        ("node0", 0), ("node1", 1)]
    assert report["complete"] and report.calls("leaf") == 10 and runs_in(box) == ["1"]
    assert report["warnings"] == []


def assert_stands_alone(box, profile, calls):
    assert os.listdir(box.path / "rings") == []
    assert not any(file.is_symlink() for file in profile.iterdir())
    report = box.report(profile)
    assert report["complete"] and report.calls("leaf") == calls


def test_rings_in_local_storage(box, steps, launcher):
    script = "calls 300000 thread 7 meet 1 at-end 2"
    with start(box, steps, script, "--ring-dir=rings", launcher=launcher) as run:
        with open(f"/proc/{run.arrive()}/maps") as maps:
            mapped = [line.split()[-1] for line in maps if ".image" in line]
        assert {os.path.dirname(path) for path in mapped} == {str(box.path / "rings")}
        assert box.report(run.profile).calls("leaf") == 300_007
        run.finish()
    assert_stands_alone(box, run.profile, 300_009)


def test_local_rings_of_killed_processes_are_brought_in(box, steps, launcher):
    profile = getattr(box, launcher)(steps, "calls", 5, "forks", 3, "raise", 9, status=137,
                                     flags=["--ring-dir=rings"])
    assert box.report(profile).calls("leaf") == 35
    if launcher == "direct":
        box.instprof("pack", profile)
    assert_stands_alone(box, profile, 35)


def test_rings_out_of_reach_are_reported(box, steps):
    profile = box.direct(steps, "calls", 300_000, "raise", 9, status=137,
                         flags=["--ring-dir=rings"])
    shutil.rmtree(box.path / "rings")
    assert not box.report(profile)["complete"]
    assert "other hosts" in box.instprof("pack", profile).stderr
