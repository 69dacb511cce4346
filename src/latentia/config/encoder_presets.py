"""Named starting points for each family of encoders, defined for every generator."""

from collections.abc import Callable
from functools import partial
from typing import get_args

from latentia.config.base import Settings
from latentia.config.networks import PROGRESSIVE, EncoderKind, GeneratorConfig

# Steps in each stage of a quick encoder.
_QUICK_STEPS = 7_000


def _quick(kind: EncoderKind, generator: GeneratorConfig) -> Settings:
    """For a computer without a GPU."""
    side = min(max(generator.size, 32), 128)
    shape: Settings = {
        "kind": kind,
        "input_size": side,
        "stem_width": 16,
        "widths": (32, 64, 96, 96),
        "depths": (1, 1, 2, 1),
    }
    losses = {"perceptual": 0.4, "code": 0.05}
    settings = {
        "batch_size": 24,
        "learning_rate": 0.004,
        "equalised_pace": 20,
        "gradient_limit": 1.0,
        "stage_steps": _QUICK_STEPS,
        "decay": {"start": 1_000, "end": _QUICK_STEPS, "floor": 0.02},
        "perceptual": "resnet",
        "focus": 6.0,
        "generated": 0.25,
    }
    if kind in PROGRESSIVE:
        settings |= {"rows_start": 1_000, "rows_every": 200}
        losses |= {"offset": 2e-4, "critic": 0.01}
    # The first layer at a quarter of the input's size, or one that a small generator has.
    quarter = max(min(2 * side.bit_length() - 11, generator.rows - 5), 0)
    match kind:
        case "restyle-psp" | "restyle-e4e":
            shape |= {"passes": 3}
        case "e2style":
            shape |= {"passes": 2, "pooled_size": 4}
        case "hfgi":
            shape |= {"feature_layer": quarter, "detail_width": 8, "detail_depth": 1}
            losses |= {"alignment": 0.1}
        case "styleres":
            shape |= {"feature_layer": quarter, "detail_width": 48, "detail_depth": 1}
            losses |= {"feature": 0.02}
        case "hyperinverter":
            shape |= {"pooled_size": 4, "vector_side": 4, "detail_width": 32}
        case "fse":
            settings |= {"learning_rate": 0.003, "corrections": 2}
            shape |= _small_feature_map(generator, side)
            losses = {"pixel": 2.0, "perceptual": 0.5, "feature": 0.02, "offset": 2e-4, "code": 0.1}
            losses |= {"latent_pixel": 1.0, "latent_perceptual": 0.8}
    return settings | {"encoder": shape, "losses": losses}


def _small_feature_map(generator: GeneratorConfig, side: int) -> Settings:
    return {
        "widths": (32, 64, 128, 192),
        "pooled_size": 4,
        "bottleneck": 192,
        # The detail enters at 32 px, or at the last size but one of a smaller generator.
        "feature_layer": max(min(5, generator.rows - 5), 0),
        "feature_stage": (side // 64).bit_length(),
        "detail_channels": 10,
        "detail_halved": True,
        "detail_follows": True,
    }


def _published(kind: EncoderKind, generator: GeneratorConfig) -> Settings:
    """The sizes, schedules and weights of the authors' recipes for faces."""
    shape: Settings = {"kind": kind}
    losses = {"identity": 0.1}
    settings: Settings = {"batch_size": 8, "stage_steps": 200_000}
    if kind in PROGRESSIVE:
        settings |= {"rows_start": 20_000, "rows_every": 2_000}
        losses |= {"offset": 2e-4, "critic": 0.1}
    layer = min(7, generator.rows - 3)
    match kind:
        case "restyle-psp" | "restyle-e4e":
            shape |= {"passes": 5}
        case "e2style":
            shape |= {"passes": 3, "pooled_size": 7}
            settings |= {"batch_size": 4}
            losses |= {"identity": 0.5}
        case "hfgi":
            shape |= {"feature_layer": layer}
            losses |= {"alignment": 0.1}
        case "styleres":
            shape |= {"feature_layer": layer, "detail_width": 512}
            losses |= {"feature": 0.02}
        case "hyperinverter":
            shape |= {"pooled_size": 8, "detail_width": 256}
            settings |= {"stage_steps": 250_000, "adversarial_start": 450_000}
            losses |= {"adversarial": 0.005}
        case "fse":
            shape |= {"feature_layer": min(4, layer)}
            settings |= {"stage_steps": 120_000, "batch_size": 2, "generated": 0.5}
            settings |= {"decay": {"start": 100_000, "end": 100_000, "floor": 0.1}}
            settings |= {"detail_ramp": 10_000}
            # 0.2 for each of the three sizes at which the original measures LPIPS.
            losses |= {"perceptual": 0.6, "feature": 0.01}
    return settings | {"encoder": shape, "losses": losses}


def _manipulation_paper(generator: GeneratorConfig) -> Settings:
    """The manipulation-inversion paper: the published FSE, trained by Eq. 9."""
    return _published("fse", generator) | {
        "losses": {"pixel": 1.0, "perceptual": 0.8, "identity": 0.1},
        "manipulation": {"kind": "paper", "warm_up": 20_000},
    }


ENCODER_PRESETS: dict[str, Callable[[GeneratorConfig], Settings]] = {
    "quick": partial(_quick, "fse"),
    **{f"quick-{kind}": partial(_quick, kind) for kind in get_args(EncoderKind)},
    **{kind: partial(_published, kind) for kind in get_args(EncoderKind)},
    "paper": _manipulation_paper,
}
