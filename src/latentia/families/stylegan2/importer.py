"""Published generators and discriminators, in any of their layouts."""

from collections.abc import Mapping
from pathlib import Path

from latentia.families.registry import File
from latentia.families.stylegan2 import nvidia, rosinality, tensorflow
from latentia.families.stylegan2.discriminator import Discriminator
from latentia.families.stylegan2.model import StyleGAN2
from latentia.io.foreign.rename import LayoutError, naming_files
from latentia.io.foreign.unpickle import as_mapping, is_tensorflow_network, read_foreign


def import_discriminator(path: Path) -> Discriminator:
    """The discriminator in one of NVIDIA's pickles."""
    content = read_foreign(path)
    with naming_files([path]):
        network = as_mapping(content).get("D")
        if not isinstance(network, Mapping):
            raise LayoutError("it is not one of NVIDIA's pickles, with a discriminator")
        if is_tensorflow_network(network):
            return tensorflow.discriminator(network)
        return nvidia.pickled_discriminator(network)


def holds_generator(file: File) -> bool:
    named = file.get("G_ema", file.get("G")) or "g_ema" in file or "input.input" in file
    return bool(named) or nvidia.is_generator(file)


def read_generator(file: File, clamp: float | None = nvidia.USUAL_CLAMP) -> StyleGAN2:
    if stored := file.get("G_ema", file.get("G")):
        if is_tensorflow_network(stored):
            return tensorflow.generator(stored)
        return nvidia.any_generator(stored, clamp)
    if nvidia.is_generator(file):
        return nvidia.generator(file, clamp)
    return rosinality.generator(file.get("g_ema", file), file.get("latent_avg"))
