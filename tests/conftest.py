import io
import os
import shutil
import zipfile
from pathlib import Path

import pytest
from PIL import Image
from support import tiny_model

from latentia import save_model
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images


@pytest.fixture(scope="session")
def shared():
    """The folder of data and recorded outputs beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def detector_weights(shared, tmp_path_factory):
    home = tmp_path_factory.mktemp("torch") / "home"
    shutil.copytree(shared / "models", home)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TORCH_HOME", str(home))
        yield


@pytest.fixture(scope="session")
def portraits(shared):
    with zipfile.ZipFile(shared / "data" / "portraits.zip") as archive:
        return [Image.open(io.BytesIO(archive.read(n))).convert("RGB") for n in archive.namelist()]


@pytest.fixture(scope="session")
def faces(shared):
    sources = find_images([shared / "data" / "ffhq64_test.zip"])
    return ImageSet(sources, 64, pytest.fail).batch(range(500))


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr("latentia.metrics.statistics.user_cache_path", lambda name: folder)


@pytest.fixture
def model_file(tmp_path):
    path = tmp_path / "tiny.safetensors"
    save_model(tiny_model(), path)
    return path
