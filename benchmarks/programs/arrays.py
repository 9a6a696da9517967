"""Ordinary NumPy work: a stencil, sorting, a transform and a product."""

import importlib

numpy = importlib.import_module("numpy")

grid = numpy.random.default_rng(1).random((1500, 1500))
for _ in range(8):
    for _ in range(6):
        inner = grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]
        grid[1:-1, 1:-1] = inner / 4
    numpy.sort(grid[:500], axis=1)
    numpy.fft.rfft2(grid)
    grid @ grid
