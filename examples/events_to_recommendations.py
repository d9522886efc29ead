"""From a table with one event a row, to baskets, to recommendations. The last three days are held out."""

import shop

from gensim_torchwild import Word2Vec

events = shop.events()
later = events["day"].isin(sorted(events["day"].unique())[-3:])
known, held_out = shop.baskets_of(events[~later]), shop.baskets_of(events[later])

model = Word2Vec(known, sg=1, vector_size=64, epochs=10, workers=-1)

in_stock = model.wv.index_to_key[::2]
recommended, _ = model.predict_output_batch(held_out[:3], topn=5, among=in_stock)
for basket, items in zip(held_out, recommended.tolist(), strict=False):
    print(basket, "->", items)
print(shop.report(model, held_out))
