"""E2Style (Wei et al., 2022)."""

from latentia.families.encoders import register_encoder
from latentia.families.encoders.e2style.config import E2StyleConfig
from latentia.families.encoders.e2style.importer import IMPORTER
from latentia.families.encoders.e2style.model import E2Style
from latentia.families.encoders.e2style.recipe import E2StyleRecipe

register_encoder("e2style", E2StyleConfig, E2Style, E2StyleRecipe, IMPORTER)
