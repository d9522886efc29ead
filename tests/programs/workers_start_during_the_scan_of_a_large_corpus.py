from helpers import built, lee, tagged, trains_in_workers, workers_of

from gensim_torchwild import Torchwild

documents = tagged(lee())
built("dbow", documents, workers=2, epochs=5)
built("dbow", documents, workers=1, epochs=10**6)
built("dbow", documents, workers=2, epochs=10**6, backend=Torchwild(processes="never"))
built("dbow", documents, workers=2, epochs=10**6, backend="gensim")
assert not workers_of()
for _ in range(2):
    built("dbow", documents, workers=2, epochs=10**6)
early = sorted(worker.pid for worker in workers_of())
assert trains_in_workers() == early
