"""Time and memory of reading and writing ratings, beside pandas.

    python benchmarks/reading.py [--large]

Every figure comes from a fresh process. The files are synthetic, shaped like catalogue datasets.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hdi_bench.data.arrow import text_buffers
from hdi_bench.data.catalogue import CATALOGUE
from hdi_bench.data.ratings import Ratings
from hdi_bench.data.synthetic import synthesize

REPEATS = 3
PIECE = 2**20

# A child inherits its parent's ru_maxrss, so Linux's own high-water mark comes first.
HARNESS = """
import json, resource, sys, time
import psutil
path = sys.argv[1]
{setup}
start = time.perf_counter()
result = {statement}
seconds = time.perf_counter() - start
try:
    peak = 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
except OSError:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(json.dumps([seconds, peak, psutil.Process().memory_info().rss]))
"""
LOAD = ("import hdi_bench.data.reading\nfrom hdi_bench.data.loading import load", "load(path)")
OPEN = ("from hdi_bench.data.loading import load", "load(path).digest")
PANDAS = ("import pandas", "pandas.read_csv(path, dtype={'user': 'category', 'item': 'category'})")
WRITE = (
    "from pathlib import Path\nfrom hdi_bench.data.loading import load\n"
    "from hdi_bench.data.writing import write_ratings\nratings = load(path)",
    "write_ratings(ratings, Path(path).with_name('written.csv'))",
)


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak: int
    kept: int
    process_seconds: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, peak {self.peak / 1e9:.2f} GB, then {self.kept / 1e9:.2f} GB"


def cost(code: tuple[str, str], path: Path, *, cold: bool = True, repeats: int = REPEATS) -> Cost:
    """The fastest of a few runs. A cold run includes writing the cache."""
    cache, costs = path.with_name("cache"), []
    program = HARNESS.format(setup=code[0], statement=code[1])
    for _ in range(repeats):
        if cold:
            shutil.rmtree(cache, ignore_errors=True)
        start = time.perf_counter()
        output = subprocess.check_output(
            [sys.executable, "-c", program, path], env=os.environ | {"HDI_BENCH_CACHE": str(cache)}
        )
        costs.append(Cost(*json.loads(output), time.perf_counter() - start))
    return min(costs, key=lambda cost: cost.seconds)


def shaped_like(name: str, times: bool = True) -> Ratings:
    dataset = CATALOGUE[name]
    return synthesize(dataset.users, dataset.items, dataset.ratings, times=times)


def write_file(
    ratings: Ratings,
    path: Path,
    separator: str = ",",
    shuffled: bool = False,
    text_ids: bool = False,
) -> Path:
    order = np.random.default_rng(0).permutation(len(ratings)) if shuffled else None
    stars = pa.array([f"{halves / 2:.1f}" for halves in range(11)])
    with path.open("wb") as stream:
        if separator == ",":
            stream.write(b"user,item,rating,timestamp\n")
        for start in range(0, len(ratings), PIECE):
            rows = slice(start, start + PIECE) if order is None else order[start : start + PIECE]
            ids = [
                pa.array(side[rows] + 1).cast(pa.string())
                for side in (ratings.users, ratings.items)
            ]
            if text_ids:
                ids = [pc.binary_join_element_wise("id", column, "-") for column in ids]
            cells = [*ids, stars.take((2 * ratings.values[rows]).astype(np.int8))]
            if ratings.times is not None:
                cells.append(pa.array(ratings.times[rows]).cast(pa.string()))
            lines = pc.binary_join_element_wise(*cells, separator)
            stream.write(text_buffers(pc.binary_join_element_wise(lines, "", "\n"))[0])
        stream.flush()
        os.fsync(stream.fileno())  # or the disk would still be busy during the timing
    return path


def beside_pandas(path: Path) -> tuple[Cost, str]:
    peer, own = cost(PANDAS, path, repeats=2), cost(LOAD, path)
    return (
        own,
        f"{own}; {peer.seconds / own.seconds:.1f}x faster than pandas ({peer.seconds:.2f} s)",
    )


def measure(large: bool) -> list[tuple[str, str]]:
    ratings = shaped_like("ml-20m" if large else "ml-1m")
    size, figures = f"{len(ratings) / 1e6:.0f}M rows", []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ratings.txt")
        plain, text = beside_pandas(write_file(ratings, path))
        figures.append((f"Read a CSV, {size}", text))
        opened = cost(OPEN, path, cold=False).process_seconds
        figures.append((f"Open from the cache, {size}", f"{opened:.2f} s for the whole process"))
        figures.append(
            (f"Write a CSV, {size}", f"{cost(WRITE, path, cold=False, repeats=1).seconds:.2f} s")
        )
        colons = cost(LOAD, write_file(ratings, path, "::"))
        ratio = colons.seconds / plain.seconds
        figures.append((f"Read a :: file, {size}", f"{colons}; {ratio:.2f}x the CSV's time"))
        for label, text_ids in (("shuffled", False), ("shuffled with text ids", True)):
            _, text = beside_pandas(write_file(ratings, path, shuffled=True, text_ids=text_ids))
            figures.append((f"Read a CSV, {size}, {label}", text))
        if large:
            write_file(shaped_like("yahoo-r2", times=False), path, "\t", shuffled=True)
            figures.append(
                ("Read a tab file, 76M rows, shuffled", str(cost(LOAD, path, repeats=1)))
            )
    return figures


if __name__ == "__main__":
    for name, value in measure("--large" in sys.argv):
        print(f"{name}: {value}")
