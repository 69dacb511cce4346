"""HyperInverter (Dinh et al., 2022)."""

from latentia.families.encoders import register_encoder
from latentia.families.encoders.hyperinverter.config import HyperInverterConfig
from latentia.families.encoders.hyperinverter.importer import IMPORTER
from latentia.families.encoders.hyperinverter.model import HyperInverter
from latentia.families.encoders.hyperinverter.recipe import HyperInverterRecipe

register_encoder("hyperinverter", HyperInverterConfig, HyperInverter, HyperInverterRecipe, IMPORTER)
