"""Each night: count the recent baskets anew, start from last night's model, and train a little.

New items enter and old ones leave, and vectors stay comparable from day to day. Each model is scored on the next day.
Each item's best predictions are exported, so that a server needs no model: it adds up the lists of a basket's items.
"""

import pandas as pd
import shop

from gensim_torchwild import Word2Vec

SETTINGS = {"sg": 1, "vector_size": 64, "workers": -1}
events = shop.events()
days = sorted(events["day"].unique())


def recent(night):
    return shop.baskets_of(events[events["day"].isin(days[:night][-180:])])


Word2Vec(recent(-6), epochs=10, **SETTINGS).save("items.model")

for night in range(-5, 0):
    baskets, model = recent(night), Word2Vec(alpha=0.01, **SETTINGS)
    model.build_vocab(baskets)
    known = model.warm_start(Word2Vec.load("items.model"))
    model.train(baskets, total_examples=len(baskets), epochs=2)
    model.save("items.model")
    best, chances = model.predict_output_batch([[item] for item in model.wv.index_to_key], topn=100)
    lists = pd.DataFrame({"item": model.wv.index_to_key, "next": list(best), "chance": list(chances)})
    lists.explode(["next", "chance"]).to_csv("predictions.csv", index=False)
    next_day = shop.baskets_of(events[events["day"] == days[night]])
    print(f"{len(model.wv) - known} new items; {shop.report(model, next_day)}")
