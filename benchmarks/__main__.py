"""Run the benchmarks: python -m benchmarks [--large] [NAME ...]

Each module's `measure(large)` gives (figure, value) pairs. Ratios come from one run, and mean
little unless the machine is otherwise idle.
"""

import argparse
import multiprocessing

from benchmarks.timing import report
from hdi_bench.experiment.records import conditions, versions

NAMES = (
    "sgd",
    "svdpp",
    "methods",
    "ranking",
    "experiments",
    "reading",
    "serving",
    "lists",
    "updating",
    "auto",
    "features",
    "sweep",
    "interactions",
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="the large tier, not the quick one")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    arguments = parser.parse_args()
    machine = conditions(1, 1)
    print(f"{machine.cpu}, {machine.cores} cores, {machine.memory_gb:.0f} GB; {versions()}")
    failures = 0
    for name in arguments.names or NAMES:
        print(f"\n## {name}\n\n| Figure | Measured |\n|---|---|", flush=True)
        # A process each, so that one's memory and thread pools cannot slow the next.
        process = multiprocessing.get_context("spawn").Process(
            target=report, args=(name, arguments.large)
        )
        process.start()
        process.join()
        failures += process.exitcode != 0
    return failures


if __name__ == "__main__":
    raise SystemExit(main())
