"""In a split run, rank 0 is slower than the timeout: in its solo start, and then in a callback."""

import datetime
import os
import time
import zlib

import torch
from helpers import ACROSS, Hook, lee, make, split_however_short

from gensim_torchwild.engine.distributed import ranks
from gensim_torchwild.kernels.compiled.kernel import CompiledKernel


def slow_train(kernel, job, train=CompiledKernel.train):
    time.sleep(pauses.pop() if pauses else 0)
    return train(kernel, job)


torch.distributed.init_process_group("gloo")
split_however_short()
make("skipgram", lee() * 3, backend=ACROSS)  # so that both have loaded all their code
ranks.TIMEOUT, ranks._HEARTBEAT = datetime.timedelta(seconds=3), 0.1
is_slow = os.environ["RANK"] == "0"
pauses, CompiledKernel.train = [5] if is_slow else [], slow_train
model = make(
    "skipgram", lee() * 3, backend=ACROSS, callbacks=[Hook(on_train_begin=lambda model: time.sleep(4 * is_slow))]
)
print(zlib.crc32(model.wv.vectors))
