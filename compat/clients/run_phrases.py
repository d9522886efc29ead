"""A streamed Phrases pipeline."""

from articles import neighbours_agree, passages
from gensim.models import Phrases, Word2Vec

texts, labels = passages()
phrased = Phrases(texts, min_count=3, threshold=5).freeze()[texts]
model = Word2Vec(phrased, min_count=2, epochs=20, workers=2)
assert any("_" in word for word in model.wv.index_to_key)
print(neighbours_agree([model.wv.get_mean_vector(text) for text in phrased], labels))
