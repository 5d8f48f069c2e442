#!/usr/bin/env python3
"""Checks one training step of each image model against PyTorch, through the command line alone.

covey takes one step of plain SGD from PyTorch's weights, with and without fusion. Its loss, its
gradients (the change in its exported weights) and its running statistics are compared with
PyTorch's in float64. The export is then loaded in PyTorch, and must give covey's predictions.

The tolerance. Rounding moves a tensor about as far in any float32 program, so PyTorch measures that
distance: it takes the same step in float32, with several orders of summation. covey may be MARGIN
times as far from float64 as the farthest of them, in the Euclidean norm of each tensor. The margin
is for its longer running sums. To that comes the rounding of what the command line writes. PyTorch
sums a batch's mean in float64, which leaves nothing to measure there; a float32 sum rounds in
proportion to its terms, so a running mean gets MARGIN roundings of its share of their spread too.

A ReLU or a max pool that all but ties may choose otherwise in float32, which no rounding explains.
So the batch is drawn until PyTorch finds every choice clear. Each case also shows that it would
catch a gradient that is 1% off in any one tensor, and batch norms with twice their epsilon.
"""

import argparse
import copy
import math
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import torch
import torch.nn.functional as F
from model_cases import CASES, Batch, Case, raw_outputs, write_pngs
from PIL import Image
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torchvision.transforms.functional import center_crop, normalize, pil_to_tensor

from harness import Covey, MeasurementError, data_path, execute, judge, make_parser

U = 2.0**-24
MARGIN = 16
CLEAR = 8  # a gap, in units of float32's typical error in that layer
MOST_DRAWS = 40
RATE = 2.0**-6  # a power of two, so that the update rounds only once
ONE_STEP = (
    f"optimizer.name=sgd optimizer.lr={RATE} optimizer.momentum=0 optimizer.nesterov=false "
    "optimizer.weight_decay=0 optimizer.schedule=constant optimizer.warmup=0 train.steps=1 "
    "train.validate_every=0 data.shuffle=never"
)
TIMM_TOLERANCE = 1e-3

Tensors = dict[str, Tensor]  # "loss", a parameter's gradient, or a running statistic, by name


def norms_of(network: nn.Module) -> list[nn.Module]:
    return [m for m in network.modules() if isinstance(m, nn.BatchNorm1d | nn.BatchNorm2d)]


def used_network(case: Case) -> nn.Module:
    """As after some training: no batch norm is the identity, and its statistics fit its input."""
    network = case.network()
    with torch.no_grad():
        for norm in norms_of(network):
            norm.weight.uniform_(0.5, 1.5)[::5] *= -1
            norm.bias.normal_(0.25, 0.5)
        for name, parameter in network.named_parameters():
            if name.endswith("bn3.weight"):  # or 16 blocks would magnify each rounding
                parameter *= 0.25
        inputs = case.batch().inputs.float()
        for _ in range(8):
            network(inputs)
    return network


def gaps(layer: nn.Module, x: Tensor) -> Tensor | None:
    """How far each of the layer's choices is from going the other way; None if it makes none."""
    if isinstance(layer, nn.ReLU | nn.LeakyReLU):
        return x.abs()
    if isinstance(layer, nn.MaxPool1d | nn.MaxPool2d | nn.AdaptiveMaxPool1d):
        pool = copy.copy(layer)
        pool.return_indices = True
        best, where = pool.forward(x)
        # Where windows overlap, another's winner may be this one's second, and is missed.
        others = x.flatten(2).scatter(2, where.flatten(2), -math.inf).view_as(x)
        return (best - pool.forward(others)[0])[best != 0].clamp(min=0)
    return None


def clearance(network: nn.Module, inputs: Tensor) -> float:
    """The smallest gap, in units of float32's root mean square error in its layer."""

    def layer_inputs(dtype: torch.dtype) -> list[tuple[nn.Module, Tensor]]:
        seen = []
        clone = copy.deepcopy(network).to(dtype)
        for layer in clone.modules():
            layer.register_forward_pre_hook(lambda layer, x: seen.append((layer, x[0].clone())))
        with torch.no_grad():
            clone(inputs.to(dtype))
        return seen

    return min(
        float(found.min() / (x - rough).square().mean().sqrt())
        for (layer, x), (_, rough) in zip(
            layer_inputs(torch.float64), layer_inputs(torch.float32), strict=True
        )
        if (found := gaps(layer, x)) is not None
    )


def clear_batch(case: Case, network: nn.Module) -> Batch:
    drawn = []
    for _ in range(MOST_DRAWS):
        batch = case.batch()
        drawn.append((clearance(network, batch.inputs), batch))
        if drawn[-1][0] >= CLEAR:
            break
    return max(drawn, key=lambda pair: pair[0])[1]


def step(network: nn.Module, batch: Batch, dtype: torch.dtype, rows: Tensor) -> Tensors:
    network = copy.deepcopy(network).to(dtype).train()
    outputs = network(batch.inputs[rows].to(dtype))
    loss = batch.loss(outputs, batch.targets[rows])
    votes = outputs.shape[1] if outputs.dim() == 3 else 1
    (votes * loss).backward()  # Each vote trains on its own loss, and their mean is reported.
    found = {"loss": loss.detach()} | {name: p.grad for name, p in network.named_parameters()}
    found |= {name: buffer for name, buffer in network.named_buffers() if "running" in name}
    return {name: tensor.double() for name, tensor in found.items()}


def other_orders(rows: int) -> Iterator[Tensor]:
    """Orders of the rows, each while PyTorch uses oneDNN's kernels or its own."""
    for enabled in (True, False):
        with torch.backends.mkldnn.flags(enabled=enabled, allow_tf32=None):
            yield torch.arange(rows)
            yield torch.randperm(rows)


def distance(a: Tensor, b: Tensor) -> float:
    if a.shape != b.shape:
        raise MeasurementError(f"the shape {list(a.shape)} came where {list(b.shape)} was expected")
    length = float((a.double() - b).norm())
    return math.inf if math.isnan(length) else length


def tolerance(exact: Tensor, rough: list[Tensor]) -> float:
    return MARGIN * max(U * float(exact.norm()), *(distance(each, exact) for each in rough))


class Reference:
    """PyTorch's step, and how far each of its results may be missed."""

    def __init__(self, network: nn.Module, batch: Batch) -> None:
        self.network, self.batch = network, batch
        self.rows = torch.arange(len(batch.targets))
        self.exact = step(network, batch, torch.float64, self.rows)
        rough = [step(network, batch, torch.float32, rows) for rows in other_orders(len(self.rows))]
        self.tolerances = {
            name: tolerance(exact, [each[name] for each in rough])
            for name, exact in self.exact.items()
        }
        for name, weight in network.named_parameters():
            self.tolerances[name] += U * float(weight.detach().norm()) / RATE
        for name, norm in network.named_modules():
            if norm in norms_of(network):
                spread = float(self.exact[f"{name}.running_var"].sqrt().norm())
                self.tolerances[f"{name}.running_mean"] += MARGIN * U * norm.momentum * spread

    def shares(self, found: Tensors) -> dict[str, float]:
        """The errors, in tolerances."""
        return {
            name: distance(found[name], exact) / self.tolerances[name]
            for name, exact in self.exact.items()
        }

    def missed_faults(self) -> list[str]:
        """The planted faults that would pass. A bias before a batch norm has no gradient."""
        larger = self.shares({name: 1.01 * exact for name, exact in self.exact.items()})
        missed = [
            f"1% more of {name}"
            for name, share in larger.items()
            if share <= 1 and self.exact[name].norm() > U**2 * MARGIN**2
        ]
        faulty = copy.deepcopy(self.network)
        for norm in norms_of(faulty):
            norm.eps *= 2
        if max(self.shares(step(faulty, self.batch, torch.float64, self.rows)).values()) <= 1:
            missed.append("twice the epsilon")
        return missed


def prediction_share(network: nn.Module, batch: Batch, found: Tensor, rounding: float) -> float:
    def predict(dtype: torch.dtype) -> Tensor:
        with torch.no_grad():
            return batch.prediction(copy.deepcopy(network).to(dtype).eval()(batch.inputs.to(dtype)))

    exact = predict(torch.float64)
    allowed = tolerance(exact, [predict(torch.float32) for _ in other_orders(len(exact))])
    return distance(found, exact) / (allowed + rounding * math.sqrt(exact.numel()))


def check_case(covey: Covey, name: str) -> bool:
    case, folder = CASES[name], Path(tempfile.mkdtemp(dir=covey.folder))
    torch.manual_seed(0)
    network = used_network(case)
    batch = clear_batch(case, network)
    reference = Reference(network, batch)
    data, settings = batch.write(folder)
    save_file(network.state_dict(), folder / "start.safetensors")
    settings += [*case.settings, *ONE_STEP.split(), f"train.batch={len(batch.targets)}"]
    settings.append(f"model.weights={folder / 'start.safetensors'}")

    criteria = {f"{name}: catches {fault}": False for fault in reference.missed_faults()}
    for mode, fusion in [("fused", "true"), ("unfused", "false")]:
        options = [case.model, "--train", data, "--valid", data, "--threads", 1]
        run = covey.train(*options, settings=[*settings, f"engine.fusion={fusion}"])
        covey.call("export", run.folder, folder / f"{mode}.safetensors")
        found = load_file(folder / f"{mode}.safetensors")
        stepped = case.network()
        stepped.load_state_dict(found, strict=True)

        found["loss"] = torch.tensor(float(run.table("metrics.csv")[0]["train_loss"]))
        for key, before in network.named_parameters():
            found[key] = (before.detach().double() - found[key]) / RATE
        shares = reference.shares(found)
        predicted = batch.predict(covey, run.folder, data)
        shares["the predictions"] = prediction_share(stepped, batch, *predicted)
        place = max(shares, key=shares.__getitem__)
        text = f"{name}, {mode}: at most {shares[place]:.2g} of the tolerance, in {place}"
        criteria[text] = shares[place] <= 1
    return judge(criteria)


def check_timm(covey: Covey, depth: int, photographs: list[Path]) -> bool:
    import timm
    from huggingface_hub import hf_hub_download

    name = f"resnet{depth}.a1_in1k"
    weights = hf_hub_download(f"timm/{name}", "model.safetensors")
    network = timm.create_model(name).eval()
    network.load_state_dict(load_file(weights), strict=True)
    images = [pil_to_tensor(Image.open(path).convert("RGB")) for path in photographs]
    pixels = torch.stack([center_crop(image, 224) for image in images])
    with torch.no_grad():
        settings = network.pretrained_cfg
        expected = network(normalize(pixels / 255, settings["mean"], settings["std"]))

    folder = Path(tempfile.mkdtemp(dir=covey.folder))
    write_pngs(folder / "images", pixels)
    covey.call("import", "resnet", weights, "--out", folder / "model.covey")
    found = raw_outputs(covey, folder / "model.covey", folder / "images", expected.shape[1])
    error = float(F.l1_loss(found, expected, reduction="none").max())
    return judge({f"{name}: logits within {TIMM_TOLERANCE} ({error:.1e})": error <= TIMM_TOLERANCE})


def measure(covey: Covey, args: argparse.Namespace) -> bool:
    torch.set_num_threads(1)
    if args.timm:
        names = ["denoise/set12/01.png", "bccd/JPEGImages/BloodImage_00001.jpg"]
        photographs = [data_path(args.data, name) for name in names]
        met = [check_timm(covey, depth, photographs) for depth in (18, 50)]
    else:
        met = [check_case(covey, name) for name in CASES if args.only in name]
    if not met:
        raise MeasurementError(f"no such case; there are: {'; '.join(CASES)}")
    return all(met)


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("--only", default="", metavar="TEXT", help="cases whose name has this")
    parser.add_argument(
        "--timm",
        action="store_true",
        help="instead, download timm's ResNet-18 and ResNet-50 and compare their logits",
    )
    execute(parser, measure)
