"""Networks of the published sizes, with seeded weights."""

import torch

from latentia.families.build import new_model
from latentia.families.registry import family

WIDTHS = (512, 512, 512, 512, 512, 256, 128, 64, 32)


def published(kind, size=1024):
    """The generator config-f, alone or with an encoder."""
    torch.manual_seed(0)
    widths = WIDTHS[: size.bit_length() - 2]
    config = family(kind or "stylegan2").config(
        generator={"widths": widths}, encoder=kind and {"kind": kind}
    )
    model = new_model(config).requires_grad_(False).eval()
    for parameter in model.parameters():
        # Some layers start at zero, and would hide any error before them.
        if not parameter.any():
            parameter.normal_(std=0.05)
    return model


def error(made, wanted):
    """The largest difference, over the largest value."""
    return float((made - wanted).abs().max() / wanted.abs().max())
