import os

import gensim
from helpers import ACROSS, make

from gensim_torchwild.corpus import files
from gensim_torchwild.engine.distributed import agreement

read, count_range = [], files.count_range
files.count_range = lambda part, keep: read.append(part) or count_range(part, keep)
expected = make("dm", library=gensim.models)
expected.build_vocab(corpus_file="texts")


def share_read(model):
    assert model.wv.index_to_key == expected.wv.index_to_key and len(model.dv) == len(expected.dv)
    assert model.wv.expandos["count"].tolist() == expected.wv.expandos["count"].tolist()
    size, parts = os.path.getsize("texts"), read.copy()
    read.clear()
    return sum((part.stop or size) - part.start for part in parts) / size


def built():
    model = make("dm", backend=ACROSS)
    model.build_vocab(corpus_file="texts")
    return model


assert 0.4 < share_read(built()) < 0.6
assert 0.4 < share_read(make("dm", corpus_file="texts", epochs=1, backend=ACROSS)) < 0.6
if os.environ["RANK"] == "0":
    agreement._ROLL_CALL_SECONDS = 0.1
    assert share_read(built()) > 0.99
