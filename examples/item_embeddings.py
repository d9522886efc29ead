"""Item embeddings from a Parquet file of shopping sessions. Needs pyarrow."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gensim_torchwild import Word2Vec

# Made-up sessions. An item's id is its aisle times a billion, plus its place. A third of a session is from one aisle.
random = np.random.default_rng(0)
aisles = np.where(random.random((20_000, 30)) < 1 / 3, *(random.integers(50, size=(20_000, n)) for n in (1, 30)))
sessions = [row[: random.integers(2, 30)] for row in 10**9 * aisles + random.integers(40, size=aisles.shape)]
pq.write_table(pa.table({"items": sessions}), "sessions.parquet")

column = pq.read_table("sessions.parquet", columns=["items"])["items"]
model = Word2Vec(column, sg=1, vector_size=32, window=10, epochs=2, workers=-1)

print("bought with 7000000003:", [item for item, _ in model.wv.most_similar(7_000_000_003, topn=3)])
similar, _ = model.wv.most_similar_batch(topn=5)
alike = similar // 10**9 == np.array(model.wv.index_to_key)[:, None] // 10**9
print(f"from an item's own aisle: {alike.mean():.1%} of its neighbours, and {1 / 50:.1%} by chance")
