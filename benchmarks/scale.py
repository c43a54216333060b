"""Memory, and growth with size. The dump's figures need Linux, and about 4 GB of disk."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from timing import medians, met, report, times

from opsbook.ops import compare_v2, mx_quant, remainder, selu_grad, swiglu_quant

MB = 10**6
OPSBOOK = [sys.executable, "-m", "opsbook"]


def tensor(rows: int, dtype: Any) -> np.ndarray:
    row_block = (np.random.default_rng(0).standard_normal((256, 4096)) * 4).astype(dtype)
    return np.tile(row_block, (rows // 256, 1))


RUNS: dict[str, tuple[Any, Callable[[np.ndarray], Any]]] = {
    "MX bfloat16": (ml_dtypes.bfloat16, lambda x: mx_quant.run(x, "float8_e4m3fn")),
    "MX float16, axis 0": (np.float16, lambda x: mx_quant.run(x, "float4_e2m1", axis=0)),
    "MX float32, transposed": (np.float32, lambda x: mx_quant.run(x.T, "float8_e5m2")),
    "SwigluQuant": (np.float16, swiglu_quant.run),
    "SeluGrad": (np.float32, lambda x: selu_grad.run(x, x)),
    "Remainder, broadcast": (np.float32, lambda x: remainder.run(x, x[0])),
    "CompareV2 int64": (np.int64, lambda x: compare_v2.run(x, 1, "GT")),
}


def run_rows() -> Iterator[tuple[str, ...]]:
    for name, (dtype, run) in RUNS.items():
        small, large = tensor(2048, dtype), tensor(20480, dtype)
        tracemalloc.start()
        results = run(large)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        extra = (peak - sum(part.nbytes for part in (results if isinstance(results, tuple) else [results]))) / MB
        short, long = medians(partial(run, small), partial(run, large), runs=3)
        yield name, f"{extra:.0f}", met(extra <= 64), f"{long / short:.1f}x"


class Cost(NamedTuple):
    seconds: float
    peak: int  # bytes


def watched(*arguments: Any, status: int = 0) -> Cost:
    """Run a command, sampling the memory that no file backs."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(
        [*OPSBOOK, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            with suppress(OSError, IndexError):
                peak = max(
                    peak, 1024 * int(Path(f"/proc/{process.pid}/status").read_text().split("RssAnon:")[1].split()[0])
                )
            time.sleep(0.01)
    if process.returncode != status:
        raise SystemExit(f"opsbook {arguments[0]} exited with {process.returncode}")
    return Cost(time.perf_counter() - start, peak)


def dump_row(name: str, cost: Cost, a_pass: Cost | None = None) -> tuple[str, ...]:
    row = name, f"{cost.seconds:.1f}", f"{cost.peak / MB:.0f}", met(0 < cost.peak <= 512 * MB)
    if a_pass is None:
        return *row, "", ""
    return *row, times(cost.seconds / a_pass.seconds), met(cost.seconds <= 3 * a_pass.seconds)


def dump_rows() -> Iterator[tuple[str, ...]]:
    with tempfile.TemporaryDirectory() as folder:
        call = ["mx_quant", "--dst", "float4_e2m1"]
        drawing = ["--shape", "262144,4096", "--dtype", "bf16", "--format", "bin"]
        yield dump_row("golden, drawing the input", watched("golden", *call, *drawing, "--out", folder))
        y, scale, x = sorted(Path(folder).glob("*.bin"))
        again = ["--input", x, "--format", "bin", "--out", folder, "--force"]
        yield dump_row("golden, from the file", watched("golden", *call, *again))
        files = ["--input", x, "--output", y, "--output", scale]
        a_pass = watched("check", *call, *files)
        yield dump_row("check, passing", a_pass)
        yield dump_row(
            "check, naming a variant", watched("check", *call, *files, "--round-mode", "floor", status=1), a_pass
        )


if __name__ == "__main__":
    report("run on 84M elements", ("Work", "Extra MB", "64 MB", "Time, against a tenth of the size"), run_rows())
    if sys.platform == "linux":
        headings = "Command", "Seconds", "Private MB", "512 MB", "Time, against a pass", "3x"
        report("A 2 GiB bfloat16 dump, to E2M1", headings, dump_rows())
