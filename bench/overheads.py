#!/usr/bin/env python3
"""What a run spends beside training: on each member of a large sweep, and on checkpoints.

The sweeps are of tiny MLPs on a generated table; the figures are medians of alternating runs. The
runs that checkpoint are told to do so all the time, which leaves it to covey to keep the cost down.
"""

import argparse
import random
from pathlib import Path
from statistics import median

from harness import ELK1, Covey, data_path, execute, first_rows, judge, make_parser, print_table

SIZES = (1_000, 10_000)
NOISE = 1.05  # between two timings of the same thing
MOST_FOR_CHECKPOINTS = 0.05
TINY = [
    'model.layers=["dense(8)", "relu", "dense"]',
    "optimizer.lr={log_uniform=[1e-3,1e-1]}",
    "train.batch=16",
    "train.steps=200",
    "train.validate_every=100",
]


def write_table(file: Path) -> Path:
    chance = random.Random(1)
    rows = [[chance.gauss(0, 1) for _ in range(4)] for _ in range(200)]
    lines = [",".join(f"{value:.4f}" for value in [*row, row[0] * row[1]]) for row in rows]
    file.write_text("\n".join(["a,b,c,d,target", *lines, ""]))
    return file


def measure_members(covey: Covey, repeats: int) -> bool:
    table = write_table(covey.folder / "table.csv")
    runs = [
        [
            covey.train("sequential", "--train", table, settings=[*TINY, f"sweep.trials={size}"])
            for size in SIZES
        ]
        for _ in range(repeats)
    ]
    times = [median(pair[i].wall_seconds for pair in runs) / size for i, size in enumerate(SIZES)]
    memory = [median(pair[i].peak_bytes for pair in runs) / size for i, size in enumerate(SIZES)]
    print_table(
        ["Members", "ms for each", "kB for each"],
        [
            [f"{n:,}", f"{t * 1e3:.3f}", f"{m / 1e3:.1f}"]
            for n, t, m in zip(SIZES, times, memory, strict=True)
        ],
    )
    time_ratio, memory_ratio = times[1] / times[0], memory[1] / memory[0]
    return judge(
        {
            f"time for each member does not grow ({time_ratio:.2f})": time_ratio <= NOISE,
            f"nor does memory ({memory_ratio:.2f})": memory_ratio <= 1,
        }
    )


def measure_checkpoints(covey: Covey, data: Path) -> bool:
    cifar = first_rows(data_path(data, "cifar10/data_batch_1.bin"), 200, covey.folder)
    jobs = {
        "deepbind": (data_path(data, f"encode/{ELK1}_AC.seq.gz"), ["train.steps=8000"]),
        "resnet": (cifar, ["train.batch=32", "train.steps=50", "sweep.seeds=2"]),
    }
    shares = {}
    rows = []
    for model, (path, settings) in jobs.items():
        run = covey.train(
            model, "--train", path, settings=[*settings, "train.checkpoint_seconds=0"]
        )
        seconds = run.record["seconds"]
        shares[model] = seconds["checkpoint"] / seconds["total"]
        rows.append([model, f"{seconds['total']:.1f}", f"{shares[model]:.1%}"])
    print_table(["Model", "Seconds", "Saving"], rows)
    most = max(shares.values())
    return judge({f"saving takes at most {MOST_FOR_CHECKPOINTS:.0%}": most <= MOST_FOR_CHECKPOINTS})


def measure(covey: Covey, args: argparse.Namespace) -> bool:
    is_flat = measure_members(covey, args.repeats)
    print()
    return measure_checkpoints(covey, args.data) and is_flat


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="default: 5")
    execute(parser, measure)
