"""StyleGAN2 (Karras et al., 2020): the generator that every encoder inverts."""

from latentia.core.codec import Decoder
from latentia.families.registry import Family, Importer, register
from latentia.families.stylegan2.adversarial import AdversarialRecipe
from latentia.families.stylegan2.config import GeneratorRun, Guided, Projected, StyleGanConfig
from latentia.families.stylegan2.guided import GuidedRecipe
from latentia.families.stylegan2.importer import holds_generator, read_generator
from latentia.families.stylegan2.model import StyleGAN2, generator_of
from latentia.families.stylegan2.presets import generator_run
from latentia.families.stylegan2.projected import ProjectedRecipe
from latentia.families.stylegan2.recipe import GeneratorRecipe


def _recipe(run: GeneratorRun, base: Decoder | None, grey: bool) -> GeneratorRecipe:
    method = run.method
    recipe: GeneratorRecipe
    if isinstance(method, Projected):
        recipe = ProjectedRecipe(run, method)
    elif isinstance(method, Guided):
        recipe = GuidedRecipe(run, method, run.generator.size)
    else:
        recipe = AdversarialRecipe(run, method)
    if base:
        recipe.start_from(generator_of(base))
    return recipe


_IMPORTER = Importer(holds_generator, lambda files: read_generator(files[0]))
register(
    Family(
        "stylegan2",
        StyleGanConfig,
        StyleGAN2,
        GeneratorRun,
        generator_run,
        _recipe,
        starts_from_model=True,
        importer=_IMPORTER,
    )
)
