"""From a table with one event a row, to baskets, to recommendations. The last three days are held out."""

import shop

from gensim_torchwild import Word2Vec

events = shop.events()
later = events["day"].isin(sorted(events["day"].unique())[-3:])
known, held_out = shop.baskets_of(events[~later]), shop.baskets_of(events[later])

model = Word2Vec(known, sg=1, vector_size=64, epochs=10, workers=-1)

# A shopper's context is a mapping here, in which each item counts half as much as the one after it.
contexts = [{item: 0.5**age for age, item in enumerate(reversed(basket))} for basket in held_out[:3]]
recommended, chances = model.predict_output_batch(contexts, topn=3, among=model.wv.index_to_key[::2])  # those in stock
for context, items, row in zip(contexts, recommended, chances, strict=True):
    print(list(context), "->", ", ".join(f"{item} ({chance:.3f})" for item, chance in zip(items, row, strict=True)))
print(shop.report(model, held_out))
