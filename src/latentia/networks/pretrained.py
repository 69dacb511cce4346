"""Frozen ImageNet networks, and the perceptual distances built on them."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torch.utils.weak import WeakIdKeyDictionary

from latentia.core.errors import LatentiaError, Unavailable
from latentia.networks.fast.conv import with_fast_convolutions
from latentia.networks.hub import hf_hub_download
from latentia.networks.layers import constants

_HEADS = Path(__file__).parents[1] / "bundled" / "lpips" / "vgg.safetensors"
_SETTING = "perceptual_file in the --config file"


def require_weights(path: Path, sha256: str, name: str) -> None:
    """Other weights would give other figures under the same name."""
    try:
        with path.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise LatentiaError(f"{path} could not be opened: {error.strerror}.") from error
    if found != sha256:
        raise LatentiaError(f"{path} does not hold the weights of {name}. Fetch them again.")


def load_weights(
    network: nn.Module, name: str, file: str | None, option: str = _SETTING, sha256: str = ""
) -> None:
    """Fill `network` from the hub's `name`, or from a local copy of its weights."""
    try:
        state = load_file(path := file or hf_hub_download(name, "model.safetensors"))
        network.load_state_dict({key: state[key] for key in network.state_dict()})
    except Exception as error:  # The hub's client raises its HTTP library's types too.
        problem = f"{file} does not hold" if file else "Could not download"
        raise (LatentiaError if file else Unavailable)(
            f"{problem} the weights of {name}. Fetch its model.safetensors from Hugging Face, "
            f"and name that file with {option}."
        ) from error
    if sha256:
        require_weights(Path(path), sha256, name)


def imagenet_scale(images: Tensor) -> Tensor:
    mean = constants(images, 0.485, 0.456, 0.406)[:, None, None]
    std = constants(images, 0.229, 0.224, 0.225)[:, None, None]
    return (((images + 1) / 2 - mean) / std).contiguous(memory_format=torch.channels_last)


def unit_length(features: Tensor) -> Tensor:
    scale = (features.square().sum(1, keepdim=True).float() + 1e-10).rsqrt()
    return features * scale.to(features.dtype)


class Perceptual(nn.Module, ABC):
    """A frozen network's feature maps, and a distance between two sets of them."""

    stages: nn.ModuleList
    _known: WeakIdKeyDictionary | None = None

    def forward(self, images: Tensor) -> list[Tensor]:
        """Feature maps, each of unit length over its channels."""
        x = imagenet_scale(images).to(next(self.parameters()).dtype)
        maps = []
        for stage in self.stages:
            x = stage(x)
            maps.append(unit_length(x))
        return maps

    @abstractmethod
    def weigh(self, stage: int, squares: Tensor) -> Tensor:
        """From one map's squared differences, (B, C, H, W), to a distance per place, (B, H, W)."""

    def compare(
        self, first: Sequence[Tensor], second: Sequence[Tensor], focus: float = 0
    ) -> Tensor:
        """The distance per image, (B,). The middle counts `1 + focus` times as much as the rim."""
        distances = []
        for stage, (a, b) in enumerate(zip(first, second, strict=True)):
            gaps = self.weigh(stage, (a - b).square())
            y, x = (torch.linspace(-1, 1, n, device=a.device) for n in gaps.shape[1:])
            weights = 1 + focus * (-2.5 * (y[:, None] ** 2 + x**2)).exp()
            distances.append((gaps * weights).mean((1, 2)) / weights.mean())
        return torch.stack(distances).sum(0)

    def distance(self, first: Tensor, second: Tensor) -> Tensor:
        known = WeakIdKeyDictionary() if self._known is None else self._known
        for images in first, second:
            if images not in known:
                known[images] = self(images)
        return self.compare(known[first], known[second])

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Keep each tensor's maps for as long as it lives. It must not change meanwhile."""
        self._known = WeakIdKeyDictionary()
        try:
            yield
        finally:
            self._known = None


class ResNetFeatures(Perceptual):
    """The first four maps of ResNet-18: a tenth of VGG's cost."""

    def __init__(self, file: str | None = None) -> None:
        import torchvision

        super().__init__()
        net = torchvision.models.resnet18().eval()
        load_weights(net, "timm/resnet18.a1_in1k", file)
        # With BatchNorm folded away, a parent's train() cannot disturb the network.
        for block in (*net.layer1, *net.layer2, *net.layer3):
            block.conv1, block.bn1 = fuse_conv_bn_eval(block.conv1, block.bn1), nn.Identity()
            block.conv2, block.bn2 = fuse_conv_bn_eval(block.conv2, block.bn2), nn.Identity()
            if block.downsample is not None:
                block.downsample = fuse_conv_bn_eval(*block.downsample)
        stem = nn.Sequential(fuse_conv_bn_eval(net.conv1, net.bn1), net.relu)
        self.stages = nn.ModuleList(
            [stem, nn.Sequential(net.maxpool, net.layer1), net.layer2, net.layer3]
        )
        with_fast_convolutions(self).requires_grad_(False)

    def weigh(self, stage: int, squares: Tensor) -> Tensor:
        return squares.sum(1) / len(self.stages)


class Lpips(Perceptual):
    """LPIPS 0.1 on VGG-16 (Zhang et al., 2018), with its authors' linear heads."""

    def __init__(self, file: str | None = None, option: str = _SETTING) -> None:
        import torchvision

        super().__init__()
        layers = torchvision.models.vgg.make_layers(torchvision.models.vgg.cfgs["D"])
        load_weights(nn.ModuleDict({"features": layers}), "timm/vgg16.tv_in1k", file, option)
        cuts = (0, 4, 9, 16, 23, 30)
        self.stages = nn.ModuleList(layers[a:b] for a, b in zip(cuts, cuts[1:], strict=False))
        heads = load_file(_HEADS)
        self.heads = nn.ParameterList(heads[f"lin{i}.model.1.weight"].clone() for i in range(5))
        with_fast_convolutions(self).requires_grad_(False)

    def weigh(self, stage: int, squares: Tensor) -> Tensor:
        return (squares * self.heads[stage]).sum(1)


PERCEPTUAL: dict[str, type[Lpips | ResNetFeatures]] = {"lpips": Lpips, "resnet": ResNetFeatures}
