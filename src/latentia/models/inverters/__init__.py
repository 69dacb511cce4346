"""StyleGAN2 generators with an encoder, one class for each family."""

from latentia.config.networks import EncoderKind, ModelConfig
from latentia.models.inverters.base import Inverter
from latentia.models.inverters.fse import Fse
from latentia.models.inverters.hfgi import Hfgi
from latentia.models.inverters.hyperinverter import HyperInverter
from latentia.models.inverters.latent_only import E2Style, Psp, ReStyle
from latentia.models.inverters.styleres import StyleRes

_FAMILIES: dict[EncoderKind, type[Inverter]] = {
    "psp": Psp,
    "e4e": Psp,
    "restyle-psp": ReStyle,
    "restyle-e4e": ReStyle,
    "e2style": E2Style,
    "hfgi": Hfgi,
    "fse": Fse,
    "hyperinverter": HyperInverter,
    "styleres": StyleRes,
}


def new_inverter(config: ModelConfig) -> Inverter:
    assert config.encoder is not None
    return _FAMILIES[config.encoder.kind](config)
