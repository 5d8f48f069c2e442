#!/usr/bin/env python3
"""Checks that spreading a sweep over MPI ranks changes nothing but the time.

Each sweep of independence.py runs in one process, and again under mpirun on this machine. Compared
are the members' digests, the three tables, and the weights of best.covey.
"""

import argparse
import shlex
from dataclasses import replace

from harness import Covey, MeasurementError, Run, execute, make_parser
from independence import SWEEPS, Check, Sweep, digests

MPIRUN = "mpirun --allow-run-as-root --oversubscribe"


def best_weights(covey: Covey, run: Run) -> bytes:
    """The tensors of best.covey, without the header, which names the run."""
    file = run.folder / "best.safetensors"
    covey.call("export", run.folder / "best.covey", file)
    content = file.read_bytes()
    return content[8 + int.from_bytes(content[:8], "little") :]


def check(covey: Covey, sweep: Sweep, args: argparse.Namespace) -> bool:
    one = Check(covey, sweep, args)
    launcher = [*shlex.split(args.mpirun), "-n", str(args.ranks)]
    alone = one.train("")
    spread = Check(replace(covey, launcher=launcher), sweep, args).train("")

    workers = set(spread.record["trained_by"])
    met = [
        one.judge(f"{len(workers)} of {args.ranks} ranks trained", len(workers) == args.ranks),
        one.compare(f"{args.ranks} ranks", digests(alone), spread),
    ]
    for name in ("members.csv", "metrics.csv", "trials.csv"):
        equal = (alone.folder / name).read_bytes() == (spread.folder / name).read_bytes()
        met.append(one.judge(f"{name} is the same", equal))
    equal = best_weights(covey, alone) == best_weights(covey, spread)
    met.append(one.judge("best.covey has the same weights", equal))
    return all(met)


def measure(covey: Covey, args: argparse.Namespace) -> bool:
    sweeps = {sweep.model: sweep for sweep in SWEEPS}
    if unknown := set(args.models) - set(sweeps):
        raise MeasurementError(f"no sweep of {min(unknown)}; there are: {', '.join(sweeps)}")
    met = [check(covey, sweeps[model], args) for model in args.models or sweeps]
    return all(met)


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("models", nargs="*", help="default: all that independence.py has")
    parser.add_argument("--ranks", type=int, default=3, help="default: 3")
    parser.add_argument("--mpirun", default=MPIRUN, help=f"default: {MPIRUN}")
    execute(parser, measure)
