#!/usr/bin/env python3
"""How well the image models learn, each beside the figure that it must reach.

imported    the released DnCNN-S for sigma 25, on Set12
dncnn       recipes/dncnn.toml, trained from scratch on Train400 and tested on Set12
convnet     the preset, on Fashion-MNIST
strip-vgg   recipes/strip-vgg.toml on the CIFAR-10 sample, beside PyTorch with the same recipe
resnet18    the same with recipes/resnet18.toml
yolo        the preset at depth 18 on BCCD, from the weights of timm that --resnet18 names
"""

import argparse
import hashlib
import json
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import (
    ROOT,
    Covey,
    MeasurementError,
    Run,
    add_python_option,
    ask_peer,
    data_path,
    execute,
    judge,
    make_parser,
)

RECIPES = ROOT / "bench/recipes"
RELEASED_PSNR, RELEASED_MARGIN = 30.40, 0.05
SCRATCH_PSNR, SCRATCH_MINUTES = 29.0, 30
CONVNET_ACCURACY = 0.91
CIFAR_SHORTFALL = 0.04
BCCD_MAP = 0.75

Criteria = dict[str, bool]


def train(covey: Covey, args: argparse.Namespace, *arguments: object) -> Run:
    return covey.train(*arguments, *["--threads", args.threads] * bool(args.threads))


def imported(covey: Covey, args: argparse.Namespace) -> Criteria:
    model = covey.folder / "dncnn-s-25.covey"
    weights = data_path(args.data, "denoise/dncnn-s-25.safetensors")
    covey.call("import", "dncnn", weights, "--out", model)
    threads = ["--threads", args.threads] * bool(args.threads)
    figures = covey.call(
        "evaluate", model, data_path(args.data, "denoise/set12"), "--json", *threads
    )
    psnr = json.loads(figures)["psnr"]
    text = f"{RELEASED_PSNR:.2f} dB within {RELEASED_MARGIN} ({psnr:.3f})"
    return {text: abs(psnr - RELEASED_PSNR) <= RELEASED_MARGIN}


def dncnn(covey: Covey, args: argparse.Namespace) -> Criteria:
    images, set12 = (data_path(args.data, f"denoise/{name}") for name in ("train400", "set12"))
    run = train(covey, args, RECIPES / "dncnn.toml", "--train", images, "--test", set12)
    psnr, minutes = run.test("best", "psnr"), run.wall_seconds / 60
    return {
        f"at least {SCRATCH_PSNR} dB ({psnr:.2f})": psnr >= SCRATCH_PSNR,
        f"in under {SCRATCH_MINUTES} minutes ({minutes:.1f})": minutes < SCRATCH_MINUTES,
    }


def convnet(covey: Covey, args: argparse.Namespace) -> Criteria:
    folder = data_path(args.data, "fashion-mnist")
    run = train(covey, args, "convnet", "--train", folder, "--test", folder)
    accuracy = run.test("best", "accuracy")
    text = f"at least {CONVNET_ACCURACY:.0%} ({accuracy:.2%}, in {run.wall_seconds:.0f} s)"
    return {text: accuracy >= CONVNET_ACCURACY}


def pytorch_accuracy(recipe: Path, folder: Path, args: argparse.Namespace) -> float:
    """From --peer-results, if that has a result of this recipe on this data."""
    digest = hashlib.sha256(json.dumps(tomllib.loads(recipe.read_text())).encode())
    for file in sorted(folder.glob("*.bin")):
        digest.update(file.read_bytes())
    key = f"{recipe.stem}-{digest.hexdigest()[:16]}"
    kept = args.peer_results
    results = json.loads(kept.read_text()) if kept and kept.exists() else {}
    if key not in results:
        threads = ["--threads", args.threads] * bool(args.threads)
        results[key] = ask_peer(args.python, "train_cifar.py", recipe, folder, *threads)
        if kept:
            kept.write_text(json.dumps(results, indent=1))
    return float(results[key]["accuracy"])


def cifar(name: str, covey: Covey, args: argparse.Namespace) -> Criteria:
    recipe, folder = RECIPES / f"{name}.toml", data_path(args.data, "cifar10")
    theirs = pytorch_accuracy(recipe, folder, args)
    ours = train(covey, args, recipe, "--train", folder, "--test", folder).test("best", "accuracy")
    text = f"at most {100 * CIFAR_SHORTFALL:.0f} points below PyTorch's {theirs:.1%} ({ours:.1%})"
    return {text: ours >= theirs - CIFAR_SHORTFALL}


def yolo(covey: Covey, args: argparse.Namespace) -> Criteria:
    folder = data_path(args.data, "bccd")
    splits = [word for flag in ("--train", "--valid", "--test") for word in (flag, folder)]
    weights = f"model.weights={args.resnet18.resolve()}"
    run = train(covey, args, "yolo", *splits, "--set", "model.depth=18", "--set", weights)
    found = run.test("best", "map50")
    text = f"map50 of at least {BCCD_MAP} ({found:.3f}, in {run.wall_seconds / 60:.1f} minutes)"
    return {text: found >= BCCD_MAP}


PARTS: dict[str, Callable[[Covey, argparse.Namespace], Criteria]] = {
    "imported": imported,
    "dncnn": dncnn,
    "convnet": convnet,
    "strip-vgg": partial(cifar, "strip-vgg"),
    "resnet18": partial(cifar, "resnet18"),
    "yolo": yolo,
}


def measure(covey: Covey, args: argparse.Namespace) -> bool:
    if unknown := set(args.parts) - set(PARTS):
        raise MeasurementError(f"no part {min(unknown)}; there are: {', '.join(PARTS)}")
    parts = args.parts or [part for part in PARTS if part != "yolo" or args.resnet18]
    if "yolo" in parts and not args.resnet18:
        raise MeasurementError("yolo needs --resnet18, the weights of timm/resnet18.a1_in1k")
    verdicts = [
        judge({f"{part}: {text}": met for text, met in PARTS[part](covey, args).items()})
        for part in parts
    ]
    return all(verdicts)


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("parts", nargs="*", help=f"default: all of {', '.join(PARTS)}")
    parser.add_argument("--threads", type=int, help="default: covey's, and 1 for PyTorch")
    parser.add_argument(
        "--peer-results", type=Path, metavar="FILE", help="keep PyTorch's results here for reuse"
    )
    parser.add_argument("--resnet18", type=Path, metavar="FILE", help="without it, no yolo")
    add_python_option(parser)
    execute(parser, measure)
