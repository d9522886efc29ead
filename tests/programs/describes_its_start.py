import importlib
import os
import pickle
import sys


def here():
    pass


print(os.path.abspath(sys.argv[0]) if os.path.isdir(sys.argv[0]) else sys.argv[0], sys.argv[1:], sys.path[0])
print(__name__, __file__, __package__, __spec__ and __spec__.name, "numpy" in sys.modules)
assert pickle.loads(pickle.dumps(here)) is here
importlib.import_module("sibling")
model = importlib.import_module("gensim.models").Word2Vec([["a", "b"] * 9])
print(hasattr(model, "history"), file=sys.stderr)
sys.exit(7)
