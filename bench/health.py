#!/usr/bin/env python3
"""Whether a run that is slowed from outside says so, and others do not.

Each case trains DeepBind networks on ELK1 on all cores, for about half a minute.

  undisturbed   nothing else runs
  suspended     the process is stopped for a while, and continued
  crowded       busy processes start partway through, one for each core
  paused        from partway through, the process is stopped for half of every tenth of a second
"""

import argparse
import os
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from harness import (
    ELK1,
    Covey,
    MeasurementError,
    busy_processes,
    encode_pair,
    execute,
    judge,
    make_parser,
)

WARNING = "training has slowed"
CALM_SECONDS = 9
DISTURBED_SECONDS = 19
SETTINGS = [
    "sweep.trials=8",
    "model.hidden=32",
    "train.steps=100000000",
    "train.validate_every=2000",
]


def stop_for(process: subprocess.Popen[str], seconds: float) -> None:
    process.send_signal(signal.SIGSTOP)
    try:
        time.sleep(seconds)
    finally:
        process.send_signal(signal.SIGCONT)


def undisturbed(_: subprocess.Popen[str]) -> None:
    time.sleep(DISTURBED_SECONDS)


def suspended(process: subprocess.Popen[str]) -> None:
    stop_for(process, DISTURBED_SECONDS)
    time.sleep(3)


def crowded(_: subprocess.Popen[str]) -> None:
    with busy_processes(len(os.sched_getaffinity(0))):
        time.sleep(DISTURBED_SECONDS)


def paused(process: subprocess.Popen[str]) -> None:
    for _ in range(10 * DISTURBED_SECONDS):
        stop_for(process, 0.05)
        time.sleep(0.05)


Disturbance = Callable[[subprocess.Popen[str]], None]

# With the cause that the warning must give, if there must be one.
CASES: dict[str, tuple[Disturbance, str | None]] = {
    "undisturbed": (undisturbed, None),
    "suspended": (suspended, None),
    "crowded": (crowded, "other processes"),
    "paused": (paused, "being stopped"),
}


def warnings_of(covey: Covey, train: Path, name: str) -> list[str]:
    command = [str(covey.program), "train", "deepbind", "--train", str(train)]
    command += [word for text in [*SETTINGS, *covey.overrides] for word in ("--set", text)]
    command += ["--device", covey.device, "--out", str(covey.folder / name)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            time.sleep(CALM_SECONDS)
            CASES[name][0](process)
        finally:
            process.send_signal(signal.SIGINT)
        log, _ = process.communicate()
    if process.returncode != 128 + signal.SIGINT:
        raise MeasurementError(f"the run ended by itself, with status {process.returncode}\n{log}")
    return [line for line in log.splitlines() if WARNING in line]


def measure(covey: Covey, args: argparse.Namespace) -> bool:
    if unknown := set(args.cases) - set(CASES):
        raise MeasurementError(f"no case {min(unknown)}; there are: {', '.join(CASES)}")
    train, _ = encode_pair(args.data, ELK1)
    criteria = {}
    for name in args.cases or CASES:
        found, cause = warnings_of(covey, train, name), CASES[name][1]
        print(f"{name}: {' '.join(found) or 'no warning'}\n", flush=True)
        if cause is None:
            criteria[f"the {name} run does not warn"] = not found
        else:
            criteria[f"the {name} run warns once, and why"] = len(found) == 1 and cause in found[0]
    return judge(criteria)


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("cases", nargs="*", help=f"default: all of {', '.join(CASES)}")
    execute(parser, measure)
