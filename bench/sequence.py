#!/usr/bin/env python3
"""Checks that the last of six ResNets in one run is as fast as alone, and memory does not creep.

The run is a grid over three depths and two widths, so that each network is a pack of its own and
the largest comes last. Runs of all six alternate with runs of the last alone, on one thread.
"""

import argparse
from statistics import median

from harness import (
    Covey,
    MeasurementError,
    Run,
    data_path,
    execute,
    first_rows,
    judge,
    make_parser,
    print_table,
    progress,
)

GRID = ["model.depth={grid=[18,34,50]}", "model.width={grid=[0.125,0.25]}", "model.stem=small"]
SHORTENED = ["train.batch=32", "train.steps=12", "train.validate_every=0", "optimizer.lr=1e-3"]
VALID_ROWS = 32
SLOWDOWN = 0.15
MEMORY_SLACK = 0.05  # of the peak alone, for what the allocator keeps


def rate(run: Run) -> float:
    """Of its last member."""
    return float(run.record["samples_per_second"][-1])


def measure(covey: Covey, args: argparse.Namespace) -> bool:
    if args.rounds < 1:
        raise MeasurementError("--rounds must be above 0")
    valid = first_rows(data_path(args.data, "cifar10/test_batch.bin"), VALID_ROWS, covey.folder)
    command = ["resnet", "--train", data_path(args.data, "cifar10"), "--valid", valid]
    command += ["--threads", 1]

    pairs = []
    for number in range(1, args.rounds + 1):
        six = covey.train(*command, settings=GRID + SHORTENED)
        members = six.table("members.csv")
        last = members[-1]["member"]
        alone = covey.train(*command, "--only", last, settings=GRID + SHORTENED)
        if any(member["state"] != "complete" for member in members):
            raise MeasurementError("not every network completed its training")
        pairs.append((six, alone))
        progress(f"round {number}: {last} {rate(six):.1f} in sequence, {rate(alone):.1f} alone")

    rates = [median(map(rate, runs)) for runs in zip(*pairs, strict=True)]
    peaks = [median(run.peak_bytes for run in runs) / 1e6 for runs in zip(*pairs, strict=True)]
    print_table(
        [f"The last of {len(members)}", "Samples a second", "The run's peak, MB"],
        [
            [name, f"{speed:.1f}", f"{peak:.0f}"]
            for name, speed, peak in zip(["in sequence", "alone"], rates, peaks, strict=True)
        ],
    )
    share = median(rate(six) / rate(alone) for six, alone in pairs)
    growth = peaks[0] - peaks[1]
    digests = {run.table("members.csv")[-1]["digest"] for pair in pairs for run in pair}
    return judge(
        {
            f"in sequence it is within {SLOWDOWN:.0%} of its speed alone ({share:.2f} of it)": (
                share >= 1 - SLOWDOWN
            ),
            f"the peak grows by no more than {MEMORY_SLACK:.0%} ({growth:+.0f} MB)": (
                growth <= MEMORY_SLACK * peaks[1]
            ),
            "it ends with the same weights in sequence and alone": len(digests) == 1,
        }
    )


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="default: 3")
    execute(parser, measure)
