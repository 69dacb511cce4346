"""The AE and the VAE, whose latent is one vector."""

from functools import partial

from latentia.families.autoencoder.config import VectorConfig, VectorRun
from latentia.families.autoencoder.model import VectorAutoencoder
from latentia.families.autoencoder.presets import vector_run
from latentia.families.autoencoder.recipe import VectorRecipe
from latentia.families.registry import Family, register

for kind in ("ae", "vae"):
    register(
        Family(
            kind,
            VectorConfig,
            VectorAutoencoder,
            VectorRun,
            partial(vector_run, kind),
            VectorRecipe,
        )
    )
