"""The tarball and the wheel. Only the slow test fetches the toolchain for the oldest glibc."""

import importlib
import os
import platform
import re
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import BUILD, PROGRAMS, ROOT, Result, need_program, run

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or not (BUILD / "build.ninja").exists(),
    reason="needs x86-64, and a build folder",
)

# Older headers turn these into calls of other functions, or the linker supplies them.
RENAMED_SINCE = re.compile(r"__isoc23_\w+|(f|l)?stat(at)?(64)?|mknod(at)?")


@pytest.fixture
def portable(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "packaging")
    names = ("audit", "packages", "project", "tree")
    return SimpleNamespace(**{name: importlib.import_module(f"portable.{name}") for name in names})


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    """Of the ordinary build, so it runs only on this machine."""
    root = tmp_path_factory.mktemp("installed")
    process = run("meson", "install", "-C", BUILD, "--no-rebuild", "--strip", "--destdir", root)
    assert process.returncode == 0, process.stdout + process.stderr
    return next(root.glob("**/bin/hwassay")).parents[1]


def glibc_symbols(*paths):
    """Pairs of a version and a name."""
    table = run(need_program("objdump"), "-T", *paths).stdout
    return set(re.findall(r"(?m)\s\(?(GLIBC_[\d.]+)\)?\s+(\w+)$", table))


def test_no_source_calls_a_function_that_the_oldest_glibc_lacks(portable, installation):
    glibc = re.findall(r"=> (\S+/lib[cm]\.so\.6)", run("ldd", installation / "bin/hwassay").stdout)
    old = {
        name for version, name in glibc_symbols(*glibc) if not portable.audit.is_too_new(version)
    }
    used = {name for _, name in glibc_symbols(*portable.audit.elf_files(installation))}
    assert "malloc" in used and "gettid" not in old
    assert {name for name in used - old if not RENAMED_SINCE.fullmatch(name)} == set()


def test_the_audit_finds_each_reason_not_to_run_elsewhere(portable, tmp_path):
    def link(name, source, *flags):
        command = (need_program("cc"), "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / name)
        assert run(*command, f"-L{tmp_path}", *flags, input=source).returncode == 0

    calls_carried = "int carried(void); int f(void) { return carried(); }"
    link("libcarried.so", "int carried(void) { return 1; }")
    link("good.so", calls_carried, "-lcarried", "-Wl,-rpath,$ORIGIN")
    link("lost.so", calls_carried, "-lcarried")
    link("new.so", "int gettid(void); int f(void) { return gettid(); }")
    link("tied.so", calls_carried, "-lcarried", f"-Wl,-rpath,{tmp_path}")
    assert portable.audit.faults(tmp_path) == [
        "lost.so needs libcarried.so, which it doesn't carry",
        "new.so needs GLIBC_2.30",
        f"tied.so searches {tmp_path}",
    ]


def test_a_carried_library_looks_for_its_data_in_the_systems_folders(portable):
    def padded(*texts):
        return b"".join(text.ljust(255, b"\0") for text in texts) + b"code"

    library = padded(b"/env/share/terminfo", b"/env/etc/xml/catalog")
    assert portable.tree.with_system_defaults(library, Path("/env")) == padded(
        b"/etc/terminfo:/lib/terminfo:/usr/share/terminfo", b"/etc/xml/catalog"
    )


def pip_install(folder, package, **options):
    """Into a new environment, whose programs it returns."""
    assert run(sys.executable, "-m", "venv", "--without-pip", folder).returncode == 0
    pip = (sys.executable, "-m", "pip", "--python", folder / "bin/python")
    process = run(*pip, "install", "--no-compile", package, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return folder / "bin"


def assert_marks_a_python_program(programs):
    saved = programs.parent / "marked.json"
    marked = (programs / "python", PROGRAMS / "python/marked.py")
    process = run(programs / "hwassay", "stat", "-m", "-o", saved, "--", *marked)
    assert process.returncode == 0, process.stderr
    assert Result(saved).metric("calls", "step") == 2


def test_the_wheel_works_under_a_path_with_spaces_and_adds_nothing_to_the_environment(
    portable, installation, tmp_path
):
    pytest.importorskip("pip", "22.3")
    programs = pip_install(tmp_path / "an env", portable.packages.wheel(installation, tmp_path))
    assert_marks_a_python_program(programs)
    watched = run("env", "-i", "ONLY=this", programs / "hwassay", "stat", "--", need_program("env"))
    assert watched.stdout == "ONLY=this\n", watched.stderr


def test_the_conda_recipe_has_the_projects_version(portable):
    recipe = (ROOT / "packaging/conda/recipe.yaml").read_text()
    assert f'version: "{portable.project.VERSION}"' in recipe


@pytest.mark.slow
def test_pip_installs_a_git_url(tmp_path):
    pytest.importorskip("pip", "22.3")
    if not any(map(shutil.which, ("micromamba", "mamba", "conda"))):
        pytest.skip("no conda client is installed")
    kept_toolchain = {"XDG_CACHE_HOME": os.path.expanduser("~/.cache")}
    url = f"git+{ROOT.as_uri()}"
    programs = pip_install(tmp_path / "an env", url, env=kept_toolchain, timeout=1800)
    assert_marks_a_python_program(programs)
    licences = programs.parent / "share/doc/hwassay/licences"
    assert {"COPYING-GPLV3", "COPYING-LGPLV3", "recipe"} <= set(os.listdir(licences / "elfutils"))
