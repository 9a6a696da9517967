"""Triton kernels. Prints a line of JSON for each, as kernels.cu does."""

import json

import torch
import triton
import triton.language as tl

N = 1 << 26
SIDE = 4096
LAUNCHES = 4


@triton.jit  # type: ignore[misc]
def add(out: tl.tensor, x: tl.tensor, y: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at) + tl.load(y + at))


@triton.jit  # type: ignore[misc]
def softmax(out: tl.tensor, x: tl.tensor, WIDTH: tl.constexpr) -> None:
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(x + at)
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + at, powers / tl.sum(powers, 0))


@triton.jit  # type: ignore[misc]
def transpose(out: tl.tensor, x: tl.tensor, SIDE: tl.constexpr, TILE: tl.constexpr) -> None:
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    tile = tl.load(x + rows[:, None] * SIDE + columns[None, :])
    tl.store(out + columns[:, None] * SIDE + rows[None, :], tl.trans(tile))


@triton.jit  # type: ignore[misc]
def product(
    out: tl.tensor,
    a: tl.tensor,
    b: tl.tensor,
    SIDE: tl.constexpr,
    TILE: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, SIDE, DEPTH):
        inner = start + tl.arange(0, DEPTH)
        left = tl.load(a + rows[:, None] * SIDE + inner[None, :])
        right = tl.load(b + columns[None, :] * SIDE + inner[:, None])
        total = tl.dot(left, right, total)
    tl.store(out + rows[:, None] * SIDE + columns[None, :], total)


@triton.jit  # type: ignore[misc]
def product_fp16(out: tl.tensor, a: tl.tensor, b: tl.tensor, SIDE: tl.constexpr) -> None:
    product(out, a, b, SIDE, 128, 64)


@triton.jit  # type: ignore[misc]
def product_fp8(out: tl.tensor, a: tl.tensor, b: tl.tensor, SIDE: tl.constexpr) -> None:
    product(out, a, b, SIDE, 128, 128)


torch.manual_seed(0)
x, y, out = (torch.rand(N, device="cuda") for _ in range(3))
halves = [each[: SIDE * SIDE].half() for each in (x, y)]
eighths = [each.to(torch.float8_e4m3fn) for each in halves]
tiles = (SIDE // 128, SIDE // 128)
cases = [
    (add, (N // 1024,), (x, y, 1024), N, 3 * N // 8),
    (softmax, (N // SIDE,), (x, SIDE), -1, 2 * N // 8),
    (transpose, (128, 128), (x, 8192, 64), 0, 2 * N // 8),
    (product_fp16, tiles, (*halves, SIDE), 2 * SIDE**3, -1),
    (product_fp8, tiles, (*eighths, SIDE), 2 * SIDE**3, -1),
]
for kernel, grid, arguments, flops, sectors in cases:
    for _ in range(LAUNCHES):
        kernel[grid](out, *arguments, num_warps=8)
    known = {"flops": flops, "sectors": sectors, "shared_passes": -1}
    checksum = out.cpu().view(torch.int32).sum().item()
    print(json.dumps({"kernel": kernel.__name__, **known, "checksum": checksum}))
