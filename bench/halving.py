#!/usr/bin/env python3
"""What successive halving saves and costs in the deepbind preset, on the ENCODE experiments."""

import argparse
from statistics import fmean
from typing import NamedTuple

from accuracy import published_aucs
from harness import Covey, Run, encode_pair, execute, judge, make_parser, print_table, progress

MOST_STEPS = 0.5
MOST_LOSS = 0.006


class Comparison(NamedTuple):
    steps: float  # of the search with halving, as a share of those without
    time: float  # the same of the whole run
    best: float
    best_halved: float
    ensemble: float
    ensemble_halved: float

    def cells(self) -> list[str]:
        return [f"{self.steps:.0%}", f"{self.time:.0%}", *(f"{auc:.4f}" for auc in self[2:])]


def search_steps(run: Run) -> int:
    return sum(int(row["step"]) for row in run.table("members.csv") if "refit" not in row["member"])


def measure(covey: Covey, args: argparse.Namespace) -> bool:
    results = {}
    for name in published_aucs(args):
        train, test = encode_pair(args.data, name)
        whole, halved = (
            covey.train("deepbind", "--train", train, "--test", test, settings=[setting])
            for setting in ("sweep.halving=0", f"sweep.halving={args.factor}")
        )
        results[name] = Comparison(
            search_steps(halved) / search_steps(whole),
            halved.wall_seconds / whole.wall_seconds,
            *(run.test(model, "auc") for model in ("best", "ensemble") for run in (whole, halved)),
        )
        progress(f"{name}: {' '.join(results[name].cells())}")

    mean = Comparison(*map(fmean, zip(*results.values(), strict=True)))
    print_table(
        ["Experiment", "Steps", "Time", "Best", "With halving", "Ensemble", "With halving"],
        [[name, *result.cells()] for name, result in (results | {"Mean": mean}).items()],
    )
    steps = max(result.steps for result in results.values())
    criteria = {f"at most {MOST_STEPS:.0%} of the steps ({steps:.0%})": steps <= MOST_STEPS}
    losses = (mean.best - mean.best_halved, mean.ensemble - mean.ensemble_halved)
    for model, loss in zip(("best", "ensemble"), losses, strict=True):
        criteria[f"{model} loses at most {MOST_LOSS} of mean AUC ({loss:+.4f})"] = loss <= MOST_LOSS
    return judge(criteria)


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("experiments", nargs="*", help="how their names start; default: all")
    parser.add_argument("--factor", type=int, default=3, help="sweep.halving; default: 3")
    execute(parser, measure)
