import os
import sys

from helpers import ACROSS, Hook, lee, make, split_however_short, tagged

from gensim_torchwild import Checkpoint, Doc2Vec

split_however_short()
rank = int(os.environ["RANK"])

if os.path.exists("model0"):
    model = Doc2Vec.load("model0")
    model.backend = ACROSS
    model.resume(tagged(lee()))
    print([epoch["raw_words"] == model.corpus_total_words for epoch in model.history], model.syn1neg.sum())
else:
    leave = Hook(on_epoch_begin=lambda model: len(model.history) == 2 and sys.exit())
    make("dbow", tagged(lee()), epochs=4, backend=ACROSS, callbacks=[Checkpoint(f"model{rank}"), leave])
