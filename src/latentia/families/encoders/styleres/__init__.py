"""StyleRes (Pehlivan et al., 2023)."""

from latentia.families.encoders import register_encoder
from latentia.families.encoders.styleres.config import StyleResConfig
from latentia.families.encoders.styleres.importer import IMPORTER
from latentia.families.encoders.styleres.model import StyleRes
from latentia.families.encoders.styleres.recipe import StyleResRecipe

register_encoder("styleres", StyleResConfig, StyleRes, StyleResRecipe, IMPORTER)
