import sys
import zlib

from helpers import ACROSS, lee, split_however_short

from gensim_torchwild import FastText

split_however_short()
settings = {
    "sg": int(sys.argv[1]),
    "vector_size": 20,
    "bucket": 20_000,
    "workers": 1,
    "epochs": 3,
    "compute_loss": True,
}
model, alone = (FastText(lee() * 3, backend=backend, **settings) for backend in (ACROSS, "torchwild"))
assert abs(model.history[-1]["loss"] / alone.history[-1]["loss"] - 1) < 0.05, (model.history, alone.history)
print(zlib.crc32(model.wv.vectors), zlib.crc32(model.wv.vectors_ngrams))
