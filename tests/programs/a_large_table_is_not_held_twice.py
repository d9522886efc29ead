import psutil
from gensim.models.doc2vec import TaggedDocument
from helpers import ALWAYS, Hook, built, lee, make, tagged, train

me, corpus, during = psutil.Process(), [TaggedDocument(lee()[0], [999_999])], []
make("dbow", tagged(lee(5)), backend=ALWAYS)
model = built("dbow", corpus, vector_size=100, backend=ALWAYS)
last, _ = model.dv.vectors[-2].copy(), model.dv.vectors.sum()  # so that all its pages count already
before, peak = me.memory_full_info().pss, []
train(model, corpus, callbacks=[Hook(on_epoch_end=lambda _: peak.append(me.memory_full_info().pss))])
assert max(*peak, me.memory_full_info().pss) - before < 0.25 * model.dv.vectors.nbytes, (before, peak)
assert (model.dv.vectors[-2] == last).all() and model.dv.vectors.any(axis=1).all()
