"""The distribution's own programs give the same output and status under the translator."""

import pytest

from harness import PROGRAMS, ROOT, need_program, needs_x86, run
from translated import COUNT, MODEL

pytestmark = needs_x86

SOURCES = PROGRAMS / "translate"
TEXT = ROOT / "data" / "pmu" / "events_linux.tsv"

SHELL = """
trap 'echo caught' USR1; kill -USR1 $$
for word in b c a; do echo "$word"; done | sort | tr a-z A-Z
sleep 5 & kill $!; wait $!; echo "$? $(cat <<< here)"; yes | head -1; exit 3
"""
PERL = """$SIG{ALRM} = sub { die "late\\n" }; eval { kill ALRM => $$; sleep 5 }; print $@;
my %seen; $seen{$_ % 97} += $_ for 1 .. 100000; print "$_ $seen{$_}\\n" for sort keys %seen;"""
SQL = """with recursive n(i) as (select 1 union all select i + 1 from n where i < 50000)
select count(*), sum(i * 0.5), max(hex(i)) from n;"""
NUMPY = """
import concurrent.futures, numpy, subprocess
a = numpy.random.default_rng(1).random((200, 200))
with concurrent.futures.ThreadPoolExecutor(2) as pool:
    print([x.sum().hex() for x in pool.map(numpy.linalg.inv, [a, a @ a])], numpy.exp(a).sum().hex())
print(subprocess.run(["echo", "child"], capture_output=True).stdout)
"""
NODE = """let sum = 0; for (let i = 0; i < 2e8; i++) sum += Math.sqrt(i);
console.log(sum, /(a+)b/.exec("caaab")[1], require("zlib").gzipSync("x".repeat(1e5)).length)"""


def slow(*argv):
    return pytest.param(argv, marks=pytest.mark.slow, id=argv[0])


def quick(*argv):
    return pytest.param(argv, id=argv[0])


@pytest.fixture(params=[COUNT, MODEL], ids=["count", "model"])
def same(request, result):
    def compare(*argv, **options):
        native = run(*argv, text=False, **options)
        counted = result(
            "stat", *request.param, "--", *argv, status=native.returncode, text=False, **options
        )
        assert counted.process.stdout == native.stdout != b""
        assert "program-not-counted" not in counted.finding_ids()
        return counted

    return compare


@pytest.mark.parametrize(
    "argv",
    [
        quick("ls", "-l", SOURCES),
        quick("sort", "--parallel=2", TEXT),
        quick("sha256sum", TEXT),
        quick("bash", "-c", SHELL),
        quick("gzip", "-9c", TEXT),
        quick("xz", "-T2", "-c", TEXT),
        quick("perl", "-e", PERL),
        quick("sqlite3", ":memory:", SQL),
        quick("python3", "-c", NUMPY),
        quick("gcc", "-O2", "-S", "-o", "-", SOURCES / "library_calls.c"),
        slow("node", "-e", NODE),
    ],
)
def test_a_program_of_the_distribution(same, argv):
    same(need_program(argv[0]), *argv[1:])


def test_fortran_with_openmp(same, program):
    counted = same(program("translate/openmp.f90", "-fopenmp"), env={"OMP_NUM_THREADS": 4})
    assert counted.metric("threads") == 4
    assert counted.metric("flops_dp") == pytest.approx(200_000, abs=20)


@pytest.mark.slow
def test_go(same, tmp_path):
    settings = {"GOCACHE": tmp_path / "cache"}
    built = run(need_program("go"), "build", SOURCES / "goroutines.go", cwd=tmp_path, env=settings)
    assert built.returncode == 0, built.stderr
    same(tmp_path / "goroutines")


@pytest.mark.slow
def test_java(same, tmp_path):
    assert run(need_program("javac"), "-d", tmp_path, SOURCES / "Sums.java").returncode == 0
    counted = same(need_program("java"), "-cp", tmp_path, "Sums")
    assert counted.metric("flops_dp") == pytest.approx(1e9, rel=0.001)
