"""HFGI, high-fidelity GAN inversion (Wang et al., 2022)."""

from latentia.families.encoders import register_encoder
from latentia.families.encoders.hfgi.config import HfgiConfig
from latentia.families.encoders.hfgi.importer import IMPORTER
from latentia.families.encoders.hfgi.model import Hfgi
from latentia.families.encoders.hfgi.recipe import HfgiRecipe

register_encoder("hfgi", HfgiConfig, Hfgi, HfgiRecipe, IMPORTER)
