"""Work goes to the code that did it, and work that is missing is never overlooked."""

import pytest

from harness import PROGRAMS, Result, hwassay, needs_x86, run
from translated import COUNT

pytestmark = needs_x86


def build(folder, source, output, name, flops, *flags):
    """attribution/part.c, under another file name."""
    (folder / source).parent.mkdir(exist_ok=True)
    (folder / source).write_text((PROGRAMS / "attribution/part.c").read_text())
    options = ["-O2", f"-DNAME={name}", f"-DFLOPS={flops}", *flags]
    assert run("cc", *options, source, "-o", output, cwd=folder).returncode == 0


def flops_by(table, counted, *keys):
    rows = [row for row in counted.rows(table) if row["flops"] >= 1000]
    return {tuple(row[key] for key in keys): row["flops"] for row in rows}


def two_kernels(folder, second_source, scale=1):
    build(folder, "one.c", "one.o", "one", 300_000 * scale, "-c")
    build(folder, second_source, "two.o", "two", 500_000 * scale, "-c")
    (folder / "main.c").write_text("int one(void), two(void); int main() { return one() + two(); }")
    assert run("cc", "main.c", "one.o", "two.o", "-o", "both", cwd=folder).returncode == 0
    return folder / "both"


@pytest.mark.parametrize("table", ["functions", "loops"])
def test_static_namesakes_are_told_apart_by_their_file(result, tmp_path, table):
    counted = result("stat", *COUNT, "--loops", two_kernels(tmp_path, "two.c"))
    assert flops_by(table, counted, "function") == {
        ("kernel (one.c)",): 300_000,
        ("kernel (two.c)",): 500_000,
    }


def test_static_namesakes_stay_apart_in_every_table_of_a_report(report, tmp_path):
    reported = report(two_kernels(tmp_path, "two.c", scale=150))
    for name, flops in (("kernel (one.c)", 45e6), ("kernel (two.c)", 75e6)):
        assert reported.row("roofline", function=name)["flops"] == flops
        for table in ("profile", "loops", "causes"):
            assert reported.rows(table, function=name), table
        assert any(row["path"].endswith(name) for row in reported.rows("call_paths"))


def test_a_replaced_program_keeps_its_own_time(report, tmp_path):
    for name, flops in (("alpha", 40_000_000), ("beta_", 60_000_000)):
        build(tmp_path, "part.c", name, "main", flops, f"-Dkernel={name}")
    reported = report("sh", "-c", "cp alpha t; ./t; cp beta_ t; ./t", cwd=tmp_path)
    for name, flops in (("alpha", 40e6), ("beta_", 60e6)):
        row = reported.row("roofline", function=name)
        assert row["flops"] == flops and row["seconds"] > 0


def test_namesakes_in_files_of_one_name_get_a_row_each(result, tmp_path):
    counted = result("stat", *COUNT, two_kernels(tmp_path, "other/one.c"))
    assert sorted(flops_by("functions", counted, "function").values()) == [300_000, 500_000]


def alpha_and_beta(folder, *flags, name="main"):
    for program, flops in (("alpha", 3000), ("beta_", 5000)):
        build(folder, "part.c", program, name, flops, f"-Dkernel={program}", *flags)


@pytest.mark.parametrize("replace", ["cp beta_ t", "rm t; cp beta_ t", "mv beta_ t"])
def test_a_replaced_program_keeps_its_own_work(result, tmp_path, replace):
    alpha_and_beta(tmp_path)
    script = f"cp alpha t; ./t; {replace}; ./t; rm t"
    counted = result("stat", *COUNT, "sh", "-c", script, cwd=tmp_path)
    found = flops_by("functions", counted, "function", "object")
    assert {function: flops for (function, _), flops in found.items()} == {
        "alpha": 3000,
        "beta_": 5000,
    }
    assert {name for _, name in found} == {"t", "t (2)"}


def test_a_large_replaced_program_never_takes_its_successors_names(result, tmp_path):
    alpha_and_beta(tmp_path)
    for name in ("alpha", "beta_"):
        with (tmp_path / name).open("ab") as file:
            file.write(bytes(8 << 20))
    counted = result("stat", *COUNT, "sh", "-c", "cp alpha t; ./t; cp beta_ t; ./t", cwd=tmp_path)
    found = flops_by("functions", counted, "function")
    assert found.pop(("beta_",)) == 5000
    assert found in ({("alpha",): 3000}, {("[unknown]",): 3000})


def test_a_library_that_is_written_again_and_reloaded_is_another(result, program, tmp_path):
    alpha_and_beta(tmp_path, "-shared", "-fPIC", name="work")
    reload = program("attribution/reload.c")
    counted = result("stat", *COUNT, reload, "./t.so", "alpha", "beta_", "alpha", cwd=tmp_path)
    assert flops_by("functions", counted, "function") == {("alpha",): 6000, ("beta_",): 5000}


def test_programs_of_one_name_in_two_folders_get_a_row_each(result, tmp_path):
    build(tmp_path, "a/part.c", "a/t", "main", 3000)
    build(tmp_path, "b/part.c", "b/t", "main", 5000)
    counted = result("stat", *COUNT, "sh", "-c", "a/t; b/t", cwd=tmp_path)
    assert sorted(flops_by("functions", counted, "object").values()) == [3000, 5000]


def test_loops_are_the_cycles_of_the_control_flow(result, program):
    counted = result("stat", *COUNT, "--loops", program("attribution/shapes.S"))

    def loops(function):
        return [
            (row["iterations"], row["flops"]) for row in counted.rows("loops", function=function)
        ]

    assert loops("rare_block") == [(100_000, 50_000)]
    assert loops("shared_exit") == []
    assert loops("nest") == [(100_000, 100_000), (999, 0)]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The counts of a shell that waits for its child, and of one that leaves it running."""
    folder = tmp_path_factory.mktemp("gate")
    for name, script in (("whole", "sleep 0 & wait"), ("partial", "sleep 3 >&- 2>&- &")):
        for rank in (0, 1):
            path, env = folder / f"{name}{rank}.json", {"PMI_RANK": rank, "PMI_SIZE": 2}
            assert hwassay("stat", *COUNT, "-o", path, "sh", "-c", script, env=env).returncode == 0
    return folder


def gate(before, after, only="instructions,flops"):
    return hwassay("diff", before, after, "--only", only, "--tolerance", "1000%")


def test_incomplete_counts_are_marked(saved):
    assert Result(saved / "whole0.json").conditions["counts_complete"] is True
    partial = Result(saved / "partial0.json")
    assert partial.conditions["counts_complete"] is False
    assert "incomplete" in partial.row("metrics", metric="instructions", pid=None)["note"]


def test_incomplete_counts_pass_no_gate(saved):
    whole, partial = saved / "whole0.json", saved / "partial0.json"
    assert gate(whole, whole).returncode == 0
    for process in (gate(whole, partial), gate(partial, whole), gate(partial, partial)):
        assert process.returncode == 1
        assert "incomplete" in process.stdout and "No regression" not in process.stdout
    assert gate(partial, partial, "translated_seconds").returncode == 0


@pytest.mark.parametrize(
    "names", [["partial0"], ["whole0", "partial1"], ["whole0", "whole0", "partial0"]]
)
def test_counts_stay_incomplete_through_show(saved, tmp_path, names):
    shown = tmp_path / "shown.json"
    assert hwassay("show", *(saved / f"{name}.json" for name in names), "-o", shown).returncode == 0
    assert Result(shown).conditions["counts_complete"] is False
    assert gate(saved / "whole0.json", shown).returncode == 1
