"""A tiny run of every kind."""

from uuid import uuid4

from support import fill, tiny_first_stage, tiny_model

from latentia import save_model

STAGE = "{widths = [8, 8], blocks = 1, groups = 2}"
TINY = "[generator]\nwidths = [16, 16, 8]\nlatent_size = 12\n"
# Given in full, so that it is the same at every length.
DECAY = "decay = {warm_up = 0, start = 2, end = 12}"
KINDS = {
    "guided": ("stylegan2", TINY + "[method]\ncritics_start = 2"),
    "adversarial": (
        "stylegan2",
        f"preset = 'small'\n{TINY}[method]\nr1_every = 2\naugment_target = 0\naugment_images = 40",
    ),
    "fse": ("encoder", "detail_ramp = 5"),
    "sharp": ("encoder", "preset = 'sharp'"),
    "e4e": ("encoder", "preset = 'quick-e4e'\nrows_start = 2\nrows_every = 2"),
    "fine-tuned": ("encoder", "fine_tune = true\nregulariser = {kind = 'gaussian', window = 12}"),
    "edits": ("encoder", "fine_tune = true\nmanipulation.kind = 'ours'"),
    "the paper's edits": ("encoder", "manipulation = {kind = 'paper', warm_up = 3}"),
    "ae with edits": ("ae", "adversarial_start = 2\nmanipulation = {kind = 'paper', warm_up = 3}"),
    "ae": ("ae", "preset = 'quick'\nregulariser.window = 12"),
    "vae": ("vae", "regulariser.kind = 'sigreg'"),
    "vqvae2": ("vqvae2", "prior_start = 3"),
    "two stages": ("vqvae2", "prior_start = 3\ntwo_stages = true"),
    "kl": ("kl", f"adversarial_start = 2\ncritic_widths = [8, 8]\nfirst_stage = {STAGE}"),
    "diffusion": ("diffusion", f"denoiser = {STAGE}"),
    "two encoders": ("encoder", "preset = 'quick-hyperinverter'\nstage_steps = 2"),
}


def arguments(kind, folder, out, steps, extra=""):
    """Those of the command that trains on `folder`/data, with its files beside that."""
    command, settings = KINDS[kind]
    (config := folder / f"{uuid4()}.toml").write_text(f"{DECAY}\n{settings}\n{extra}")
    base = {"encoder": "tiny", "diffusion": "first"}.get(command)
    model = ["--model", folder / f"{base}.safetensors"] if base else []
    flags = ["--size", 16, "--steps", steps, "--batch-size", 4, "--config", config]
    return ["train", command, folder / "data", "--out", folder / out, *flags, *model]


def lay_out(folder):
    fill(folder / "data", 12, size=(24, 20))
    save_model(tiny_model(), folder / "tiny.safetensors")
    save_model(tiny_first_stage(), folder / "first.safetensors")


def weights(folder):
    return (folder / "model.safetensors").read_bytes()
