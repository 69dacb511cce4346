"""Named starting points for generators at every size, and the run that follows from one."""

from latentia.core.config import ModelConfig, Presets, Settings
from latentia.core.errors import LatentiaError
from latentia.core.settings import coerced, find_preset
from latentia.families.stylegan2.config import GeneratorConfig, GeneratorRun, StyleGanConfig
from latentia.training.schedule import planned


def _widths(size: int, base: int, most: int, least: int = 1) -> list[int]:
    return [max(least, min(most, base // (4 << level))) for level in range(size.bit_length() - 2)]


def _quick(size: int) -> Settings:
    """For a computer without a GPU."""
    return {
        "steps": 10_000,
        "batch_size": 32,
        "decay": {"start": 4_000, "end": 10_000, "floor": 0.05},
        "average_images": 8_000,
        "generator": {
            "widths": _widths(size, 2048, 192, least=16),
            "latent_size": 128,
            "mapping_layers": 0,
            "noise": False,
        },
        "method": {"kind": "guided"},
    }


def _projected(size: int) -> Settings:
    """For a few thousand images and some minutes of a large GPU."""
    return {
        "steps": 20_000,
        "batch_size": 64,
        "save_every": 2_000,
        "decay": {"start": 10_000, "end": 20_000, "floor": 0.1},
        "average_images": 30_000,
        "generator": {
            "widths": _widths(size, 4096, 384, least=16),
            "latent_size": 128,
            "mapping_layers": 0,
        },
        "method": {
            "kind": "projected",
            "critics_start": 300,
            "learning_rate": 0.01,
            "pixel_weight": 1.0,
            "perceptual_weight": 1.0,
        },
    }


def _ada(size: int) -> Settings:
    """StyleGAN2-ADA's rules of thumb for one GPU and a few thousand images."""
    widths = _widths(size, 16384 if size < 512 else 32768, 512)
    batch_size = max(4, min(32, 4096 // size))
    return {
        "steps": 5_000_000 // batch_size,
        "batch_size": batch_size,
        "average_images": batch_size * 312,
        "generator": {"widths": widths, "mapping_layers": 2, "clamp": 256},
        "method": {
            "kind": "adversarial",
            "discriminator": {"widths": widths, "clamp": 256},
            "r1_gamma": 0.0002 * size**2 / batch_size,
        },
    }


def _small(size: int) -> Settings:
    """StyleGAN2's own training on narrow networks."""
    settings, widths = _ada(size), _widths(size, 1024, 128, least=16)
    settings["steps"] = 20_000
    settings["generator"] |= {"widths": widths, "latent_size": 128}
    settings["method"] |= {"discriminator": {"widths": widths}, "augment_images": 100_000}
    return settings


def _paper(size: int) -> Settings:
    """The published config-f, trained for 25 million images."""
    widths = _widths(size, 32768, 512)
    return {
        "steps": 25_000_000 // 32,
        "batch_size": 32,
        "generator": {"widths": widths},
        "method": {
            "kind": "adversarial",
            "discriminator": {"widths": widths},
            "learning_rate": 0.002,
            "augment_target": 1.0,
        },
    }


GENERATOR_PRESETS: Presets = {
    "quick": (64, _quick),
    "projected": (256, _projected),
    "small": (32, _small),
    "ada": (256, _ada),
    "paper": (1024, _paper),
}


SIZES = tuple(8 << doublings for doublings in range(8))


def generator_run(asked: Settings, base: ModelConfig | None = None) -> GeneratorRun:
    if not isinstance(base, StyleGanConfig | None):
        raise LatentiaError("--model must name a StyleGAN2 generator to start from.")
    usual = "ada" if base and base.generator.mapping_layers else "quick"
    usual_size, preset = find_preset(GENERATOR_PRESETS, asked.pop("preset", usual))
    wanted = coerced(int, asked.pop("size", None))
    if wanted is not None and (not isinstance(wanted, int) or wanted not in SIZES):
        raise LatentiaError(f"The size is {wanted}; choose one of {', '.join(map(str, SIZES))}.")
    settings = preset(wanted or (base.size if base else usual_size))
    if base:
        own = base.generator
        if wanted and wanted < own.size:
            raise LatentiaError(
                f"A generator of {own.size} px can grow, but not shrink to {wanted}."
            )
        added = settings["generator"]["widths"][len(own.widths) :]
        settings["generator"] = own.model_dump() | {"widths": (*own.widths, *added)}
        settings["card"] = base.card.model_dump()
    run = planned(GeneratorRun, settings, asked)
    if base and own != run.generator.model_copy(
        update={"widths": run.generator.widths[: len(own.widths)]}
    ):
        raise LatentiaError("A run keeps its --model's [generator], and can only add widths.")
    require_generator_size(wanted, run.generator)
    return run


def require_generator_size(wanted: int | None, generator: GeneratorConfig) -> None:
    if wanted not in (None, generator.size):
        raise LatentiaError(
            f"The size is {wanted} px, but the generator makes {generator.size} px. Leave it out."
        )
