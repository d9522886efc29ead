import gensim
import pytest
from hypothesis import settings

import gensim_torchwild

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def patched():
    gensim_torchwild.patch()
    yield
    gensim_torchwild.unpatch()


@pytest.fixture(params=["subclass", "patch"])
def library(request):
    """Where the classes come from: this package, or gensim under the patch."""
    if request.param == "patch":
        request.getfixturevalue("patched")
    return gensim.models if request.param == "patch" else gensim_torchwild
