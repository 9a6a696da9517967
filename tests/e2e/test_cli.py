"""What all commands share: help, the common options, output files and exit statuses."""

import json
import os
import re
import socket

import pytest

from documents import bandwidth, document, save
from harness import assert_refused, commands, hwassay


@pytest.fixture
def saved(tmp_path_factory):
    return save(tmp_path_factory.mktemp("in") / "in.json", document(bandwidth(L1=4.2e11)))


def test_version():
    assert re.fullmatch(r"hwassay \d+\.\d+\.\d+\n", hwassay("--version").stdout)


def test_every_command_has_help_with_examples():
    assert "show" in commands()
    for command in commands():
        process = hwassay(command, "--help")
        assert process.returncode == 0, command
        assert re.search(r"Examples?:\n.*hwassay ", process.stdout), command
        examples = re.split(r"Examples?:\n", process.stdout)[1].split("\n\n")[0].splitlines()
        assert all(line.startswith(" ") for line in examples), f"an example of {command} wraps"
        assert hwassay("help", command).stdout == process.stdout
        assert hwassay(command, "-h").stdout == process.stdout


def test_no_command_prints_the_help_and_fails():
    process = hwassay()
    assert (process.returncode, process.stdout) == (2, "")
    assert "Usage" in process.stderr


def test_a_mistyped_command_suggests_the_right_one():
    assert_refused(hwassay("shwo"), 2, "did you mean 'show'")
    assert_refused(hwassay("likwid-pin"), 2, "did you mean 'as likwid-pin'")
    assert_refused(hwassay("frobnicate"), 2, "--help")


@pytest.mark.parametrize(
    ("options", "word"),
    [
        (["--nonsense"], "--nonsense"),
        (["--format", "xml"], "csv"),
        (["-o", "result.xml"], ".html"),
        (["-o", "result"], ".json"),
        (["-o", "%q.json"], "%"),
        (["-o", "/dev/null/result.json"], "Not a directory"),
        (["-o"], "requires an argument"),
    ],
)
def test_a_bad_option_gets_one_line(saved, options, word):
    assert_refused(hwassay("show", saved, *options), 2, word)


def test_the_suffix_picks_the_format(saved, tmp_path):
    suffixes = {"json": "json", "CSV": "csv", "html": "html", "prom": "prom", "txt": "table"}
    options = [word for suffix in suffixes for word in ("-o", tmp_path / f"out.{suffix}")]
    assert hwassay("show", saved, *options).returncode == 0
    for suffix, name in suffixes.items():
        expected = hwassay("show", saved, "--format", name).stdout
        assert (tmp_path / f"out.{suffix}").read_text() == expected
    assert len(list(tmp_path.iterdir())) == len(suffixes)


@pytest.mark.parametrize(
    "env",
    [
        {"SLURM_JOB_ID": 77, "SLURM_PROCID": 5},
        {"SLURM_JOB_ID": 77, "SLURM_PROCID": 0, "OMPI_COMM_WORLD_RANK": 5},
        {"PBS_JOBID": 77, "PMI_RANK": 5},
    ],
)
def test_output_names_take_the_host_job_and_rank(saved, tmp_path, env):
    assert hwassay("show", saved, "-o", tmp_path / "%h-%j-%r-%%.json", env=env).returncode == 0
    assert os.listdir(tmp_path) == [f"{socket.gethostname()}-77-5-%.json"]


def test_folders_are_made_only_for_names_with_placeholders(saved, tmp_path):
    assert_refused(hwassay("show", saved, "-o", tmp_path / "a/b.json"), 2, "No such file")
    hwassay("show", saved, "-o", tmp_path / "a/%j/%r.json", env={"SLURM_JOB_ID": 9})
    assert (tmp_path / "a/9/0.json").exists()


def test_a_file_is_replaced_whole_through_a_link_and_keeps_its_mode(saved, tmp_path):
    target, link = tmp_path / "target", tmp_path / "link.json"
    target.write_text(old := saved.read_text())
    target.chmod(0o640)
    link.symlink_to(target)
    with target.open() as reader:
        assert hwassay("show", saved, "-o", link).returncode == 0
        assert reader.read() == old
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o640
    assert json.loads(target.read_text())["schema"] == 1
