"""Synthesis, e4e and the paper's AE, in turns with the originals' own code at their best.

PYTHONPATH=FOLDERS python benchmarks/peers.py IMAGES

Each is timed if it can be imported: NVlabs/stylegan2-ada-pytorch, pythae, and a copy of
omertov/encoder4editing whose two CUDA operations also run on a CPU.
"""

import copy
import sys
from argparse import Namespace
from itertools import pairwise

import torch
from gradients import stepping
from published import published
from timing import compare
from torch import nn

import latentia
from latentia.core.devices import keep_freed_memory
from latentia.io.images.sources import find_images
from latentia.networks.fast.packing import lower_precision


@torch.no_grad()
def synthesis():
    from training.networks import Generator

    theirs = Generator(512, 0, 512, 1024, 3, synthesis_kwargs={"channel_base": 32768}).eval()
    # Each precision has its own copy, which keeps its prepared kernels.
    ours, exact = published(None), published(None)
    w, settings = ours.sample(1), {"noise_mode": "const", "force_fp32": True}
    print("A picture at 1024 px")
    compare(
        {
            "ours": lower_precision()(lambda: ours.decode(w)),
            "ours in float32": lambda: exact.decode(w),
            "theirs": lambda: theirs.synthesis(w, **settings),
            "theirs, unfused": lambda: theirs.synthesis(w, fused_modconv=False, **settings),
        },
        warm_up=3,
    )


@torch.no_grad()
def e4e():
    from models.encoders.psp_encoders import Encoder4Editing
    from models.stylegan2.model import Generator

    encoder = Encoder4Editing(50, "ir_se", Namespace(stylegan_size=1024)).eval()
    generator, ours = Generator(1024, 512, 8).eval(), published("e4e")
    quick, x = latentia.accelerate(copy.deepcopy(ours)), torch.rand(1, 3, 256, 256)
    print("e4e, encode and decode")
    compare(
        {
            "ours": lambda: lower_precision()(ours.decode)(ours.encode(x)),
            "ours with --fast": lambda: quick.decode(quick.encode(x)),
            "theirs": lambda: generator([encoder(x)], input_is_latent=True, randomize_noise=False),
        },
        warm_up=3,
    )


def paper_networks():
    """The paper's encoder and decoder, in torch's own layers."""

    def stack(kind, widths):
        convs = (kind(a, b, 4, 2, 1, bias=False) for a, b in pairwise(widths))
        return [x for y in convs for x in (y, nn.BatchNorm2d(y.out_channels), nn.LeakyReLU(0.2))]

    down, up = (
        stack(nn.Conv2d, (3, 32, 64, 128, 256)),
        stack(nn.ConvTranspose2d, (256, 128, 64, 32)),
    )
    start = nn.Linear(100, 4096), nn.Unflatten(1, (256, 4, 4)), nn.LeakyReLU(0.2)
    return (
        nn.Sequential(*down, nn.Flatten(), nn.Linear(4096, 100)),
        nn.Sequential(*start, *up, nn.ConvTranspose2d(32, 3, 4, 2, 1)),
    )


def autoencoder():
    from pythae.models import AE, AEConfig
    from pythae.models.base.base_utils import ModelOutput
    from pythae.models.nn import BaseDecoder, BaseEncoder

    class Part(BaseEncoder, BaseDecoder):
        def __init__(self, network, output):
            super().__init__()
            self.network, self.output = network, output

        def forward(self, x):
            return ModelOutput(**{self.output: self.network(x)})

    def theirs(lowered):
        parts = map(Part, paper_networks(), ("embedding", "reconstruction"))
        model = AE(AEConfig(input_dim=(3, 64, 64), latent_dim=100), *parts)
        optimizer, batch = torch.optim.Adam(model.parameters()), torch.rand(64, 3, 64, 64)

        def step():
            with torch.autocast("cpu", enabled=lowered):
                loss = model({"data": batch}).loss
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

        return step

    images, paper = find_images(sys.argv[1:])[:128], {"preset": "paper"}
    print("A step of the paper's AE")
    compare(
        {
            "ours": stepping(images, "ae", paper),
            "ours in float32": stepping(images, "ae", paper | {"precision": "float32"}),
            "theirs": theirs(False),
            "theirs, under an autocast": theirs(True),
        },
        rounds=25,
        warm_up=10,
    )


if __name__ == "__main__":
    keep_freed_memory()
    for benchmark in synthesis, e4e, autoencoder:
        try:
            benchmark()
        except ModuleNotFoundError as error:
            print(f"{benchmark.__name__} is left out, for want of {error.name}. See PEERS.")
