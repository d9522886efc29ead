"""From a table with one event a row, to sessions, to 20 recommendations for every item that is in stock."""

import numpy as np
import pandas as pd

from gensim_torchwild import Word2Vec

random = np.random.default_rng(0)
users = random.integers(20_000, size=200_000)
items = 1000 * (users % 10) + random.integers(100, size=len(users))  # each user shops in one of ten aisles
events = pd.DataFrame({"user": users, "time": random.random(len(users)), "item": items})

events = events.sort_values(["user", "time"])
sessions = np.split(events["item"].to_numpy(), np.flatnonzero(np.diff(events["user"])) + 1)
vectors = Word2Vec(sessions, sg=1, vector_size=32, workers=-1).wv

in_stock = [item for item in vectors.index_to_key if item % 7]
recommended, _ = vectors.most_similar_batch(topn=20, among=in_stock)
table = pd.DataFrame(recommended, index=vectors.index_to_key)
print(table.iloc[:3, :8])
print(f"{(recommended // 1000 == table.index.to_numpy()[:, None] // 1000).mean():.0%} are from the item's own aisle")
