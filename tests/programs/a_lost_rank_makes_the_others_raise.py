import os
import sys
import time

from helpers import Hook, lee, make, split_however_short, workers_of

from gensim_torchwild import Torchwild, WorkerError

if sys.argv[2] == "split":
    split_however_short()
rank = int(os.environ["RANK"])


def second_epoch(model):
    if len(model.history) == 1:
        print("training", flush=True)
        if rank == 1 and sys.argv[1] != "killed":
            raise ZeroDivisionError


try:
    backend = Torchwild(distributed=True, processes="always")
    make("skipgram", lee() * 3, epochs=500, backend=backend, callbacks=[Hook(on_epoch_end=second_epoch)])
except ZeroDivisionError:
    time.sleep(100)
except WorkerError as error:
    print(error, workers_of())
