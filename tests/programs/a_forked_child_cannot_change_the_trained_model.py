import os

from helpers import ALWAYS, lee, make

model = make("cbow", lee(20), backend=ALWAYS)
if not (child := os.fork()):
    model.wv.vectors[:] = 0
    os._exit(0)
os.waitpid(child, 0)
assert model.wv.vectors.any()
