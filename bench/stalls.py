#!/usr/bin/env python3
"""Checks that a folder of 350,000 patch files of 40x40 stalls neither the start nor the steps.

  start   a whole run of one step, first with an empty cache and then with a full one
  wait    the share of a small, fast DnCNN's time that goes to waiting for data, and its rate
          beside that on a few patches, which would show a wait that covey did not count
  feed    that model's rate when the cache is twice the memory allowed, and begins on the disk

The last needs the right to make a memory cgroup: as root under cgroup v1, or through systemd-run.
The patches are generated in --folder if it is empty, and take 1.5 GB there and 0.6 GB in the cache.
"""

import argparse
import os
import random
import shutil
import struct
import subprocess
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from harness import Covey, MeasurementError, Run, execute, judge, make_parser, print_table, progress

PARTS = ["start", "wait", "feed"]
SIDE = 40
SMALL_MODEL = ["model.depth=2", "model.width=0.125", "train.batch=128", "train.validate_every=0"]
STEPS = 800  # Their rows lie on twice as many pages as the feed's memory holds.
FEW = 128  # patches to validate on
START_SECONDS = 5
WAIT_SHARE = 0.01
FEED_RATE = 5000


def gray_png(pixels: bytes) -> bytes:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    lines = b"".join(b"\0" + pixels[start : start + SIDE] for start in range(0, len(pixels), SIDE))
    header = struct.pack(">IIBBBBB", SIDE, SIDE, 8, 0, 0, 0, 0)
    bodies = [b"IHDR" + header, b"IDAT" + zlib.compress(lines, 1), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, bodies))


def generate(folder: Path, count: int, seed: int) -> Path:
    """Patches of 64 grays, which deflate must code rather than store."""
    folder.mkdir(parents=True, exist_ok=True)
    draws = random.Random(seed)
    grays = bytes(96 + value // 4 for value in range(256))
    for number in range(count):
        pixels = draws.randbytes(SIDE * SIDE).translate(grays)
        (folder / f"{number:06}.png").write_bytes(gray_png(pixels))
    return folder


def drop_pages(file: Path) -> None:
    with file.open("rb") as opened:
        os.fsync(opened.fileno())
        os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def memory_limit(limit: int) -> Iterator[list[str]]:
    """A launcher for a command that may use `limit` bytes, its share of the page cache included."""
    entries = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    own = next((path for _, kinds, path in entries if "memory" in kinds.split(",")), None)
    if own is None:
        launcher = ["systemd-run", *["--user"] * (os.geteuid() != 0), "--scope", "--quiet"]
        launcher += [f"--property=MemoryMax={limit}", "--property=MemorySwapMax=0"]
        if not shutil.which(launcher[0]) or subprocess.call([*launcher, "true"]):
            raise MeasurementError("systemd-run cannot limit memory here; leave out the part feed")
        yield launcher
        return

    # Inside this process's own group, so that every limit on that one still holds.
    group = Path(f"/sys/fs/cgroup/memory{own}") / f"covey-stalls-{os.getpid()}"
    try:
        group.mkdir()
    except OSError as error:
        raise MeasurementError(f"{error}; run as root, or leave out the part feed") from error
    try:
        (group / "memory.limit_in_bytes").write_text(str(limit))
        yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', str(group / "cgroup.procs")]
    finally:
        group.rmdir()


def rate(run: Run) -> float:
    """Samples a second. The time in training steps includes their waits for data."""
    return float(run.record["samples"] / run.record["seconds"]["train"])


def print_runs(runs: dict[str, Run]) -> None:
    phases = ["load", "scan", "decode", "train", "data_wait"]
    print_table(
        ["Seconds", "whole", *phases, "Samples a second", "Peak MB"],
        [
            [
                name,
                f"{run.wall_seconds:.2f}",
                *(f"{run.record['seconds'][phase]:.2f}" for phase in phases),
                f"{rate(run):,.0f}",
                f"{run.peak_bytes / 1e6:.0f}",
            ]
            for name, run in runs.items()
        ],
    )


def measure(covey: Covey, args: argparse.Namespace) -> bool:
    if unknown := set(args.parts) - set(PARTS):
        raise MeasurementError(f"no part {min(unknown)}; there are: {', '.join(PARTS)}")
    parts = args.parts or PARTS
    patches = args.folder or covey.folder / "patches"
    if next(patches.rglob("*.*"), None) is None:
        progress(f"generating {args.files:,} files in {patches}")
        generate(patches, args.files, seed=0)
    valid = generate(covey.folder / "valid", FEW, seed=1)
    cache = covey.folder / "cache"
    shutil.rmtree(cache, ignore_errors=True)

    def train(covey: Covey, steps: int, data: Path = patches) -> Run:
        settings = [*SMALL_MODEL, f"train.steps={steps}", f"data.cache={cache}"]
        return covey.train("dncnn", "--train", data, "--valid", valid, settings=settings)

    runs = {"first start": train(covey, 1)}
    criteria = {}
    if "start" in parts:
        runs["second start"] = run = train(covey, 1)
        text = f"a second start takes under {START_SECONDS} s ({run.wall_seconds:.2f})"
        criteria[text] = run.wall_seconds < START_SECONDS
    if "wait" in parts:
        runs[f"{STEPS} steps"] = run = train(covey, STEPS)
        runs[f"{STEPS} steps on {FEW} patches"] = train(covey, STEPS, valid)
        share = run.record["seconds"]["data_wait"] / run.record["seconds"]["train"]
        criteria[f"the steps wait for data under {WAIT_SHARE:.0%} ({share:.2%})"] = (
            share < WAIT_SHARE
        )
    if "feed" in parts:
        file = max(cache.rglob("*"), key=lambda path: path.stat().st_size, default=None)
        if file is None:
            raise MeasurementError(f"{patches} has too few files for covey to cache them")
        size = file.stat().st_size
        drop_pages(file)
        with memory_limit(size // 2) as launcher:
            run = train(replace(covey, launcher=launcher), STEPS)
        runs[f"{STEPS} steps in {size / 2e6:.0f} MB"] = run
        text = f"a cache of {size / 1e6:.0f} MB feeds {FEED_RATE:,} samples a second"
        criteria[f"{text} ({rate(run):,.0f})"] = rate(run) >= FEED_RATE
    print_runs(runs)
    return judge(criteria)


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("parts", nargs="*", help=f"default: all of {', '.join(PARTS)}")
    parser.add_argument("--folder", type=Path, help="of the patches; default: a temporary one")
    parser.add_argument("--files", type=int, default=350_000, help="to generate; default: 350000")
    execute(parser, measure)
