"""The program cannot tell that it is translated, and sandboxes and limits do not stop counting."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import HWASSAY, Result, assert_refused, need_cpu, need_program, needs_x86, run
from translated import WORK_FLOPS, function

pytestmark = needs_x86

GVISOR = "set-gs,personality,set-mm,advice"
PAGE_BYTES = 4096


@pytest.fixture(scope="module")
def sandbox(program):
    path = program("translate/sandbox.c")
    if run(path, GVISOR, "true").returncode:
        pytest.skip("this machine allows no seccomp filters")
    return path


def in_namespaces(script):
    """A wrapper that runs the script first, with mounts and System V limits of its own."""
    wrapper = (need_program("unshare"), "-Urim", "sh", "-ec", f'{script}; exec "$@"', "sh")
    if run(*wrapper, "true").returncode:
        pytest.skip("this machine allows no user namespace with its own limits")
    return wrapper


def limited(name, value):
    return in_namespaces(f"echo {value} > /proc/sys/kernel/{name}")


def assert_same(result, path, case, folder, wrapper=()):
    native = run(*wrapper, path, case, cwd=folder)
    assert native.returncode == 0, native.stderr
    counted = result("stat", "--", path, case, cwd=folder, wrapper=wrapper)
    assert counted.process.stdout == native.stdout


@pytest.mark.parametrize(
    "case", ["spells_its_link", "follows_other_links", "asks_about_its_parent", "reads_its_vector"]
)
def test_every_route_leads_to_the_program(result, program, tmp_path, case):
    assert_same(result, program("translate/identity.c"), case, tmp_path)


@pytest.mark.parametrize("flags", [(), ("-no-pie",), ("-static",)])
def test_the_kernel_shows_its_code_data_and_environment(result, program, tmp_path, flags):
    if not Path("/proc/sys/kernel/ns_last_pid").exists():
        pytest.skip("this machine has no checkpointing, so its kernel can't be told")
    assert_same(result, program("translate/identity.c", *flags), "reads_its_status", tmp_path)


def test_a_kernel_that_cannot_be_told_shows_the_same_vector(result, program, sandbox, tmp_path):
    path = program("translate/identity.c")
    assert_same(result, path, "reads_its_vector", tmp_path, wrapper=(sandbox, "set-mm"))


def test_out_of_reach_it_still_executes_itself(result, program):
    if os.geteuid() != 0:
        pytest.skip("needs root, to change its user")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        path = shutil.copy(program("translate/identity.c"), folder)
        counted = result("stat", "--", path, "executes_itself_as_another")
    assert counted.process.stdout == "the program\n"
    assert "program-not-counted" in counted.finding_ids()


def assert_counts_processes(result, program, wrapper):
    """Later processes get the slots of earlier ones."""
    path = program("translate/processes.c")
    script = f"for i in 1 2 3; do {path} forks_from_threads; {path} threads; sleep 0.05; done"
    counted = result("stat", "--", "sh", "-c", script, wrapper=wrapper)
    assert function(counted, "work")["flops_dp"] == 3 * (84 + 400) * WORK_FLOPS
    assert "program-not-counted" not in counted.finding_ids()


@pytest.mark.parametrize("refused", ["set-gs", "personality", "advice", "segments", GVISOR])
def test_it_counts_where_a_sandbox_refuses_calls(result, program, sandbox, refused):
    if "set-gs" in refused:
        need_cpu("fsgsbase")
    assert_counts_processes(result, program, (sandbox, refused))


@pytest.mark.parametrize(
    ("refused", "words"),
    [("set-gs", "GS segment"), ("kill-on-gs", "GS segment"), ("writable-code", "executable")],
)
def test_what_a_sandbox_forbids_is_named_before_the_program_runs(
    program, sandbox, tmp_path, refused, words
):
    older = {"LD_PRELOAD": str(program("translate/no_fsgsbase.c", "-shared", "-fPIC"))}
    older["ASAN_OPTIONS"] = "verify_asan_link_order=0"
    command = (HWASSAY, "stat", "--engine", "translate", "--", "touch", tmp_path / "ran")
    assert_refused(run(sandbox, refused, *command, env=older), 125, words)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("name", "value"), [("shmall", 256), ("shmmax", 65536), ("shmmni", 0)])
def test_it_counts_with_little_system_v_memory(result, program, name, value):
    assert_counts_processes(result, program, limited(name, value))


def test_several_runs_share_a_limited_pool(program, tmp_path):
    """Each waits until all six are there."""
    meet = "touch up$0; until [ $(ls up* | wc -l) = 6 ] || [ -e failed ]; do sleep 0.05; done"
    one = f"{HWASSAY} stat -o $i.json -- sh -c '{meet}' $i || touch failed"
    script = f"for i in 1 2 3 4 5 6; do ({one}) & done; wait"
    process = run(*limited("shmall", (8 << 30) // PAGE_BYTES), "sh", "-c", script, cwd=tmp_path)
    assert not (tmp_path / "failed").exists(), process.stderr
    assert all(Result(tmp_path / f"{i}.json").metric("instructions") for i in range(1, 7))


def test_it_commits_little_under_strict_overcommit(result, tmp_path):
    """The kernel would charge all of a System V segment, and all private writable memory."""
    (tmp_path / "mode").write_text("2\n")
    strict = in_namespaces(f"mount --bind {tmp_path / 'mode'} /proc/sys/vm/overcommit_memory")
    command = ("cat", "/proc/sysvipc/shm", "/proc/self/status")
    shown = result("stat", "--", *command, wrapper=strict).process.stdout
    assert shown.splitlines()[1].startswith("Name:")
    assert int(re.search(r"VmData:\s*(\d+)", shown)[1]) < 32 << 10


def test_its_own_limit_on_file_size_does_not_stop_it(result, program):
    assert_counts_processes(result, program, ("sh", "-c", 'ulimit -f 8192; exec "$@"', "sh"))
