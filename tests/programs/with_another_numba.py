"""Takes a class of numba's, and the name of a method that it is to lack."""

import pkgutil
import sys

kind, name = pkgutil.resolve_name(sys.argv[1]), sys.argv[2]
for owner in kind.__mro__:
    if name in vars(owner):
        delattr(owner, name)

import gensim_torchwild.native.jit  # noqa: E402, F401
