"""Imports PyTorch and trains a small network on one core."""

import importlib

torch = importlib.import_module("torch")
torch.set_num_threads(1)
layers = torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 10)
model = torch.nn.Sequential(*layers)
optimizer = torch.optim.Adam(model.parameters())
inputs, labels = torch.randn(128, 256), torch.randint(10, (128,))
for _ in range(1000):
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(model(inputs), labels).backward()
    optimizer.step()
