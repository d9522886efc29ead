"""A FastText model, pruned by compress-fasttext."""

import compress_fasttext
import numpy as np
from articles import neighbours_agree, passages
from gensim.models import FastText

texts, labels = passages()
model = FastText(texts, sg=1, min_count=2, epochs=5, bucket=100_000, workers=2)
small = compress_fasttext.prune_ft_freq(model.wv, new_vocab_size=3000, new_ngrams_size=30_000, pq=False)
print(neighbours_agree([np.mean([small[word] for word in text], axis=0) for text in texts], labels))
