"""FSE, the feature-style encoder (Yao et al., 2022)."""

from latentia.families.encoders import register_encoder
from latentia.families.encoders.fse.config import FseConfig
from latentia.families.encoders.fse.importer import IMPORTER
from latentia.families.encoders.fse.model import Fse
from latentia.families.encoders.fse.recipe import FseRecipe

register_encoder("fse", FseConfig, Fse, FseRecipe, IMPORTER)
