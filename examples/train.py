"""Trains a small network on made-up data. docs/tutorial-pytorch.md makes it faster."""

import argparse

import torch

WIDTH = 4096
BATCH = 8192
STEPS = 100

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--tf32", action="store_true", help="let matrix products use tensor cores")
if parser.parse_args().tf32:
    torch.set_float32_matmul_precision("high")

torch.manual_seed(0)
model = torch.nn.Sequential(
    torch.nn.Linear(WIDTH, WIDTH, device="cuda"),
    torch.nn.GELU(),
    torch.nn.Linear(WIDTH, WIDTH, device="cuda"),
)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
inputs = torch.randn(BATCH, WIDTH, device="cuda")
targets = inputs.roll(1, dims=1)

for _ in range(STEPS):
    optimizer.zero_grad()
    loss = torch.nn.functional.mse_loss(model(inputs), targets)
    loss.backward()
    optimizer.step()
print(f"loss {loss.item():.4f}")
