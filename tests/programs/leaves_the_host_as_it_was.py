import faulthandler
import os
import resource
import signal
import sys

from helpers import ALWAYS, Hook, lee, make, workers_of


def warn_the_whole_job(model):
    for process in (*(worker.pid for worker in workers_of()), os.getpid()):
        os.kill(process, signal.SIGUSR2)


signal.signal(signal.SIGUSR1, lambda *_: print("python's"))
faulthandler.register(signal.SIGUSR1, chain=True)
faulthandler.register(signal.SIGUSR2)
make("cbow", lee(), workers=2, backend=ALWAYS, callbacks=[Hook(on_epoch_begin=warn_the_whole_job)])
print("afterwards", file=sys.stderr, flush=True)
os.kill(os.getpid(), signal.SIGUSR1)
resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))
assert make("cbow", lee(), workers=2, backend=ALWAYS).syn1neg.any()
