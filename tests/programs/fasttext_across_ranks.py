import sys
import zlib

from helpers import ACROSS, lee

from gensim_torchwild import FastText

settings = {
    "sg": int(sys.argv[1]),
    "vector_size": 20,
    "bucket": 20_000,
    "workers": 1,
    "epochs": 3,
    "compute_loss": True,
}
model, alone = (FastText(lee() * 3, backend=backend, **settings) for backend in (ACROSS, "torchwild"))
assert (model.wv.vectors == alone.wv.vectors).all()
print(zlib.crc32(model.wv.vectors), zlib.crc32(model.wv.vectors_ngrams))
