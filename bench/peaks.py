#!/usr/bin/env python3
"""Windows around peaks against `bedtools getfasta`, and the memory that a large genome takes.

The genome is generated: soft-masked, with N and IUPAC codes, and five sixths of it one chromosome.
A run on the peaks must have the data checksum of a run on the FASTA that bedtools cuts from it.
Needs bedtools, which also writes the index, and bgzip.
"""

import argparse
import random
import shutil
import subprocess
from pathlib import Path

from harness import Covey, MeasurementError, Run, execute, judge, make_parser, print_table

HALF_WIDTH = 50
LINE, PIECE = 60, 60_000
LETTERS = b"ACGT" * 40 + b"acgt" * 23 + b"NnRy"
SHORTEST_RUN = ["sweep.trials=1", "sweep.folds=1", "sweep.refits=0", "train.steps=1"]


def write_genome(file: Path, lengths: dict[str, int], wrapped: bool) -> None:
    draw = random.Random(1)
    with file.open("wb") as out:
        for name, length in lengths.items():
            out.write(f">{name}\n".encode())
            for _ in range(length // PIECE):
                bases = draw.randbytes(PIECE).translate(LETTERS)
                if wrapped:
                    bases = b"".join(bases[at : at + LINE] + b"\n" for at in range(0, PIECE, LINE))
                out.write(bases)
            out.write(b"" if wrapped else b"\n")


def write_peaks(peaks: Path, windows: Path, lengths: dict[str, int], count: int) -> None:
    """A narrowPeak file in which a tenth have no summit, and its windows as BED."""
    draw = random.Random(2)
    with peaks.open("w") as peak_file, windows.open("w") as window_file:
        for row in range(count):
            name, strand = draw.choice(list(lengths)), draw.choice("+-.")
            start, length = draw.randrange(HALF_WIDTH, lengths[name] - 600), draw.randrange(1, 500)
            summit = draw.randrange(length) if row % 10 else -1
            centre = start + (summit if summit >= 0 else length // 2)
            rest = f"p{row}\t0\t{strand}"
            peak_file.write(f"{name}\t{start}\t{start + length}\t{rest}\t2.5\t-1\t3.5\t{summit}\n")
            window_file.write(f"{name}\t{centre - HALF_WIDTH}\t{centre + HALF_WIDTH + 1}\t{rest}\n")


def save_output(file: Path, *command: object) -> None:
    try:
        with file.open("wb") as out:
            subprocess.run(list(map(str, command)), stdout=out, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise MeasurementError(f"{error}\nthis needs bedtools and bgzip") from error


def measure(covey: Covey, args: argparse.Namespace) -> bool:
    sixth = max(args.megabases * 1_000_000 // (6 * PIECE), 1) * PIECE
    lengths = {"chr1": 5 * sixth, "chr2": sixth}
    peaks, windows, cut = (covey.folder / name for name in ("peaks", "windows.bed", "cut.fa"))
    wrapped, flat, packed = (covey.folder / name for name in ("g.fa", "flat.fa", "g.fa.gz"))
    write_peaks(peaks, windows, lengths, args.peaks)
    write_genome(wrapped, lengths, wrapped=True)
    write_genome(flat, lengths, wrapped=False)
    save_output(cut, "bedtools", "getfasta", "-s", "-fi", wrapped, "-bed", windows)
    save_output(packed, "bgzip", "-l", "1", "-c", wrapped)

    def train(data: Path, *settings: str) -> Run:
        all_settings = [*SHORTEST_RUN, "data.min_negatives=1", *settings]
        return covey.train("deepbind", "--train", data, "--threads", 1, settings=all_settings)

    runs = {
        "None: the FASTA from bedtools": train(cut),
        "A line for each chromosome": train(peaks, f"data.genome={flat}"),
        "Wrapped, with .fai": train(peaks, f"data.genome={wrapped}"),
        "bgzip": train(peaks, f"data.genome={packed}"),
    }
    shutil.copyfile(f"{wrapped}.fai", f"{packed}.fai")
    runs["bgzip, with .fai"] = train(peaks, f"data.genome={packed}")
    print_table(
        ["Genome", "Loading, s", "Peak MB"],
        [
            [form, f"{run.record['seconds']['load']:.2f}", f"{run.peak_bytes / 1e6:.0f}"]
            for form, run in runs.items()
        ],
    )
    checksums = {run.record["data"]["train"]["checksum"] for run in runs.values()}
    return judge({"every form of the genome gives the windows of bedtools": len(checksums) == 1})


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("--megabases", type=int, default=300, help="default: 300")
    parser.add_argument("--peaks", type=int, default=20_000, help="default: 20000")
    execute(parser, measure)
