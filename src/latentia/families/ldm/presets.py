"""Named starting points for latent diffusion, and the runs that follow from them."""

from collections.abc import Callable

from latentia.core.config import ModelConfig, Presets, Settings
from latentia.core.errors import LatentiaError
from latentia.core.settings import checked, checked_side, find_preset
from latentia.families.ldm.config import KlConfig
from latentia.families.ldm.runs import DiffusionRun, KlRun
from latentia.training.schedule import planned


def _quick_kl(size: int) -> Settings:
    """For a few thousand images on a computer without a GPU."""
    # The latent has a side of 16 to 32, as far as 8 px to a position allow.
    levels = 3 if size <= 128 else 4
    return {
        "steps": 6_000,
        "batch_size": 16,
        "learning_rate": 1e-3,
        "gradient_limit": 1.0,
        "decay": {"start": 3_000, "end": 6_000, "floor": 0.05},
        "adversarial_start": 3_000,
        "critic_widths": (32, 64, 128),
        "perceptual": "resnet",
        "first_stage": {
            "widths": (16, 32, 64, 64)[:levels],
            "blocks": 1,
            "groups": 8,
            "attention": False,
        },
        "losses": {"perceptual": 0.5, "adversarial": 0.2},
        "prior": {"kind": "gaussian", "images": 4_000},
    }


def _paper_kl(size: int) -> Settings:
    """Appendix B: 4 images on each of two GPUs, accumulated 6 times."""
    return {
        "steps": 100_000,
        "batch_size": 48,
        "accumulate": 12,
        # Latent diffusion multiplies its base rate by the images in a step.
        "learning_rate": 48 * 4.5e-6,
        "adversarial_start": 50_000,
        "first_stage": {},
    }


def _tune_kl(size: int) -> Settings:
    """Small steps from a trained model."""
    return {
        "steps": 1_000,
        "batch_size": 4,
        "learning_rate": 1e-5,
        "gradient_limit": 1.0,
        # A new discriminator has nothing to teach a decoder that is already sharp.
        "losses": {"adversarial": 0},
        "first_stage": {},
        "prior": {"kind": "gaussian", "images": 256},
    }


def _levels(side: int, most: int) -> int:
    """As many as halve a latent evenly, and leave it 2 positions or more."""
    return min(most, (side & -side).bit_length(), max(side.bit_length() - 1, 1))


def _quick_diffusion(side: int) -> Settings:
    """For a computer without a GPU."""
    widths = (32, 64, 96)[: _levels(side, 3)]
    return {
        "steps": 12_000,
        "batch_size": 32,
        "learning_rate": 2e-3,
        "gradient_limit": 1.0,
        "decay": {"warm_up": 100, "start": 6_000, "end": 12_000, "floor": 0.05},
        "loss": "mse",
        "average_images": 8_000,
        "denoiser": {"widths": widths, "blocks": 1, "groups": 8, "predicts": "v_prediction"},
    }


def _paper_diffusion(side: int) -> Settings:
    """Appendix B, with the U-Net and batch of Rombach et al. for LSUN's churches."""
    widths = (192, 384, 384, 768, 768)[: _levels(side, 5)]
    return {
        "steps": 500_000,
        "batch_size": 96,
        "learning_rate": 5e-5,
        "decay": {"warm_up": 10_000, "start": 10_000, "end": 500_000, "floor": 0.0},
        "centre": False,
        # A decay of 0.9999 a step.
        "average_images": 96 * 6_931,
        "denoiser": {
            "widths": widths,
            "attention": (0, 1, 2, 3),
            "head_width": 48,
            "rich_blocks": True,
        },
        "sampling": {"steps": 200},
    }


KL_PRESETS: Presets = {
    "quick": (64, _quick_kl),
    "paper": (256, _paper_kl),
    "tune": (256, _tune_kl),
}
# Name → the settings for a latent of some side.
DIFFUSION_PRESETS: dict[str, Callable[[int], Settings]] = {
    "quick": _quick_diffusion,
    "paper": _paper_diffusion,
}


def _first_stage(base: ModelConfig | None) -> KlConfig:
    if not isinstance(base, KlConfig):
        raise LatentiaError(
            "--model must name a first stage: a run of `train kl`, or an AutoencoderKL."
        )
    return base


def kl_run(asked: Settings, model: ModelConfig | None) -> KlRun:
    """A new first stage, or the fine-tuning of `model`."""
    base = _first_stage(model) if model else None
    usual_size, preset = find_preset(KL_PRESETS, asked.pop("preset", "tune" if base else "quick"))
    size = checked_side(asked.pop("size", min(base.size, usual_size) if base else usual_size))
    settings = preset(size) | {"size": size, "fine_tune": bool(base)}
    if base:
        settings |= {"first_stage": base.first_stage.model_dump(), "card": base.card.model_dump()}
    run = planned(KlRun, settings, asked)
    if run.fine_tune != bool(base) or (base and run.first_stage != base.first_stage):
        raise LatentiaError("Fine-tuning needs a --model, and keeps its [first_stage].")
    checked(KlConfig, {"first_stage": run.first_stage, "size": size, "prior": {}})
    return run


def diffusion_run(asked: Settings, model: ModelConfig | None) -> DiffusionRun:
    base = _first_stage(model)
    preset = find_preset(DIFFUSION_PRESETS, asked.pop("preset", "quick"))
    size = checked_side(asked.pop("size", base.size))
    kept = {"size": size, "card": base.card.model_dump()}
    run = planned(DiffusionRun, preset(-(-size // base.first_stage.stride)) | kept, asked)
    own = run.model_dump(include={"size", "denoiser", "sampling"})
    checked(KlConfig, {"first_stage": base.first_stage} | own)
    return run
