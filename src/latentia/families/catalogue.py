"""The published models that `--model` knows by name, and the directions that come with them.

docs/catalogue.md says where each address and checksum is documented.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import EllipsisType

from latentia.core.config import Card
from latentia.io.download import HubFile, Remote


@dataclass(frozen=True)
class Direction:
    """A published direction.

    Attributes:
        reach: The furthest that its publishers go, in lengths of the stored vector or, for a
            component, in deviations. A negative one turns the direction round to suit its name.
        component: Which of GANSpace's it is.
    """

    file: Remote
    reach: float
    component: int | None = None
    rows: slice | EllipsisType = ...


@dataclass(frozen=True)
class Entry:
    """A model's files, in the order that its importer takes them."""

    card: Card
    files: tuple[Remote | HubFile, ...]
    directions: Mapping[str, Direction] = field(default_factory=dict)

    @property
    def downloads(self) -> list[Remote | HubFile]:
        """The small ones come first, so that a lost address costs no long transfer."""
        return [*dict.fromkeys([*(x.file for x in self.directions.values()), *self.files])]


_GITHUB = "https://raw.githubusercontent.com"
_E4E = f"{_GITHUB}/omertov/encoder4editing/99ea50578695d2e8a1cf7259d8ee89b23eea942b/editings"
_SFE = (
    f"{_GITHUB}/ControlGenAI/StyleFeatureEditor/00996c309ba5f04eec9ad7456f521e1501f7cc67/editings"
)
_SFE_HUB = "AIRI-Institute/StyleFeatureEditor"
_NON_COMMERCIAL = "NVIDIA Source Code License, non-commercial"
_FSE_TERMS = "directions from FSE: InterDigital, research only"


def _file(url: str, size: int, sha256: str) -> Remote:
    return Remote(url.rpartition("/")[2], (url,), size, sha256)


def _generator(data: str, size: int, sha256: str) -> Remote:
    folder = "https://nvlabs-fi-cdn.nvidia.com/stylegan2/networks"
    return _file(f"{folder}/stylegan2-{data}-config-f.pkl", size, sha256)


_AGE = _file(
    f"{_E4E}/interfacegan_directions/age.pt",
    2_808,
    "50074516b1629707d89b5e43d6b8abd1792212fa3b961a87a11323d6a5222ae0",
)
_SMILE = _file(
    f"{_E4E}/interfacegan_directions/smile.pt",
    2_808,
    "817a7e732b59dee9eba862bec8bd7e8373568443bc9f9731a21cf9b0356f0653",
)
_POSE = _file(
    f"{_E4E}/interfacegan_directions/pose.pt",
    37_624,
    "736e0eacc8488fa0b020a2e7bd256b957284c364191dfea693705e5d06d43e7d",
)
_FFHQ_PCA = _file(
    f"{_E4E}/ganspace_pca/ffhq_pca.pt",
    167_562,
    "4d7f9df1c96180d9026b9cb8d04753579fbf385f321a9d0e263641601c5e5d36",
)
_CARS_PCA = _file(
    f"{_E4E}/ganspace_pca/cars_pca.pt",
    167_562,
    "a5c3bae61ecd85de077fbbf103f5f30cf4b7676fe23a8508166eaf2ce73c8392",
)
_GLASSES = _file(
    f"{_SFE}/bound/Eyeglasses_boundary.npy",
    36_992,
    "227c8edae45f8cf06a0578e8422ef2dc59de6fb741d55280746a63fd40d2936c",
)
_MAKEUP = _file(
    f"{_SFE}/bound/Heavy_Makeup_boundary.npy",
    36_992,
    "dbd6336240825cf1a8077c5e40bde544ebd6b7c300ee76e28991e8e2d892030d",
)
_FSE_SMILE = _file(
    f"{_SFE}/bound/Smiling_boundary.npy",
    36_992,
    "5782190b00340d58f8418885dc9ad9ab53462874d7a9a1b91241e76099c9fc22",
)
_E4E_FFHQ = Remote(
    "e4e_ffhq_encode.pt",
    (
        # `confirm` passes the page that says that the file is too large to scan.
        "https://drive.usercontent.google.com/download"
        "?id=1cUv_reLE6k3604or78EranS7XzuVMWeO&export=download&confirm=t",
        f"https://huggingface.co/{_SFE_HUB}/resolve/main/pretrained_models/e4e_ffhq_encode.pt",
    ),
    1_201_649_680,
    "2ace1d9a8c05c10a399bcd500b8dda118f759ff1aac89dbdab7435f2136a0999",
)

# The longer side of each range in StyleFeatureEditor's available_directions.txt. Its program
# halves the strengths of the first three.
_FACES = {
    "smile": Direction(_SMILE, 2.5),
    "age": Direction(_AGE, 5),
    "pose": Direction(_POSE, 3.5),
    "glasses": Direction(_GLASSES, 30),
    "makeup": Direction(_MAKEUP, 15),
    "smile_fse": Direction(_FSE_SMILE, 10),
    "open_eyes": Direction(_FFHQ_PCA, -45, 54, slice(7, 8)),
    "beard": Direction(_FFHQ_PCA, -30, 58, slice(7, 9)),
    "lipstick": Direction(_FFHQ_PCA, 30, 34, slice(10, 11)),
    "round_face": Direction(_FFHQ_PCA, 20, 37, slice(0, 5)),
    "long_nose": Direction(_FFHQ_PCA, -30, 51, slice(4, 5)),
    "thick_brows": Direction(_FFHQ_PCA, -20, 37, slice(8, 9)),
    "sad": Direction(_FFHQ_PCA, 10, 36, slice(4, 7)),
}
# The strengths in its editings/latent_editor.py.
_CARS = {
    "pose": Direction(_CARS_PCA, 2, 0, slice(0, 5)),
    "cube": Direction(_CARS_PCA, 25, 16, slice(3, 6)),
    "colour": Direction(_CARS_PCA, -8, 22, slice(9, 11)),
    "grass": Direction(_CARS_PCA, -18, 41, slice(9, 11)),
}


def _faces(description: str, credit: str, *files: Remote | HubFile) -> Entry:
    card = Card(
        description=description,
        licence=f"{_NON_COMMERCIAL}; {_FSE_TERMS}; the rest MIT",
        credit=f"{credit}StyleGAN2 and FFHQ: Karras et al. Directions: as published with e4e, "
        "FSE and StyleFeatureEditor.",
        faces=True,
    )
    return Entry(card, files, _FACES)


def _lsun(
    data: str, pixels: int, mebibytes: float, sha256: str, directions: Mapping[str, Direction] = {}
) -> Entry:
    card = Card(
        description=f"NVIDIA's StyleGAN2 for LSUN {data.title()}, {pixels} px, without an encoder.",
        licence=_NON_COMMERCIAL,
        credit="StyleGAN2: Karras et al., 2020.",
    )
    return Entry(card, (_generator(data, round(mebibytes * 2**20), sha256),), directions)


CATALOGUE = {
    "e4e-ffhq": _faces("e4e for faces, 1024 px.", "e4e: Tov et al., 2021. ", _E4E_FFHQ),
    "sfe-ffhq": _faces(
        "StyleFeatureEditor for faces, 1024 px, which keeps a photo's detail.",
        "StyleFeatureEditor: Bobkov et al., 2024. e4e: Tov et al., 2021. ",
        HubFile(_SFE_HUB, "pretrained_models/sfe_editor_light.pt"),
        _E4E_FFHQ,
    ),
    "stylegan2-ffhq": _faces(
        "NVIDIA's StyleGAN2 for faces, 1024 px, without an encoder.",
        "",
        _generator(
            "ffhq", 381_673_535, "adf127ea7bb8a7788c8bdeda3c9937f7310b669b09ecf799ca53a631ff46948d"
        ),
    ),
    "stylegan2-car": _lsun(
        "car", 512, 347.2, "e1618eee2b3ce87c4a3849442f7850ef12a478556bff035c8e09ee7e23b3794c", _CARS
    ),
    "stylegan2-cat": _lsun(
        "cat", 256, 340.9, "08940fd616cfaf6bc7b0286b5d1a0b3f70febb26e136d64716c8d3f5e9bd3883"
    ),
    "stylegan2-church": _lsun(
        "church", 256, 340.9, "4090c5f83b44b83475c84864188aa39a0fb72694492302b7e6af36aad0d18104"
    ),
    "stylegan2-horse": _lsun(
        "horse", 256, 340.9, "cbc73372c7d82d095913ca8b4b9f170560777175bd7c3b8a75dd55d70807f32b"
    ),
}
