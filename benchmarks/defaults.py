"""How the baselines' open defaults are chosen: on validation data only, with a seed of their own.

python -m benchmarks.defaults [MODEL ...]
"""

import sys
from itertools import product
from statistics import geometric_mean

import hdi_bench as hb
from hdi_bench.evaluation.splits import Split, SplitPlan
from hdi_bench.methods.by_name import build_model
from hdi_bench.methods.holdout import fit_and_validate
from hdi_bench.methods.validation import Goal

DATASETS = ("filmtrust", "ml-100k", "ml-1m")
SEED = 100
NEAR = 0.001
PACES = ("lr", "ki")  # each makes the steps larger
STEPS = {"lr": (0.002, 0.005, 0.01)}
REGULARISED = {**STEPS, "reg": (0.01, 0.02, 0.04, 0.06, 0.08, 0.12)}
GRIDS = {
    "adam": {"lr": (2**-12, 2**-11, 2**-10, 2**-9, 2**-8)},
    "svd": STEPS,
    "rsvd": REGULARISED,
    "biased-mf": REGULARISED,
    "svd++": REGULARISED,
    "nlf": {"reg": (0.04, 0.06, 0.08, 0.1, 0.12, 0.16)},
    # With a gamma above 1, the factors may never settle.
    "fnlf": {"gamma": (0.4, 0.8, 1.0), "reg": (0.06, 0.08, 0.1, 0.12)},
    "nesterov": {"lr": (0.0001, 0.0003, 0.001, 0.003)},
    "pid": {"ki": (0.0001, 0.0003, 0.001, 0.01), "kd": (0.3, 1, 3)},
    "l3f": {"lr": (0.001, 0.002, 0.005), "reg": (0.04, 0.06, 0.08, 0.12)},
    "bias": dict.fromkeys(("item_shrinkage", "user_shrinkage"), (1, 2, 3, 5, 10, 25)),
}


def main() -> None:
    plan, tasks = SplitPlan.parse({"ratio": "7:1:2"}), []
    for ratings in map(hb.load, DATASETS):
        split = Split.of(ratings, plan.parts(ratings, SEED))
        tasks.append(hb.Task(split.train, split.validation, SEED))
    for name in sys.argv[1:] or GRIDS:
        grid, scored = GRIDS[name], []
        for values in product(*grid.values()):
            settings = dict(zip(grid, values, strict=True))
            model = build_model(name, settings)
            errors = [fit_and_validate(model, task, Goal()).metrics["rmse"] for task in tasks]
            scored.append((geometric_mean(errors), settings))
        best = min(error for error, _ in scored)
        # A smaller step always gains a little more, at a cost in passes. Take the largest good one.
        pace = next((key for key in PACES if key in grid), None)
        near = [(-s.get(pace, 0), error, str(s)) for error, s in scored if error <= best + NEAR]
        _, error, chosen = min(near)
        print(f"{name:10} {chosen:46} RMSE {error:.4f}, best {best:.4f}", flush=True)


if __name__ == "__main__":
    main()
