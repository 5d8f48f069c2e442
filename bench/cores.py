#!/usr/bin/env python3
"""One member on many cores: a ResNet-50 at 224x224 and batch 16, on CIFAR-10's pictures enlarged.

  digests      its weights on 1, 2, 8 and 32 threads, with shuffling off
  gain         from a second thread, beside the gain of two separate processes
  crowded      a small network, with more threads than cores and beside busy processes
  calculated   the gain on 32 cores, from the measured time of every tile

The calculation replays the thread pool's dealing. It leaves out whatever makes a tile slower when
all cores work: shared memory bandwidth, caches that hold another core's results, and lower clocks.
"""

import argparse
import heapq
import json
import os
import statistics
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import (
    Covey,
    MeasurementError,
    Run,
    busy_processes,
    data_path,
    execute,
    first_rows,
    judge,
    make_parser,
    print_table,
    progress,
)

PARTS = ["digests", "gain", "crowded", "calculated"]
LARGE = ["model.depth=50", "data.size=224", "train.batch=16", "train.steps=3"]
SMALL = ["model.depth=18", "model.width=0.25", "train.batch=16", "train.steps=60"]
ROWS = 50
LEAST_SHARE_OF_PROCESSES = 0.85
MOST_CROWDED_TIME = 1.5
CORES = 32
LEAST_CALCULATED_GAIN = 16
# For the cautious figure: so many cores use up the memory's bandwidth.
CORES_THAT_FILL_MEMORY = 8


@dataclass(frozen=True)
class Pass:
    kernel: str
    shared: bool
    grain: int  # tiles to a ticket
    tiles: list[float]  # seconds


@dataclass(frozen=True)
class PoolCosts:
    """In seconds."""

    handoff: float  # for one thread to take a ticket or report back; they do so one at a time
    wake: float
    patience: float  # after which an idle thread sleeps


def train(covey: Covey, rows: Path, threads: int, settings: list[str]) -> Run:
    settings = [*settings, "data.shuffle=never", "train.validate_every=0"]
    run = covey.train("resnet", "--train", rows, "--threads", threads, settings=settings)
    progress(f"--threads {threads}: {seconds(run):.2f} s of steps")
    return run


def seconds(run: Run) -> float:
    return float(run.record["seconds"]["train"])


def digests(covey: Covey, rows: Path) -> dict[str, bool]:
    found = {
        str(threads): train(covey, rows, threads, LARGE).table("members.csv")[0]["digest"]
        for threads in (1, 2, 8, 32)
    }
    print_table(["Threads", "Digest"], list(found.items()))
    return {"the digests are equal": len(set(found.values())) == 1}


def gain(covey: Covey, rows: Path) -> dict[str, bool]:
    one = seconds(train(covey, rows, 1, LARGE))
    two = seconds(train(covey, rows, 2, LARGE))
    with ThreadPoolExecutor(2) as pool:
        pair = list(pool.map(lambda _: seconds(train(covey, rows, 1, LARGE)), range(2)))
    apart = statistics.harmonic_mean(pair) / 2
    times = {"one thread": one, "two threads": two, "two processes of one thread": apart}
    print_table(
        ["On", "Seconds of steps for a member", "Gain"],
        [[name, f"{taken:.2f}", f"{one / taken:.2f}"] for name, taken in times.items()],
    )
    share = apart / two
    claim = f"a second thread gains {share:.2f} of what a second process does"
    return {f"{claim}, at least {LEAST_SHARE_OF_PROCESSES}": share >= LEAST_SHARE_OF_PROCESSES}


def crowded(covey: Covey, rows: Path) -> dict[str, bool]:
    cores = len(os.sched_getaffinity(0))
    counts = [1, cores, 16 * cores]
    idle = [seconds(train(covey, rows, threads, SMALL)) for threads in counts]
    with busy_processes(cores):
        busy = [seconds(train(covey, rows, threads, SMALL)) for threads in counts]
    print_table(
        [f"Threads on {cores} cores", "Seconds of steps", f"Beside {cores} busy processes"],
        [[str(n), f"{a:.2f}", f"{b:.2f}"] for n, a, b in zip(counts, idle, busy, strict=True)],
    )
    limit = f"at most {MOST_CROWDED_TIME} times as long as"
    return {
        f"{counts[2]} threads take {limit} {cores}": idle[2] <= MOST_CROWDED_TIME * idle[1],
        f"beside busy processes, any take {limit} one": max(busy) <= MOST_CROWDED_TIME * busy[0],
    }


def median_passes(steps: list[list[dict[str, Any]]]) -> list[Pass]:
    """Each tile takes its median time over the steps."""
    passes = []
    for same in zip(*steps, strict=True):
        times = zip(*(each["tiles"] for each in same), strict=True)
        passes.append(Pass(**{**same[0], "tiles": [statistics.median(tile) for tile in times]}))
    return passes


def replay(passes: list[Pass], threads: int, costs: PoolCosts) -> list[float]:
    """The seconds of each pass, when the thread that is free first takes the next ticket."""
    now = 0.0
    idle_since = [0.0] * threads
    taken = []
    for each in passes:
        if not each.shared or threads == 1:
            taken.append(sum(each.tiles))
            now += taken[-1]
            continue
        # The owner, thread 0, wakes the sleepers before it starts on its own ticket.
        asleep = [thread > 0 and now - at > costs.patience for thread, at in enumerate(idle_since)]
        asleep[0] = any(asleep)
        free = sorted((now + costs.wake * late, thread) for thread, late in enumerate(asleep))
        counter = now
        for first in range(0, len(each.tiles), each.grain):
            ready, thread = free[0]
            counter = max(counter, ready) + costs.handoff
            heapq.heapreplace(free, (counter + sum(each.tiles[first : first + each.grain]), thread))
        for ready, thread in sorted(free):
            counter = idle_since[thread] = max(counter, ready) + costs.handoff
        end = counter + (costs.wake if counter - idle_since[0] > costs.patience else 0)
        taken.append(end - now)
        now = end
    return taken


def time_tiles(covey: Covey, rows: Path, model: str) -> Any:
    program = covey.program.parent.parent / "bench/tile-times"
    command = [str(program), str(CORES), model, f"data.train={rows}", *LARGE, *covey.overrides]
    try:
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    except (OSError, subprocess.CalledProcessError) as error:
        raise MeasurementError(str(error)) from error


def calculated(covey: Covey, rows: Path, model: str) -> dict[str, bool]:
    record = time_tiles(covey, rows, model)
    pool = record["pool"]
    costs = PoolCosts(pool["barrier"] / pool["threads"], pool["wake"], pool["patience"])
    passes = median_passes(record["steps"])
    alone, together = replay(passes, 1, costs), replay(passes, CORES, costs)

    kernels: dict[str, list[int]] = defaultdict(list)
    for i, each in enumerate(passes):
        kernels[each.kernel].append(i)
    largest = sorted(kernels.items(), key=lambda item: -sum(together[i] for i in item[1]))[:10]
    table = []
    for name, numbers in [*largest, ("the whole step", list(range(len(passes))))]:
        one, many = sum(alone[i] for i in numbers), sum(together[i] for i in numbers)
        tiles = sum(len(passes[i].tiles) for i in numbers)
        cells = [f"{1e3 * one:.1f}", f"{1e3 * many:.2f}", f"{one / many:.1f}"]
        table.append([name, str(len(numbers)), str(tiles), *cells])
    print_table(
        ["Kernel", "Passes", "Tiles", "Measured ms", f"Calculated ms on {CORES}", "Gain"], table
    )

    serial = sum(time for time, each in zip(alone, passes, strict=True) if not each.shared)
    cautious = sum(
        many
        if each.kernel.startswith(("conv", "dense"))
        else max(many, one / CORES_THAT_FILL_MEMORY)
        for each, one, many in zip(passes, alone, together, strict=True)
    )
    result = sum(alone) / sum(together)
    print(
        f"Measured on {record['processor']}: {serial / sum(alone):.3%} of a step is serial. With"
        f" {pool['threads']} threads a barrier takes {1e6 * pool['barrier']:.1f} us, and"
        f" {1e6 * pool['wake']:.0f} us if they sleep.\n"
        f"Calculated, not measured: a gain of {result:.1f} on {CORES} cores, leaving out memory"
        f" bandwidth. If memory let no kernel but the convolutions and dense layers gain more than"
        f" {CORES_THAT_FILL_MEMORY}, it would be {sum(alone) / cautious:.1f}.\n"
    )
    claim = f"the calculated gain on {CORES} cores is at least {LEAST_CALCULATED_GAIN}"
    return {claim: result >= LEAST_CALCULATED_GAIN}


def measure(covey: Covey, args: argparse.Namespace) -> bool:
    if unknown := set(args.parts) - set(PARTS):
        raise MeasurementError(f"no part {min(unknown)}; there are: {', '.join(PARTS)}")
    parts = args.parts or PARTS
    rows = first_rows(data_path(args.data, "cifar10/data_batch_1.bin"), ROWS, covey.folder)
    criteria: dict[str, bool] = {}
    for name, part in {"digests": digests, "gain": gain, "crowded": crowded}.items():
        if name in parts:
            criteria |= part(covey, rows)
    if "calculated" in parts:
        criteria |= calculated(covey, args.train or rows, args.model)
    return judge(criteria)


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("parts", nargs="*", help=f"default: all of {', '.join(PARTS)}")
    parser.add_argument("--model", default="resnet", help="another model to calculate for")
    parser.add_argument("--train", type=Path, help="that model's data")
    execute(parser, measure)
