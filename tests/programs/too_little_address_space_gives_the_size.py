import resource

import psutil
from helpers import ALWAYS, built, lee, train, trains_in_workers

trains_in_workers()
model = built("cbow", lee(), vector_size=9000, backend=ALWAYS)
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 200_000_000, -1))
try:
    train(model, lee())
except MemoryError as error:
    print(error)
assert model.wv.vectors.any(axis=1).all()
