"""Item embeddings from a Parquet file of shopping sessions. Needs pyarrow."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gensim_torchwild import Word2Vec

# Made-up sessions. Each stays in one of 50 aisles, and an item's id is its aisle times a billion, plus its place.
random = np.random.default_rng(0)
sessions = [10**9 * random.integers(50) + random.integers(40, size=random.integers(2, 30)) for _ in range(20_000)]
pq.write_table(pa.table({"items": sessions}), "sessions.parquet")

column = pq.read_table("sessions.parquet", columns=["items"])["items"]
model = Word2Vec(column, sg=1, vector_size=32, window=10, workers=-1)

item = 7 * 10**9 + 3
similar = [other for other, _ in model.wv.most_similar(item, topn=5)]
print(f"bought with {item}: {similar}; {sum(other // 10**9 == 7 for other in similar)} of 5 are from its aisle")
