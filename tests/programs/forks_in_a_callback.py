"""A child forked after the first epoch keeps that epoch's weights, and nothing that it does reaches its parent."""

import os
import sys

from helpers import ALWAYS, Hook, assert_same, lee, make, tagged, train, weights


def fork(model):
    if not children:
        snapshot = weights(model)
        if not (pid := os.fork()):
            os.close(finished[1])
            os.read(finished[0], 1)
            assert_same(model, snapshot)
            train(model, corpus)
            sys.exit(0)
        children.append(pid)


corpus, children, finished = tagged(lee()), [], os.pipe()
model = make("dm", corpus, vector_size=1500, epochs=3, backend=ALWAYS, callbacks=[Hook(on_epoch_end=fork)])
os.close(finished[1])
assert os.waitpid(children[0], 0)[1] == 0
assert_same(model, make("dm", corpus, vector_size=1500, epochs=3))
