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
