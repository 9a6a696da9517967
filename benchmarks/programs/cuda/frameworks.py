"""Small deterministic programs in several frameworks: frameworks.py NAME prints a checksum."""

import multiprocessing
import sys

SIDE = 2048
ROUNDS = 5


def cupy() -> object:
    import cupy as cp

    x = cp.arange(SIDE * SIDE, dtype=cp.float32).reshape(SIDE, SIDE) % 7
    for _ in range(ROUNDS):
        y = cp.fft.fft2(x @ x + 1).real * 0.5
    return y.sum().item()


def jax() -> object:
    import jax
    import jax.numpy as jnp

    layers = jax.jit(lambda x: jnp.tanh(jnp.tanh(x @ x / SIDE) @ x / SIDE).sum(0) + x)
    x = (jnp.arange(SIDE * SIDE).reshape(SIDE, SIDE) % 7).astype(jnp.bfloat16)
    for _ in range(ROUNDS):
        y = layers(x)
    return y.astype(jnp.float32).sum().item()


def torch_libraries() -> object:
    import torch

    torch.manual_seed(0)
    x = torch.rand(SIDE, SIDE, device="cuda")
    images, filters = x.view(16, 64, 64, 64), x[:18].reshape(64, 64, 3, 3)
    eighths, one = x.to(torch.float8_e4m3fn), torch.ones((), device="cuda")
    norm = torch.nn.BatchNorm2d(64).cuda()
    for _ in range(ROUNDS):
        torch.backends.cuda.matmul.allow_tf32 = False
        parts = [x @ x, x.double() @ x.double(), x.half() @ x.half(), x @ x[0], torch.fft.rfft(x)]
        torch.backends.cuda.matmul.allow_tf32 = True
        parts += [x @ x, images[0] @ images[1], norm(torch.conv2d(images, filters))]
        parts += [torch._scaled_mm(eighths, eighths.T, one, one, out_dtype=torch.bfloat16)]
    return [part.abs().double().sum().item() for part in parts]


def torch_graph() -> object:
    import torch

    torch.manual_seed(0)
    x = torch.rand(SIDE, SIDE, device="cuda").half()
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            (x @ x).softmax(1)
    with torch.cuda.graph(graph):
        y = (x @ x).softmax(1).cos()
    for _ in range(ROUNDS):
        graph.replay()
        x += y / 2
    return x.double().sum().item()


def torch_compiled() -> object:
    import torch

    layer = torch.compile(lambda x: (x @ x / SIDE).tanh().softmax(1) + x, mode="reduce-overhead")
    x = (torch.arange(SIDE * SIDE, device="cuda").view(SIDE, SIDE) % 7).half()
    for _ in range(ROUNDS):
        y = layer(x).clone()
    return y.double().sum().item()


def torch_profiler() -> object:
    import torch

    x = torch.ones(SIDE, SIDE, device="cuda")
    for _ in range(ROUNDS):
        x += 1
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(ROUNDS):
            x += 1
        torch.cuda.synchronize()
    return x.sum().item(), sum(event.device_time > 0 for event in profile.events())


def torch_worker(results: "multiprocessing.Queue[float]") -> None:
    import torch

    x = torch.ones(SIDE, SIDE, device="cuda")
    for _ in range(ROUNDS):
        x = x @ x / SIDE
    results.put(x.sum().item())


def torch_processes() -> object:
    results: multiprocessing.Queue[float] = multiprocessing.Queue()
    workers = [multiprocessing.Process(target=torch_worker, args=(results,)) for _ in range(2)]
    for worker in workers:
        worker.start()
    return [results.get() for _ in workers]


print(globals()[sys.argv[1]]())
