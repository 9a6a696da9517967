"""Nsight Compute's figures for the launches of a program, and the bound that they imply."""

import csv
from collections.abc import Sequence

from common import Row, Word, need_program

PEAK = ".avg.pct_of_peak_sustained_elapsed"

# How busy the hardware behind each bound was, in percent.
BUSY = {
    "DRAM": "gpu__dram_throughput" + PEAK,
    "L2": "lts__t_sectors" + PEAK,
    "L1": "l1tex__data_pipe_lsu_wavefronts" + PEAK,
    "tensor": "sm__pipe_tensor_cycles_active" + PEAK,
    "issue": "sm__issue_active" + PEAK,
}
SPECIAL_BUSY = "sm__inst_executed_pipe_xu" + PEAK
LEAST_BINDING_PERCENT = 40

# The hardware that each of hwassay's bounds stands for.
HARDWARE_OF = {"shared": {"L1"}, "compute": {"issue"}, "memory": {"L2", "DRAM"}}

NANOSECONDS = "gpu__time_duration.sum"
DRAM_BYTES = ["dram__bytes_read.sum", "dram__bytes_write.sum"]
TENSOR_FLOPS = "sm__ops_path_tensor_src_bf16_dst_fp32.sum"

# These patch the kernel, as hwassay does. Beside each instruction, its FLOPs.
PLAIN_FLOPS = {
    f"smsp__sass_thread_inst_executed_op_{width}{operation}_pred_on.sum": lanes * flops
    for width, lanes in (("d", 1), ("f", 1), ("h", 2))
    for operation, flops in (("add", 1), ("mul", 1), ("fma", 2))
}
SECTORS = "memory_l2_theoretical_sectors_global"
PASSES = "memory_l1_wavefronts_shared"

HARDWARE = [NANOSECONDS, *DRAM_BYTES, *BUSY.values()]
SOURCE_LEVEL = [*PLAIN_FLOPS, SECTORS, PASSES]


def command(metrics: Sequence[str], options: str, *argv: Word) -> list[Word]:
    """It leaves clocks and caches as the program would find them."""
    undisturbed = "--clock-control none --cache-control none"
    raw = "--csv --page raw --print-units base --print-kernel-base mangled"
    words = f"{undisturbed} {raw} {options} --metrics {','.join(metrics)}".split()
    return [need_program("ncu"), *words, *argv]


def number(cell: str) -> float | str:
    """A source-level figure is followed by its parts, in brackets."""
    try:
        return float(cell.partition(" (")[0].replace(",", ""))
    except ValueError:
        return cell


def launches_by_symbol(output: str) -> dict[str, list[Row]]:
    lines = [line for line in output.splitlines() if line.startswith('"')]
    launches: dict[str, list[Row]] = {}
    for row in list(csv.DictReader(lines))[1:]:
        figures = {name: number(cell) for name, cell in row.items()}
        launches.setdefault(row["Kernel Name"], []).append(figures)
    return launches


def busy(launch: Row) -> dict[str, float]:
    return {name: launch[metric] for name, metric in BUSY.items()} | {
        "special": launch.get(SPECIAL_BUSY, 0),
        "none": LEAST_BINDING_PERCENT,
    }


def implied_bound(launches: Sequence[Row]) -> str:
    """The busiest hardware, for the most of the kernel's time."""
    times: dict[str, float] = {}
    for launch in launches:
        bound = max(busy(launch).items(), key=lambda item: item[1])[0]
        times[bound] = times.get(bound, 0) + launch[NANOSECONDS]
    return max(times, key=lambda bound: times[bound])


def agrees(bound: str | None, launches: Sequence[Row]) -> bool:
    return implied_bound(launches) in HARDWARE_OF.get(bound or "", {bound})


def dram_bytes(launches: Sequence[Row]) -> float:
    """Of the mean launch."""
    return float(sum(launch[name] for launch in launches for name in DRAM_BYTES) / len(launches))


def plain_flops(launch: Row) -> float:
    return float(sum(launch[metric] * flops for metric, flops in PLAIN_FLOPS.items()))
