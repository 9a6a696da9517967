"""Time per function in a native run: by perf events and, if asked, by ptrace."""

import pytest

from harness import PROGRAMS, need_program, needs_x86
from watching import need_sampler

pytestmark = needs_x86


@pytest.fixture(scope="module")
def work(program):
    return program("sample/work.c")


@pytest.fixture(scope="module", params=["perf", "ptrace"])
def profile(request, result, program):
    by_ptrace = request.param == "ptrace"
    need_sampler(*["--ptrace"] * by_ptrace)
    wrapper = [program("sample/deny.c"), "perf"] * by_ptrace

    def time_only(*argv, **options):
        asked = ["--time-only", *["--ptrace"] * by_ptrace]
        saved = result("report", *asked, "--", *argv, wrapper=wrapper, **options)
        assert saved.conditions["sampler"] == request.param
        return saved

    return time_only


def test_time_goes_to_the_functions_that_took_it(profile, work):
    saved = profile(work, "sse:0.3", "scalar:0.15", "sleep:0.2")
    wide = saved.row("profile", function="run_sse", object="work")
    narrow = saved.row("profile", function="run_scalar")
    assert wide["cpu_seconds"] == pytest.approx(0.3, rel=0.35)
    assert narrow["cpu_seconds"] == pytest.approx(0.15, rel=0.5)
    assert saved.row("profile", function="[off CPU]")["seconds"] > 0.1
    total = sum(row["seconds"] for row in saved.rows("profile"))
    assert total == pytest.approx(saved.metric("seconds"))
    source = (PROGRAMS / "sample/work.c").read_text().splitlines()
    assert wide["file"].endswith("work.c") and "run_sse" in source[wide["line"] - 1]


def test_threads_children_and_generated_code_are_followed(profile, work):
    saved = profile("sh", "-c", f"{work} +sse:0.15 jit_scalar:0.15; exec {work} pause:0.15")
    for row in (saved.row("profile", function="run_sse"), saved.rows("profile", object="[jit]")[0]):
        assert row["cpu_seconds"] > 0.03 and row["spin_share"] == 0
    assert saved.row("profile", function="run_pause")["spin_share"] == 1


def test_cpp_names_are_demangled(profile, program):
    name = "grid::Solver<double>::step(std::vector<double, std::allocator<double> >&)"
    functions = [row["function"] for row in profile(program("sample/solver.cpp")).rows("profile")]
    assert any(function.startswith(name) for function in functions)


def test_the_program_notices_nothing(profile, program):
    assert profile(program("sample/fragile.c")).process.stdout == "started\n"


def test_its_status_is_passed_on(profile, work):
    profile("sh", "-c", f"{work} sse:0.02; exit 7", status=7)
    assert profile(need_program("true")).rows("profile")


@pytest.mark.parametrize("options", [[], ["--ptrace"]])
def test_a_program_runs_even_if_it_may_not_be_sampled(result, program, work, options):
    wrapper = [program("sample/deny.c"), "perf,ptrace" if options else "perf"]
    saved = result("report", "--time-only", *options, "--", work, "sse:0.05", wrapper=wrapper)
    assert options or "--ptrace" in saved.process.stderr
    assert saved.conditions["sampler"] == "none" and "no-sampler" in saved.finding_ids()
    assert saved.process.stdout == "started\n"
    assert not saved.rows("profile", object="work")
    assert saved.row("profile", function="[not sampled]")["cpu_seconds"] is None
