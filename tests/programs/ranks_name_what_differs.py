import os

from helpers import ACROSS, Hook, built, joined, lee, make, split_however_short, train

split_however_short()
rank = int(os.environ["RANK"])


def shifted(model):
    model.wv.vectors[0] += rank


def on(corpus):
    train(built("skipgram", lee(), backend=ACROSS), corpus)


walks = [text[:40] for text in lee()][:: 1 - 2 * rank]
with open(f"walks{rank}", "wb") as file:
    file.write(joined(walks * 9))
for attempt in (
    lambda: make("skipgram", lee(9 + rank), backend=ACROSS),
    lambda: make("skipgram", lee(9), window=3 + rank, backend=ACROSS),
    lambda: make("skipgram", lee(9), backend=ACROSS, callbacks=[Hook(on_train_begin=shifted)]),
    lambda: on(lee() * (1 + 3 * rank)),
    lambda: on(walks),
    lambda: make("skipgram", corpus_file=f"walks{rank}", backend=ACROSS),
):
    try:
        attempt()
    except ValueError as error:
        print(error)
