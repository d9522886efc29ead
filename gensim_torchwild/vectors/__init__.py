"""`KeyedVectors`: keys, edits, neighbours and predictions. Private."""

# First, because under the runner importing gensim patches it, which needs the modules of this package whole.
from .. import bridge  # noqa: F401
