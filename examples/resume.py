"""A long run that survives being stopped: `train()` carries on from the last checkpoint, if there is one."""

import os

from gensim.models.callbacks import CallbackAny2Vec
from gensim.test.utils import datapath

from gensim_torchwild import Checkpoint, Word2Vec

CORPUS, PATH = datapath("head500.noblanks.cor"), "run.model"


def train(*more_callbacks):
    callbacks = [Checkpoint(PATH, every=4), *more_callbacks]
    if not os.path.exists(PATH):
        return Word2Vec(corpus_file=CORPUS, epochs=20, callbacks=callbacks)
    model = Word2Vec.load(PATH)
    print(f"resuming after epoch {len(model.history)}")
    model.resume(corpus_file=CORPUS, callbacks=callbacks)
    return model


class PowerCut(CallbackAny2Vec):
    def on_epoch_end(self, model):
        if len(model.history) == 14:
            raise KeyboardInterrupt


try:
    train(PowerCut())
except KeyboardInterrupt:
    print("stopped in epoch 14")
print(train().wv.most_similar("war", topn=3))
os.remove(PATH)
