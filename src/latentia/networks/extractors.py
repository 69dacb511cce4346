"""The networks whose features compare one set of pictures with another."""

from abc import ABC, abstractmethod
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from latentia.core.errors import LatentiaError, Unavailable
from latentia.core.extras import needs_extra
from latentia.networks.hub import hf_hub_download
from latentia.networks.pretrained import imagenet_scale, load_weights, require_weights

DINO = "facebook/dinov2-small"
DINO_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
# torch-fidelity and pytorch-fid publish this one file under two names.
INCEPTION_SHA256 = "6726825d0af5f729cebd5821db510b11b1cfad8faad88a03f1befd49fb9129b2"
TORCHVISION = "timm/inception_v3.tv_in1k"
TORCHVISION_SHA256 = "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb"


class Extractor(nn.Module, ABC):
    """From pictures in [-1, 1] to vectors, (B, width). Pictures are first rounded to 8 bits."""

    width: int

    @property
    def precision(self) -> str:
        return str(next(self.parameters()).dtype).removeprefix("torch.")

    @abstractmethod
    def describe(self, side: int) -> str:
        """The network and all that is done to a picture of this side on its way in."""


def _levels(images: Tensor) -> Tensor:
    return ((images.float() + 1) * 127.5).round().clamp(0, 255)


class Dino(Extractor):
    """DINOv2-small's class token."""

    width = 384

    def __init__(
        self, folder: str | None = None, side: int | None = None, option: str = "--dino-folder"
    ) -> None:
        super().__init__()
        with needs_extra("scores"):
            from transformers import Dinov2Model
            from transformers.utils import logging

        try:
            if not folder:
                hf_hub_download(DINO, "config.json")
            path = (
                Path(folder) if folder else Path(hf_hub_download(DINO, "model.safetensors")).parent
            )
        except Exception as error:  # The hub's client raises its HTTP library's types too.
            raise Unavailable(
                f"{DINO} could not be downloaded. Fetch its config.json and model.safetensors "
                f"from Hugging Face, and name their folder with {option}."
            ) from error
        require_weights(path / "model.safetensors", DINO_SHA256, DINO)
        if not (path / "config.json").is_file():
            raise LatentiaError(f"{path} holds no config.json. Fetch that of {DINO} too.")
        logging.disable_progress_bar()
        self.side, self.network = side, Dinov2Model.from_pretrained(path)
        self.requires_grad_(False).eval()

    def _reads(self, side: int) -> int:
        return self.side or (98 if side <= 64 else 224)

    def describe(self, side: int) -> str:
        return f"{DINO} in {self.precision}, 8-bit pictures, bicubic to {self._reads(side)} px"

    def tokens(self, images: Tensor) -> Tensor:
        """The class token, then one for each patch: (B, 1 + patches, 384)."""
        return self.unrounded(_levels(images) / 127.5 - 1)

    def unrounded(self, images: Tensor) -> Tensor:
        """The tokens of the pictures as they are, with a gradient."""
        side = self._reads(images.shape[-1])
        images = F.interpolate(images, side, mode="bicubic", antialias=images.shape[-1] > side)
        return self.network(imagenet_scale(images).to(self.network.dtype)).last_hidden_state.float()

    def forward(self, images: Tensor) -> Tensor:
        return self.tokens(images)[:, 0]


class Classifier(Extractor):
    """An Inception v3."""

    width = 2048
    network: nn.Module

    def logits(self, features: Tensor) -> Tensor:
        """Without the last layer's bias, as in the original Inception Score."""
        return features @ self.network.get_parameter("fc.weight").T.float()


class Inception(Classifier):
    """The one of 2015-12-05 that defines FID, as torch-fidelity runs it."""

    def __init__(self, file: str | None = None) -> None:
        super().__init__()
        with needs_extra("scores"):
            from torch_fidelity import feature_extractor_inceptionv3 as fidelity

        url = fidelity.URL_INCEPTION_V3
        name = url.rpartition("/")[2]
        path = Path(file or Path(torch.hub.get_dir(), "checkpoints", name))
        if not file and not path.exists():
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                torch.hub.download_url_to_file(url, str(path), INCEPTION_SHA256, progress=False)
            except (OSError, RuntimeError) as error:
                raise Unavailable(
                    f"Inception's weights could not be downloaded. Fetch {url}, and name that "
                    "file with --inception-file. Or take others with --inception torchvision."
                ) from error
        # This check also keeps any other pickle from torch-fidelity, which would run it.
        require_weights(path, INCEPTION_SHA256, name)
        self.network = fidelity.FeatureExtractorInceptionV3("inception", ["2048"], str(path))

    def describe(self, side: int) -> str:
        return "Inception v3 of 2015-12-05, 8-bit pictures, TensorFlow's bilinear to 299 px"

    def forward(self, images: Tensor) -> Tensor:
        return torch.cat([self.network(part)[0] for part in _levels(images).byte().split(16)])


class TorchvisionInception(Classifier):
    """torchvision's own training of it. Its figures do not compare with published FIDs."""

    def __init__(self, file: str | None = None) -> None:
        from torchvision.models import inception

        super().__init__()
        network = inception.Inception3(aux_logits=False, init_weights=False).eval()
        load_weights(network, TORCHVISION, file, "--inception-file", TORCHVISION_SHA256)
        for layer in [x for x in network.modules() if isinstance(x, inception.BasicConv2d)]:
            layer.conv, layer.bn = fuse_conv_bn_eval(layer.conv, layer.bn), nn.Identity()
        self.network = network.requires_grad_(False).to(memory_format=torch.channels_last)

    def describe(self, side: int) -> str:
        lowered = " in bfloat16" * (self.precision == "bfloat16")
        return (
            f"{TORCHVISION}{lowered}, not the TensorFlow weights; "
            "8-bit pictures, bilinear to 299 px"
        )

    def forward(self, images: Tensor) -> Tensor:
        *body, _pool, _dropout, classes = self.network.children()
        found = []
        for part in (_levels(images) / 127.5 - 1).split(4):
            part = F.interpolate(part, 299, mode="bilinear", antialias=part.shape[-1] > 299)
            part = part.to(next(classes.parameters()), memory_format=torch.channels_last)
            found.append(nn.Sequential(*body)(part).float().mean((2, 3)))
        return torch.cat(found)
