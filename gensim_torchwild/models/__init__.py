"""The only layer that knows gensim. Private."""

import sys

# A program may block torch with a None in sys.modules, which SciPy trips over while it is being imported.
_blocked = {"torch": sys.modules.pop("torch")} if sys.modules.get("torch", True) is None else {}
try:
    # First, because under the runner this import patches gensim, which needs the modules of this package whole.
    import gensim  # noqa: F401
finally:
    sys.modules.update(_blocked)

# A file may hold any of gensim's classes, so all of ours must be known to `disguise`.
from . import fasttext, phrases  # noqa: E402, F401
