import os

from helpers import ACROSS, Hook, built, lee, make, train

rank = int(os.environ["RANK"])


def shifted(model):
    model.wv.vectors[0] += rank


def on(corpus):
    train(built("cbow", lee(), backend=ACROSS), corpus)


for attempt in (
    lambda: make("cbow", lee(9 + rank), backend=ACROSS),
    lambda: make("cbow", lee(9), window=3 + rank, backend=ACROSS),
    lambda: make("cbow", lee(9), backend=ACROSS, callbacks=[Hook(on_train_begin=shifted)]),
    lambda: on(lee() * (1 + 3 * rank)),
):
    try:
        attempt()
    except ValueError as error:
        print(error)
