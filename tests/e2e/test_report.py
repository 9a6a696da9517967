"""`report`: how it runs a program, and its verdict. Made-up limits stand in where they can."""

import json
import os
import signal
from pathlib import Path

import pytest

from documents import limits, save
from fake_opencl import need_pocl
from harness import (
    BUILD,
    HWASSAY,
    PROGRAMS,
    Result,
    assert_refused,
    hwassay,
    need_perf_events,
    need_program,
    needs_x86,
    run,
)

pytestmark = needs_x86

CPU_COUNT = len(os.sched_getaffinity(0))


@pytest.fixture(scope="module")
def triad(program):
    return program("report/triad.c")


def past_the_caches(result):
    """In MiB for each of the triad's arrays."""
    sizes = [row["size_bytes"] for row in result("info", "-d", "cpu").rows("cpu_caches")]
    return max(64, max(sizes, default=0) >> 20)


def test_a_triad_is_bound_by_this_machines_dram(result, triad, tmp_path):
    mebibytes, page = past_the_caches(result), tmp_path / "report.html"
    report = result("report", "-o", page, "--", triad, mebibytes, 8)
    row = report.row("roofline", function="triad")
    assert row["flops"] == 2 * 8 * (mebibytes << 17)
    assert row["flops_per_byte"] == pytest.approx(2 / 32, rel=0.02)
    assert row["nearest"] == "DRAM" and 0 < row["share_of_limit"] <= 1
    assert report.process.stdout == "4\n"
    assert {"cpus", "peaks", "flops", "bandwidth", "profile"} <= set(report.tables)
    assert 'data-tip="triad' in page.read_text()


def test_it_says_that_it_runs_twice_and_only_the_first_run_is_heard(result, known, tmp_path):
    (tmp_path / "input").write_text("line\n")
    script = "read word; echo $word >>log; echo out; echo err >&2; exit 7"
    with (tmp_path / "input").open() as stdin:
        report = result(
            "report",
            known,
            "--native-time",
            "sh",
            "-c",
            script,
            status=7,
            cwd=tmp_path,
            stdin=stdin,
        )
    said = report.process.stderr.splitlines()
    assert "twice" in said[0] and said.count("err") == 1 and report.process.stdout == "out\n"
    assert (tmp_path / "log").read_text() == "line\nline\n"
    assert report.metric("seconds") > 0


@pytest.mark.parametrize(
    ("options", "how"),
    [([], {}), (["--once"], {}), ([], {"input": "text"}), ([], {"env": {"PMI_RANK": 0}})],
)
def test_one_run_gives_the_time_too(result, known, triad, tmp_path, options, how):
    script = f"echo ran >>log; exec {triad} 1 3"
    report = result("report", known, *options, "sh", "-c", script, cwd=tmp_path, **how)
    assert (tmp_path / "log").read_text() == "ran\n" and report.process.stdout == "4\n"
    assert report.row("metrics", metric="seconds", pid=None)["source"] == "derived"
    assert 0 < report.metric("seconds") < 1.3 * report.metric("translated_seconds")


def test_it_stops_if_the_first_run_dies(known, tmp_path):
    script = "echo ran >>log; kill -TERM $$"
    process = hwassay(
        "report", known, "--native-time", "-o", "out.json", "sh", "-c", script, cwd=tmp_path
    )
    assert process.returncode == 128 + signal.SIGTERM and "not run again" in process.stderr
    assert (os.listdir(tmp_path), (tmp_path / "log").read_text()) == (["log"], "ran\n")


def test_a_second_run_that_ends_differently_gets_no_native_time(result, known, tmp_path):
    report = result("report", known, "--native-time", "mkdir", tmp_path / "once")
    assert "runs-differ" in report.finding_ids()
    assert report.row("metrics", metric="seconds")["source"] == "derived"


def test_a_second_run_that_skips_the_work_is_pointed_out(result, known, triad, tmp_path):
    need_perf_events()
    script = f"test -e made || {triad} 1 5000; : >made"
    report = result("report", known, "--native-time", "sh", "-c", script, cwd=tmp_path)
    assert "work-differs" in report.finding_ids()


@pytest.mark.parametrize("factor", [0.01, 1])
def test_only_a_large_share_of_a_disturbed_ceiling_is_marked(result, triad, tmp_path, factor):
    saved = limits(1)
    saved["tables"][1]["columns"].append({"name": "disturbed", "role": "label"})
    for row in saved["tables"][1]["rows"]:
        row["disturbed"] = True
        row["bytes_per_second"] *= factor
    path = save(tmp_path / "limits.json", saved)
    report = result("report", "--limits-from", path, "--once", triad, 1, 1000)
    rows = [row for row in report.rows("roofline") if row["nearest"] != "compute"]
    marked = [row["name"] for row in rows if "disturbed" in row.get("share_of_limit_note", "")]
    assert marked == [row["name"] for row in rows if (row["share_of_limit"] or 0) >= 0.5]
    assert factor == 1 or "triad" in marked


def test_many_regions_leave_room_for_the_functions(report, program, triad):
    many = program("markers/many.c", str(BUILD / "lib/libhwassay.a"))
    rows = report("sh", "-c", f"{triad} 1 2500; {many} 20").rows("roofline")
    names = [row["name"] for row in rows]
    assert names[1] == "triad" and names[-1].startswith("region step")
    assert sum(name.startswith("region step") for name in names) == 20


def test_a_program_without_floating_point_gets_a_verdict_too(result, known):
    report = result("report", known, "sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done")
    assert report.row("roofline", function="total")["bound"] == "none"
    assert "no floating point" in " ".join(report.json["summary"])


def test_the_example_meets_three_limits(result, known):
    before = os.times()
    report = result("report", known, "--once", BUILD / "examples/three-limits")
    spent = os.times_result([now - then for now, then in zip(os.times(), before, strict=True)])
    rows = {row["function"].split("_")[0]: row for row in report.rows("roofline")}
    assert [rows[name]["bound"] for name in ("triad", "polynomial", "logistic")] == [
        *("DRAM", "compute", "compute")
    ]
    assert "scalar" in rows["logistic"]["arithmetic"]
    summary = " ".join(report.json["summary"])
    had_a_cpu = spent.children_user + spent.children_system > 0.75 * spent.elapsed
    assert "its own limit" in summary or (not had_a_cpu and "held the CPUs" in summary)


def test_functions_get_their_time_where_perf_events_are_denied(result, known, program, triad):
    deny = program("sample/deny.c")
    report = result("report", known, triad, 1, 2500, wrapper=[deny, "perf"])
    assert report.row("roofline", function="triad")["seconds"] > 0
    assert "work-differs" not in report.finding_ids()


def test_time_comes_from_a_separate_run(result, known, triad, tmp_path):
    timed = result("report", "--time-only", "-o", tmp_path / "t-%r.json", triad, 1, 100)
    joined = result("report", known, "--time-from", tmp_path / "t-%r.json", triad, 1, 100)
    assert joined.metric("seconds") == timed.metric("seconds")
    assert joined.metric("flops_per_second") == pytest.approx(
        joined.metric("flops") / timed.metric("seconds")
    )
    assert joined.process.stdout == "4\n" and "time-of-other-command" not in joined.finding_ids()
    other = result("report", known, "--time-from", tmp_path / "t-0.json", triad, 1, 1)
    assert "time-of-other-command" in other.finding_ids()


def test_faults_are_told_before_any_work(known, tmp_path):
    def refused(status, word, *argv):
        assert_refused(hwassay("report", *argv, cwd=tmp_path), status, word)

    (tmp_path / "text").write_text("not a program")
    touch = ("--", "touch", "ran")
    refused(127, "no such program", "--", "./absent")
    refused(126, "not an executable", "--", "./text")
    refused(125, "cannot write", "-o", "absent/out.html", *touch)
    refused(125, "--nonsense", "--nonsense", *touch)
    refused(125, "no sampled native run", known.replace("limits-from", "time-from"), *touch)
    refused(125, "not JSON", "--limits-from", "text", *touch)
    refused(125, "9:9", "-d", "9:9", *touch)
    refused(2, "need a program", "--once")
    assert not (tmp_path / "ran").exists()


def test_the_machine_alone_has_a_roofline_for_one_thread_and_for_all(result, known):
    report = result("report", known)
    assert report.row("ceilings", threads=1, ceiling="DRAM")["bytes_per_second"] == 2e10
    assert report.row("ceilings", threads=1, ceiling="fp64 best")["flops_per_second"] == 128e9
    assert len(report.json["summary"]) == min(CPU_COUNT, 2)
    assert report.conditions["limits_age_seconds"] > 86400 and "days ago" in report.process.stdout


@pytest.fixture(scope="module")
def mpi(tmp_path_factory):
    """Launches two ranks of a command that ends with the MPI program."""
    built = tmp_path_factory.mktemp("mpi") / "ranks"
    compiler = need_program("mpicc.openmpi")
    assert (
        run(compiler, "-O2", "-D_GNU_SOURCE", PROGRAMS / "report/ranks.c", "-o", built).returncode
        == 0
    )
    options = ["-n", 2, "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]
    options += ["--bind-to", "hwthread:overload-allowed", "--mca", "pml", "ob1"]

    def launch(*argv, cwd):
        process = run(need_program("mpirun.openmpi"), *options, *argv, built, cwd=cwd)
        assert process.returncode == 0, process.stderr
        assert sorted(process.stdout.splitlines()) == [
            f"rank {rank}: total 30000000 on 1 CPUs" for rank in (0, 1)
        ]

    return launch


def test_show_sums_the_ranks_of_an_mpi_launch(result, mpi, tmp_path):
    mpi(HWASSAY, "stat", "--engine=translate", "-o", "run/%h-%r.json", "--", cwd=tmp_path)
    job = result("show", *(tmp_path / "run").iterdir())
    across = job.row("functions_across", function="add_up", figure="flops")
    assert (across["sum"], across["maximum"], across["highest"]) == (3e7, 2e7, "rank 1")
    assert job.row("functions", function="add_up")["flops_dp"] == 3e7
    assert job.conditions["ranks"] == 2 and "ranks-missing" not in job.finding_ids()


def test_one_mpi_launch_gives_each_rank_its_time_and_its_share_of_the_cache(
    result, mpi, known, tmp_path
):
    mpi(HWASSAY, "report", known, "-o%r.json", "--", cwd=tmp_path)
    alone = result("stat", "--engine=translate", "-g", "MEM", "true").conditions["model_l3_bytes"]
    caches = Path("/sys/devices/system/cpu").glob("cpu[0-9]*/cache/index3/shared_cpu_list")
    sharers = 2 if len({path.read_text() for path in caches}) == 1 else 1
    for rank in (0, 1):
        saved = Result(tmp_path / f"{rank}.json")
        assert saved.row("functions", function="add_up")["flops"] == (rank + 1) * 1e7
        assert saved.conditions["model_l3_bytes"] == alone // sharers
        in_mpi = [row for row in saved.rows("profile") if row["object"] and "mpi" in row["object"]]
        assert saved.metric("seconds") > 0 and all(row["spin_share"] == 1 for row in in_mpi)


def test_two_mpi_launches_give_each_rank_its_rates(mpi, known, tmp_path):
    mpi(HWASSAY, "report", "--time-only", "-o", "time-%r.json", "--", cwd=tmp_path)
    mpi(HWASSAY, "report", known, "--time-from=time-%r.json", "-o%r.json", "--", cwd=tmp_path)
    for rank in (0, 1):
        timed, joined = Result(tmp_path / f"time-{rank}.json"), Result(tmp_path / f"{rank}.json")
        assert joined.metric("seconds") == timed.metric("seconds")
        assert joined.row("roofline", function="add_up")["flops"] == (rank + 1) * 1e7


@pytest.mark.slow
def test_openblas_dgemm_on_two_threads_is_bound_by_compute(result):
    size, repeats = 2000, 6
    script = f"import numpy; a = numpy.ones(({size}, {size})); b = a + 1\n"
    script += f"for _ in range({repeats}): a @ b"
    pytest.importorskip("numpy")
    report = result("report", "/usr/bin/python3", "-c", script, env={"OPENBLAS_NUM_THREADS": 2})
    total = report.row("roofline", function="total")
    assert total["flops"] == pytest.approx(2 * size**3 * repeats, rel=0.01)
    assert total["bound"] == "compute"


@pytest.mark.slow
def test_an_opencl_device_gets_its_own_roofline(result):
    need_pocl()
    report = result("report", "-d", "0:0")
    assert report.row("ceilings", device="0:0", ceiling="fp32 best")["flops_per_second"] > 0
    assert "Roofline of device 0:0" in json.dumps(report.json["charts"])
