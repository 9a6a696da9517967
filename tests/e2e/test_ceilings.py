"""Ceilings can be trusted: what is measured and kept, whose they are, and when a report warns."""

import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from documents import limits, save
from harness import HWASSAY, Result, assert_refused, hwassay, need_program, needs_x86, run
from watching import wait_for

pytestmark = needs_x86

L3_OVER_L2 = 16  # then two threads' data can be far beyond their L2s and well inside the L3
CPUS = sorted(os.sched_getaffinity(0))
RATES = ("flops_per_second", "bytes_per_second", "traffic_bytes_per_second")


@pytest.fixture(scope="module")
def adds(program):
    """A quarter of a second of scalar fp32 arithmetic, on no memory."""
    return program("report/float_adds.c")


@pytest.fixture(scope="module")
def triad(program):
    return program("report/triad.c")


@pytest.fixture(scope="module")
def first_report(result, adds, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept")
    return result("report", adds, env={"XDG_CACHE_HOME": folder}), folder


@pytest.fixture
def kept(first_report, tmp_path):
    """An environment in which the limits that `adds` needs have been measured."""
    return {"XDG_CACHE_HOME": shutil.copytree(first_report[1], tmp_path / "cache")}


def rows_of(content):
    return [row for table in content["tables"] for row in table["rows"]]


def scaled(content, factor, **cells):
    for row in rows_of(content):
        row |= {name: row[name] * factor for name in RATES if row.get(name)} | cells
    return content


def disturbed(content):
    for table in content["tables"]:
        table["columns"].append({"name": "disturbed", "role": "label"})
    return scaled(content, 1, disturbed=True)


def rewrite(kept, factor, **cells):
    (path,) = kept["XDG_CACHE_HOME"].glob("hwassay/*.json")
    content = scaled(json.loads(path.read_text()), factor, **cells)
    content["run"]["parts"] = [[seconds, 0] for seconds, _ in content["run"]["parts"]]
    save(path, content)


def ceiling(report, name="L1"):
    row = report.row("ceilings", ceiling=name)
    return row["bytes_per_second"] or row["flops_per_second"]


def warnings(report):
    return {finding["id"] for finding in report.findings if finding["level"] == "warning"}


def test_only_what_the_program_needs_is_measured(first_report):
    report = first_report[0]
    assert {row["level"] for row in report.rows("bandwidth")} == {"L1"}
    assert {(row["precision"], row["threads"]) for row in report.rows("flops")} == {("fp32", 1)}
    assert len({row["width"] for row in report.rows("flops")}) == 2
    assert not report.conditions["limits_cached"] and "no-dram-ceiling" not in warnings(report)
    assert report.row("roofline", function="total")["nearest"] == "compute"
    assert report.row("roofline", function="main")["bound"] == "compute"  # it has no waits in it


def test_another_program_adds_to_what_is_kept(result, first_report, kept, triad):
    added = result("report", triad, 1, 100, env=kept)
    assert added.rows("flops", precision="fp32") == first_report[0].rows("flops")
    assert added.rows("flops", precision="fp64") and added.rows("bandwidth", level="L2")
    again = result("report", "true", env=kept)
    assert again.rows("flops") == added.rows("flops")
    assert again.conditions["limits_cached"] and "limits-age" in again.finding_ids()


def test_any_like_cpu_finds_what_is_kept(result, kept):
    if len(CPUS) < 2 or os.path.exists("/sys/devices/cpu_atom"):
        pytest.skip("needs two CPUs of one kind")
    elsewhere = (need_program("taskset"), "-c", CPUS[1])
    assert result("report", "true", env=kept, wrapper=elsewhere).conditions["limits_cached"]


def test_a_ceiling_that_a_program_beats_is_measured_again(result, first_report, kept, adds):
    rewrite(kept, 0.01)
    report = result("report", adds, env=kept)
    assert not report.conditions["limits_cached"]
    for later in (report, result("report", "true", env=kept)):
        rates = [row["flops_per_second"] for row in later.rows("flops", width="scalar")]
        assert max(rates) > 0.05 * max(
            row["flops_per_second"] for row in first_report[0].rows("flops", width="scalar")
        )


def test_fresh_measures_again(result, kept):
    report = result("report", "--fresh", "true", env=kept)
    assert not report.conditions["limits_cached"] and "limits-age" not in report.finding_ids()


def test_a_damaged_entry_is_measured_again(result, kept):
    rewrite(kept, 1, bytes_per_second=None, traffic_bytes_per_second=None)
    assert ceiling(result("report", "true", env=kept)) > 0


def test_a_cache_folder_that_cannot_be_made_costs_a_note(result):
    report = result("report", "true", env={"XDG_CACHE_HOME": "/dev/null"})
    assert ceiling(report) > 0 and "limits-not-kept" in report.finding_ids()


def test_a_share_above_the_whole_is_told_as_it_is(result, adds, tmp_path):
    path = save(tmp_path / "low.json", scaled(limits(1), 0.001))
    report = result("report", "--limits-from", path, adds)
    total = report.row("roofline", function="total")
    assert total["share_of_limit"] > 2 and "ceiling-beaten" in warnings(report)
    assert f"{total['share_of_limit']:.0%}" in " ".join(report.json["summary"])


@pytest.mark.parametrize(("factor", "warns"), [(0.001, True), (1000, False)])
def test_a_disturbance_is_a_warning_only_near_the_ceiling(result, adds, tmp_path, factor, warns):
    path = save(tmp_path / "limits.json", disturbed(scaled(limits(1), factor)))
    assert ("disturbed" in warnings(result("report", "--limits-from", path, adds))) == warns


def test_a_disturbance_of_another_ceiling_is_no_warning(result, adds, tmp_path):
    content = disturbed(limits(*range(1, len(CPUS) + 1)))
    for row in rows_of(content):
        row["disturbed"] = row.get("level") in ("L1", "L2") or row["kernel"] == "fma"
    path = save(tmp_path / "limits.json", scaled(content, 0.001))
    assert "disturbed" not in warnings(result("report", "--limits-from", path, adds))
    machine = result("report", "--limits-from", path)
    assert "disturbed" not in warnings(machine)
    assert not machine.row("ceilings", threads=1, ceiling="fp64 best")["disturbed"]
    path = save(tmp_path / "limits.json", disturbed(limits(*range(1, len(CPUS) + 1))))
    assert "disturbed" in warnings(result("report", "--limits-from", path))


def test_limits_that_a_file_lacks_are_this_machines(result, kept, adds, tmp_path):
    content = limits(1)
    content["tables"][0]["rows"] = [
        row for row in rows_of(content) if row.get("precision") == "fp64"
    ]
    report = result("report", "--limits-from", save(tmp_path / "l.json", content), adds, env=kept)
    assert ceiling(report) == 4e11 and ceiling(report, "fp32 best") > 0
    assert "limits-not-in-file" in report.finding_ids()


@pytest.fixture
def under_quota():
    """A wrapper that shows its command a control group with the time of half a CPU."""
    script = """mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup &&
        for group in . $(cut -d: -f2 /proc/self/cgroup); do
            mkdir -p $group && echo 50000 100000 >$group/cpu.max
        done && cd / && exec "$@" """
    wrapper = (need_program("unshare"), "-rm", "sh", "-c", script, "sh")
    if run(*wrapper, "true").returncode:
        pytest.skip("this machine allows no mount namespaces")
    return wrapper


def test_a_quota_is_told_whenever_it_holds(result, kept, under_quota, tmp_path):
    known = ("--limits-from", save(tmp_path / "limits.json", limits(1)))
    later = result("report", "true", env=kept, wrapper=under_quota)
    assert later.conditions["limits_cached"] and "cpu-quota" in warnings(later)
    assert "cpu-quota" in warnings(result("report", *known, wrapper=under_quota))
    assert "cpu-quota" in warnings(
        result("report", "--fresh", "true", env=kept, wrapper=under_quota)
    )
    lifted = result("report", "true", env=kept)
    if not lifted.row("properties", name="cgroup_cpus")["value"]:
        assert "cpu-quota" not in lifted.finding_ids()


@pytest.fixture
def altered(first_report, tmp_path):
    """This machine's report, as one of the same brand with other properties would have made it."""

    def alter(host=None, **properties):
        content = json.loads(json.dumps(first_report[0].json))
        content["run"]["host"] = host or content["run"]["host"]
        del content["run"]["conditions"]["cpu_model"]
        for row in rows_of(content):
            if "value" in row and row.get("name") in properties:
                row["value"] = properties[row["name"]]
            if "size_bytes" in row and row.get("level") in properties:
                row["size_bytes"] = properties[row["level"]]
        return f"--limits-from={save(tmp_path / 'other.json', content)}"

    return alter


@pytest.mark.parametrize("name", ["family", "model", "L2"])
def test_another_cpu_of_the_same_brand_is_refused(altered, name):
    process = hwassay("report", altered(**{name: 999}), "true")
    assert_refused(process, 125, "another kind of CPU", name, "999")


@pytest.mark.parametrize(
    ("how", "level"),
    [
        ({}, None),
        ({"host": "twin"}, "note"),
        ({"machine_threads": 999}, "warning"),
        ({"memory_bytes": 1 << 20}, "warning"),
    ],
)
def test_another_machines_limits_are_never_taken_silently(result, altered, tmp_path, how, level):
    def told(report):
        return [one["level"] for one in report.findings if one["id"] == "limits-of-other-machine"]

    report = result("report", altered(**how), "true")
    assert told(report) == ([level] if level else [])
    if "host" in how:
        assert told(
            result("report", "--limits-from", save(tmp_path / "r.json", report.json), "true")
        )


def test_a_result_without_claims_is_known_by_its_conditions(result, tmp_path):
    content = limits(1)
    path = save(tmp_path / "bench.json", content)
    assert "limits-of-other-machine" in warnings(result("report", "--limits-from", path, "true"))
    content["run"]["conditions"]["cpu_model"] = "AuthenticAMD 1/2"
    process = hwassay("report", "--limits-from", save(path, content), "true")
    assert_refused(process, 125, "another kind of CPU")


@pytest.mark.parametrize(
    "launch",
    [
        {"OMPI_COMM_WORLD_RANK": 1, "OMPI_COMM_WORLD_LOCAL_SIZE": 4},
        {"PMI_RANK": 1, "MPI_LOCALNRANKS": 4},
        {"SLURM_PROCID": 7, "SLURM_NODEID": 2, "SLURM_STEP_TASKS_PER_NODE": "3(x2),4,1"},
    ],
)
def test_ranks_share_the_nodes_l3_and_dram(result, tmp_path, launch):
    content = limits(1, 2, 4, 8)
    for row in content["tables"][1]["rows"]:
        row["bytes_per_second"] *= {1: 1, 2: 1.5, 4: 2, 8: 3}[row["threads"]]
    path = save(tmp_path / "limits.json", content)
    report = result("report", "--limits-from", path, "true", env=launch)
    found = [ceiling(report, level) for level in ("L1", "L2", "L3", "DRAM")]
    assert found == [4e11, 2e11, 1e11 * 2 / 4, 2e10 * 2 / 4]


def cache_kibibytes(level):
    size = Path(f"/sys/devices/system/cpu/cpu{CPUS[0]}/cache/index{level}/size")
    return int(size.read_text().rstrip("K\n")) if size.exists() else 0


@pytest.mark.slow
def test_one_rank_measures_for_the_whole_node(triad, tmp_path):
    if len(CPUS) < 2:
        pytest.skip("needs two CPUs")
    if cache_kibibytes(3) < L3_OVER_L2 * cache_kibibytes(2):
        pytest.skip("this CPU lacks an L3 that a working set can isolate")
    script = f"touch $PMI_RANK; until test -e 0 -a -e 1; do sleep 0.05; done; exec {triad} 2 300"
    command = [HWASSAY, "report", "--fresh", "-o", "%r.json", "sh", "-c", script]
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "MPI_LOCALNRANKS": "2"}
    ranks = [
        subprocess.Popen(
            [need_program("taskset"), "-c", str(CPUS[rank]), *command],
            env=environment | {"PMI_RANK": str(rank)},
            cwd=tmp_path,
        )
        for rank in (0, 1)
    ]
    assert [rank.wait(120) for rank in ranks] == [0, 0]
    reports = [Result(tmp_path / f"{rank}.json") for rank in (0, 1)]
    for report in reports:
        shared = report.rows("bandwidth", level="L3")
        assert {row["threads"] for row in shared} == {2} and "limits-shared" in report.finding_ids()
        best = max(row["traffic_bytes_per_second"] for row in shared)
        assert ceiling(report, "L3") == pytest.approx(best / 2)
    first, second = (report.rows("bandwidth", level="L1")[0] for report in reports)
    assert first["bytes_per_second"] == pytest.approx(second["bytes_per_second"], rel=1e-9)


def test_an_interruption_of_the_measuring_keeps_the_counts(tmp_path):
    (folder := tmp_path / "hwassay").mkdir()
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    hwassay("report", "true", env=environment)
    (lock,) = folder.glob("limits-*.lock")
    command = [HWASSAY, "report", "--fresh", "-o", tmp_path / "out.json", "true"]
    with lock.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        child = subprocess.Popen(command, env=environment)
        waiting = re.compile(rf"-> FLOCK .* {child.pid} ")
        wait_for(lambda: waiting.search(Path("/proc/locks").read_text()), "it wait for the lock")
        child.terminate()
        assert child.wait(60) == 128 + signal.SIGTERM
    report = Result(tmp_path / "out.json")
    assert report.metric("instructions") > 0 and "no-verdict" in report.finding_ids()
    assert [name for name, table in report.tables.items() if not table.get("detail")] == ["profile"]


@pytest.mark.slow
def test_a_report_of_the_machine_tries_a_disturbed_ceiling_again(result, kept):
    one_cpu = (need_program("taskset"), "-c", CPUS[0])
    before = ceiling(result("report", env=kept, wrapper=one_cpu))
    rewrite(kept, 0.001, disturbed=True, share_of_peak=None)
    assert ceiling(result("report", env=kept, wrapper=one_cpu)) > 0.05 * before
