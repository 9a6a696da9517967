"""Results never overwrite anything that matters."""

import json
import os
import subprocess
import threading

import pytest

from documents import bandwidth, document, save
from harness import HWASSAY, assert_refused, hwassay, need_perf_events, need_program, run

SUFFIXES = ["txt", "json", "csv", "html", "prom", "md"]

# Each resembles a result in its format.
LOOKALIKES = {
    "txt": "Counts of cat\n\nMy notes on them\n",
    "json": '{"schema": 1, "tool": {"name": "hwassay"}, "tables": "of my own"}\n',
    "csv": "table,seats\nkitchen,4\n",
    "html": "<!DOCTYPE html>\n<html><body><b>hwassay</b><script></script></body></html>\n",
    "prom": "# HELP hwassay_run_info Mine\nnode_load1 0.5\n",
    "md": "# Counts of cat\n\n    hwassay stat -- cat\n",
}


@pytest.fixture
def saved(tmp_path_factory):
    return save(tmp_path_factory.mktemp("in") / "in.json", document(bandwidth(L1=4.2e11)))


@pytest.fixture
def shell(tmp_path, saved):
    """Runs a script in an empty folder, with $H as hwassay and $SAVED as a result elsewhere."""
    return lambda script, **env: run(
        "bash", "-c", script, cwd=tmp_path, env={"H": HWASSAY, "SAVED": saved, **env}
    )


@pytest.fixture
def earlier(tmp_path, saved):
    path = tmp_path / "r.json"
    path.write_bytes(saved.read_bytes())
    return path


def names(folder):
    return sorted(os.listdir(folder))


def ranks_in(folder):
    return sorted(json.loads(path.read_text())["run"]["rank"] for path in folder.glob("*.json"))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_only_an_empty_file_or_an_untouched_result_is_replaced(saved, tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    path.touch()
    for _ in range(2):
        before = path.stat().st_ino
        assert hwassay("show", saved, "-o", path).returncode == 0
        assert path.stat().st_ino != before
    ours = path.read_text()
    for content in (LOOKALIKES[suffix], ours + "My notes\n", "My notes\n" + ours, ours + "\0\n"):
        path.write_text(content)
        assert_refused(hwassay("show", saved, "-o", path), 2, path.name, "--force")
        assert path.read_text() == content
    assert hwassay("show", saved, "-o", path, "--force").returncode == 0
    assert (path.read_text(), names(tmp_path)) == (ours, [path.name])


@pytest.mark.parametrize("suffix", ["txt", "md"])
def test_an_edit_in_the_middle_of_a_report_is_kept(saved, tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    hwassay("show", saved, "-o", path)
    path.write_text(path.read_text().replace("\n\n", "\nThis one is slow.\n\n", 1))
    assert_refused(hwassay("show", saved, "-o", path), 2, "--force")


@pytest.mark.parametrize("command", ["check", "info"])
def test_a_dump_is_not_replaced_by_its_own_result(tmp_path, command):
    dump = tmp_path / "dump.txt"
    dump.write_text(text := "Number of platforms  1\n  Platform Name  Mine\n")
    assert_refused(hwassay(command, dump, "-o", dump), 2, "dump.txt")
    assert dump.read_text() == text


@pytest.mark.parametrize(
    "command", ["cat <in.txt", "dd if=in.txt", "sh -c 'cat in.*'", "sort -o in.txt in.txt"]
)
def test_a_programs_file_is_refused_before_the_program_starts(shell, tmp_path, command):
    (tmp_path / "in.txt").write_text("b\na\n")
    process = shell(f"$H stat -o in.txt -- {command}")
    assert_refused(process, 125, "in.txt")
    assert (process.stdout, (tmp_path / "in.txt").read_text()) == ("", "b\na\n")


@pytest.mark.parametrize(
    "script",
    [
        "$H show r.json -o r.json",
        "$H show - -o r.json <r.json",
        "cat r.json | $H diff - $SAVED -o r.json",
        "$H diff $SAVED <(cat r.json) -o r.json",
        "$H info r.json -o r.json",
        "ln r.json hard.json; $H show hard.json $SAVED -o r.json",
        "ln -s r.json soft.json; $H show r.json $SAVED -o soft.json",
        "$H report --limits-from r.json -o r.json",
        "$H report --time-from r.json -o r.json -- true",
        "$H stat -o r.json -- cat r.json",
        "$H stat -o r.json -- cat <r.json",
        "$H stat -o r.json -- sh -c 'cat <&7' 7<r.json",
        "$H stat -o r.json -- echo more >>r.json",
        "$H stat -o r.json -- true 2>&1 7>>r.json >&2",
    ],
)
def test_an_earlier_result_that_is_an_input_is_refused(shell, earlier, saved, script):
    process = shell(script)
    assert process.returncode in (2, 125) and "--force" in process.stdout + process.stderr
    assert earlier.read_bytes() == saved.read_bytes()


def test_force_replaces_an_input(shell, earlier):
    assert shell("$H show r.json $SAVED -o r.json --force").returncode == 0
    assert json.loads(earlier.read_text())["run"]["conditions"]["merged_runs"] == 2


def test_an_earlier_result_that_the_program_reads_is_kept(shell, earlier, saved, tmp_path):
    process = shell("$H stat -o r.json -- dd if=r.json status=none")
    assert (process.returncode, process.stdout) == (0, saved.read_text())
    assert earlier.read_bytes() == saved.read_bytes()
    assert "saved as 'r.1.json'" in process.stderr and names(tmp_path) == ["r.1.json", "r.json"]


def test_an_earlier_result_that_the_program_leaves_alone_is_replaced(shell, earlier, tmp_path):
    assert shell("$H stat -o r.json -- sh -c 'ls -l r.json'").returncode == 0
    assert "ls -l" in earlier.read_text() and names(tmp_path) == ["r.json"]


@pytest.mark.parametrize("force", ["", "--force"])
@pytest.mark.parametrize("before", [":", "touch s.txt", "$H show $SAVED -o s.txt"])
def test_a_name_taken_during_the_run_is_left_to_the_program(shell, tmp_path, before, force):
    (tmp_path / "s.1.txt").write_text("mine")
    process = shell(f"{before}; seq 3 | $H stat {force} -o s.txt -- sort -ros.txt")
    assert process.returncode == 0 and "saved as 's.2.txt'" in process.stderr
    assert [(tmp_path / name).read_text() for name in ("s.txt", "s.1.txt")] == ["3\n2\n1\n", "mine"]
    assert "sort" in (tmp_path / "s.2.txt").read_text()


def test_a_link_made_during_the_run_costs_its_target_nothing(shell, tmp_path):
    assert shell("echo mine >data; $H stat -o s.json -- ln -s data s.json").returncode == 0
    assert (tmp_path / "data").read_text() == "mine\n" and (tmp_path / "s.1.json").exists()


def test_a_file_in_place_of_a_pipe_is_left_alone(shell, tmp_path):
    shell("mkfifo s.txt; $H stat -o s.txt -- sh -c 'rm s.txt; echo mine >s.txt'")
    assert (tmp_path / "s.txt").read_text() == "mine\n" and (tmp_path / "s.1.txt").exists()


def test_a_result_saved_at_each_interval_keeps_one_name(shell, tmp_path):
    need_perf_events()
    process = shell("$H stat -e task-clock -t 20ms -o s.json -- sleep 0.2")
    assert process.returncode == 0
    assert names(tmp_path) == ["s.json"]


def test_a_dangling_link_is_followed(shell, tmp_path):
    script = "mkdir a; ln -s a/next out.json; ln -s ../end a/next; $H show $SAVED -o out.json"
    assert shell(script).returncode == 0
    assert (tmp_path / "out.json").is_symlink() and json.loads((tmp_path / "end").read_text())
    assert_refused(shell("ln -s no/where x.json; $H show $SAVED -o x.json"), 2, "No such file")
    assert_refused(shell("ln -s loop.json loop.json; $H show $SAVED -o loop.json"), 2, "links")


def test_two_names_for_one_file_lose_neither_result(shell, tmp_path):
    assert shell("ln -s a.json b.csv; $H show $SAVED -o a.json -o b.csv -o a.json").returncode == 0
    assert names(tmp_path) == ["a.json", "b.1.csv", "b.csv"]
    assert json.loads((tmp_path / "a.json").read_text())["schema"] == 1


def test_a_link_to_standard_output_adds_to_its_file(shell, tmp_path):
    shell("echo mine >log; ln -s /dev/stdout out.csv; $H show $SAVED -o out.csv >>log")
    assert (tmp_path / "log").read_text().startswith("mine\ntable,")
    assert_refused(shell("ln -s /dev/stdin in.csv; $H show $SAVED -o in.csv <log"), 2, "output")


def test_a_named_pipe_is_written_unless_it_feeds_the_command(shell, tmp_path):
    process = shell("mkfifo p.csv; cat p.csv >got & $H show $SAVED -o p.csv; wait")
    assert process.returncode == 0 and (tmp_path / "got").read_text().startswith("table,")
    assert_refused(shell("echo a >p.csv & $H stat -o p.csv -- cat <p.csv"), 125, "standard input")


@pytest.mark.parametrize("exists", [False, True])
def test_runs_that_overlap_each_keep_their_result(tmp_path, saved, exists):
    if exists:
        hwassay("show", saved, "-o", tmp_path / "r.prom")
    command = [HWASSAY, "stat", "-o", "r.prom", "--", "sh", "-c", "echo; cat"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    children = [subprocess.Popen(command, cwd=tmp_path, **pipes) for _ in range(4)]
    for child in children:
        child.stdout.readline()
    endings = [threading.Thread(target=child.communicate) for child in children]
    for ending in endings:
        ending.start()
    for ending in endings:
        ending.join()
    assert names(tmp_path) == ["r.1.prom", "r.2.prom", "r.3.prom", "r.prom"]


@pytest.mark.parametrize("options", ["-o f.txt", "-o f.csv", "-o f.json", "-o f.xml", "-t 1s -o f"])
def test_likwid_perfctr_replaces_only_its_own_output(shell, tmp_path, options):
    cpu = min(os.sched_getaffinity(0))
    command = f"$H as likwid-perfctr -f -C {cpu} -g FLOPS_DP {options}"
    path = tmp_path / options.split()[-1]
    path.write_text("mine\n")
    assert_refused(shell(f"{command} true"), 1, "--force")
    assert path.read_text() == "mine\n"
    for force in ("--force", ""):
        assert shell(f"{command} {force} true").returncode == 0
        assert names(tmp_path) == [path.name] and "mine" not in path.read_text()


@pytest.mark.parametrize("stale", ["PMIX_RANK=0", "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=8"])
def test_hydra_inside_another_launch_decides_the_rank(shell, tmp_path, stale):
    launcher = need_program("mpiexec.hydra")
    assert shell(f"{stale} {launcher} -n 3 $H stat -o '%h-%r.json' -- true").returncode == 0
    assert ranks_in(tmp_path) == [0, 1, 2]


@pytest.mark.parametrize(
    ("outer", "inner", "ranks"),
    [
        ("PMIX_RANK=0", "PMI_RANK=2 PMI_SIZE=3", 3),
        ("OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=8", "PMI_RANK=2 PMI_SIZE=3", 3),
        ("PMI_RANK=0 PMI_SIZE=8", "SLURM_PROCID=2 SLURM_STEP_NUM_TASKS=3", 3),
        ("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=8", "PMIX_RANK=2", None),
        ("", "PMIX_RANK=0 PMI_RANK=2 PMI_SIZE=3", 3),
        ("", "PMIX_RANK=2 SLURM_PROCID=2 SLURM_STEP_NUM_TASKS=3", 3),
        ("", "OMPI_COMM_WORLD_RANK=none PMI_RANK=2", None),
    ],
)
def test_the_innermost_launcher_decides_the_rank(shell, tmp_path, outer, inner, ranks):
    shell(f"{outer} sh -c '{inner} $H stat -o %r.json -- true; :'; :")
    run_of = json.loads((tmp_path / "2.json").read_text())["run"]
    assert (run_of["rank"], run_of["conditions"].get("ranks")) == (2, ranks)


def test_ranks_that_share_a_name_never_overwrite_each_other(shell, tmp_path):
    launch = "for r in 0 1 2 0; do PMI_SIZE=3 PMI_RANK=$r $H stat -o out.json -- true; done"
    assert shell(launch).returncode == 0
    assert names(tmp_path) == ["out.json", "out.rank1.json", "out.rank2.json"]
    assert ranks_in(tmp_path) == [0, 1, 2]


def test_a_later_launch_replaces_the_results_of_an_earlier_one(shell, tmp_path):
    launch = "for r in 0 1; do PMI_SIZE=2 PMI_RANK=$r $H show $SAVED -o $r.html; done"
    shell(launch)
    for path in tmp_path.iterdir():
        os.utime(path, (0, path.stat().st_mtime - 1))
    assert shell(launch).stderr == "" and names(tmp_path) == ["0.html", "1.html"]
