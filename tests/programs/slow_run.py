import time

from helpers import Hook, lee, make

make("cbow", lee(9), compute_loss=True, callbacks=[Hook(on_epoch_begin=lambda model: time.sleep(1.1))])
