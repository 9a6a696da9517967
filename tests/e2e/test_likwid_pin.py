"""`hwassay as likwid-pin`."""

import pytest

from fake_pmu import needs_cpus_0_and_1
from harness import HWASSAY, assert_refused, hwassay, need_program, run


def pin(*argv, **options):
    return hwassay("as", "likwid-pin", *argv, **options)


EXPRESSIONS = (
    "0 N S0 C0 M0 D0 N:0 S0:0 L:N:0 L:S0:0 E:N:1 E:N:2 E:N:4 E:N:2:1:2 E:S0:2:1:1 S0:0@N:0 0,0"
    " M:scatter S:scatter N:scatter"
).split() + [pytest.param(text, marks=needs_cpus_0_and_1) for text in ("1-0", "0-1,0", "S0:1,0")]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expressions_agree_with_likwid(expression):
    peer = run(need_program("likwid-pin"), "-c", expression, "-p")
    if peer.returncode or not peer.stdout.strip():
        pytest.skip("likwid-pin does not run with it on this machine")
    assert pin("-c", expression, "-p").stdout.split() == peer.stdout.split()[-1:]


@needs_cpus_0_and_1
def test_numbers_are_places_inside_a_restricted_cpuset():
    argv = (need_program("taskset"), "-c", "1", HWASSAY, "as", "likwid-pin", "-c", "0", "-p")
    assert run(*argv).stdout == "1\n"


def test_domains_are_listed_with_the_chosen_delimiter():
    listed = pin("-p", "-d", " ").stdout
    assert listed.startswith("Domain N:\n\t" + pin("-c", "E:N:1", "-p").stdout.strip())
    assert "Domain M0:" in listed
    assert "," not in listed


@needs_cpus_0_and_1
@pytest.mark.parametrize(
    ("options", "cpus"),
    [("-c 1,0", "1 0 1 0"), ("-C 1", "1 1 1 1"), ("-q -c 0,1 -s 0x1", "0 0,1 1 0")],
)
def test_threads_take_the_cpus_in_turn(program, options, cpus):
    assert pin(*options.split(), program("counters/affinity.c"), 3).stdout.split() == cpus.split()


@needs_cpus_0_and_1
@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_an_openmp_team_is_pinned_without_complaint(program, flags):
    process = pin("-c", "1,0", program("counters/affinity.c", "-fopenmp", *flags), 2)
    assert (process.stdout.split(), process.stderr) == (["1", "0"], "")


@needs_cpus_0_and_1
def test_a_program_started_by_a_script_sees_all_the_cpus_again(program):
    affinity = program("counters/affinity.c", "-fopenmp")
    process = pin("-c", "1,0", "sh", "-c", f"{affinity} 2; true")
    assert (process.stdout.split(), process.stderr) == (["1", "0"], "")


def test_the_environment_is_set_and_the_users_thread_count_kept():
    script = "echo $OMP_NUM_THREADS $KMP_AFFINITY $CILK_NWORKERS; exit 5"
    process = pin("-c", "E:N:1", "sh", "-c", script, env={"OMP_NUM_THREADS": "2"})
    assert (process.returncode, process.stdout) == (5, "2 disabled 1\n")


def test_a_link_of_that_name_behaves_the_same(tmp_path):
    (tmp_path / "likwid-pin").symlink_to(HWASSAY)
    assert run(tmp_path / "likwid-pin", "-c", "N", "-p").stdout == pin("-c", "N", "-p").stdout


@pytest.mark.parametrize(
    ("argv", "status", "word"),
    [
        ("-c L:0-1 true", 1, "L:0-1"),
        ("-c S99:0 true", 1, "S99"),
        ("-c 0", 1, "program"),
        ("-x true", 1, "-x"),
        ("-c", 1, "missing"),
        ("-s 1 true", 1, "0x1"),
        ("-c 0 ./nosuch", 127, "nosuch"),
    ],
)
def test_bad_usage_is_refused_in_one_line(argv, status, word):
    assert_refused(pin(*argv.split()), status, word)
