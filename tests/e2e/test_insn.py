"""hwassay insn on the CPU. In a single round a busy machine may rightly give no figure."""

import fnmatch
import os

import pytest

from harness import ROOT, assert_refused, cpu_flags, hwassay, need_cpu, need_program, needs_x86, run

pytestmark = needs_x86

ONE_ROUND = ("--time", "1ms")


@pytest.fixture(scope="module")
def everything(result):
    return result("insn", "--all", *ONE_ROUND)


@pytest.fixture
def forms(result):
    return lambda *patterns: [
        row["form"] for row in result("insn", "--list", *patterns).rows("forms")
    ]


def test_every_form_runs_without_a_fault(everything):
    assert "instructions-failed" not in everything.finding_ids()
    assert len(everything.rows("instructions")) > (5000 if "avx512dq" in cpu_flags() else 1500)


def test_each_figure_is_a_number_or_has_a_reason(everything):
    for row in everything.rows("instructions"):
        if row["rthroughput_cycles"] is None:
            assert "disturbed" in row["note"] and "disturbed" in row["remark"]
        else:
            assert row["rthroughput_cycles"] > 0
            assert "few samples" in row["remark"] or "disturbed" in row["remark"]
        assert row["latency_cycles"] is not None or row["note"]


def test_given_time_it_finds_quiet_moments_and_the_known_latencies(result):
    """It needs a few moments of 8 µs, and ends as soon as it has had them. The latencies are those
    of every Intel Core and AMD Zen on uops.info."""
    expected = {"add r64, r64": (1,), "not r64": (1,), "mulsd xmm, xmm": (3, 4, 5)}
    timed = result("insn", *expected, "add r64, m64", "--time", "4min", timeout=300)
    assert [row for row in timed.rows("instructions") if not row["rthroughput_cycles"]] == []
    for form, latencies in expected.items():
        row = timed.row("instructions", form=form)
        assert round(row["latency_cycles"]) in latencies, row
        assert row["rthroughput_cycles"] < row["latency_cycles"], row


def test_no_system_instruction_is_among_them(everything):
    mnemonics = {row["form"].split()[0] for row in everything.rows("instructions")}
    forbidden = "syscall vmcall vmmcall cli sti in out insb outsb hlt int3 rdmsr wrmsr cpuid rdtsc"
    assert not mnemonics & {*forbidden.split(), "xtest", "ldmxcsr", "vldmxcsr", "push", "jmp"}


@pytest.mark.parametrize(
    ("extension", "flag"),
    [
        ("AVX2", "avx2"),
        ("BMI2", "bmi2"),
        ("ADX", "adx"),
        ("SHA", "sha_ni"),
        ("SSE4A", "sse4a"),
        ("XOP", "xop"),
        ("AVX-VNNI", "avx_vnni"),
        ("AVX512_VBMI2", "avx512_vbmi2"),
        ("AVX512_BF16", "avx512_bf16"),
    ],
)
def test_an_extension_that_the_kernel_lists_is_measured(everything, extension, flag):
    need_cpu(flag)
    assert everything.rows("instructions", extension=extension)


def test_the_default_is_the_common_forms(forms):
    common = forms()
    assert {"add r64, r64", "div r64", "mulsd xmm, xmm", "mov r64, m64"} <= set(common)
    assert len(common) == len(set(common)) < 300


def test_every_common_pattern_names_a_form(forms):
    need_cpu("avx512_bf16", "avx512vbmi", "gfni", "vaes", "sha_ni")
    lines = (ROOT / "data/insn/insn_common.tsv").read_text().splitlines()
    patterns = [line for line in lines if line and not line.startswith("#")][1:]
    common = forms()
    assert [pattern for pattern in patterns if not fnmatch.filter(common, pattern)] == []


@pytest.mark.parametrize(
    ("typed", "form"),
    [
        ("  ADD  R64 ,r64\r", "add r64, r64"),
        ("cmovae r32, r32", "cmovnb r32, r32"),
        ("sete r8", "setz r8"),
        ("sal r64, cl", "shl r64, cl"),
        ("lea r64, [r64+r64*8]", "lea r64, [r64+r64*8]"),
        ("lock xadd m64*", "lock xadd m64, r64"),
    ],
)
def test_a_form_is_found_as_people_type_it(forms, typed, form):
    assert forms(typed) == [form]


def test_patterns_match_whole_mnemonics_and_add_up(forms):
    assert {form.split()[0] for form in forms("div", "sqrts?", "div")} == {
        "div",
        "sqrtss",
        "sqrtsd",
    }


def test_the_heading_says_what_both_figures_mean():
    heading = " ".join(hwassay("insn", "not r64", *ONE_ROUND).stdout.split())
    assert "cycles until the result can be used" in heading
    assert "cycles per independent instruction" in heading


def test_shown_code_is_assembly(result, tmp_path):
    shown = result("insn", "--list", "--show-code", "div r64", "addpd", "adc m8, r8", "movq")
    source = "\n".join(listing["text"] for listing in shown.json["listings"])
    assert "# Latency from operand 2" in source and "mov rdx, 0x2aaaaaaaaaaaaaaa" in source
    assembler = [need_program("as"), "-msyntax=intel", "-mnaked-reg", "-o", tmp_path / "loops.o"]
    process = run(*assembler, input=source)
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        (["syscall"], ["'syscall' is not measured"]),
        (["imull"], ["did you mean 'imul'"]),
        (["add rax, rbx"], ["forms are written as 'add r8, imm8'"]),
        (["add", ""], ["no x86 instruction"]),
        (["*" * 500], ["at most 200"]),
        (["--all", "add"], ["not both"]),
        (["add", "--all"], ["not both"]),
        (["--time", "soon"], ["--time", "soon"]),
        (["--time", "0"], ["above 0"]),
        (["--cpus", "99999"], ["99999"]),
    ],
)
def test_bad_input_is_refused(argv, words):
    assert_refused(hwassay("insn", *argv), 2, *words)


def test_a_missing_extension_is_named():
    if "xop" in cpu_flags():
        pytest.skip("this CPU has XOP")
    assert_refused(hwassay("insn", "vpperm"), 3, "needs XOP")


def test_it_runs_on_a_chosen_cpu(result):
    cpu = max(os.sched_getaffinity(0))
    assert len(result("insn", "--cpus", cpu, "neg r64", *ONE_ROUND).rows("instructions")) == 1
