"""`Word2Vec`, `Doc2Vec` and `FastText`: the vocabulary, the epochs, inference and callbacks. Private."""

import sys

# First, because under the runner importing gensim patches it, which needs the modules of this package whole.
from .. import bridge, vectors  # noqa: F401

# A file may hold any of gensim's classes, so all of ours must be known to `disguise`.
from ..phrases import classes as _phrases  # noqa: F401
from . import fasttext  # noqa: F401

# Pickles of version 0.3 name FastText's vectors by this path.
sys.modules[f"{__name__}.vectors"] = vectors
sys.modules[f"{__name__}.vectors.classes"] = sys.modules[f"{vectors.__name__}.classes"]
