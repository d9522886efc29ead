import datetime
import logging
import os
import zlib

import torch
from helpers import ACROSS, Counted, Hook, assert_same, lee, make, tagged, weights

from gensim_torchwild.engine.distributed import ranks

torch.distributed.init_process_group("gloo")
make("dbow", tagged(lee(9)), backend=ACROSS)  # so that both have loaded all their code
ranks.TIMEOUT, ranks._HEARTBEAT = datetime.timedelta(seconds=3), 0.1
torch.distributed.distributed_c10d._unpickler = None
logging.basicConfig(level=logging.INFO, filename=f"log{os.environ['RANK']}")
sums, settings = [], {"alpha": 0.1, "sample": 0, "compute_loss": True}
slow = Counted(tagged(lee(200)))


def note(model):
    sums.append([zlib.crc32(table) for table in weights(model).values()])
    slow.pause = 0.02  # the second epoch outlasts the timeout


model = make("dbow", slow, backend=ACROSS, callbacks=[Hook(on_epoch_end=note)], **settings)
alone = make("dbow", slow.texts, **settings)
assert_same(model, alone)
assert [epoch["loss"] for epoch in model.history] == [epoch["loss"] for epoch in alone.history]
print(sums)
