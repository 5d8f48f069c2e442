#!/usr/bin/env python3
"""Trains one of the CIFAR specs in bench/recipes/ in PyTorch, and prints its test accuracy as JSON.

As in covey, a tenth of the rows is held out, batches are full and run on into the next epoch, each
image has its own crop and flip, and the last weights are tested. The random draws are PyTorch's.
"""

import argparse
import json
import math
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from networks import StripVgg, WidenedResNet
from torch import Tensor, nn

CLASSES, SIDE = 10, 32


def read(files: list[Path]) -> tuple[Tensor, Tensor]:
    content = bytearray().join(file.read_bytes() for file in files)
    rows = torch.frombuffer(content, dtype=torch.uint8).view(-1, 1 + 3 * SIDE * SIDE)
    return rows[:, 1:].unflatten(1, (3, SIDE, SIDE)), rows[:, 0].long()


def build(keys: dict[str, Any]) -> nn.Module:
    if keys["name"] == "resnet":
        return WidenedResNet(CLASSES, keys["depth"], keys["width"], keys["stem"])
    return StripVgg(CLASSES, keys["width"], keys["head"])


def batches(rows: Tensor, size: int) -> Iterator[Tensor]:
    waiting = rows[:0]
    while True:
        while len(waiting) < size:
            waiting = torch.cat([waiting, rows[torch.randperm(len(rows))]])
        yield waiting[:size]
        waiting = waiting[size:]


def augmented(images: Tensor, data: dict[str, Any]) -> Tensor:
    padded = F.pad(images, [data["crop"]] * 4)
    corners = torch.randint(2 * data["crop"] + 1, (len(images), 2)).tolist()
    crops = [
        x[:, y0 : y0 + SIDE, x0 : x0 + SIDE] for x, (y0, x0) in zip(padded, corners, strict=True)
    ]
    return torch.stack([x.flip(2) if data["flip"] and torch.rand(()) < 0.5 else x for x in crops])


def normalised(images: Tensor, data: dict[str, Any]) -> Tensor:
    mean, deviation = (torch.tensor(data[key]).view(3, 1, 1) for key in ("mean", "std"))
    return ((images / 255 - mean) / deviation).contiguous(memory_format=torch.channels_last)


def train(spec: dict[str, Any], images: Tensor, labels: Tensor) -> nn.Module:
    model = build(spec["model"]).to(memory_format=torch.channels_last)
    keys, steps = dict(spec["optimizer"]), spec["train"]["steps"]
    if (keys.pop("name"), keys.pop("schedule")) != ("sgd", "cosine"):
        raise ValueError("a recipe must have sgd with the cosine schedule")
    warmup = keys.pop("warmup")
    optimizer = torch.optim.SGD(model.parameters(), **keys)

    def share(step: int) -> float:
        if step < warmup:
            return float((step + 1) / warmup)
        return (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2

    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, share)
    order = batches(torch.randperm(len(labels))[len(labels) // 10 :], spec["train"]["batch"])
    for _ in range(steps):
        rows = next(order)
        x = normalised(augmented(images[rows], spec["data"]), spec["data"])
        optimizer.zero_grad()
        F.cross_entropy(model(x), labels[rows]).backward()
        optimizer.step()
        schedule.step()
    return model.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", type=Path)
    parser.add_argument("folder", type=Path, help="of CIFAR-10's binary files")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    spec = tomllib.loads(args.recipe.read_text())
    torch.set_num_threads(args.threads)
    torch.manual_seed(spec["seed"])

    model = train(spec, *read(sorted(args.folder.glob("data_batch_*.bin"))))
    images, labels = read([args.folder / "test_batch.bin"])
    with torch.no_grad():
        logits = torch.cat([model(normalised(part, spec["data"])) for part in images.split(100)])
    print(json.dumps({"accuracy": float((logits.argmax(1) == labels).double().mean())}))


if __name__ == "__main__":
    main()
