"""How this package's classes stand in for gensim's, and what they read and keep on its objects. Private."""

import sys

# A program may block torch with a None in sys.modules, which SciPy trips over while it is being imported.
_blocked = {"torch": sys.modules.pop("torch")} if sys.modules.get("torch", True) is None else {}
try:
    import gensim  # noqa: F401
finally:
    sys.modules.update(_blocked)
