"""`banks` on index expressions: published measurements, the founding questions, and bad input."""

import re

import pytest

from harness import assert_refused, facts, hwassay

TILE = ("--array", "float tile[32][32]", "--group", "32x8")


@pytest.fixture
def access(result):
    def row(index, arch, *options):
        return result("banks", "--arch", arch, *options, index).row("accesses")

    return row


def test_every_h200_measurement_is_predicted(access):
    rows = facts("banks-h200.tsv")
    assert len(rows) == 380
    for row in rows:
        when = f"{row['lanes']} >> lid & 1"
        got = access(
            row["index"], "h200", "--bytes", row["bytes"], "--op", row["op"], "--when", when
        )
        assert (got["passes"], got["cycles"]) == (
            int(row["passes"]),
            round(float(row["cycles"])),
        ), row


def test_every_exact_amd_figure_is_predicted(access):
    rows = facts("banks-amd.tsv")
    assert len(rows) == 55
    for row in rows:
        spans = [span.split("-") for span in row["active_lanes"].split(",")]
        when = " || ".join(f"lid >= {span[0]} && lid <= {span[-1]}" for span in spans)
        got = access(
            row["index"], row["gpu"], "--bytes", row["bytes"], "--op", row["op"], "--when", when
        )
        assert got["arch"] == row["arch"]
        excess = got["passes"] - got["ideal_passes"]
        assert (got["passes"] if row["metric"] == "passes" else excess) == int(
            row["published"]
        ), row


@pytest.mark.parametrize(
    ("index", "element", "passes"),
    [
        ("store buf[lid]", "int", [2, 2, 1, 1]),
        ("store buf[lid*2]", "int", [4, 4, 2, 2]),
        ("store buf[lid*2+1]", "int", [4, 4, 2, 2]),
        ("store buf[lid+128]", "int", [2, 2, 1, 1]),
        ("load buf[lid]", "float2", [4, 2, 2, 2]),
        ("load buf[lid]", "float4", [8, 4, 4, 4]),
    ],
)
def test_founding_table(result, index, element, passes):
    answer = result("banks", index, "--type", element, "--arch", "kabini,cdna4,rdna3,h200")
    assert [row["passes"] for row in answer.rows("accesses")] == passes


@pytest.mark.parametrize("arch", ["gcn", "hopper"])
def test_interleaved_stores_cost_double_unless_they_are_fused(result, arch):
    options = ("--op", "store", "--group", "128", "--array", "int buf[256]", "--arch", arch)
    paired = result("banks", "buf[lid*2]", "buf[lid*2+1]", *options)
    halves = result("banks", "buf[lid]", "buf[lid+128]", *options)
    assert sum(row["total_passes"] for row in paired.rows("accesses")) == 16
    assert sum(row["total_passes"] for row in halves.rows("accesses")) == 8
    plain = paired.row("fixes", fix="none")
    assert plain["fused_passes"] == plain["passes"] / 2
    assert all(row["may_fuse"] for row in paired.rows("accesses"))
    assert not any(row["may_fuse"] for row in halves.rows("accesses"))


def test_float4_runs_at_half_rate_only_as_two_halves(access):
    assert access("lid", "HD 7970", "--type", "float4")["passes"] == 16
    assert access("lid", "kabini", "--type", "float4")["ideal_passes"] == 8


def test_bits_6_to_2_pick_the_bank(result):
    index = "lid == 0 ? 0 : lid == 1 ? 32 : lid == 2 ? 63 : 129"
    lanes = result("banks", index, "--when", "lid < 4", "--arch", "gcn").rows("lanes")
    assert {row["lanes"]: row["bank"] for row in lanes} == {"0": 0, "1": 0, "2": 31, "3": 1}


def test_a_second_array_rotates_the_banks_and_changes_no_count(result):
    answer = result("banks", "lid", "--offset", 19 * 4, "--arch", "gcn")
    assert answer.row("lanes", lanes="0")["bank"] == 19
    assert answer.row("accesses")["passes"] == 2


def test_any_subset_of_lanes_may_share_a_word(access):
    assert access("lid < 5 ? 0 : lid", "gcn")["passes"] == 2
    assert access("lid / 8", "gcn")["passes"] == 2


@pytest.mark.parametrize(
    ("arch", "width", "lanes"), [("gcn", 4, "0-31"), ("tesla", 4, "0-15"), ("gcn", 8, "0-15")]
)
def test_half_waves_are_service_groups(result, arch, width, lanes):
    answer = result("banks", "lid", "--bytes", width, "--arch", arch)
    assert answer.row("lanes", lanes="0")["group"] == lanes


@pytest.mark.parametrize(
    ("index", "options", "passes", "ideal"),
    [
        ("threadIdx.x*4", (), 4, 1),
        ("store lid", ("--type", "float4"), 4, 4),
        ("lid*8", ("--type", "float4"), 32, 4),
        ("(lid%8)*R + lid/8", ("-DR=128",), 8, 1),
        ("(lid%8)*R + lid/8", ("-D", "R = 132"), 1, 1),
        ("i", ("-DN=2", "-Di=get_local_id(0)*N"), 2, 1),
        ("lid << s", ("-Ds=0..3",), 8, 1),
        ("lid*(wave+1)", ("--group", "128"), 4, 1),
        ("tile[lid/8][lid%8*4]", (*TILE[:2], "--type", "float4"), 4, 4),
        ("lid", ("--type", "float4", "--offset", "4"), 16, 4),
        ("lid", ("--type", "float4", "--offset", "1KiB"), 4, 4),
        ("lid*2", ("--type", "float3"), 8, 4),
        ("threadIdx.x*2", ("--type", "float3"), 6, 3),
        ("s[lid]", ("--array", "__shared__ float3 s[32]"), 3, 3),
        ("s[lid]", ("--array", "float4 s[32]", "--bytes", 4), 4, 1),
        ("s[lid*2]", ("--array", "extern __shared__ double s[];"), 4, 2),
        ("s[lid*2]", ("--array", "__local double *restrict s"), 4, 2),
        ("s[lid*2]", ("--array", "__shared__ __align__(16) double s[64]"), 4, 2),
        ("s[lid*2]", ("--array", "local double s[64] __attribute__((aligned(16)));"), 4, 2),
        (
            " T [ lx ] [ ly ] ;",
            ("--array", "__shared__ unsigned int T[N][N + 1];", "-DN=32", *TILE[2:]),
            1,
            1,
        ),
    ],
)
def test_questions_on_hopper(access, index, options, passes, ideal):
    row = access(index, "hopper", *options)
    assert (row["passes"], row["ideal_passes"]) == (passes, ideal)


@pytest.mark.parametrize(
    ("index", "options", "passes"),
    [
        ("(blockIdx.x*blockDim.x+threadIdx.x)*4", (), 4),
        ("(hipBlockIdx_x*hipBlockDim_x+hipThreadIdx_x)*4", (), 4),
        ("get_global_id(0)*4 % get_global_size(0)", (), 1),
        ("get_local_id(DIM)*2 + get_group_id(0u)", ("-DDIM=0",), 2),
        ("threadIdx . x*(blockIdx.x+1) /* a comment */", ("-DblockIdx.x=0..7",), 8),
        ("lid*(get_global_id(0)/32)", ("-Dget_group_id(0)=4",), 4),
        ("lid*gridDim.x", ("-Dget_num_groups(0)=16",), 16),
        ("__lane_id()*get_num_sub_groups()", ("--group", "64"), 2),
        ("(unsigned long long)lid*(const int32_t)2", (), 2),
        ("static_cast<std::uint8_t>(lid*64)", (), 4),
        ("int(lid)*convert_uint(2)*unsigned(2)", (), 4),
        ("lid*sizeof(float4)/sizeof(float)", (), 4),
        ("lid*sizeof(T)", ("-DT=real", "-Dreal=double"), 8),
        ("t[0][lid*sizeof(t[0])/sizeof(t)]", ("--array", "T t[2][64]", "-DT=float"), 1),
        ("lid", ("--type", "T", "-DT=float4"), 4),
        ("IDX(lid, 0)", ("-DIDX(r,c)=((r)*W+(c))", "-DW=32"), 32),
        ("IDX(lid+0, 0)", ("-DIDX(r,c)=r*32+c",), 1),
        ("PAD(PAD(lid*32)) - PAD(0)", ("-D", "PAD(n) = ((n) + ((n) >> 5) * 2)"), 2),
        ("AS(lid, 0)", ("-DAS(i,j)=As[i][j]", "--array", "float As[32][N]", "-DN=16"), 16),
        ("i", ("-Di=tx*N", "-DN=M*2", "-DM=4", "-Dtx=threadIdx.x", "-DALPHA=0.5f"), 8),
        ("lid << s", ("-Ds=0..LAST", "-DLAST=2"), 4),
        ("tid", ("-Dtid=tid*2", "-Dtid=tid*2"), 4),
        ("lid*p->stride", ("-Dp->stride=4",), 4),
        ("__brev(lid) >> 25", (), 4),
        ("lid << (__ffs(8) - 1 + 31 - __clz(2) - __popc(3))", (), 4),
        ("std::min(__umul24(lid, 2), 999)", (), 2),
    ],
)
def test_an_index_may_be_spelt_as_a_kernel_would(access, index, options, passes):
    assert access(index, "h100", "--group", "32", *options)["passes"] == passes


def test_an_index_says_when_it_assumes_the_first_work_group():
    def text(*options):
        return hwassay("banks", "get_global_id(0)*2", "--arch", "h100", *options).stdout

    assert "work-group 0" in text()
    assert "2-way" in text("-DblockIdx.x=3") and "work-group 0" not in text("-DblockIdx.x=3")


@pytest.mark.parametrize("name", ["N", "params.n", "tile.thread_rank()"])
def test_the_definition_that_a_refusal_suggests_is_taken(access, name):
    message = hwassay("banks", f"lid*{name}", "--arch", "h100").stderr
    suggested = re.search(r"-D '?(\S+)=VALUE", message)[1]
    assert access(f"lid*{name}", "h100", "-D", f"{suggested}=4")["passes"] == 4


def test_the_transpose_is_fixed_by_one_column_or_for_free(result):
    answer = result("banks", "store tile[ly][lx]", "tile[lx][ly]", *TILE, "--arch", "hopper")
    pad, xor = answer.row("fixes", fix="pad"), answer.row("fixes", fix="xor")
    assert (pad["change"], pad["passes"], pad["extra_bytes"]) == ("declare tile[32][33]", 1, 128)
    assert (xor["change"], xor["passes"], xor["extra_bytes"]) == ("use tile[y][x ^ (y % 32)]", 1, 0)


@pytest.mark.parametrize("arch", ["hopper", "cdna3"])
@pytest.mark.parametrize(
    ("index", "width"), [("lid*2", 4), ("lid*24", 4), ("lid*8", 16), ("lid%8*64 + lid/8", 2)]
)
def test_a_proposed_formula_does_what_it_promises(result, access, arch, index, width):
    fixes = result("banks", index, "--bytes", width, "--arch", arch).rows("fixes")
    assert len(fixes) == 3
    for fix in fixes[1:]:
        formula = re.fullmatch(r"use buf\[(.*)\]", fix["change"])[1]
        assert (
            access(formula, arch, "--bytes", width, f"-Di={index}")["passes"]
            == fix["passes"]
            < fixes[0]["passes"]
        )


def test_an_inferred_rule_says_so(result):
    assert "rule-inferred" in result("banks", "lid", "--bytes", 16, "--arch", "a100").finding_ids()
    assert not result("banks", "lid", "--bytes", 16, "--arch", "h100").findings
    every = result("banks", "lid", "--bytes", 16, "--arch", "all")
    assert every.row("accesses", arch="ampere")["evidence"] == "inferred"
    listed = {row["arch"] for row in result("banks", "--list").rows("bank_rules")}
    assert {row["arch"] for row in every.rows("accesses")} == listed


def test_the_picture_puts_clashing_lanes_in_one_column():
    text = hwassay("banks", "lid*2", "--arch", "gcn").stdout
    assert "Lanes 32-63 go together: 2 passes" in text
    assert re.search(r"bank +0 +1 +2 .*\n *pass 1 +0 +\. +1 .*\n *pass 2 +16 +\. +17 ", text)
    page = hwassay("banks", "lid<1?0:lid*2", "--arch", "gcn", "--format", "html").stdout
    assert "lid&lt;1" in page
    assert "lid<1" not in page.partition("<script")[0]


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        (["64/(lid-3)*0"], ["column 3", "zero", "lid = 3"]),
        (["lid-1"], ["negative", "lid = 0"]),
        (["lid*N"], ["column 5", "-D N="]),
        (["(" * 500 + "lid" + ")" * 500], ["nested"]),
        (["tile[ly][lx+1]", *TILE], ["column 10", "32 is out of range", "lx = 31"]),
        (["tile[lx]", *TILE], ["subscripts"]),
        (["tile[lx][ly", *TILE], ["never closed"]),
        (["tile[ly][lx] = in[i];", *TILE], ["column 14", "'store tile[ly][lx]'"]),
        (["v[lid].x"], ["column 7", "--bytes"]),
        (["lid", "--array", "float *t[4]"], ["no declaration"]),
        (["lid", "--array", "float __align__(16"], ["no declaration"]),
        (["lid", "--arch", "AMD A10-7850K"], ["unknown architecture"]),
        (["other[lx]", *TILE], ["'other'"]),
        (["tile[lx][ly]"], ["--array"]),
        (["lx + ly"], ["--group"]),
        (["lid << 40"], ["out of range"]),
        (["lid", "--array", "float t[lid]"], ["constant"]),
        (["lid", "--array", "float t[1<<30]"], ["4 MiB"]),
        (["lid", "--array", "thing t[64]"], ["'thing'", "--bytes"]),
        (["lid", "--when", "0"], ["false for all"]),
        (["lid", "-Dk=0..99999"], ["steps"]),
        (["a", "-Da=b", "-Db=a"], ["a is defined by itself"]),
        (["F(lid)", "-DF(a,b)=a"], ["2 arguments"]),
        (["F(lid", "-DF(a)=a"], ["never closed"]),
        (["F(lid)", "-DF(a)=F(a)"], ["unknown function 'F'"]),
        (["F(" * 40 + "lid" + ")" * 40, "-DF(a)=a+a"], ["longer than"]),
        (["lid*sizeof(thing)"], ["'thing'", "-D T=float"]),
        (["lid", "-D3"], ["NAME=VALUE"]),
        (["lid", "--arch", "voodoo"], ["'voodoo'", "cdna3"]),
        (["lid", "--group", "32x"], ["32x8"]),
        (["lid", "--group", "4096x4096"], ["work-items"]),
        (["lid", "--bytes", "8", "--type", "float"], ["both"]),
        (["lid", "--sample", "2"], ["--sample"]),
        (["lid", "--measure"], ["-d gpu"]),
        (["lid", "-d", "gpu"], ["--arch"]),
        ([], ["--help"]),
    ],
)
def test_bad_input_is_refused_with_its_place(argv, words):
    assert_refused(hwassay("banks", "--arch", "hopper", *argv), 2, *words)
