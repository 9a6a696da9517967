"""Programs with marker regions, built as their users build them, under `stat -m`."""

import re

import pytest

import fake_pmu
from harness import BUILD, ROOT, hwassay, need_perf_events, need_program, needs_x86, run

LIB = BUILD / "lib"
OURS = (str(LIB / "libhwassay.a"),)
SHARED = (f"-L{LIB}", f"-Wl,-rpath,{LIB}", "-lhwassay")
LIKWID_HEADERS = ("-DLIKWID_PERFMON", f"-I{ROOT / 'lib' / 'likwid'}")
AS_LIKWID = (*LIKWID_HEADERS, str(LIB / "libhwassay-likwid.a"))
FAULTS = ("-e", "page-faults:u")


def real_liblikwid():
    need_program("likwid-bench")
    libraries = run(need_program("ldd"), need_program("likwid-bench")).stdout.split()
    return (*LIKWID_HEADERS, next(word for word in libraries if "/liblikwid.so" in word))


@pytest.fixture(params=["static", "shared", "likwid source", "likwid binary"])
def regions(request, program):
    if request.param == "likwid binary":
        return program("markers/regions.c", *real_liblikwid())
    flags = {"static": OURS, "shared": SHARED, "likwid source": AS_LIKWID}
    return program("markers/regions.c", *flags[request.param])


def test_regions_nest_and_add_up_for_each_thread(result, regions):
    need_perf_events()
    counted = result("stat", "-m", *FAULTS, "--", regions)
    assert counted.metric("calls", "work") == 6
    assert counted.metric("threads", "work") == 2
    assert 6000 <= counted.metric("page-faults:u", "work") < 6050
    assert 3000 <= counted.metric("page-faults:u", "all of it") < 3100
    threads = counted.rows("metrics", region="work", metric="calls", value=3)
    assert len({row["thread"] for row in threads}) == 2
    assert counted.metric("seconds", "work") <= counted.metric("seconds")
    assert counted.findings == []


@needs_x86
def test_the_translator_counts_each_region_exactly(result, regions):
    counted = result("stat", "-m", "--", regions)
    assert counted.metric("calls", "work") == 6
    assert counted.metric("flops_dp", "work") == 6 * 20000
    assert counted.metric("flops_dp", "all of it") == 3 * 20000


def test_outside_hwassay_the_markers_are_silent(program):
    process = run(program("markers/regions.c", *AS_LIKWID))
    assert (process.returncode, process.stdout, process.stderr) == (0, "", "")


def test_ending_a_region_that_never_began_is_an_error_and_no_crash(result, program):
    counted = result(
        "stat", "-m", "--engine=pmu", "--", program("markers/regions.c", *OURS), "stray"
    )
    assert counted.process.stdout == "refused\n"
    assert "marker-not-started" in counted.finding_ids()


def test_files_that_take_our_descriptors_numbers_are_left_alone(result, program):
    need_perf_events()
    counted = result("stat", "-m", *FAULTS, "--", program("markers/regions.c", *OURS), "daemon")
    assert counted.process.stdout == "untouched\n"
    assert "marker-counters-lost" in counted.finding_ids()


def test_finished_passes_survive_sigkill(result, program):
    regions = program("markers/regions.c", *OURS)
    counted = result("stat", "-m", "--engine=pmu", "--", regions, "killed", status=137)
    assert counted.metric("calls", "work") == 6
    assert counted.metric("seconds", "last") is None
    assert "marker-unfinished" in counted.finding_ids()


@pytest.mark.parametrize("engine", ["pmu", pytest.param("translate", marks=needs_x86)])
def test_a_program_without_markers_is_pointed_out(result, engine):
    assert "no-markers" in result("stat", "-m", "--engine", engine, "--", "true").finding_ids()


def test_hardware_counts_of_regions_are_scaled_and_shared_ones_not_repeated(
    result, program, tmp_path
):
    machine = fake_pmu.founding_counts(fake_pmu.zen3(tmp_path)).count(fake_pmu.CORE, 0xC0, 10)
    regions = program("markers/regions.c", *OURS)
    counted = result("stat", *machine.options, "-m", "-g", "MEM", "--", regions, env=machine.env)
    assert counted.metric("instructions", "work") == 6 * 10
    # Each read moves the fake's time on: 13 lie between the outer region's two.
    step = 64 * 25_384_449_000
    assert counted.metric("dram_bytes", "all of it") == 13 * step
    overlap = counted.metric("seconds", "work") / counted.metric("thread_seconds", "work")
    seen_by_threads = round(counted.metric("dram_bytes", "work") / overlap / step, 6)
    assert seen_by_threads in range(6, 13)
    assert not counted.rows("metrics", region="total", metric="dram_bytes")
    assert not any(event.inherits for event in machine.opened())


@pytest.fixture
def fortran(program):
    need_program("gfortran")
    return program("markers/caller.f90", f"-I{LIB}", str(LIB / "libhwassay-likwid.a"))


def test_a_caller_of_the_fortran_module_builds_and_reads_its_region_back(result, fortran):
    counted = result("stat", "-m", "--engine=pmu", "--", fortran)
    assert counted.process.stdout == "4\n"
    assert counted.metric("calls", "fortran loop") == 4


@needs_x86
def test_a_fortran_region_is_counted_exactly(result, fortran):
    assert result("stat", "-m", "--", fortran).metric("flops_dp", "fortran loop") == 4000


def test_the_libraries_need_libc_alone_and_export_only_their_interface():
    for name, prefix in (("libhwassay.so", "hwassay_"), ("libhwassay-likwid.so", "likwid_")):
        dynamic = run(need_program("readelf"), "-d", LIB / name).stdout.splitlines()
        needed = {line.split("[")[1].split(".")[0] for line in dynamic if "NEEDED" in line}
        assert needed <= {"libc", "libpthread"}
        symbols = run(need_program("nm"), "-D", "--defined-only", LIB / name).stdout.splitlines()
        assert all(line.split()[-1].startswith(prefix) for line in symbols)


def test_a_region_name_cannot_reach_the_terminal_raw(program, tmp_path):
    source = tmp_path / "escape.c"
    source.write_text(
        '#include <hwassay.h>\nint main(void) { hwassay_begin("\\033[2J"); '
        'return hwassay_end("\\033[2J"); }\n'
    )
    process = hwassay("stat", "-m", "--engine=pmu", "--", program(source, *OURS))
    assert process.returncode == 0
    assert "[2J" in process.stderr
    assert "\033" not in process.stderr


@needs_x86
def test_each_of_many_regions_has_its_own_counts(program):
    many = program("markers/many.c", *OURS)
    process = hwassay("stat", "-m", "--engine=translate", "-gFLOPS_DP", "--format=prom", many, 300)
    found = re.findall(r'region="step (\d+)",metric="flops_dp",[^}]*\} (\d+)', process.stderr)
    assert len(found) == 300 and all(step == flops for step, flops in found)
