"""StyleFeatureEditor (Bobkov et al., 2024)."""

from latentia.families.encoders import register_encoder
from latentia.families.encoders.sfe.config import SfeConfig
from latentia.families.encoders.sfe.importer import IMPORTER
from latentia.families.encoders.sfe.model import Sfe
from latentia.families.encoders.sfe.recipe import SfeRecipe

register_encoder("sfe", SfeConfig, Sfe, SfeRecipe, IMPORTER)
