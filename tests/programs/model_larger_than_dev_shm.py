from helpers import ALWAYS, lee, make, workers_of

model = make("cbow", lee(), vector_size=6000, epochs=1, workers=2, backend=ALWAYS)
assert model.syn1neg.nbytes > 9e7 and model.syn1neg.any() and workers_of()
