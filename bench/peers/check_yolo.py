#!/usr/bin/env python3
"""Checks one training step of yolo against PyTorch, through the command line alone.

covey takes one step of plain SGD from PyTorch's weights, on unjittered images. Its loss, gradients
and running statistics are compared with those of Darknet's region loss, written out below and
differentiated by PyTorch in float64. The tolerances, and the faults that they must catch, are
check_models.py's. The same weights are also imported, and must give the boxes that torchvision's
non-maximum suppression leaves.
"""

import argparse
import csv
import math
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import torch
import torch.nn.functional as F
from check_models import ONE_STEP, RATE, Reference, clear_batch, used_network
from model_cases import CLASSES, Case, Images, write_csv, write_pngs
from networks import Yolo
from safetensors.torch import load_file, save_file
from torch import Tensor
from torchvision.ops import batched_nms, box_convert, box_iou

from harness import Covey, execute, judge, make_parser

HEIGHT, WIDTH, CELL = 48, 64, 16
ANCHORS = torch.tensor([[0.75, 1.0], [1.5, 1.25], [2.0, 2.5]])  # in cells
BOXES = [  # for each image: left, top, right, bottom and class
    [(3, 5, 17, 20, 0), (20, 2, 55, 45, 1), (15, 15, 42, 34, 2)],
    [],
    [(30, 10, 64, 48, 2)],
    [(1, 14, 25, 35, 1), (41, 0, 52, 15, 0)],
]
THRESHOLD, OVERLAP, PIXEL_TOLERANCE = 0.1, 0.45, 0.1


def corners(output: Tensor) -> Tensor:
    """The boxes of one image's [height, width, anchors, 5 + classes], in pixels."""
    down, across = torch.meshgrid(*map(torch.arange, output.shape[:2]), indexing="ij")
    centres = torch.stack([across, down], -1).unsqueeze(2) + output[..., :2].sigmoid()
    sizes = ANCHORS * output[..., 2:4].exp()
    found: Tensor = box_convert(torch.cat([centres, sizes], -1).flatten(0, 2), "cxcywh", "xyxy")
    return CELL * found


def region_loss(output: Tensor, boxes: Tensor) -> Tensor:
    """Of one image, while the prior holds."""
    coded = torch.cat([output[..., :2].sigmoid(), output[..., 2:4]], -1)
    objectness = output[..., 4].sigmoid()
    overlaps = box_iou(corners(output.detach()), boxes[:, :4]).view(*objectness.shape, len(boxes))
    terms = 0.01 / 2 * (coded - torch.tensor([0.5, 0.5, 0, 0])).square().sum(-1)
    terms = terms + objectness.square() / 2 * (overlaps <= 0.6).all(-1)
    for number, box in enumerate(boxes):
        centre, size = (box_convert(box[:4], "xyxy", "cxcywh") / CELL).split(2)
        both = torch.minimum(size, ANCHORS).prod(-1)
        anchor = int((both / (size.prod() + ANCHORS.prod(-1) - both)).argmax())
        at = int(centre[1]), int(centre[0]), anchor
        wanted = torch.cat([centre.frac(), (size / ANCHORS[anchor]).log()])
        weight = 2 - size.prod() / math.prod(output.shape[:2])
        terms[at] = (
            weight / 2 * (coded[at] - wanted).square().sum()
            + 5 / 2 * (objectness[at] - overlaps[at][number]).square()
            + F.cross_entropy(output[at][5:], box[4].long())
        )
    return terms.sum()


class Scenes(Images):
    """The targets are the images' numbers."""

    def __init__(self) -> None:
        super().__init__(len(BOXES), 3, HEIGHT, WIDTH)
        self.targets = torch.arange(len(BOXES))

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        boxes = [torch.tensor(BOXES[row], dtype=outputs.dtype).view(-1, 5) for row in targets]
        return torch.stack(list(map(region_loss, outputs, boxes))).mean()

    def write(self, folder: Path) -> tuple[Path, list[str]]:
        rows: list[list[object]] = []
        for path, boxes in zip(write_pngs(folder / "images", self.pixels), BOXES, strict=True):
            rows += [[path, CLASSES[box[4]], *box[:4]] for box in boxes] or [[path, *[""] * 5]]
        header = ["image", "class", "left", "top", "right", "bottom"]
        shown = [f"data.mean={self.mean}", f"data.std={self.std}", f"data.size=[{HEIGHT},{WIDTH}]"]
        return write_csv(folder / "boxes.csv", header, rows), shown


def detections(output: Tensor) -> Tensor:
    """Each box's corners and class, best first."""
    scores = (output[..., 4:5].sigmoid() * output[..., 5:].softmax(-1)).flatten(0, 2)
    which, labels = torch.where(scores >= THRESHOLD)
    boxes = corners(output)[which].clamp(min=0).minimum(torch.tensor([WIDTH, HEIGHT] * 2))
    kept = batched_nms(boxes, scores[which, labels], labels, OVERLAP)
    return torch.cat([boxes, labels.unsqueeze(1)], 1)[kept]


def measure(covey: Covey, _: argparse.Namespace) -> bool:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    case = Case("yolo", [], lambda: Yolo(len(CLASSES), 18, 0.125, ANCHORS), Scenes)
    network = used_network(case)
    batch = clear_batch(case, network)
    reference = Reference(network, batch)
    data, shown = batch.write(covey.folder)
    start, stepped = covey.folder / "start.safetensors", covey.folder / "stepped.safetensors"
    save_file(network.state_dict(), start)

    settings = [*shown, *ONE_STEP.split(), f"train.batch={len(BOXES)}", f"model.weights={start}"]
    settings += ["data.flip=false", "data.jitter=0", "data.color=0", "model.prior=1"]
    run = covey.train("yolo", "--train", data, "--valid", data, "--threads", 1, settings=settings)
    covey.call("export", run.folder, stepped)
    found = load_file(stepped)
    case.network().load_state_dict(found, strict=True)
    found["loss"] = torch.tensor(float(run.table("metrics.csv")[0]["train_loss"]))
    for key, before in network.named_parameters():
        found[key] = (before.detach().double() - found[key]) / RATE
    shares = reference.shares(found)
    place = max(shares, key=shares.__getitem__)
    criteria = {f"catches {fault}": False for fault in reference.missed_faults()}
    text = f"one step: at most {shares[place]:.2g} of the tolerance, in {place}"
    criteria[text] = shares[place] <= 1

    model = covey.folder / "imported.covey"
    options = [
        word for each in [*shown, f"model.threshold={THRESHOLD}"] for word in ("--set", each)
    ]
    covey.call("import", "yolo", start, "--out", model, *options)
    rows = csv.DictReader(covey.call("predict", model, covey.folder / "images").splitlines())
    columns = ["xmin", "ymin", "xmax", "ymax", "class"]
    ours = torch.tensor([[float(row[name]) for name in columns] for row in rows])
    with torch.no_grad():
        theirs = torch.cat([detections(each) for each in network.eval()(batch.inputs.float())])
    error = float((ours - theirs).abs().max()) if ours.shape == theirs.shape else math.inf
    text = f"{len(ours)} boxes for PyTorch's {len(theirs)}, at most {error:.2g} pixels apart"
    criteria[text] = error <= PIXEL_TOLERANCE
    return judge(criteria)


if __name__ == "__main__":
    execute(make_parser(__doc__), measure)
