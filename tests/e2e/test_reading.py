"""What a person reads of a program: the terminal's summary, and the annotated code."""

import os
import shutil
import subprocess
import time

import pytest

from documents import document, key, limits, save, table, value
from harness import BUILD, PROGRAMS, hwassay, need_program, run

SCREEN = {"COLUMNS": 100}
SCALAR = ("compare/products.c", "-fno-tree-vectorize")


def source_of(result):
    return "\n".join(row["text"] or "" for row in result.rows("annotated_source"))


def test_each_instruction_has_its_exact_count_and_its_line(report, program):
    result = report(program(*SCALAR), 100)
    rows = [row for row in result.rows("disassembly") if row["function"].startswith("multiply")]
    (product,) = [row for row in rows if row["instruction"].startswith("mulsd")]
    assert (product["runs"], product["line"]) == (100 * 512 * 512, 22)
    assert result.row("loops", offset=product["loop"])["iterations"] >= 100 * 511 * 512
    whole = result.row("roofline", function=product["function"])["seconds"]
    assert sum(row["seconds"] for row in rows) == pytest.approx(whole, rel=0.01)
    assert "down a column" in result.row("annotated_source", line=22)["text"]


@pytest.mark.parametrize(
    ("option", "has_loop", "has_rest"),
    [([], True, False), (["--source=none"], False, False), (["--source=functions"], True, True)],
)
def test_only_the_source_that_was_allowed_is_saved(
    result, known, program, option, has_loop, has_rest
):
    saved = result("report", known, *option, "--", program(*SCALAR), 100)
    assert ("down a column" in source_of(saved)) == has_loop
    assert ("void multiply" in source_of(saved) or "\n}" in source_of(saved)) == has_rest
    assert "--source" in saved.tables["annotated_source"]["caption"]
    assert has_rest or "no hot loop" not in str(saved.json)


@pytest.mark.parametrize("fate", ["kept", "edited", "removed"])
def test_source_is_found_from_anywhere_and_never_shown_stale(report, tmp_path, fate):
    source = tmp_path / "products.c"
    source.write_bytes((PROGRAMS / SCALAR[0]).read_bytes().replace(b"\n", b"\r\n"))
    run(need_program("cc"), "-O1", "-g", "products.c", "-o", "products", cwd=tmp_path)
    if fate == "edited":
        os.utime(source, (0, (tmp_path / "products").stat().st_mtime + 1))
    if fate == "removed":
        shutil.move(source, tmp_path / "elsewhere.c")
    row = report(tmp_path / "products", 100).row("annotated_source", line=22)
    if fate == "kept":
        assert row["text"].endswith("/* down a column */")
    else:
        assert row["text"] is None
        assert {"edited": "has changed", "removed": "not here"}[fate] in row["note"]


def test_long_names_keep_the_columns_and_stay_distinct(tmp_path):
    long = "void ns::Solver<{}>::relax_the_{}_half_of_the_grid_once(std::vector<double>&) const"
    names = [long.format(kind, half) for kind in ("float", "double") for half in ("red", "tan")]
    figures = [f"figure_{i}" for i in range(5)]
    rows = [{"function": name} | dict.fromkeys(figures, 1.5e9) for name in names]
    content = document(table("t", [key("function"), *(value(n, "B/s") for n in figures)], rows))
    path = save(tmp_path / "in.json", content)
    lines = [line for line in hwassay("show", path, env=SCREEN).stdout.splitlines() if "GB" in line]
    assert len({line.split("1.50")[0] for line in lines}) == len(lines) == 4
    assert {len(line) for line in lines} <= set(range(101)) and "vector" not in str(lines)
    assert names[0] in hwassay("show", path, "--details").stdout


@pytest.mark.parametrize(("columns", "panels"), [(100, 1), (70, 2)])
def test_a_wide_verdict_keeps_its_names_beside_its_causes(tmp_path, columns, panels):
    figures = [f"figure_{i}" for i in range(5)]
    labels = [{"name": name, "role": "label"} for name in ("name", "cause")]
    hidden = value("flops_per_level_byte") | {"detail": True}
    row = {"name": "solve_" * 9, "cause": "scattered-access"} | dict.fromkeys(figures, 1.5e9)
    heads = [labels[0], *(value(name, "B/s") for name in figures), hidden, labels[1]]
    path = save(tmp_path / "in.json", document(table("roofline", heads, [row])))
    lines = hwassay("show", path, env={"COLUMNS": columns}).stdout.splitlines()
    assert sum("solve_" in line for line in lines) == panels
    assert all("solve_" in line for line in lines if "scattered" in line)


def test_the_summary_of_a_report_fits_one_screen(result, known, program):
    saved = result("report", known, "--", program("sample/solver.cpp"), env=SCREEN)
    lines = saved.process.stderr.splitlines()
    assert len(lines) <= 36 and max(map(len, lines)) <= 100


def hot_paths(saved):
    return saved.process.stderr.partition("Hottest call paths")[2].partition("\n\n")[0]


def test_the_hottest_paths_leave_out_what_says_nothing(report, program):
    assert hot_paths(report(program("sample/paths.c"), "recursion")).count("descend") == 1
    stripped = hot_paths(report(program("sample/paths.c", "-s"), "heavy"))
    assert "[paths]" in stripped and "unnamed@" not in stripped and "__libc" not in stripped


def test_python_s_frames_stay_readable_in_the_hottest_paths(report, tmp_path):
    name = "a_function_whose_name_fills_a_frame"
    (tmp_path / "m.py").write_text("import time; time.sleep(0.3)")
    (tmp_path / "script.py").write_text(f"def {name}(): import m\n{name}()")
    shown = hot_paths(report(need_program("python3"), "-B", tmp_path / "script.py"))
    assert "importlib" not in shown
    (tmp_path / "script.py").write_text(f"def {name}():\n for i in range(9**7): pass\n{name}()")
    assert f" {name}" in hot_paths(report(need_program("python3"), tmp_path / "script.py"))


def test_a_shortened_chain_keeps_the_function_that_waited(report, program):
    paths = program("sample/paths.c", "-Dnap=a_function_whose_long_name_fills_half_a_line")
    assert "nanosleep > [waiting: " in hot_paths(report(paths, "light", "nap"))


def test_the_verdict_says_what_a_function_s_page_faults_add(report, program):
    row = report(program("sample/paths.c"), "touches").row("roofline", function="touches")
    assert "its page faults take" in row["time_share_note"] and "page-faults" in row["cause"]


def test_the_page_of_integer_code_has_no_empty_roofline(result, known, program, tmp_path):
    result("report", known, "-o", tmp_path / "page.html", program("sample/paths.c"), "light")
    page = (tmp_path / "page.html").read_text()
    assert "Roofline of" not in page and "next to no FLOPs, so" not in page


def test_no_rate_is_shown_for_no_flops(result):
    assert "FLOP/s" not in result("stat", "--engine=translate", "true").process.stderr


def test_waits_for_a_cpu_are_one_line_of_the_hottest_paths(result, known, program):
    paths = program("sample/paths.c")
    one_cpu = (need_program("taskset"), "-c", min(os.sched_getaffinity(0)))
    with subprocess.Popen([*map(str, one_cpu), paths, *["heavy"] * 20]) as rival:
        saved = result("report", known, paths, "heavy", "light", wrapper=one_cpu)
        rival.kill()
    (line,) = [line for line in hot_paths(saved).splitlines() if "[waiting: CPU]" in line]
    assert line.split()[2:] == ["[waiting:", "CPU]"]


def test_a_run_of_a_few_samples_gets_no_guess_at_a_cause(report):
    saved = report(need_program("true"))
    is_brief = saved.metric("seconds") < 0.02
    assert is_brief == (saved.row("roofline", function="total")["cause"] is None)
    assert not is_brief or not (hot_paths(saved) or "waiting" in saved.process.stderr)


@pytest.mark.parametrize(("days", "is_shown"), [(0, False), (3, True)])
def test_only_old_limits_are_mentioned_in_the_summary(result, tmp_path, days, is_shown):
    saved = limits(1)
    saved["run"]["started"] = time.strftime("%FT%TZ", time.gmtime(time.time() - days * 86400))
    report = result("report", "--limits-from", save(tmp_path / "limits.json", saved), "true")
    assert "limits-age" in report.finding_ids()
    assert ("were measured" in report.process.stderr) == is_shown


def test_the_spread_of_a_percentage_is_in_points_under_one_heading(tmp_path):
    rows = [{"name": "a", "of_limit": 0.2, "of_limit_spread": 0.1}]
    content = document(table("t", [key("name"), value("of_limit", "share")], rows))
    shown = hwassay("show", save(tmp_path / "in.json", content), env={"COLUMNS": 20}).stdout
    assert "of limit" in shown and shown.split()[-2:] == ["20.0%", "±2.0"]


def test_a_markers_row_has_its_name_and_its_flops(result, report, program):
    marked = program("markers/regions.c", f"{BUILD}/lib/libhwassay.a")
    lines = result("stat", "--engine=translate", "-m", "-g", "MEM", "--", marked).process.stderr
    assert ["work", "flops"] in [line.split()[:2] for line in lines.splitlines()]
    rows = [line.split()[:2] for line in report(marked).process.stderr.splitlines()]
    assert ["region", "work"] in rows


def test_a_finding_on_a_hidden_figure_is_hidden_with_it(tmp_path):
    finding = {"id": "x", "level": "warning", "message": "of the DRAM", "detail": True}
    path = save(tmp_path / "in.json", document(findings=[finding]))
    assert "DRAM" not in hwassay("show", path).stdout
    assert "DRAM" in hwassay("show", path, "--details").stdout
    assert "Findings" not in hwassay("show", path, "--format=md").stdout
