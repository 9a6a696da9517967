"""Trains a model on made-up data, and prints its loss and the time of a steady step as JSON."""

import argparse
import json
import statistics
import time

import torch
from torch import nn
from torch.nn import functional

WIDTH, HEADS, LAYERS, TOKENS, WORDS = 1024, 16, 4, 1024, 16384
STEPS_A_TIMING = 5


# A model, its inputs and its labels.
Task = tuple[nn.Module, torch.Tensor, torch.Tensor]


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.mix, self.project = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.widen, self.narrow = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        heads = self.mix(self.first_norm(x)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + self.project(attended.transpose(1, 2).flatten(2))
        return x + self.narrow(functional.gelu(self.widen(self.second_norm(x))))


def transformer() -> Task:
    blocks = [Block() for _ in range(LAYERS)]
    ends = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WORDS), nn.Flatten(0, 1)
    words = torch.randint(WORDS, (16, TOKENS))
    return nn.Sequential(nn.Embedding(WORDS, WIDTH), *blocks, *ends), words, words.flatten()


def resnet() -> Task:
    import torchvision

    model = torchvision.models.resnet18().to(memory_format=torch.channels_last)
    images = torch.rand(256, 3, 224, 224).to(memory_format=torch.channels_last)
    return model, images, torch.randint(1000, (256,))


def tiny() -> Task:
    layers = [layer for _ in range(8) for layer in (nn.Linear(64, 64), nn.ReLU())]
    return nn.Sequential(*layers), torch.rand(32, 64), torch.randint(64, (32,))


def load_batch(seconds: float) -> None:
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        sorted(range(1000), key=str)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["transformer", "resnet", "tiny"])
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--compile", metavar="MODE", help="for torch.compile")
    parser.add_argument("--loader-seconds", type=float, default=0, help="host work in each step")
    parser.add_argument("--copied-bytes", type=int, default=0, help="to the GPU in each step")
    parser.add_argument("--arithmetic", action="store_true", help="PyTorch's count of one step")
    options = parser.parse_args()

    torch.manual_seed(0)
    model, inputs, labels = (part.cuda() for part in globals()[options.model]())
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    batch = torch.ones(options.copied_bytes, dtype=torch.uint8)
    if options.compile:
        model = torch.compile(model, mode=options.compile)

    def step() -> torch.Tensor:
        load_batch(options.loader_seconds)
        if options.copied_bytes:
            batch.cuda()
        with torch.cuda.nvtx.range("forward"), torch.autocast("cuda", torch.bfloat16):
            loss = functional.cross_entropy(model(inputs), labels)
        with torch.cuda.nvtx.range("backward"):
            loss.backward()
        with torch.cuda.nvtx.range("update"):
            optimizer.step()
            optimizer.zero_grad()
        return loss

    result: dict[str, object] = {}
    times = [time.perf_counter()]
    for number in range(1, options.steps + 1):
        if number == options.steps:
            torch.cuda.profiler.start()
        loss = step()
        if number % STEPS_A_TIMING == 0 or number == options.steps:
            result["loss"] = loss.item()
            times.append(time.perf_counter())
    torch.cuda.profiler.stop()
    gaps = [after - before for before, after in zip(times, times[1:], strict=False)]
    result["step_seconds"] = statistics.median(gaps[len(gaps) // 2 :]) / STEPS_A_TIMING
    if options.arithmetic:
        from torch.utils.flop_counter import FlopCounterMode

        with FlopCounterMode(display=False) as counter:
            step()
        result["flops"] = {str(op): n for op, n in counter.get_flop_counts()["Global"].items()}
    print(json.dumps(result))


main()
