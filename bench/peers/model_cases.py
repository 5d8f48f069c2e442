"""What check_models.py compares: each model in both programs, and one batch of data for it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
import torch.nn.functional as F
from networks import DnCnn, GroupedLinear, Layers, Residual, StripVgg, WidenedResNet, convnet
from PIL import Image
from torch import Tensor, nn

from harness import Covey

CLASSES = ["cat", "dog", "eel"]


class Batch(Protocol):
    """Random rows, as PyTorch's tensors and as covey's files."""

    inputs: Tensor  # float64
    targets: Tensor

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor: ...

    def write(self, folder: Path) -> tuple[Path, list[str]]:
        """The data's path, and the settings under which covey takes the rows as they are."""

    def predict(self, covey: Covey, model: Path, data: Path) -> tuple[Tensor, float]:
        """covey's outputs, and the most that writing them may have rounded one."""

    def prediction(self, outputs: Tensor) -> Tensor:
        """What covey should make of the network's outputs."""


class Classified:
    def __init__(self, rows: int) -> None:
        self.targets = torch.arange(rows) % len(CLASSES)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        votes = outputs.view(len(targets), -1, outputs.shape[-1])
        return F.cross_entropy(votes.flatten(0, 1), targets.repeat_interleave(votes.shape[1]))

    def predict(self, covey: Covey, model: Path, data: Path) -> tuple[Tensor, float]:
        return raw_outputs(covey, model, data, len(CLASSES)), 0

    def prediction(self, outputs: Tensor) -> Tensor:
        return outputs.softmax(-1).mean(1).log() if outputs.dim() == 3 else outputs


def raw_outputs(covey: Covey, model: Path, data: Path, count: int) -> Tensor:
    _, *lines = covey.call("predict", model, data, "--raw").splitlines()
    return torch.tensor([[float(cell) for cell in line.split("\t")[-count:]] for line in lines])


def write_csv(path: Path, header: Sequence[object], rows: list[list[object]]) -> Path:
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))
    return path


def write_pngs(folder: Path, pixels: Tensor) -> list[Path]:
    """Of [images, channels, height, width]."""
    folder.mkdir()
    paths = [folder / f"{number}.png" for number in range(len(pixels))]
    for path, image in zip(paths, pixels, strict=True):
        Image.fromarray(image.permute(1, 2, 0).squeeze(2).numpy()).save(path)
    return paths


class Images(Classified):
    def __init__(self, *shape: int) -> None:
        super().__init__(shape[0])
        self.pixels = torch.randint(256, shape, dtype=torch.uint8)
        self.mean, self.std = [0.5, 0.4375, 0.375][: shape[1]], [0.25, 0.3125, 0.375][: shape[1]]
        mean, std = (torch.tensor(values).view(-1, 1, 1) for values in (self.mean, self.std))
        self.inputs = (self.pixels.double() / 255 - mean) / std

    def write(self, folder: Path) -> tuple[Path, list[str]]:
        paths = write_pngs(folder / "images", self.pixels)
        rows = [[path, CLASSES[label]] for path, label in zip(paths, self.targets, strict=True)]
        settings = [f"data.mean={self.mean}", f"data.std={self.std}", "data.flip=false"]
        settings += ["data.crop=0", f"data.size={list(self.pixels.shape[2:])}"]
        return write_csv(folder / "images.csv", ["path", "label"], rows), settings


class Table(Classified):
    """Its columns have mean 0 and deviation 1 already, so that standardising changes nothing."""

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__(rows)
        values = torch.randn(rows, columns, dtype=torch.float64)
        self.inputs = ((values - values.mean(0)) / values.std(0, correction=0)).float().double()

    def write(self, folder: Path) -> tuple[Path, list[str]]:
        header = [f"x{column}" for column in range(self.inputs.shape[1])] + ["label"]
        pairs = zip(self.inputs.tolist(), self.targets, strict=True)
        rows = [[*values, CLASSES[label]] for values, label in pairs]
        return write_csv(folder / "table.csv", header, rows), []


class Sequences:
    def __init__(self, rows: int, length: int) -> None:
        self.bases = torch.randint(4, (rows, length))
        self.inputs = F.one_hot(self.bases, 4).transpose(1, 2).double()
        self.targets = torch.arange(rows) % 2

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(outputs[:, 0], targets.to(outputs.dtype))

    def write(self, folder: Path) -> tuple[Path, list[str]]:
        pairs = zip(self.bases, self.targets.tolist(), strict=True)
        rows = [["".join("ACGT"[base] for base in bases), label] for bases, label in pairs]
        return write_csv(folder / "sequences.csv", ["sequence", "label"], rows), []

    def predict(self, covey: Covey, model: Path, data: Path) -> tuple[Tensor, float]:
        return raw_outputs(covey, model, data, 2)[:, :1], 0  # the score, before its probability

    def prediction(self, outputs: Tensor) -> Tensor:
        return outputs


class NoisyPairs:
    """Gray, of 16 bits, and as large as a patch, which leaves a patch one place to be."""

    WHITE = 65535

    def __init__(self, rows: int, side: int) -> None:
        clean = 0.25 + 0.5 * torch.rand(rows, 1, side, side)
        noisy = (clean + 0.1 * torch.randn_like(clean)).clamp(0, 1)
        self.noisy, self.clean = ((x * self.WHITE).to(torch.uint16) for x in (noisy, clean))
        self.inputs, self.targets = (x.double() / self.WHITE for x in (self.noisy, self.clean))

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return F.mse_loss(outputs, targets.to(outputs.dtype))

    def write(self, folder: Path) -> tuple[Path, list[str]]:
        write_pngs(folder / "noisy", self.noisy)
        write_pngs(folder / "clean", self.clean)
        settings = [f"data.targets={folder / 'clean'}", f"data.patch={self.noisy.shape[-1]}"]
        return folder / "noisy", [*settings, "data.flip=false", "data.rotate=false"]

    def predict(self, covey: Covey, model: Path, data: Path) -> tuple[Tensor, float]:
        out = model.with_name(f"{model.stem}-denoised")
        covey.call("predict", model, data, "--out", out)
        images = np.stack([Image.open(out / f"{row}.png") for row in range(len(self.noisy))])
        return torch.tensor(images / self.WHITE).unsqueeze(1), 0.5 / self.WHITE

    def prediction(self, outputs: Tensor) -> Tensor:
        return outputs.clamp(0, 1)


@dataclass(frozen=True)
class Case:
    model: str
    settings: list[str]
    network: Callable[[], nn.Module]
    batch: Callable[[], Batch]


Layer = tuple[str, Callable[[], nn.Module]]


def sequential(layers: list[Layer], batch: Callable[[], Batch]) -> Case:
    texts = json.dumps([text for text, _ in layers])
    return Case(
        "sequential", [f"model.layers={texts}"], lambda: Layers(*(m() for _, m in layers)), batch
    )


# Dropout and noise draw other numbers in PyTorch, so they are here at strength 0.
ON_IMAGES: list[Layer] = [
    ("noise(0)", nn.Identity),
    ("conv(12, kernel=3x5)", lambda: nn.Conv2d(3, 12, (3, 5), padding=(1, 2))),
    ("leaky_relu(0.1)", lambda: nn.LeakyReLU(0.1)),
    ("conv(12, dilation=2, groups=3)", lambda: nn.Conv2d(12, 12, 3, 1, 2, dilation=2, groups=3)),
    ("batch_norm(0.3, 0.001)", lambda: nn.BatchNorm2d(12, eps=0.001, momentum=0.3)),
    ("residual(2)", lambda: Residual(2)),
    ("relu", nn.ReLU),
    ("max_pool(3, stride=2, padding=1)", lambda: nn.MaxPool2d(3, 2, 1)),
    ("conv(12, groups=12, bias=false)", lambda: nn.Conv2d(12, 12, 3, 1, 1, groups=12, bias=False)),
    ("mean_pool(3, stride=1, padding=1)", lambda: nn.AvgPool2d(3, 1, 1)),
    ("conv(10, stride=2x1, padding=0)", lambda: nn.Conv2d(12, 10, 3, (2, 1))),
    ("relu", nn.ReLU),
    ("mean_pool(2)", lambda: nn.AvgPool2d(2)),
    ("flatten", nn.Flatten),
    ("dropout(0)", nn.Identity),
    ("dense", lambda: nn.Linear(10 * 2 * 3, len(CLASSES))),
]
POOLED_IMAGES: list[Layer] = [
    ("conv(9, kernel=1)", lambda: nn.Conv2d(1, 9, 1)),
    ("sigmoid", nn.Sigmoid),
    ("conv(17, kernel=5, bias=false)", lambda: nn.Conv2d(9, 17, 5, padding=2, bias=False)),
    ("batch_norm", lambda: nn.BatchNorm2d(17)),
    ("leaky_relu", nn.LeakyReLU),
    ("max_pool(2)", lambda: nn.MaxPool2d(2)),
    ("global_mean_pool", lambda: nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())),
    ("dense", lambda: nn.Linear(17, len(CLASSES))),
]
ON_SEQUENCES: list[Layer] = [
    ("conv(8, kernel=9)", lambda: nn.Conv1d(4, 8, 9, padding=4)),
    ("batch_norm", lambda: nn.BatchNorm1d(8)),
    ("relu", nn.ReLU),
    ("max_pool(2)", lambda: nn.MaxPool1d(2)),
    ("conv(6, stride=2, dilation=2)", lambda: nn.Conv1d(8, 6, 3, 2, 2, dilation=2)),
    ("mean_pool(2)", lambda: nn.AvgPool1d(2)),
    ("global_max_pool", lambda: nn.Sequential(nn.AdaptiveMaxPool1d(1), nn.Flatten())),
    ("dense", lambda: nn.Linear(6, 1)),
]
ON_A_TABLE: list[Layer] = [
    ("dense(20)", lambda: nn.Linear(7, 20)),
    ("batch_norm", lambda: nn.BatchNorm1d(20)),
    ("relu", nn.ReLU),
    ("dense(20, groups=4)", lambda: GroupedLinear(20, 20, 4)),
    ("sigmoid", nn.Sigmoid),
    ("residual(2)", lambda: Residual(2)),
    ("dense", lambda: nn.Linear(20, len(CLASSES))),
]


def resnet(depth: int, width: float, stem: str, side: int) -> Case:
    return Case(
        "resnet",
        [f"model.depth={depth}", f"model.width={width}", f"model.stem={stem}"],
        partial(WidenedResNet, len(CLASSES), depth, width, stem),
        partial(Images, 4, 3, side, side),
    )


def strip_vgg(head: str) -> Case:
    return Case(
        "strip-vgg",
        ["model.width=0.0625", f"model.head={head}"],
        partial(StripVgg, len(CLASSES), 0.0625, head),
        partial(Images, 4, 3, 32, 32),
    )


CASES = {
    "sequential, images": sequential(ON_IMAGES, partial(Images, 5, 3, 19, 17)),
    "sequential, pooled images": sequential(POOLED_IMAGES, partial(Images, 5, 1, 9, 11)),
    "sequential, sequences": sequential(ON_SEQUENCES, partial(Sequences, 6, 41)),
    "sequential, table": sequential(ON_A_TABLE, partial(Table, 13, 7)),
    "convnet": Case("convnet", [], partial(convnet, len(CLASSES)), partial(Images, 5, 1, 28, 28)),
    "resnet18, small stem": resnet(18, 0.25, "small", 15),
    "resnet18, imagenet stem": resnet(18, 0.125, "imagenet", 49),
    "resnet50, small stem": resnet(50, 0.0625, "small", 12),
    "resnet50, imagenet stem": resnet(50, 0.0625, "imagenet", 40),
    "strip-vgg, joined": strip_vgg("joined"),
    "strip-vgg, voting": strip_vgg("voting"),
    "dncnn": Case("dncnn", ["model.depth=5"], partial(DnCnn, 1, 5, 1), partial(NoisyPairs, 3, 13)),
}
