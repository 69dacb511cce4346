import pytest

import latentia
from latentia.faces.finder import FaceFinder
from latentia.io.images.read import read_photo
from latentia.io.images.sources import find_images


@pytest.fixture(scope="session")
def find(detector_weights):
    return FaceFinder()


@pytest.fixture(scope="session")
def bundled():
    return latentia.load()


@pytest.fixture(scope="session")
def aligned(shared):
    """The first pictures of a set of aligned faces."""

    def first(name, count):
        sources = find_images([shared / "data" / f"{name}.zip"])[:count]
        return [read_photo(source).image for source in sources]

    return first
