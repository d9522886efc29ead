import sys

from helpers import Hook, lee, make, tagged, workers_of


def stop(model):
    raise SystemExit(len(workers_of()) != 2)


make("dbow", tagged(lee()), epochs=40, workers=2)
assert "torch" not in sys.modules and not workers_of()
make("dbow", tagged(lee()), epochs=10**6, workers=2, callbacks=[Hook(on_epoch_end=stop)])
