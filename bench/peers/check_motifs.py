#!/usr/bin/env python3
"""Checks that the motifs of `covey export` are those known for four factors.

The deepbind preset trains on each ENCODE experiment, unless --runs has its run already. Biopython
reads the ensemble's MEME file and JASPAR's. A motif's hit is the most similar of all JASPAR's: by
the correlation of the two matrices over the better strand and offset, where a position that only
one of them has counts as flat in the other. One of the first three must have a hit of the factor's
family, and be close to the factor's own matrix too.

ZBTB7A is a zinc finger, but counts with the ETS family here. Its matrix in JASPAR 2020 spells their
CCGGAAGTG, and is closer to ELK1's (0.93) and to GABPA's (0.85) than those are to each other (0.82).
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import numpy as np
from Bio import motifs
from numpy.typing import NDArray

from harness import ELK1, Covey, data_path, encode_pair, execute, judge, make_parser, print_table

Matrix = NDArray[np.float64]  # [width, 4]

ETS = {"ELK1", "GABPA", "ZBTB7A"}
FACTORS = {  # each one's experiment, and the names of its family in the JASPAR file
    "ELK1": (ELK1, ETS),
    "GABPA": ("GABPA_GM12878_GABP_HudsonAlpha", ETS),
    "MYC": ("MYC_H1-hESC_c-Myc_Stanford", {"MYC", "USF1"}),  # bHLH-ZIP, which bind the E-box
    "SP1": ("SP1_GM12878_SP1_HudsonAlpha", {"SP1"}),
}
FIRST = 3
LEAST_CORRELATION = 0.7


def read_meme(file: Path) -> dict[str, Matrix]:
    """By the alternate name, which Biopython does not keep, in the file's order."""
    lines = file.read_text().splitlines()
    names = {line.split()[1]: line.split()[2] for line in lines if line.startswith("MOTIF")}
    with file.open() as text:
        found = motifs.parse(text, "minimal")
    return {names[each.name]: np.array([each.pwm[base] for base in "ACGT"]).T for each in found}


def correlation(a: Matrix, b: Matrix) -> float:
    a, b = a - 0.25, b - 0.25
    products = [
        np.sum([np.correlate(a[:, base], strand[:, base], "full") for base in range(4)], axis=0)
        for strand in (b, b[::-1, ::-1])
    ]
    return float(np.max(products) / (np.linalg.norm(a) * np.linalg.norm(b)))


def measure(covey: Covey, args: argparse.Namespace) -> bool:
    known = read_meme(data_path(args.data, "encode/jaspar2020.meme"))
    rows, criteria = [], {}
    for factor, (experiment, family) in FACTORS.items():
        if args.runs:
            run = Path(args.runs.format(factor))
        else:
            run = covey.train("deepbind", "--train", encode_pair(args.data, experiment)[0]).folder
        exported = covey.folder / f"{factor}.meme"
        covey.call("export", run, exported, "--device", covey.device)
        matches = False
        for rank, (consensus, matrix) in enumerate(list(read_meme(exported).items())[:FIRST], 1):
            closeness, hit = max((correlation(matrix, each), name) for name, each in known.items())
            own = correlation(matrix, known[factor])
            matches |= hit in family and own >= LEAST_CORRELATION
            rows.append([factor, str(rank), consensus, f"{hit} {closeness:.2f}", f"{own:.2f}"])
        criteria[f"one of {factor}'s first {FIRST} motifs is its family's"] = matches
    print_table(["factor", "rank", "consensus", "best hit", "factor's own"], rows)
    return judge(criteria)


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("--runs", metavar="PATTERN", help="such as runs/{}, with {} for the factor")
    execute(parser, measure)
