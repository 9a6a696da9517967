"""The manual's links lead somewhere, and its tutorials work as they are written."""

import os
import re
from urllib.parse import unquote

import pytest

from harness import BUILD, ROOT, Result, need_program, needs_x86, run

DOCS = ROOT / "docs"
FENCED_CODE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
OTHER_CODE = re.compile(r"^ {4}.*|`[^`]*`", re.MULTILINE)
LINK_TARGET = re.compile(r"\]\(([^)\s]+)\)")


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ +(.*)", FENCED_CODE.sub("", page.read_text()), re.MULTILINE)
    names = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    earlier = [names[:place].count(name) for place, name in enumerate(names)]
    return {f"{name}-{n}" if n else name for name, n in zip(names, earlier, strict=True)}


def links(page):
    """The file and the anchor of each link within the project."""
    prose = OTHER_CODE.sub("", FENCED_CODE.sub("", page.read_text()))
    for target in LINK_TARGET.findall(prose):
        if "://" not in target:
            name, _, anchor = unquote(target).partition("#")
            yield (page.parent / name).resolve() if name else page, anchor


def broken_links(page):
    return [
        (file.name, anchor)
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


@pytest.fixture
def pages():
    if not (ROOT / "README.md").exists():
        pytest.skip("not a checkout")
    return [*ROOT.glob("*.md"), *DOCS.rglob("*.md")]


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# `as` it is\n[a](#as-it-is) [b](page.md#as) [c](gone.md) `f[i](x)`\n")
    assert broken_links(page) == [("page.md", "as"), ("gone.md", "")]


def test_every_link_and_anchor_resolves(pages):
    assert [(page.name, *link) for page in pages for link in broken_links(page)] == []


def test_every_page_is_linked_from_another(pages):
    linked = {file for page in pages for file, _ in links(page) if file != page}
    assert [page.name for page in DOCS.rglob("*.md") if page not in linked] == []


def follow(tutorial, folder):
    """Runs each line that starts with a prompt, and returns all that they printed."""
    (folder / "examples").symlink_to(ROOT / "examples")
    env = {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    printed = ""
    for command in re.findall(r"^\$ (.*)", (DOCS / tutorial).read_text(), re.MULTILINE):
        process = run("sh", "-c", command, cwd=folder, env=env, timeout=600)
        assert process.returncode == 0, f"{command}\n{process.stdout}{process.stderr}"
        printed += process.stdout + process.stderr
    return printed


@needs_x86
def test_the_tutorial_works(tmp_path):
    need_program("cc")
    need_program("patch")
    printed = follow("tutorial.md", tmp_path)
    shown = (DOCS / "tutorial.md").read_text()
    for words in ("900 MFLOP", "sum_columns  columns.c:1", "the time changed", "at fixed.c:"):
        assert words in shown and words in printed, printed
    assert printed.count("the mean of the first column is 4.500") == 3
    assert "sum_columns" in (tmp_path / "slow.html").read_text()


@pytest.mark.gpu
def test_the_pytorch_tutorial_works(tmp_path):
    if run("python3", "-c", "import torch").returncode:
        pytest.skip("PyTorch is not installed")
    printed = follow("tutorial-pytorch.md", tmp_path)
    before, after = Result(tmp_path / "before.json"), Result(tmp_path / "after.json")
    assert "torch.set_float32_matmul_precision('high')" in " ".join(printed.split())
    assert len(before.rows("gpu_causes", cause="tensor-cores")) == 3
    assert before.metric("gpu_tensor_flops") == 0
    on_tensor_cores = sum(row["tensor_flops"] or 0 for row in after.rows("gpu_kernels"))
    assert on_tensor_cores == pytest.approx(before.metric("gpu_flops"), rel=0.01)
