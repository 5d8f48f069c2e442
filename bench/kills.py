#!/usr/bin/env python3
"""Kills runs at random moments, resumes them, and compares them with runs that were left alone.

Each sweep is begun again and again until it has taken its share of the kills. A kill is SIGKILL,
SIGTERM or SIGINT; with --mpirun, some go to one rank of three. Every process gets another number of
threads, and checkpoints as often as their cost allows. A signal counts only if the run was not yet
complete.
"""

import argparse
import json
import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness import (
    ELK1,
    Covey,
    MeasurementError,
    data_path,
    execute,
    first_rows,
    judge,
    make_parser,
    print_table,
)

TABLES = ("members.csv", "metrics.csv", "trials.csv")
SIGNALS = [signal.SIGKILL] * 3 + [signal.SIGTERM, signal.SIGINT]
RANKS = 3
IMAGE_ROWS = 60


@dataclass(frozen=True)
class Sweep:
    model: str
    data: str
    settings: str


IMAGES = "optimizer.lr={log_uniform=[1e-3,1e-2]} train.batch=8 data.flip=true sweep.refits=1"
HALVED = "sweep.trials=4 sweep.halving=2"
CIFAR = "cifar10/data_batch_1.bin"
SWEEPS = [
    Sweep(
        "deepbind",
        f"encode/{ELK1}_AC.seq.gz",
        "sweep.trials=9 sweep.halving=3 sweep.refits=2 train.steps=1200 train.validate_every=200",
    ),
    Sweep("convnet", CIFAR, f"{IMAGES} sweep.trials=3 train.steps=120 train.validate_every=0"),
    Sweep(
        "resnet", CIFAR, f"{IMAGES} {HALVED} model.width=0.25 train.steps=16 train.validate_every=4"
    ),
    Sweep(
        "dncnn",
        "denoise/train400",
        f"{IMAGES} {HALVED} model.depth=4 model.width=0.25 train.steps=60 train.validate_every=15",
    ),
]


def is_complete(folder: Path) -> bool:
    record = folder / "run.json"
    return record.exists() and json.loads(record.read_text())["state"] == "complete"


def ranks_of(launcher: int) -> list[int]:
    tasks = Path(f"/proc/{launcher}/task").glob("*/children")
    return [int(child) for task in tasks for child in task.read_text().split()]


@dataclass(frozen=True)
class Killer:
    covey: Covey
    mpirun: list[str]
    chance: random.Random
    kills: Counter[str]

    def attempt(self, words: list[str], folder: Path, seconds: float) -> None:
        """Runs a command, and ends it within that time."""
        spread = bool(self.mpirun) and self.chance.random() < 0.15
        command = [*self.mpirun] if spread else []
        command += [str(self.covey.program), *words, "--device", self.covey.device]
        command += ["--threads", "1" if spread else str(self.chance.randint(1, 3))]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as process:
            # Ranks are slow to start, and a kill before they train would show little.
            time.sleep(self.chance.uniform(0, seconds) + (0.5 if spread else 0))
            chosen = signal.SIGKILL if spread else self.chance.choice(SIGNALS)
            with suppress(ProcessLookupError, FileNotFoundError, IndexError):
                os.kill(
                    self.chance.choice(ranks_of(process.pid)) if spread else process.pid, chosen
                )
            said = process.communicate()[1].decode()
        if not spread and process.returncode not in (0, 130, -chosen):
            raise MeasurementError(f"status {process.returncode} from {' '.join(command)}\n{said}")
        if "damaged" in said:
            raise MeasurementError(f"a kill has damaged a file:\n{said}")
        if not is_complete(folder):
            self.kills["a rank" if spread else chosen.name] += 1

    def finish_run(self, train: list[str], folder: Path, seconds: float) -> None:
        while not is_complete(folder):
            has_begun = (folder / "spec.toml").exists()
            words = ["resume", str(folder)] if has_begun else [*train, "--out", str(folder)]
            self.attempt(words, folder, seconds)
            seconds *= 1.1  # so that it ends, whatever else the machine is doing


def measure(covey: Covey, args: argparse.Namespace) -> bool:
    chance = random.Random(args.seed)
    mpirun = [*args.mpirun.split(), "-n", str(RANKS)] if args.mpirun else []
    sweeps = [sweep for sweep in SWEEPS if not args.models or sweep.model in args.models]
    rows = []
    differing = 0
    for sweep in sweeps:
        data = first_rows(data_path(args.data, sweep.data), IMAGE_ROWS, covey.folder)
        settings = [*sweep.settings.split(), "train.checkpoint_seconds=0.01"]
        whole = covey.train(sweep.model, "--train", data, settings=settings)
        killer = Killer(covey, mpirun, chance, Counter())
        runs = equal = 0
        while killer.kills.total() * len(sweeps) < args.kills:
            folder = covey.folder / f"{sweep.model}-{runs}"
            killer.finish_run(
                ["train", str(whole.folder / "spec.toml")], folder, whole.wall_seconds / 3
            )
            runs += 1
            if all(
                (folder / name).read_text() == (whole.folder / name).read_text() for name in TABLES
            ):
                equal += 1
                shutil.rmtree(folder)
        differing += runs - equal
        kinds = [killer.kills[kind] for kind in ("SIGKILL", "SIGTERM", "SIGINT", "a rank")]
        rows.append([sweep.model, *map(str, [*kinds, runs, equal])])
    print_table(["Model", "SIGKILL", "SIGTERM", "SIGINT", "Lost ranks", "Runs", "Equal"], rows)
    return judge({"every run ends with the tables and digests of one left alone": differing == 0})


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("models", nargs="*", help="default: all")
    parser.add_argument("--kills", type=int, default=200, help="at least so many; default: 200")
    parser.add_argument("--seed", type=int, default=1, help="of the moments; default: 1")
    parser.add_argument("--mpirun", metavar="COMMAND", help='such as "mpirun --oversubscribe"')
    execute(parser, measure)
