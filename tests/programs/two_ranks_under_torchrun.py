import os
import zlib

from helpers import Hook, make, split_however_short, weights

from gensim_torchwild import Torchwild

split_however_short()
rank = int(os.environ["RANK"])


sums = []
note = Hook(on_epoch_end=lambda model: sums.append([zlib.crc32(table) for table in weights(model).values()]))
backend = Torchwild(distributed=True, processes="always")
mapped = {"dv_mapfile": "vectors"} if rank else {}
model = make("dbow", corpus_file="texts", epochs=4, compute_loss=True, backend=backend, callbacks=[note], **mapped)
model.comment = sums
model.save(f"model{rank}")
