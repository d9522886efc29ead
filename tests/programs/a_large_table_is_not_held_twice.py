from pathlib import Path

import psutil
from gensim.models.doc2vec import TaggedDocument
from helpers import ALWAYS, built, lee, make, tagged, train

me, corpus, during = psutil.Process(), [TaggedDocument(lee()[0], [999_999])], []
make("dbow", tagged(lee(5)), backend=ALWAYS)
model = built("dbow", corpus, vector_size=100, backend=ALWAYS)
last = model.dv.vectors[-2].copy()
before = me.memory_info().rss
with open("/proc/self/clear_refs", "w") as file:
    file.write("5")
train(model, corpus)
peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
assert peak - before < 0.25 * model.dv.vectors.nbytes, (before, peak)
assert (model.dv.vectors[-2] == last).all() and model.dv.vectors.any(axis=1).all()
