"""The only layer that knows gensim. Private."""

# First, because under the runner this import patches gensim, which needs the modules of this package whole.
import gensim  # noqa: F401
