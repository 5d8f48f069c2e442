"""covey's image models in PyTorch, with the names that covey's safetensors files use."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock, Bottleneck, ResNet

RESNETS = {
    18: (BasicBlock, [2, 2, 2, 2]),
    34: (BasicBlock, [3, 4, 6, 3]),
    50: (Bottleneck, [3, 4, 6, 3]),
}
VGG16 = [(64, 2), (128, 2), (256, 3), (512, 3), (512, 3)]  # each stage's channels and convolutions
STRIPS = 32


def widened(channels: int, width: float) -> int:
    return max(1, math.floor(channels * width + 0.5))


def conv_norm_relu(inputs: int, outputs: int, **options: Any) -> list[nn.Module]:
    options = {"kernel_size": 3, "padding": "same", "bias": False} | options
    return [nn.Conv2d(inputs, outputs, **options), nn.BatchNorm2d(outputs), nn.ReLU()]


class GroupedLinear(nn.Linear):
    """Blocks on the diagonal, with the weight [outputs, inputs / groups]."""

    def __init__(self, inputs: int, outputs: int, groups: int) -> None:
        super().__init__(inputs // groups, outputs)
        self.groups = groups

    def forward(self, x: Tensor) -> Tensor:
        blocks = self.weight.unflatten(0, (self.groups, -1))
        y = torch.einsum("bgi,goi->bgo", x.unflatten(1, (self.groups, -1)), blocks)
        return y.flatten(1) + self.bias


class Residual(nn.Module):
    """In Layers: adds what went into the `span` layers before it."""

    def __init__(self, span: int) -> None:
        super().__init__()
        self.span = span


class Layers(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        inputs = []
        for layer in self:
            inputs.append(x)
            x = x + inputs[-1 - layer.span] if isinstance(layer, Residual) else layer(x)
        return x


def convnet(classes: int) -> nn.Module:
    """For 1x28x28."""
    first, second = ([*conv_norm_relu(*sizes), nn.MaxPool2d(2)] for sizes in [(1, 16), (16, 32)])
    head = [nn.Flatten(), nn.Linear(32 * 7 * 7, 64), nn.ReLU(), nn.Linear(64, classes)]
    return nn.Sequential(*first, *second, *head)


class WidenedResNet(ResNet):
    """torchvision's, with another width and perhaps the stem for small images."""

    def __init__(self, classes: int, depth: int, width: float, stem: str) -> None:
        self.width = width
        super().__init__(*RESNETS[depth])
        first = widened(64, width)
        kernel, stride = {"small": (3, 1), "imagenet": (7, 2)}[stem]
        self.conv1 = nn.Conv2d(3, first, kernel, stride, kernel // 2, bias=False)
        nn.init.kaiming_normal_(self.conv1.weight, mode="fan_out")
        self.bn1 = nn.BatchNorm2d(first)
        if stem == "small":
            self.maxpool = nn.Identity()
        self.fc = nn.Linear(self.inplanes, classes)

    def _make_layer(self, block: Any, planes: int, blocks: int, **options: Any) -> Any:
        if planes == 64:
            self.inplanes = widened(64, self.width)
        return super()._make_layer(block, widened(planes, self.width), blocks, **options)


class Yolo(WidenedResNet):
    """It gives [batch, height, width, anchors, 5 + classes]."""

    def __init__(self, classes: int, depth: int, width: float, anchors: Tensor) -> None:
        super().__init__(classes, depth, width, "imagenet")
        channels = self.layer4[0].conv1.in_channels
        del self.layer4, self.fc
        self.head = nn.Sequential(
            *conv_norm_relu(channels, channels),
            *conv_norm_relu(channels, channels),
            nn.Conv2d(channels, len(anchors) * (5 + classes), 1),
        )
        self.register_buffer("anchors", anchors)

    def forward(self, images: Tensor) -> Tensor:
        x = self.maxpool(self.relu(self.bn1(self.conv1(images))))
        x = self.head(self.layer3(self.layer2(self.layer1(x))))
        return x.permute(0, 2, 3, 1).unflatten(3, (len(self.anchors), -1))


class StripVgg(nn.Sequential):
    """For 3x32x32. With the voting head it gives [batch, strips, classes]."""

    def __init__(self, classes: int, width: float, head: str) -> None:
        layers, inputs = [], STRIPS * 3
        for channels, convolutions in VGG16:
            outputs = STRIPS * widened(channels, width)
            for _ in range(convolutions):
                layers += conv_norm_relu(inputs, outputs, kernel_size=(1, 3), groups=STRIPS)
                inputs = outputs
            layers.append(nn.MaxPool2d((1, 2)))
        if head == "joined":
            last = [nn.Linear(inputs, classes)]
        else:
            votes = GroupedLinear(inputs, STRIPS * classes, STRIPS)
            last = [votes, nn.Unflatten(1, (STRIPS, classes))]
        super().__init__(nn.Sequential(*layers, nn.Flatten()), *last)

    def forward(self, images: Tensor) -> Tensor:
        return super().forward(images.transpose(1, 2).flatten(1, 2).unsqueeze(2))


class DnCnn(nn.Module):
    def __init__(self, channels: int, depth: int, width: float) -> None:
        super().__init__()
        hidden = widened(64, width)
        self.dncnn = nn.Sequential(
            nn.Conv2d(channels, hidden, 3, padding=1, bias=False),
            nn.ReLU(),
            *(layer for _ in range(depth - 2) for layer in conv_norm_relu(hidden, hidden)),
            nn.Conv2d(hidden, channels, 3, padding=1, bias=False),
        )

    def forward(self, noisy: Tensor) -> Tensor:
        return noisy - self.dncnn(noisy)
