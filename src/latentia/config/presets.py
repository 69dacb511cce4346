"""Named starting points for generators and autoencoders, each defined at every size."""

from collections.abc import Callable

from latentia.config.base import Settings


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


# Name → (the size unless one is asked for, the settings at a size).
GENERATOR_PRESETS: dict[str, tuple[int, Callable[[int], Settings]]] = {
    "quick": (64, _quick),
    "small": (32, _small),
    "ada": (256, _ada),
    "paper": (1024, _paper),
}


def _vector(kind: str, size: int) -> Settings:
    """The paper's layout, with as many halvings as leave a map of 2 to 4 px."""
    halvings = max(min(4, (size - 1).bit_length() - 1), (size - 1).bit_length() - 2)
    widths = [min(32 << level, 256) for level in range(halvings)]
    # A Gaussian decoder whose variance is about the squared error that is left.
    kl = 2 * 0.03 / (3 * size**2) if kind == "vae" else 0
    return {
        "batch_size": 64 if size <= 64 else 32,
        "autoencoder": {"kind": kind, "size": size, "widths": widths},
        "losses": {"kl": kl},
    }


def _quick_autoencoder(kind: str, size: int) -> Settings:
    """For a few thousand images on a computer without a GPU."""
    schedule = {"steps": 2_500, "decay": {"start": 1_250, "end": 2_500, "floor": 0.02}}
    if kind != "vqvae2":
        regulariser = {"kind": "gaussian" if kind == "ae" else "none"}
        return _vector(kind, size) | schedule | {"learning_rate": 1e-3, "regulariser": regulariser}
    shape = {"width": 48, "residual_width": 24, "blocks": 1, "code_size": 8, "codes": 128}
    return schedule | {
        "batch_size": 32,
        "learning_rate": 2e-3,
        "gradient_limit": 1.0,
        "prior_start": 500,
        "autoencoder": {"kind": kind, "size": size, "prior_width": 64, "prior_blocks": 4} | shape,
    }


def _paper_autoencoder(kind: str, size: int) -> Settings:
    """Appendix B: 40 epochs of CelebA's 162,770 training images. VQ-VAE-2 has its own sizes."""
    if kind == "vqvae2":
        return {
            "steps": 600_000,
            "batch_size": 128,
            "learning_rate": 3e-4,
            "prior_start": 300_000,
            "two_stages": True,
            "autoencoder": {"kind": kind, "size": size},
        }
    epoch = 162_770 // 64
    return _vector(kind, size) | {
        "steps": 40 * epoch,
        "batch_size": 64,
        "flip": False,
        "decay": {"halve_every": 5 * epoch},
        "prior": {"kind": "kmeans", "images": 1_000} if kind == "ae" else {"kind": "standard"},
    }


AUTOENCODER_PRESETS: dict[str, Callable[[str, int], Settings]] = {
    "quick": _quick_autoencoder,
    "paper": _paper_autoencoder,
}
