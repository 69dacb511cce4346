"""Named starting points for autoencoders, and the run that follows from one."""

from functools import partial
from typing import TypeVar

from latentia.core.config import Presets, Settings
from latentia.core.errors import LatentiaError
from latentia.core.settings import checked_side, find_preset, merge
from latentia.families.autoencoder.config import AutoencoderRun, VectorRun
from latentia.training.schedule import planned

Run = TypeVar("Run", bound=AutoencoderRun)
QUICK_SCHEDULE: Settings = {"steps": 2_500, "decay": {"start": 1_250, "end": 2_500, "floor": 0.02}}


def _vector(kind: str, size: int) -> Settings:
    """The Gaussian-regulariser paper's layout, halved down to a map of 2 to 4 px."""
    halvings = max(min(4, (size - 1).bit_length() - 1), (size - 1).bit_length() - 2)
    widths = [min(32 << level, 256) for level in range(halvings)]
    # A Gaussian decoder whose variance is about the squared error that is left.
    kl = 2 * 0.03 / (3 * size**2) if kind == "vae" else 0
    return {
        "batch_size": 64 if size <= 64 else 32,
        "autoencoder": {"kind": kind, "size": size, "widths": widths},
        "losses": {"kl": kl},
    }


def _quick(kind: str, size: int) -> Settings:
    """For a few thousand images on a computer without a GPU."""
    regulariser = {"kind": "gaussian" if kind == "ae" else "none"}
    return (
        _vector(kind, size) | QUICK_SCHEDULE | {"learning_rate": 1e-3, "regulariser": regulariser}
    )


def _sharp(kind: str, size: int) -> Settings:
    """For sharp samples on a CPU: the pixels' error alone, and then critics."""
    return merge(
        _vector(kind, size),
        {
            "steps": 2_400,
            "batch_size": 16,
            "learning_rate": 2e-3,
            "adversarial_start": 1_200,
            "decay": {"start": 1_800, "end": 2_400, "floor": 0.05},
            "losses": {"perceptual": 1.0, "adversarial": 0.02},
            "prior": {"kind": "flow"},
        },
    )


def _paper(kind: str, size: int) -> Settings:
    """Appendix B: 40 epochs of CelebA's 162,770 training images."""
    epoch = 162_770 // 64
    return _vector(kind, size) | {
        "steps": 40 * epoch,
        "batch_size": 64,
        "flip": False,
        "decay": {"halve_every": 5 * epoch},
        "prior": {"kind": "kmeans", "images": 1_000} if kind == "ae" else {"kind": "standard"},
    }


def vector_run(kind: str, asked: Settings, base: None = None) -> VectorRun:
    each = {"sharp": _sharp, "quick": _quick, "paper": _paper}
    presets = {name: (64, partial(preset, kind)) for name, preset in each.items()}
    return autoencoder_run(VectorRun, presets, asked, "sharp" if kind == "ae" else "quick")


def autoencoder_run(
    config: type[Run], presets: Presets, asked: Settings, usual: str = "quick"
) -> Run:
    usual_size, preset = find_preset(presets, asked.pop("preset", usual))
    settings = preset(checked_side(asked.pop("size", usual_size)))
    run = planned(config, settings, asked)
    if any(
        getattr(run.autoencoder, key) != settings["autoencoder"][key] for key in ("kind", "size")
    ):
        raise LatentiaError("The kind and size do not belong under [autoencoder]. Take them out.")
    return run
