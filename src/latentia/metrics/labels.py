"""What a reader calls each figure."""

import re

_NAMES = {
    **{name: name.upper() for name in ("mse", "psnr", "ssim", "lpips", "fid", "lec")},
    "ms_ssim": "MS-SSIM",
    "frechet": "Fréchet distance",
    "kernel": "kernel distance",
    "inception_score": "Inception score",
    "added_mse": "added MSE",
    "change_mse": "edit size in MSE",
    "change_lpips": "edit size in LPIPS",
    "recovered": "share of the edit recovered",
    "z": "kurtosis z",
    "greg": "GReg",
    "p_value": "p-value",
    "dino": "DINOv2",
    "training": "training images",
}
# A path before its metric, and the words for it. {0} is the metric.
_PARTS = {
    r"reconstruction": "reconstruction {0}",
    r"masked": "masked reconstruction {0}",
    r"round_trip": "round-trip {0}",
    r"round_trips\.(.+)": "round-trip {0} at {1}",
    r"editing\.(.+?)\.(-?\d+(?:\.\d+)?)": "{0} at {1}={2}",
    r"latent": "latent {0}",
    r"latent\.mardia\.(\d+)": "{0} on {1} axes",
    r"latent\.all_dimensions": "{0} on all axes",
    r"generation\.real": "sample {0}",
    r"generation\.nearest\.(\w+)": "{0} training image, by {1}",
    r"generation\.(\w+)": "sample {0} against {1}",
}
_NEAREST = {"median": "distance to the nearest", "closer": "share of samples close to a"}


def label(path: str) -> str:
    """Such as "round-trip MSE" for `round_trip.mse`. A name of the user's own stays as it is."""
    part, _, metric = path.rpartition(".")
    if part.endswith(".floor"):
        return "floor of " + label(f"{part.removesuffix('.floor')}.{metric}")
    for pattern, words in _PARTS.items():
        if match := re.fullmatch(pattern, part.removesuffix(".distribution")):
            ours = part.startswith("generation")
            names = [_name(x) if ours else x for x in match.groups()]
            nearest = _NEAREST.get(metric) if part.startswith("generation.nearest") else None
            return words.format(nearest or _name(metric), *names)
    return path


def _name(key: str) -> str:
    return _NAMES.get(key, key.replace("_", " "))
