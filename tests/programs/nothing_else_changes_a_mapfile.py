import os
import resource
from pathlib import Path

import pytest
from helpers import lee, make, tagged, train

documents = tagged(lee(40))
model = make("dbow", documents[:20], dv_mapfile="vectors")
before = Path("vectors").read_bytes()

if not (child := os.fork()):
    train(model, documents[:20])
    os._exit(model.dv.vectors.tobytes() in before)
assert os.waitpid(child, 0)[1] == 0 and Path("vectors").read_bytes() == before

resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 99, resource.RLIM_INFINITY))
with pytest.raises(OSError, match="no room"):
    model.build_vocab(documents[20:], update=True)
with pytest.raises(OSError, match="no room"):
    make("dbow", documents, dv_mapfile="more")
assert Path("vectors").read_bytes() == before and os.listdir() == ["vectors"]
