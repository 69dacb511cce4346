"""The model that an encoder's run starts from."""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import nn

from latentia.core.codec import Decoder
from latentia.core.errors import LatentiaError
from latentia.families.build import new_model
from latentia.families.encoders.config import InverterConfig
from latentia.families.encoders.model import Inverter
from latentia.families.encoders.runs import EncoderRun
from latentia.families.stylegan2.model import generator_of
from latentia.io.store.container import open_container, section
from latentia.io.store.model_file import bundled_files

_STEM = "backbone.stem.0.weight"


def starting_model(run: EncoderRun, base: Decoder) -> Inverter:
    generator = generator_of(base)
    own = {"encoder": run.encoder, "corrections": run.corrections, "card": run.card}
    shape = generator.shape.grown(run.added_widths)
    model = new_model(InverterConfig.model_validate({"generator": shape, **own}))
    assert isinstance(model, Inverter)
    model.generator.take_weights(generator)
    model.generator.requires_grad_(False)
    model.start.copy_(generator.average)
    if run.added_widths:
        # The pictures start as enlargements of the old ones.
        for rgb in model.generator.synthesis.rgbs[len(generator.shape.widths) :]:
            rgb.get_parameter("weight").mul_(0.01)
    else:
        model.directions.update(base.directions)
        model.ranges.update(base.ranges)
    if run.fine_tune:
        model.load_state_dict(base.state_dict())
        model.painter = base.painter
        for part in model.decoding_parts().values():
            part.requires_grad_(False)
    elif run.inherit:
        assert isinstance(base, Inverter)
        model.base_encoder.load_state_dict(base.encoder.state_dict())
        model.start.copy_(base.start)
    elif run.warm_start:
        _borrow_backbone(model.base_encoder, run.warm_start)
    return model


@torch.no_grad()
def _borrow_backbone(encoder: nn.Module, name: str) -> None:
    """A first layer of another stride gets the lender's kernels, resized to see the same."""
    with open_container(bundled_files().get(name, Path(name)), "model") as (_, tensors):
        state, own = section(tensors, "model.encoder."), encoder.state_dict()
    if _STEM in state and _STEM in own:
        old, new = state[_STEM].shape[-1], own[_STEM].shape[-1]
        state[_STEM] = F.interpolate(state[_STEM], new, mode="area") * (old / new) ** 2
    fitting = {key for key in own if key in state and own[key].shape == state[key].shape}
    backbone = {key for key in own if key.startswith("backbone.")}
    if not backbone or backbone - fitting:
        raise LatentiaError(
            f"warm_start names {name}, which has no encoder with this one's backbone. "
            "Give [encoder] its family, widths and depths, or leave warm_start out."
        )
    for key in fitting:
        if key.startswith(("backbone.", "bottleneck.")):
            own[key].copy_(state[key])
