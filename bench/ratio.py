#!/usr/bin/env python3
"""covey's training speed as a multiple of PyTorch's, on each spec in bench/workloads/.

The peer is the fastest variant of the workload of the same name in peers/pytorch_baseline.py, which
is found once. A ratio is the median over five rounds, in each of which covey and the peer train for
3 s or more on the same number of threads. PyTorch is credited with its best second of each run,
covey with its mean. Rates are in member-samples a second. On a CPU, covey's whole peak resident
size is set beside what the peer adds to the size of idle PyTorch.

A spec's data paths are looked for in --data, and steps are added if a run is too short. The closing
validation is not timed, so data.valid is cut to its first rows.

With --device cuda the peer's variants include CUDA graphs, and it may use TF32. covey does so only
with --set engine.precision=tf32. CUDA_VISIBLE_DEVICES chooses the GPU for both.
"""

import argparse
import math
import statistics
import tomllib
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from harness import (
    ROOT,
    Covey,
    MeasurementError,
    Run,
    add_python_option,
    ask_peer,
    data_path,
    execute,
    first_rows,
    judge,
    make_parser,
    print_table,
    progress,
)

SPECS = {spec.stem: spec for spec in sorted((ROOT / "bench/workloads").glob("*.toml"))}
USUAL = "loop"
STEPS, WHOLE = "covey, training steps", "covey, whole process"
VALID_ROWS = 32
GOALS = {"convnet": 1.5, "strip-vgg": 1.4, "resnet18": 0.9, "dncnn": 0.85}  # on one CPU thread


class Peer(NamedTuple):
    rate: float
    added_bytes: int


def run_baseline(workload: str, args: argparse.Namespace, *options: object) -> Any:
    shared = ["--device", args.device, "--threads", args.threads]
    return ask_peer(args.python, "pytorch_baseline.py", workload, *shared, *options)


def fastest_variant(workload: str, args: argparse.Namespace) -> str:
    options = ["--repeats", "2"] + ["--compile"] * args.compile
    survey: dict[str, float] = run_baseline(workload, args, *options)[workload]
    progress("PyTorch: " + ", ".join(f"{name} {rate:,.1f}" for name, rate in survey.items()))
    return max(survey, key=survey.__getitem__)


def run_peer(workload: str, variant: str, args: argparse.Namespace) -> Peer:
    options = ["--only", variant, "--memory", "--repeats", str(math.ceil(args.seconds))]
    found = run_baseline(workload, args, *options, *["--compile"] * variant.endswith("+compile"))
    return Peer(found[workload][variant], found["added_bytes"])


def data_options(covey: Covey, spec: Path, args: argparse.Namespace) -> list[object]:
    data = tomllib.loads(spec.read_text())["data"]
    options: list[object] = ["--train", data_path(args.data, data["train"])]
    if "valid" in data:
        valid = data_path(args.data, data["valid"])
        options += ["--valid", first_rows(valid, VALID_ROWS, covey.folder)]
    return options


def train_long_enough(
    covey: Covey, spec: Path, steps: int, args: argparse.Namespace
) -> tuple[Run, int]:
    """A run that spends at least args.seconds in training steps, and how many steps that took."""
    data = data_options(covey, spec, args)
    while True:
        run = covey.train(spec, *data, "--threads", args.threads, settings=[f"train.steps={steps}"])
        if any(member["state"] != "complete" for member in run.table("members.csv")):
            raise MeasurementError(f"not every member of {spec.name} completed its training")
        seconds = run.record["seconds"]["train"]
        if seconds >= args.seconds:
            return run, steps
        steps = math.ceil(1.25 * steps * args.seconds / seconds)


def summary(values: list[float], form: str) -> list[str]:
    return [format(value, form) for value in (statistics.median(values), min(values), max(values))]


def print_summaries(title: str, form: str, figures: dict[str, list[float]]) -> None:
    rows = [[name, *summary(values, form)] for name, values in figures.items()]
    print_table([title, "Median", "Lowest", "Highest"], rows)


def compare(covey: Covey, workload: str, args: argparse.Namespace) -> bool:
    fastest = args.variant or fastest_variant(workload, args)
    variants = list(dict.fromkeys([fastest] + [USUAL] * args.usual))
    peak, added = "covey's peak", f"what {fastest} adds to idle PyTorch"

    steps = tomllib.loads(SPECS[workload].read_text())["train"]["steps"]
    rates: dict[str, list[float]] = defaultdict(list)
    megabytes: dict[str, list[float]] = defaultdict(list)
    for number in range(1, args.rounds + 1):
        run, steps = train_long_enough(covey, SPECS[workload], steps, args)
        peers = {variant: run_peer(workload, variant, args) for variant in variants}
        rates[STEPS].append(run.record["samples"] / run.record["seconds"]["train"])
        rates[WHOLE].append(run.record["samples"] / run.wall_seconds)
        for variant, peer in peers.items():
            rates[f"PyTorch, {variant}"].append(peer.rate)
        megabytes[peak].append(run.peak_bytes / 1e6)
        megabytes[added].append(peers[fastest].added_bytes / 1e6)
        progress(f"round {number}: " + "; ".join(f"{k} {v[-1]:,.1f}" for k, v in rates.items()))

    ratios = {
        f"{side} / {variant}": [
            ours / theirs
            for ours, theirs in zip(rates[side], rates[f"PyTorch, {variant}"], strict=True)
        ]
        for variant in variants
        for side in (STEPS, WHOLE)
    }
    print(f"{workload} on {run.record['device']}, {steps} steps\n")
    print_summaries("Member-samples a second", ",.1f", rates)
    print_summaries("Ratio", ".2f", ratios)
    if args.device != "cpu":
        return True
    print_summaries("Resident MB", ",.0f", megabytes)
    if args.threads != 1 or workload not in GOALS:
        return True
    ratio, goal = statistics.median(ratios[f"{STEPS} / {fastest}"]), GOALS[workload]
    share = statistics.median(megabytes[peak]) / statistics.median(megabytes[added])
    return judge(
        {
            f"{workload}: at least {goal} times PyTorch's speed ({ratio:.2f})": ratio >= goal,
            f"{workload}: no more memory than PyTorch adds ({share:.2f} of it)": share <= 1,
        }
    )


def measure(covey: Covey, args: argparse.Namespace) -> bool:
    if unknown := set(args.workloads) - set(SPECS):
        raise MeasurementError(f"no workload {min(unknown)}; there are: {', '.join(SPECS)}")
    if any(text.startswith(("train.steps", "train.epochs")) for text in args.set):
        raise MeasurementError("the length of a run is set with --seconds")
    if args.device not in ("cpu", "cuda"):
        raise MeasurementError("--device must be cpu or cuda, so that both sides use the same")
    if args.rounds < 1 or args.seconds <= 0:
        raise MeasurementError("--rounds and --seconds must be above 0")
    met = [compare(covey, workload, args) for workload in args.workloads or SPECS]
    return all(met)


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("workloads", nargs="*", help=f"default: all of {', '.join(SPECS)}")
    add_python_option(parser)
    parser.add_argument("--threads", type=int, default=1, help="default: 1")
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    parser.add_argument("--seconds", type=float, default=3, help="the shortest run; default: 3")
    parser.add_argument("--compile", action="store_true", help="also try torch.compile (minutes)")
    parser.add_argument("--variant", help="take this as PyTorch's fastest, and try no others")
    parser.add_argument("--usual", action="store_true", help=f"also time PyTorch's {USUAL} variant")
    execute(parser, measure)
