"""VQ-VAE-2 (Razavi et al., 2019)."""

from latentia.families.registry import Family, register
from latentia.families.vqvae2.config import QuantisedConfig, QuantisedRun, quantised_run
from latentia.families.vqvae2.model import VqVae2
from latentia.families.vqvae2.recipe import QuantisedRecipe

register(Family("vqvae2", QuantisedConfig, VqVae2, QuantisedRun, quantised_run, QuantisedRecipe))
